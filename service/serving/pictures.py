"""Rows of pixels as one PNG."""

import math
from io import BytesIO
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from hypnic.schemas.models import image_shape
from hypnic.spec.transform import Transform

LINE_GREY = 128  # of the lines between images


def png_grid(rows: NDArray[Any], transform: Transform, across: int | None) -> bytes:
    """Return a PNG of the rows in reading order, with `across` images on a line. By default it is about square."""
    sheet = _tile(_to_images(rows, transform), across or math.ceil(math.sqrt(len(rows))))
    if sheet.shape[-1] == 1:
        sheet = sheet[..., 0]
    file = BytesIO()
    Image.fromarray(sheet).save(file, "PNG", compress_level=1)
    return file.getvalue()


def _to_images(rows: NDArray[Any], transform: Transform) -> NDArray[np.uint8]:
    """Return the rows as [images, height, width, channels], from 0 to 255."""
    shape = image_shape(transform)
    assert shape
    height, width, channels = shape
    low, high = transform.scale or (rows.min(), rows.max())
    span = (high - low) or 1
    pixels: NDArray[np.uint8] = np.rint((rows - low) * (255 / span)).clip(0, 255).astype(np.uint8)
    channels_first = channels > 1 and transform.row_shape[-1] != channels
    if channels_first:
        return pixels.reshape(-1, channels, height, width).transpose(0, 2, 3, 1)
    return pixels.reshape(-1, height, width, channels)


def _tile(images: NDArray[np.uint8], across: int) -> NDArray[np.uint8]:
    """Lay images out on one sheet, with a line of one pixel between them."""
    count, height, width, channels = images.shape
    across = min(across, count)
    down = math.ceil(count / across)
    tiles = np.full((down * across, height + 1, width + 1, channels), LINE_GREY, np.uint8)
    tiles[:count, :height, :width] = images
    grid = tiles.reshape(down, across, height + 1, width + 1, channels).swapaxes(1, 2)
    sheet = grid.reshape(down * (height + 1), across * (width + 1), channels)
    return sheet[:-1, :-1]  # no line after the last row and column
