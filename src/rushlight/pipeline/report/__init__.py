"""The report: one page of HTML with no script, which needs no other file."""

from .page import render

__all__ = ["render"]
