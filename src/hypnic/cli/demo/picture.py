"""Rows of digits, drawn under captions."""

from collections.abc import Mapping
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike
from PIL import Image, ImageDraw, ImageOps

SIDE = 28
ZOOM = 2
MARGIN = 16
CAPTION_HEIGHT = 32


def draw(panels: Mapping[str, ArrayLike], path: Path) -> None:
    """Save the panels as one PNG, each under its caption. A panel is [lines, digits in a line, 784], from 0 to 255."""
    grids = {caption: _grid(np.asarray(digits)) for caption, digits in panels.items()}
    width = max(grid.width for grid in grids.values()) + 2 * MARGIN
    height = sum(CAPTION_HEIGHT + grid.height for grid in grids.values()) + MARGIN
    picture = Image.new("L", (width, height), "white")
    pen = ImageDraw.Draw(picture)
    top = 0
    for caption, grid in grids.items():
        top += CAPTION_HEIGHT
        pen.text((MARGIN, top - 4), caption, anchor="ld", fill="black", font_size=16)
        picture.paste(grid, (MARGIN, top))
        top += grid.height
    picture.save(path, "PNG")


def _grid(digits: np.ndarray) -> Image.Image:
    """Tile the digits into one image, black on white."""
    lines, across, _ = digits.shape
    tiles = digits.reshape(lines, across, SIDE, SIDE)
    pixels = tiles.swapaxes(1, 2).reshape(lines * SIDE, across * SIDE)
    image = Image.fromarray(pixels.round().astype(np.uint8))
    return ImageOps.scale(ImageOps.invert(image), ZOOM)
