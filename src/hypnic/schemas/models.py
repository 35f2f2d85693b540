"""Stored models."""

import math
from datetime import datetime

from pydantic import StrictBool, computed_field

from hypnic.schemas.base import Reply, Request, example
from hypnic.spec.model import Family
from hypnic.spec.transform import Transform

CHANNELS = (3, 4)
SMALLEST_SIDE = 8  # of flat rows that are taken for square images


def image_shape(transform: Transform) -> tuple[int, int, int] | None:
    """Return the height, width and channels of a row, if rows can be shown as images."""
    if transform.has_text:
        return None
    match [side for side in transform.row_shape if side > 1]:
        case [cells] if transform.scale:
            side = math.isqrt(cells)
            if side >= SMALLEST_SIDE and side**2 == cells:
                return side, side, 1
        case [height, width]:
            return height, width, 1
        case [height, width, channels] if channels in CHANNELS:
            return height, width, channels
        case [channels, height, width] if channels in CHANNELS:
            return height, width, channels
    return None


class StoredModel(Reply):
    id: str
    architecture: Family
    hidden: list[int]
    label_group: bool
    """Whether the top RBM has learned the labels, so that it can draw rows of one."""
    finetuned: bool
    """Whether a classifier trained by backpropagation answers `classify`."""
    transform: Transform
    job: str | None
    """Null if the model was imported."""
    dataset: str | None
    parent: str | None
    """The model that this one was trained from."""
    shared: bool
    own: bool = True
    """False if it is another user's, shared with you."""
    created_at: datetime

    @computed_field  # type: ignore[prop-decorator]
    @property
    def image_shape(self) -> tuple[int, int, int] | None:
        """Height, width and channels, if calls can answer with a PNG."""
        return image_shape(self.transform)


class Sharing(Request):
    model_config = example(shared=True)

    shared: StrictBool
    """Whether every user of this server may use, download and fine-tune the model."""
