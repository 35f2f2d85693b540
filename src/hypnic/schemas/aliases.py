"""Names for models, which can be moved from one to the next."""

import re
from datetime import datetime

from hypnic.schemas.base import Reply, Request, example

_NAME = re.compile(r"(?!model_|job_|shared$)[A-Za-z0-9][\w.-]{0,63}(@[\w.-]{1,64})?", re.ASCII)

RULE = (
    "An alias is a name such as digits or digits@production. Each part has up to 64 letters, digits, dots, dashes and "
    "underscores. The first starts with a letter or digit, but not with model_ or job_, and `shared` is taken."
)


def is_alias(name: str) -> bool:
    return bool(_NAME.fullmatch(name))


class AliasRequest(Request):
    model_config = example(model="MODEL_ID")

    model: str
    """A model of yours or a shared one. Another alias stands for the model that it names now."""
    expected: str | None = None
    """Move the alias only if it now names the model with this id."""


class Alias(Reply):
    id: str
    name: str
    model: str
    created_at: datetime
    moved_at: datetime
