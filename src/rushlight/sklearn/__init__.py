"""Estimators for scikit-learn: its two multilayer perceptrons, and two that take a raw table."""

from importlib.util import find_spec as _find_spec

if _find_spec("sklearn") is None:
    raise ModuleNotFoundError("these estimators need scikit-learn: pip install scikit-learn", name="sklearn")

from .perceptrons import MLPClassifier, MLPRegressor
from .tables import Classifier, Regressor

__all__ = ["Classifier", "MLPClassifier", "MLPRegressor", "Regressor"]
