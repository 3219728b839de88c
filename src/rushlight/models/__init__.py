"""Ready-made networks, written with the public API only."""

from importlib import import_module
from typing import Any

from .augmentation import BothWays, Cutout, RandomView
from .cnn import cnn
from .filter_muon import FilterMuon
from .mlp import mlp
from .objective import Objective
from .piecewise import PiecewiseLinear
from .scaling import Standardise
from .tabm import tabm
from .whitened_cnn import PatchWhitening, whitened_cnn

# Imported on first use, since `rushlight train` and `predict` seldom need them: each name and its module.
_LAZY = {
    "Autoencoder": "generative.autoencoder",
    "DBN": "generative.dbn",
    "GAN": "generative.gan",
    "RBM": "generative.rbm",
    "VariationalAutoencoder": "generative.autoencoder",
    **dict.fromkeys(["GAT", "GCN", "Graph", "GraphSAGE"], "graphs"),
    **dict.fromkeys(["ClassTasks", "GroupTasks", "Tasks", "sample_pairs"], "episodes"),
    "Hopfield": "hopfield",
    "MAML": "maml",
    "Siamese": "siamese",
    "KBANN": "rules",
    "LogisticRegression": "logistic",
    "McCullochPitts": "threshold_units",
    "Perceptron": "perceptron",
    "SVM": "svm",
    "lenet5": "lenet",
    "logic_network": "threshold_units",
    "read_rules": "rules",
}
__all__ = [
    "BothWays",
    "Cutout",
    "FilterMuon",
    "PatchWhitening",
    "RandomView",
    "whitened_cnn",
    "Objective",
    "PiecewiseLinear",
    "Standardise",
    "cnn",
    "mlp",
    "tabm",
    *_LAZY,
]


def __getattr__(name: str) -> Any:
    if name not in _LAZY:
        raise AttributeError(f"rushlight.models has no {name!r}")
    return getattr(import_module(f".{_LAZY[name]}", __name__), name)
