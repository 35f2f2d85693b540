from hypnic.cli.main import main

main()
