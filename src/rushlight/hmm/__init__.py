"""Hidden Markov models: the forward algorithm on `scan`, three trainers that use its gradient, and Viterbi."""

from .model import HMM

__all__ = ["HMM"]
