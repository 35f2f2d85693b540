"""The `hypnic` command: its help, its errors and its exit statuses."""

import gc
import sys
from typing import Annotated, Any

import typer
from typer.core import TyperGroup

from hypnic.cli.commands import administration, datasets, inference, jobs, models, server, training
from hypnic.client.terminal import note
from hypnic.errors import HypnicError

SECTIONS = {
    "Train": ["train", "finetune", "evaluate"],
    "Use a model": ["sample", "reconstruct", "impute", "encode", "classify", "score"],
    "List and manage": ["jobs", "models", "aliases", "datasets", "workers", "keys", "users"],
    "Run a server": ["up", "demo", "api", "worker", "migrate", "backup", "restore"],
}


class RootGroup(TyperGroup):
    """Lists the commands in sections in the help."""

    def format_commands(self, ctx: Any, formatter: Any) -> None:
        for title, names in SECTIONS.items():
            rows = [(f"{name:11}", self.commands[name].get_short_help_str(64)) for name in names]
            with formatter.section(title):
                formatter.write_dl(rows)


class ListByDefault(TyperGroup):
    """Makes `hypnic jobs` short for `hypnic jobs list`."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        starts_with_option = bool(args) and args[0].startswith("-") and args[0] not in ctx.help_option_names
        if not args or starts_with_option:
            args = ["list", *args]
        return super().parse_args(ctx, args)


app = typer.Typer(
    cls=RootGroup,
    help="Train restricted Boltzmann machines and deep belief nets as queued jobs, and serve them over HTTP.",
    epilog="Commands go to HYPNIC_URL with HYPNIC_API_KEY, or else to the server that `hypnic up` runs here.",
    context_settings={"help_option_names": ["--help", "-h"], "max_content_width": 120},
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,  # loading rich would double the time that help takes
)


@app.callback(invoke_without_command=True)
def _global_options(
    version: Annotated[bool, typer.Option("--version", help="Show the version and exit.")] = False,
) -> None:
    if version:
        from importlib import metadata

        print("hypnic", metadata.version("hypnic"))
        raise typer.Exit


for commands in (training, inference, server):
    app.add_typer(commands.app)
for group in (
    jobs.app,
    models.app,
    models.aliases,
    datasets.app,
    administration.workers,
    administration.keys,
    administration.users,
):
    app.add_typer(group, cls=ListByDefault)


def run(arguments: list[str]) -> int:
    """Run a command, and return its exit status: 0, 1 for a failure, 2 for bad usage, or 130 after Ctrl-C."""
    try:
        return app(arguments or ["--help"], prog_name="hypnic", standalone_mode=False) or 0
    except typer.TyperException as error:
        note(f"hypnic: {_usage_message(error)}")
        return error.exit_code
    except typer.Abort as abort:  # a question was answered with no, or with Ctrl-C
        return 130 if isinstance(abort.__context__, KeyboardInterrupt) else 1
    except HypnicError as error:
        one_line = " ".join(str(error).split())
        note(f"hypnic: {one_line}")
    except OSError as error:
        cause = f"{error.filename}: {error.strerror}" if error.filename else str(error)
        note(f"hypnic: {cause}.")
    return 1


def _usage_message(error: typer.TyperException) -> str:
    cause = error.format_message()
    if not cause.endswith((".", "?", ")")):
        cause += "."
    context = getattr(error, "ctx", None)
    command = context.command_path if context else "hypnic"
    return f"{cause} See `{command} --help`."


def main() -> None:
    status = run(sys.argv[1:])
    gc.freeze()  # or Python would look through all that the libraries made before it exits
    sys.exit(status)
