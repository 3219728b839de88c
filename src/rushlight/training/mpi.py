"""Ranks that talk through MPI, and never wait for one that has left."""

from __future__ import annotations

import atexit
import os
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

import numpy as np
from mpi4py import MPI
from mpi4py.util import pkl5

from ..backends.cpu import settings
from ..launcher import has_other_ranks
from .ranks import Item, Ranks

SPIN_SECONDS = 0.2  # a longer wait is for more than a step, and sleeps
GRACE_SECONDS = 1.0  # for a rank that failed to print why, before the job is stopped


class Notice(NamedTuple):
    """A rank's word that it will come to no more meetings: ever, or else in one piece of work."""

    rank: int
    meetings: int  # that it did come to
    work: int | None


class MPIRanks(Ranks):
    """`mpiexec` stops the job if a rank is killed. But one that raises or exits just waits in MPI_Finalize, while the
    others wait for it for ever. So each exchange starts with a meeting that does not block, and a rank that leaves
    sends a notice, which the others look for as they wait.
    """

    def __init__(self) -> None:
        self.comm = MPI.COMM_WORLD.Dup()  # keeps our messages apart from the user's
        self.objects = pkl5.Intracomm(self.comm)  # which may be over 2 GB
        self.rank, self.size = self.comm.rank, self.comm.size
        if self.size == 1 and has_other_ranks():
            raise RuntimeError("mpi4py uses another MPI library than this mpiexec, so the ranks cannot find each other")
        self.meetings = self.work = 0
        self.notices: list[Notice] = []
        self.sends: list[Any] = []
        self.process = os.getpid()
        atexit.register(self._leave)
        self._share_cores()

    def _share_cores(self) -> None:
        """Ranks that may run on the same cores divide them, unless the user chose a number of threads."""
        mine = os.sched_getaffinity(0) if hasattr(os, "sched_getaffinity") else {0}
        host = self.comm.Split_type(MPI.COMM_TYPE_SHARED)
        rivals = [rank for rank, theirs in enumerate(host.allgather(mine)) if theirs & mine]
        each, spare = divmod(settings.available_cores(), len(rivals))
        if settings.threads is None and not os.environ.get("OMP_NUM_THREADS"):
            settings.threads = max(1, each + (rivals.index(host.rank) < spare))
        host.Free()

    def broadcast(self, item: Item) -> Item:
        self.largest(0)
        return self.objects.bcast(item)

    def gather(self, item: Item) -> list[Item]:
        self.largest(0)
        return self.objects.allgather(item)

    def add_up(self, array: np.ndarray[Any, Any]) -> None:
        self.largest(0)
        self.comm.Allreduce(MPI.IN_PLACE, array)

    def largest(self, number: int) -> int:
        """This is the meeting."""
        self.meetings += 1
        box = np.array([number], np.int64)
        request = self.comm.Iallreduce(MPI.IN_PLACE, box, MPI.MAX)
        for _ in self._waiting(request.Test, SPIN_SECONDS):
            self._stop_if_deserted()
        return int(box[0])

    @contextmanager
    def together(self) -> Iterator[None]:
        self.work += 1
        try:
            yield
        except BaseException:
            self._tell(self.work)
            raise

    def _waiting(self, done: Callable[[], bool], spin: float) -> Iterator[None]:
        """Collect notices until `done`, yielding after each look."""
        sleepy = time.monotonic() + spin
        while not done():
            if time.monotonic() > sleepy:
                time.sleep(0.002)
            elif hasattr(os, "sched_yield"):
                os.sched_yield()
            while self.comm.iprobe():
                self.notices.append(self.comm.recv())
            yield

    def _stop_if_deserted(self) -> None:
        for notice in self.notices:
            if notice.meetings < self.meetings and notice.work in (None, self.work):
                time.sleep(GRACE_SECONDS)
                what = "ended" if notice.work is None else "failed"
                print(f"rank {notice.rank} {what} while rank {self.rank} waited for it; stopping", file=sys.stderr)
                sys.stderr.flush()
                self.comm.Abort(1)

    def _tell(self, work: int | None) -> None:
        notice = Notice(self.rank, self.meetings, work)
        self.sends += [self.comm.isend(notice, other) for other in range(self.size) if other != self.rank]

    def _leave(self) -> None:
        """MPI must not end with a message under way, so this waits for everyone's last notice."""
        if os.getpid() == self.process and not MPI.Is_finalized():
            sys.stdout.flush()
            self._tell(None)
            for _ in self._waiting(lambda: sum(notice.work is None for notice in self.notices) == self.size - 1, 0):
                pass
            MPI.Request.waitall(self.sends)
