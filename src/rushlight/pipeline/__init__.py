"""A file in; a fitted predictor and its score out."""

from .job import Outcome, train
from .predictor import Predictor

__all__ = ["Outcome", "Predictor", "train"]
