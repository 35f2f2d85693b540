"""The `hypnic` command. Each command imports what it needs as it runs, so that `--help` answers at once."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from hypnic.errors import HypnicError

app = typer.Typer(
    help="Train restricted Boltzmann machines and deep belief nets as queued jobs, and serve them over HTTP.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)

Host = Annotated[str, typer.Option(help="The address to listen on.")]
Port = Annotated[int, typer.Option(min=0, max=65535, help="0 takes any free port.")]
Home = Annotated[Path | None, typer.Option(help="The folder for data.", show_default="HYPNIC_HOME, or ~/.hypnic")]
Slots = Annotated[
    int | None, typer.Option(min=1, max=64, help="Jobs at once on each device.", show_default="HYPNIC_SLOTS, or 1")
]
Supervised = Annotated[bool, typer.Option("--supervised", hidden=True, help="Stop when standard input closes.")]


@app.command()
def up(
    port: Port = 8000, host: Host = "127.0.0.1", home: Home = None, slots: Slots = None, supervised: Supervised = False
) -> None:
    """Run the API and the workers. No other server is needed."""
    from hypnic.cli import servers

    servers.up(servers.prepare(home, supervised, slots), host, port)


@app.command()
def demo(output: Annotated[Path, typer.Option(help="Where the picture goes.")] = Path("hypnic-demo.png")) -> None:
    """Train on a sample of MNIST through a throwaway server, and draw what the model has learned."""
    from hypnic.cli.demo.run import run

    run(output)


@app.command()
def api(port: Port = 8000, host: Host = "127.0.0.1", home: Home = None) -> None:
    """Run the API alone."""
    from hypnic.cli import servers

    servers.api(servers.prepare(home), host, port)


@app.command()
def worker(
    device: Annotated[str | None, typer.Option(help="cpu, cuda:0, ...", show_default="each GPU, else the CPU")] = None,
    home: Home = None,
    slots: Slots = None,
    supervised: Supervised = False,
) -> None:
    """Run workers alone."""
    from hypnic.cli import servers

    servers.workers(servers.prepare(home, supervised, slots), device)


@app.command()
def migrate(home: Home = None) -> None:
    """Create or upgrade the database's tables, and leave an admin key in the home folder."""
    from hypnic.cli import servers

    settings = servers.prepare(home)
    servers.migrate(settings)
    print(f"The database is up to date. The admin key is in {settings.admin_key_file}")


@app.command()
def backup(file: Annotated[Path, typer.Argument(help="A new file.")], home: Home = None) -> None:
    """Copy the whole database into one file, while the service runs."""
    from hypnic.cli import backups, servers

    backups.save(servers.prepare(home), file)
    print(f"The backup is in {file}")


@app.command()
def restore(file: Annotated[Path, typer.Argument(exists=True, dir_okay=False)], home: Home = None) -> None:
    """Fill a new database from a backup, and leave an admin key in the home folder."""
    from hypnic.cli import backups, servers

    settings = servers.prepare(home)
    backups.restore(settings, file)
    print(f"The backup is restored. The admin key is in {settings.admin_key_file}")


def main() -> None:
    try:
        app()
    except HypnicError as error:
        sys.exit(f"hypnic: {error}")
