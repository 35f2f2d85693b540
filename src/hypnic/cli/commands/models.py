"""`hypnic models` and `hypnic aliases`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

import hypnic
from hypnic.cli import output
from hypnic.cli.commands.arguments import AsJson, Limit, ModelId, Yes, confirm

if TYPE_CHECKING:
    from hypnic.schemas.aliases import Alias
    from hypnic.schemas.models import StoredModel

app = typer.Typer(name="models", help="Trained and imported models.")
aliases = typer.Typer(name="aliases", help="Names for models.")

AliasName = Annotated[str, typer.Argument(metavar="ALIAS", help="Such as digits, or digits@production.")]


@app.command("list")
def list_models(
    shared: Annotated[bool, typer.Option("--shared", help="Everyone's shared models instead.")] = False,
    limit: Limit = None,
    as_json: AsJson = False,
) -> None:
    """List your models, newest first."""

    def row(model: "StoredModel") -> dict[str, object]:
        return {
            "id": model.id,
            "kind": model.architecture,
            "columns": model.transform.columns,
            "hidden": model.hidden,
            "classes": len(model.transform.classes),
            "shared": model.shared,
            "created": model.created_at,
        }

    models = hypnic.Client().models
    listed = models.shared(limit) if shared else models.list(limit)
    output.print_table(listed, row, as_json)


@app.command()
def view(id: ModelId, as_json: AsJson = False) -> None:
    """Show one model."""
    output.print_details(hypnic.Client().models.get(id), as_json)


@app.command()
def download(id: ModelId, file: Annotated[Path, typer.Argument(metavar="FILE")]) -> None:
    """Save a model as a safetensors file."""
    hypnic.Client().models.download(id, file)


@app.command()
def upload(file: Annotated[Path, typer.Argument(metavar="FILE")]) -> None:
    """Import a safetensors file. Prints the model's id."""
    print(hypnic.Client().models.upload(file).id)


@app.command()
def share(id: ModelId) -> None:
    """Let every user use, download and fine-tune a model."""
    hypnic.Client().models.share(id)


@app.command()
def unshare(id: ModelId) -> None:
    """Make a model yours alone again."""
    hypnic.Client().models.share(id, shared=False)


@app.command()
def delete(id: ModelId, yes: Yes = False) -> None:
    """Delete a model."""
    models = hypnic.Client().models
    model = models.get(id)
    confirm(f"Delete {model.id} for good?", yes)
    models.delete(model)


@aliases.command("list")
def list_aliases(limit: Limit = None, as_json: AsJson = False) -> None:
    """List your aliases, newest first."""

    def row(alias: "Alias") -> dict[str, object]:
        return {"name": alias.name, "model": alias.model, "moved": alias.moved_at}

    output.print_table(hypnic.Client().aliases.list(limit), row, as_json)


@aliases.command("set")
def set_alias(name: AliasName, model: ModelId) -> None:
    """Make an alias, or move it to another model."""
    hypnic.Client().aliases.set(name, model)


@aliases.command("delete")
def delete_alias(name: AliasName) -> None:
    """Delete an alias. Its model stays."""
    hypnic.Client().aliases.delete(name)
