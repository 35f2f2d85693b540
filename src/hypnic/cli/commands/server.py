"""The commands that run and look after a server."""

from importlib.util import find_spec
from pathlib import Path
from typing import Annotated, Any

import typer
from typer.core import TyperCommand

from hypnic.errors import Unavailable

app = typer.Typer()

Host = Annotated[str, typer.Option(help="The address to listen on.")]
Port = Annotated[int, typer.Option(min=0, max=65535, help="0 takes any free port.")]
Home = Annotated[Path | None, typer.Option(help="The folder for data.", show_default="HYPNIC_HOME, or ~/.hypnic")]
Slots = Annotated[
    int | None, typer.Option(min=1, max=64, help="Jobs at once on each device.", show_default="HYPNIC_SLOTS, or 1")
]
Supervised = Annotated[bool, typer.Option("--supervised", hidden=True, help="Stop when standard input closes.")]


class ServerCommand(TyperCommand):
    """A command that the light distribution lists, but cannot run."""

    def invoke(self, ctx: Any) -> Any:
        if find_spec("hypnic.service") is None:
            raise Unavailable(
                f"`hypnic {self.name}` needs the server, and this is the light install, which has only the client. "
                "On Linux, run the same `pip install` without `#subdirectory=light`, or `pip install .` in a checkout."
            )
        return super().invoke(ctx)


@app.command(cls=ServerCommand)
def up(
    port: Port = 8000, host: Host = "127.0.0.1", home: Home = None, slots: Slots = None, supervised: Supervised = False
) -> None:
    """Run the API and the workers. No other server is needed."""
    from hypnic.cli import servers

    settings = servers.prepare_process(supervised, home=home, slots=slots)
    servers.run_all(settings, host, port)


@app.command(cls=ServerCommand)
def demo(output: Annotated[Path, typer.Option(help="Where the picture goes.")] = Path("hypnic-demo.png")) -> None:
    """See it all work, in about a minute.

    Trains on a sample of MNIST through a throwaway server, and draws what the model has learned.
    """
    from hypnic.cli.demo.run import run

    run(output)


@app.command(cls=ServerCommand)
def api(
    port: Port = 8000,
    host: Host = "127.0.0.1",
    home: Home = None,
    device: Annotated[
        str | None, typer.Option(help="Where models answer: cpu, cuda:0, ...", show_default="HYPNIC_API_DEVICE, or cpu")
    ] = None,
) -> None:
    """Run the API alone."""
    from hypnic.cli import servers

    settings = servers.prepare_process(home=home, api_device=device)
    servers.run_api(settings, host, port)


@app.command(cls=ServerCommand)
def worker(
    device: Annotated[str | None, typer.Option(help="cpu, cuda:0, ...", show_default="each GPU, else the CPU")] = None,
    home: Home = None,
    slots: Slots = None,
    supervised: Supervised = False,
) -> None:
    """Run workers alone."""
    from hypnic.cli import servers

    settings = servers.prepare_process(supervised, home=home, slots=slots)
    servers.run_workers(settings, device)


@app.command(cls=ServerCommand)
def migrate(home: Home = None) -> None:
    """Create or upgrade the database's tables. Leaves an admin key in the home folder."""
    from hypnic.cli import servers

    settings = servers.prepare_process(home=home)
    servers.migrate(settings)
    print(f"The database is up to date. The admin key is in {settings.admin_key_file}")


@app.command(cls=ServerCommand)
def backup(file: Annotated[Path, typer.Argument(help="A new file.")], home: Home = None) -> None:
    """Copy the whole database into one file. The service may go on running."""
    from hypnic.cli import backups, servers

    settings = servers.prepare_process(home=home)
    backups.save(settings, file)
    print(f"The backup is in {file}")


@app.command(cls=ServerCommand)
def restore(file: Annotated[Path, typer.Argument(exists=True, dir_okay=False)], home: Home = None) -> None:
    """Fill a new database from a backup. Leaves an admin key in the home folder."""
    from hypnic.cli import backups, servers

    settings = servers.prepare_process(home=home)
    backups.restore(settings, file)
    print(f"The backup is restored. The admin key is in {settings.admin_key_file}")
