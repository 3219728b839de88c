"""The embedded data set: UCI's handwritten digits, by E. Alpaydin and C. Kaynak, under CC BY 4.0 (see digits.txt)."""

from __future__ import annotations

from pathlib import Path

import numpy as np

from .images import Images

CREDIT = "the digits are by E. Alpaydin and C. Kaynak, UCI Machine Learning Repository, CC BY 4.0"


def read_digits() -> Images:
    """1,797 images of 8 x 8 pixels from 0 to 16."""
    rows = np.loadtxt(Path(__file__).with_name("digits.csv.gz"), np.uint8, delimiter=",")
    return Images("digits", rows[:, :-1].reshape(-1, 1, 8, 8), rows[:, -1], [CREDIT])
