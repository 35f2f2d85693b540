"""Rows of digits, drawn under captions."""

from collections.abc import Mapping
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike
from PIL import Image, ImageDraw, ImageOps

SIDE = 28
ZOOM = 2
MARGIN = 16
CAPTION = 32


def draw(panels: Mapping[str, ArrayLike], path: Path) -> None:
    """Each panel is [lines, digits in a line, 784], from 0 to 255."""
    grids = {caption: _grid(np.asarray(digits)) for caption, digits in panels.items()}
    width = max(grid.width for grid in grids.values()) + 2 * MARGIN
    picture = Image.new("L", (width, sum(CAPTION + grid.height for grid in grids.values()) + MARGIN), "white")
    top = 0
    for caption, grid in grids.items():
        ImageDraw.Draw(picture).text((MARGIN, top + CAPTION - 4), caption, anchor="ld", fill="black", font_size=16)
        picture.paste(grid, (MARGIN, top + CAPTION))
        top += CAPTION + grid.height
    picture.save(path, "PNG")


def _grid(digits: np.ndarray) -> Image.Image:
    lines, across, _ = digits.shape
    pixels = digits.reshape(lines, across, SIDE, SIDE).swapaxes(1, 2).reshape(lines * SIDE, across * SIDE)
    return ImageOps.scale(ImageOps.invert(Image.fromarray(pixels.round().astype(np.uint8))), ZOOM)
