"""Small pictures side by side, for the examples that make them."""

import math

from rushlight.vision.utils import make_grid


def show_sheet(axes, images, title, columns=None):
    """`images` are (count, channels, height, width), from 0 to 1. By default the sheet is square."""
    sheet = make_grid(images.clamp(0, 1), nrow=columns or math.isqrt(len(images)))
    axes.imshow(sheet.permute(1, 2, 0).numpy())
    axes.set(title=title, xticks=[], yticks=[], frame_on=False)
