"""A trained network with all that it needs to read new data, and the run folder that stores them."""

from __future__ import annotations

import json
from collections import OrderedDict
from collections.abc import Callable
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np

from .. import models, nn
from ..data.errors import DataError
from ..data.sources import Location, Source
from ..serialization import load, save
from ..serialization.atomic import write_atomically
from ..tensors import Tensor, no_grad, tensor
from .inputs import INPUTS, Inputs
from .targets import TARGETS, Target

FORMAT_VERSION = 1
DESCRIPTION, WEIGHTS = "run.json", "weights.safetensors"
NETWORKS: dict[str, Callable[..., nn.Module]] = {"mlp": models.mlp, "cnn": models.cnn}
BATCH_SIZE = 256


class Predictor:
    """`network` names one of `NETWORKS` under "kind", with its arguments; `moments` standardise the inputs."""

    def __init__(self, inputs: Inputs, target: Target, network: dict[str, Any], moments: list[Tensor]) -> None:
        self.inputs, self.target, self.network = inputs, target, network
        arguments = dict(network)
        body = NETWORKS[arguments.pop("kind")](inputs.shape, target.outputs, **arguments)
        self.model = nn.Sequential(OrderedDict(scaling=models.Standardise(*moments), network=body)).eval()

    def predict(self, source: Source) -> list[Any]:
        """A label or a number for each row, in order."""
        return self.target.decode(self.outputs(self.inputs.read(source)))

    @no_grad()
    def outputs(self, x: np.ndarray) -> np.ndarray:
        """The network's outputs, of shape (rows, outputs)."""
        size = min(len(x), BATCH_SIZE)
        outputs = np.empty((len(x), self.target.outputs), np.float32)
        for start in range(0, len(x), size):
            start = min(start, len(x) - size)  # the last batch overlaps the one before, so that all have one shape
            outputs[start : start + size] = self.model(tensor(x[start : start + size])).numpy()
        for row in np.flatnonzero(~np.isfinite(outputs).all(1))[:1]:
            raise DataError(f"row {row + 1} has values so far from the training data that the model overflows")
        return outputs

    def save(self, folder: Path, record: dict[str, Any]) -> None:
        """Write the run folder. `record` says how the model was made; loading does not need it."""
        kind = next(name for name, cls in INPUTS.items() if isinstance(self.inputs, cls))
        description = {
            "format": FORMAT_VERSION,
            "inputs": {"kind": kind, **asdict(self.inputs)},
            "target": {"kind": self.target.task, **asdict(self.target)},
            "network": self.network,
            **record,
        }
        folder.mkdir(parents=True, exist_ok=True)
        (folder / DESCRIPTION).unlink(missing_ok=True)  # a crash must not leave new weights under an old description
        save(self.model.state_dict(), folder / WEIGHTS)
        write_atomically(folder / DESCRIPTION, json.dumps(description, indent=1, ensure_ascii=False).encode() + b"\n")

    @classmethod
    def load(cls, location: Location) -> Predictor:
        folder = Path(location)
        if not (folder / DESCRIPTION).is_file():
            raise DataError(f"{folder} is not a run folder: it has no {DESCRIPTION}; `rushlight train` makes one")
        try:
            description = json.loads((folder / DESCRIPTION).read_bytes())
            if description["format"] > FORMAT_VERSION:
                raise DataError(
                    f"{folder} is in run format {description['format']}, and this Rushlight reads up to "
                    f"{FORMAT_VERSION}; upgrade it"
                )
            inputs, target, weights = description["inputs"], description["target"], load(folder / WEIGHTS)
            inputs, target = INPUTS[inputs.pop("kind")](**inputs), TARGETS[target.pop("kind")](**target)
            moments = [weights["scaling.mean"], weights["scaling.deviation"]]
            predictor = cls(inputs, target, description["network"], moments)
            predictor.model.load_state_dict(weights)
        except DataError:
            raise
        except (AttributeError, FileNotFoundError, LookupError, RuntimeError, TypeError, ValueError) as error:
            raise DataError(f"the run in {folder} is damaged ({type(error).__name__}: {error}); train again") from None
        return predictor
