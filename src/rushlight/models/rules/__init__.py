"""Knowledge-based networks: a file of rules becomes a network that computes them, and data then refines it."""

from .binding import Inputs
from .kbann import KBANN
from .logic import Theory
from .reader import parse_rules, read_rules

__all__ = ["KBANN", "Inputs", "Theory", "parse_rules", "read_rules"]
