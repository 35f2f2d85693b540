"""Rows of pixels as one PNG."""

import math
from io import BytesIO
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from hypnic.schemas.models import image_shape
from hypnic.spec.transform import Transform

GAP = 128  # the grey of the lines between images


def grid(rows: NDArray[Any], transform: Transform, across: int | None) -> bytes:
    """In reading order, at one pixel a cell, with one between images. By default it is about square."""
    shape = image_shape(transform)
    assert shape
    height, width, channels = shape
    low, high = transform.scale or (rows.min(), rows.max())
    pixels = np.rint((rows - low) * (255 / ((high - low) or 1))).clip(0, 255).astype(np.uint8)
    if channels > 1 and transform.row_shape[-1] != channels:
        pixels = pixels.reshape(-1, channels, height, width).transpose(0, 2, 3, 1)
    across = min(across or math.ceil(math.sqrt(len(rows))), len(rows))
    down = math.ceil(len(rows) / across)
    tiles = np.full((down * across, height + 1, width + 1, channels), GAP, np.uint8)
    tiles[: len(rows), :height, :width] = pixels.reshape(-1, *shape)
    sheet = tiles.reshape(down, across, height + 1, -1).swapaxes(1, 2).reshape(down * (height + 1), -1, channels)
    sheet = sheet[:-1, :-1]
    Image.fromarray(sheet[..., 0] if channels == 1 else sheet).save(file := BytesIO(), "PNG", compress_level=1)
    return file.getvalue()
