"""The network and the training settings for each kind of data. They were chosen on tuning rows, never on test rows."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

from ..data.errors import DataError

SMALLEST_CONVOLVED_SIDE = 20  # on smaller images a perceptron is the default


@dataclass
class Recipe:
    """AdamW with one cycle up to `lr`."""

    network: dict[str, Any]  # a name in `predictor.NETWORKS` under "kind", and that function's arguments
    epochs: int
    batch_size: int
    lr: float
    weight_decay: float
    label_smoothing: float = 0.1
    beta2: float = 0.99


def recipe_for(model: str, shape: tuple[int, ...], rows: int) -> Recipe:
    """The recipe for `rows` training examples, each of this shape."""
    is_image = len(shape) == 3
    is_large = is_image and min(shape[1:]) >= SMALLEST_CONVOLVED_SIDE
    if model == "auto":
        model = "cnn" if is_large else "mlp"
    if model not in ("mlp", "cnn"):
        raise DataError(f"--model is auto, mlp or cnn, not {model!r}")
    if model == "cnn" and not (is_image and min(shape[1:]) >= 4):
        raise DataError("--model cnn needs images of at least 4 x 4 pixels; use --model mlp")

    batch_size = min(rows, 32 if rows < 8192 else 64 if model == "cnn" else 128)

    def epochs(least: int, steps: int) -> int:
        """Small data sets get more epochs, until they have had about `steps` steps."""
        return max(least, min(200, round(steps / (rows // batch_size))))

    if model == "cnn":
        window = {"kernel": [5, 3, 3], "padding": 0} if is_large else {"kernel": 3, "padding": 1}
        network = {"kind": "cnn", "channels": [8, 16, 64], **window, "poolings": 2, "hidden": [128], "batch_norm": True}
        return Recipe(network, epochs(2, 1800), batch_size, lr=0.01, weight_decay=0.01)
    network = {"kind": "mlp", "hidden": [256, 128]}
    return Recipe(network, epochs(10, 2400), batch_size, lr=0.003, weight_decay=0.05)
