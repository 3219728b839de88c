"""Differentiation made visible: a function's program in either mode, its graph, and its formula."""

from .drawing import draw
from .formulas import derivative_formula, formula
from .programs import Line, Program, forward_program, reverse_program

__all__ = ["Line", "Program", "derivative_formula", "draw", "formula", "forward_program", "reverse_program"]
