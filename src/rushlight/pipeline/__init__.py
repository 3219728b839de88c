"""A file in; a fitted predictor and its report out."""

from .job import fit_predictor, load, train
from .predictor import Predictor

__all__ = ["Predictor", "fit_predictor", "load", "train"]
