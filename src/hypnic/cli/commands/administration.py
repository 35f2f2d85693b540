"""`hypnic workers`, `hypnic keys` and `hypnic users`."""

from typing import TYPE_CHECKING, Annotated, Literal

import typer

import hypnic
from hypnic.cli import output
from hypnic.cli.commands.arguments import AsJson, Yes, confirm, parse_fields
from hypnic.client.terminal import note

if TYPE_CHECKING:
    from hypnic.schemas.keys import Key
    from hypnic.schemas.users import User
    from hypnic.schemas.workers import Worker

workers = typer.Typer(name="workers", help="The devices that run jobs.")
keys = typer.Typer(name="keys", help="API keys.")
users = typer.Typer(name="users", help="People's limits, and what they have used.")

WorkerId = Annotated[str, typer.Argument(metavar="WORKER", help="A worker's id.")]
UserName = Annotated[str, typer.Argument(metavar="USER", help="A user's name.")]


@workers.command("list")
def list_workers(as_json: AsJson = False) -> None:
    """List the workers, and how busy each is."""

    def row(worker: "Worker") -> dict[str, object]:
        return {
            "id": worker.id,
            "host": worker.host,
            "device": worker.device,
            "status": worker.status,
            "busy": f"{worker.busy_slots}/{worker.slots}",
            "free": output.format_bytes(worker.free_bytes),
            "jobs": [job.id for job in worker.jobs],
        }

    output.print_table(hypnic.Client().workers.list(), row, as_json)


@workers.command()
def drain(id: WorkerId) -> None:
    """Send a worker's jobs back to the queue, and give it no more."""
    hypnic.Client().workers.drain(id)


@workers.command()
def resume(id: WorkerId) -> None:
    """Let a drained worker take jobs again."""
    hypnic.Client().workers.resume(id)


@keys.command("list")
def list_keys(as_json: AsJson = False) -> None:
    """List your keys. The admin sees everyone's."""

    def row(key: "Key") -> dict[str, object]:
        return {"id": key.id, "user": key.user, "scope": key.scope, "created": key.created_at, "label": key.label}

    output.print_table(hypnic.Client().keys.list(), row, as_json)


@keys.command()
def create(
    user: UserName,
    scope: Annotated[Literal["full", "serve"], typer.Option(help="`serve` can only ask models for answers.")] = "full",
    label: Annotated[str, typer.Option(help="What the key is for.", show_default=False)] = "",
    as_json: AsJson = False,
) -> None:
    """Make a key, and print it. A new name makes a new user."""
    key = hypnic.Client().keys.create(user, scope=scope, label=label)
    if as_json:
        output.print_details(key, as_json)
    else:
        note(f"This is {key.id}, for {key.user}. It cannot be shown again.")
        print(key.key)


@keys.command()
def revoke(id: Annotated[str, typer.Argument(metavar="KEY", help="A key's id.")], yes: Yes = False) -> None:
    """Revoke a key."""
    confirm(f"Revoke {id!r} for good?", yes)
    hypnic.Client().keys.revoke(id)


@users.command("list")
def list_users(as_json: AsJson = False) -> None:
    """List the users. For the admin only."""

    def row(user: "User") -> dict[str, object]:
        return {
            "name": user.name,
            "weight": user.weight,
            "queued": user.usage.queued,
            "running": user.usage.running,
            "stored": output.format_bytes(user.usage.bytes),
            "allowed": output.format_bytes(user.max_bytes),
        }

    output.print_table(hypnic.Client().users.list(), row, as_json)


@users.command()
def me(as_json: AsJson = False) -> None:
    """Show your own limits and usage."""
    output.print_details(hypnic.Client().users.me(), as_json)


@users.command()
def allow(
    user: UserName,
    allowance: Annotated[list[str], typer.Argument(metavar="NAME=VALUE...", help="Such as weight=2 max_bytes=null.")],
    as_json: AsJson = False,
) -> None:
    """Change a user's weight, max_queued, max_running or max_bytes."""
    fields = parse_fields(allowance)
    output.print_details(hypnic.Client().users.allow(user, **fields), as_json)


@users.command("revoke")
def revoke_user(user: UserName, yes: Yes = False) -> None:
    """Revoke all of a user's keys. Their jobs and data stay."""
    confirm(f"Revoke all the keys of {user!r} for good?", yes)
    hypnic.Client().users.revoke_keys(user)
