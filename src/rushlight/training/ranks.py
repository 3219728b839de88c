"""The processes that `mpiexec` started. Without it there is one, and nothing of MPI is imported."""

from __future__ import annotations

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache
from typing import Any, TypeVar

import numpy as np

from ..launcher import may_have_other_ranks

Item = TypeVar("Item")
_alone: ContextVar[bool] = ContextVar("alone", default=False)


class Ranks:
    """One process by itself. With more, every rank must make the same calls, in the same order."""

    rank, size = 0, 1

    @property
    def leads(self) -> bool:
        """Whether this is rank 0, the one that writes files and prints."""
        return self.rank == 0

    def broadcast(self, item: Item) -> Item:
        """Rank 0's `item`."""
        return item

    def gather(self, item: Item) -> list[Item]:
        """Every rank's `item`."""
        return [item]

    def largest(self, number: int) -> int:
        """The largest of the ranks' numbers."""
        return number

    def add_up(self, array: np.ndarray[Any, Any]) -> None:
        """Replace a contiguous `array` by the sum of every rank's."""

    @contextmanager
    def together(self) -> Iterator[None]:
        """Work that needs every rank: if it raises on one, even one that catches the error, the others do not wait."""
        yield


def world() -> Ranks:
    """The ranks of this job."""
    processes = sys.modules.get("multiprocessing")
    is_worker = processes is not None and processes.current_process().name != "MainProcess"  # of a rank, not one itself
    return Ranks() if _alone.get() or is_worker else _launched()


@contextmanager
def alone() -> Iterator[None]:
    """Within this context, each rank is a job of its own, and `fit` trains a separate model on it."""
    token = _alone.set(True)
    try:
        yield
    finally:
        _alone.reset(token)


@cache
def _launched() -> Ranks:
    if not may_have_other_ranks():
        return Ranks()
    try:
        from .mpi import MPIRanks
    except (ImportError, RuntimeError) as error:  # the second if mpi4py finds no MPI library
        raise RuntimeError(f"training under mpiexec needs mpi4py: pip install mpi4py ({error})") from None
    return MPIRanks()
