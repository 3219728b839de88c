"""The trie of every tape seen so far, kept within a budget."""

from __future__ import annotations

from sys import getrefcount
from typing import Any

from .calls import Call
from .program import Entry, Program

MOST_ENTRIES, MOST_INPUT_BYTES = 4096, 1 << 30  # a tape is cut here whatever it is doing
BUDGET = 60_000  # trie nodes, plus the entries of all programs and the graph nodes of those that are planned
UNREFERENCED = next(map(getrefcount, [object()]))


class Prefix:
    """The start of some tapes. It remembers what its last entry gave, so that a repeat infers nothing."""

    __slots__ = (
        "by_counts",
        "call",
        "children",
        "entry",
        "full",
        "input_bytes",
        "kinds",
        "length",
        "parent",
        "programs",
    )

    def __init__(self, parent: Prefix | None, entry: Entry | None, input_bytes: int) -> None:
        self.parent, self.entry = parent, entry
        self.length: int = parent.length + 1 if parent else 0
        self.input_bytes: int = input_bytes + (parent.input_bytes if parent else 0)
        self.full = self.length >= MOST_ENTRIES or self.input_bytes >= MOST_INPUT_BYTES
        self.children: dict[Any, Prefix] = {}
        self.programs: dict[tuple[bool, ...], Program] = {}
        self.by_counts: dict[tuple[int, ...], Program] = {}
        if entry:
            self.call: Call = entry.call
            self.kinds = entry.call.kinds

    def entries(self) -> list[Entry]:
        entries, prefix = [], self
        while prefix.parent and prefix.entry:
            entries.append(prefix.entry)
            prefix = prefix.parent
        return entries[::-1]

    def program(self, counts: tuple[int, ...]) -> Program:
        """The program that ends here, given the reference count of each slot's value."""
        alive = tuple([count > UNREFERENCED for count in counts])
        program = self.programs.get(alive)
        if program is None:
            program = self.programs[alive] = Program(self.entries(), alive)
            TRIE.charge(self.length)
        if len(self.by_counts) > 32:
            self.by_counts.clear()
        self.by_counts[counts] = program
        return program


class Trie:
    def __init__(self) -> None:
        self.root = Prefix(None, None, 0)
        self.size = 0
        self.clock = 0

    def charge(self, amount: int) -> None:
        self.size += amount
        if self.size > BUDGET:
            self.prune(BUDGET // 2)

    def prune(self, budget: int) -> None:
        """Keep the most recently run programs that fit in `budget`, and the paths to them."""
        prefixes = [self.root]
        for prefix in prefixes:
            prefixes += list(prefix.children.values())
        ends = [(prefix, alive, program) for prefix in prefixes for alive, program in list(prefix.programs.items())]
        kept: set[Prefix] = set()
        self.size = 0
        for prefix, alive, program in sorted(ends, key=lambda end: -end[2].last_run):
            self.size += 2 * prefix.length + (program.nodes if program.draft else 0)
            if self.size > budget:
                prefix.programs.pop(alive, None)
                continue
            while prefix.parent and prefix not in kept:
                kept.add(prefix)
                prefix = prefix.parent
        self.size = min(self.size, budget)
        for prefix in prefixes:
            prefix.by_counts.clear()
            prefix.children = {key: child for key, child in list(prefix.children.items()) if child in kept}


TRIE = Trie()
