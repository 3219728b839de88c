"""Graphs as people keep them: a table with a row for each edge, and perhaps another with a row for each node."""

from __future__ import annotations

import re
from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from .columns import Column
from .encoding import Encoder
from .errors import DataError, counted, listing, quoted
from .numbers import is_number
from .options import TableOptions
from .reading import read_table
from .table import Table, folded, normalised

_USUAL_ENDS = [("source", "target"), ("from", "to"), ("src", "dst"), ("source", "destination"), ("node1", "node2")]
_COMMENTS = ("# ", "% ", "#\n", "%\n")  # as SNAP and KONECT write them; #python may be a node
_WHOLE = re.compile(r"(-?\d+)[.,]0{1,2}")  # as a spreadsheet or a data frame with gaps writes 35


@dataclass
class EdgeList:
    names: list[str]  # (nodes,) as the table of nodes has them, or else sorted
    edges: np.ndarray  # (2, edges) the source and the target of each row, as positions in `names`
    weights: np.ndarray | None  # (edges,)
    nodes: Table | None  # a row for each of `names`
    name_column: str | None  # the column of `nodes` that holds the names
    notes: list[str]  # what the user should know

    def numbers_of(self, table: Table, column: str | int) -> np.ndarray:
        """The number of the node that each row of some other table names in this column."""
        return _numbered(table, table.find(column), list(map(_name, self.names)))

    def features(self, drop: Iterable[str | int] = ()) -> np.ndarray:
        """(nodes, features) float32, from the columns of `nodes` but the names and `drop`, which must hold the labels.

        Counts that are mostly zero, as of words, become shares of their row's total. Any other table is encoded as
        for `rushlight train`: numbers are imputed and standardised, and categories are one-hot.
        """
        if self.nodes is None:
            raise DataError("features come from a table of nodes, and read_graph was given none")
        dropped = {self.nodes.find(column) for column in drop} | {str(self.name_column)}
        inputs = [self.nodes.numbers(name).astype(np.float32) for name in self.nodes.names if name not in dropped]
        x = np.array(inputs).T
        if len(inputs) > 10 and (x >= 0).all() and (x == x.round()).all() and np.count_nonzero(x) < x.size / 4:
            return np.ascontiguousarray(x / x.sum(1, keepdims=True).clip(min=1))
        encoder = Encoder.fit(self.nodes, None, drop=dropped)
        return encoder.matrix(encoder.transform(self.nodes))


def read_graph(
    edges: Any, nodes: Any = None, *, source: str | int | None = None, target: str | int | None = None,
    weight: str | int | None = None, name: str | int | None = None, options: TableOptions | None = None,
    node_options: TableOptions | None = None,
) -> EdgeList:  # fmt: skip
    """`edges` and `nodes` are anything that `read_table` takes. Columns are given by name, or by position from 1.

    By default an edge's ends are the columns with names such as source and target, or else the first two, and its
    weight is the column named weight, if any. A node's `name` is in the column named id, or else in the first.
    """
    node_table = None if nodes is None else read_table(nodes, node_options)
    name_column = None if node_table is None else _column(node_table, name, "id") or _leading(node_table)[0]
    known = None if node_table is None else _distinct_names(node_table, str(name_column))
    table = _edge_table(edges, options or TableOptions(), source, target, known)
    ends, weight_column = _ends(table, source, target), _column(table, weight, "weight")
    if weight_column in ends:
        raise DataError(f"{table.name}: column {weight_column!r} holds weights, not nodes; give source and target")
    names = sorted(_mentioned(table, ends), key=_order) if known is None else known
    numbers = np.stack([_numbered(table, column, names) for column in ends])
    if unused := [column for column in _leading(table) if column not in (*ends, weight_column)]:
        table.note(f"{table.name}: edges go from column {ends[0]!r} to {ends[1]!r}; not used: {listing(unused)}")
    _note_lookalikes(table, names)
    weights = None if weight_column is None else _weights(table, weight_column)
    notes = table.notes + (node_table.notes if node_table is not None else [])
    written = names if node_table is None else node_table.text(str(name_column))
    return EdgeList(written, numbers, weights, node_table, name_column, notes)


def _column(table: Table, given: str | int | None, usual: str) -> str | None:
    return table.find(given) if given is not None else next((x for x in table.names if folded(x) == usual), None)


def _leading(table: Table) -> list[str]:
    """The columns, less the row numbers that pandas and R write first, under no name."""
    return table.names[table.names[0] == "row" and len(table.names) > 2 :]


def _usual_ends(names: list[str]) -> list[str] | None:
    by_fold = {folded(name): name for name in names}
    return next(([by_fold[a], by_fold[b]] for a, b in _USUAL_ENDS if a in by_fold and b in by_fold), None)


def _ends(table: Table, source: str | int | None, target: str | int | None) -> list[str]:
    if len(table.names) < 2:
        raise DataError(f"{table.name} has one column, and an edge needs two; give the delimiter if it has another")
    ends = _usual_ends(table.names) or _leading(table)[:2]
    ends = [usual if given is None else table.find(given) for usual, given in zip(ends, (source, target))]
    if ends[0] == ends[1]:
        raise DataError(f"{table.name}: column {ends[0]!r} cannot be both ends of the edges; give source and target")
    return ends


def _edge_table(edges: Any, options: TableOptions, source: Any, target: Any, known: list[str] | None) -> Table:
    """An edge between two named nodes looks like a header, so the table reader's guess is checked against the nodes."""
    if isinstance(edges, list) and edges and isinstance(edges[0], tuple | list):
        edges = np.array(edges, object)
    if options.header_row is None:
        options = replace(options, comments=options.comments or _COMMENTS)
    is_guess = options.header is None and options.header_row is None
    table = read_table(edges, options)
    if len(table.names) == 1 and table.unit == "line" and options.delimiter is None:
        table = read_table(edges, options := replace(options, delimiter=" "))
    if any("%%MatrixMarket" in text for text in (*table.notes, *table.names)):
        raise DataError(f"{table.name} is a Matrix Market file; remove its comments and its line of sizes")
    is_named = any(isinstance(given, str) and not given.lstrip("-").isdecimal() for given in (source, target))
    if not is_guess or is_named or "header on" not in table.format or _usual_ends(table.names):
        return table
    ends = _ends(table, source, target)
    names = set(known or _mentioned(table, ends))
    if names.intersection(map(_name, ends)) or all(map(is_number, ends)):
        return read_table(edges, replace(options, header=False))
    has_numbers = any(not is_number(column) and is_number(table.cell(column, 0)) for column in table.names)
    if known is None and not has_numbers:
        raise DataError(
            f"{table.name}: {listing(ends)} may be a header or an edge; name the columns source and target, "
            "or pass header=True or header=False in the options"
        )
    return table


def _name(cell: str) -> str:
    whole = _WHOLE.fullmatch(cell)
    return whole[1] if whole else normalised(cell)


def _order(name: str) -> tuple[int, str]:
    """Whole numbers by their value, before any text."""
    return (len(name) if name.isdecimal() else 1000), name


def _named(table: Table, column: str) -> tuple[list[str], np.ndarray]:
    """Some names, and each row's position among them. Only an empty cell is missing: NA is Namibia."""
    cells = table.columns[column]
    if "names" not in cells.parsed:  # each chunk of a long file has levels of its own
        merged = Column.of_text(cells.spellings())
        cells.parsed["names"] = np.array(list(map(_name, merged.spellings())), object)
        cells.parsed["name codes"] = merged.codes
    names, codes = cells.parsed["names"], cells.parsed["name codes"][cells.codes]
    for row in np.flatnonzero((names == "")[codes])[:1]:
        raise DataError(f"{table.where(row)}: column {column!r} names no node; correct it, or remove that row")
    return names.tolist(), codes


def _mentioned(table: Table, columns: list[str]) -> set[str]:
    pairs = [_named(table, column) for column in columns]
    return {names[i] for names, codes in pairs for i in np.flatnonzero(np.bincount(codes)).tolist()}


def _distinct_names(table: Table, column: str) -> list[str]:
    names, codes = _named(table, column)
    rows: dict[str, int] = {}
    for row, code in enumerate(codes.tolist()):
        if (first := rows.setdefault(names[code], row)) != row:
            raise DataError(
                f"{table.where(row)}: the node {quoted(names[code])} is on {table.unit} {table.lines[first]} too; "
                f"keep one row for it, or give `name` if the names are not in column {column!r}"
            )
    return list(rows)


def _numbered(table: Table, column: str, known: list[str]) -> np.ndarray:
    (names, codes), number = _named(table, column), dict(zip(known, range(len(known))))
    numbers = np.array([number.get(name, -1) for name in names], np.int64)[codes]
    if len(strays := np.flatnonzero(numbers < 0)):
        stray = names[codes[strays[0]]]
        alike = [name for name in known if folded(name).lstrip("0") == folded(stray).lstrip("0")]
        raise DataError(
            f"{table.where(strays[0])}: {quoted(stray)} is not among the nodes ({counted(len(strays), 'such row')}); "
            + (f"is it {quoted(alike[0])}?" if alike else "add it to their table, or remove that row")
        )
    return numbers


def _note_lookalikes(table: Table, names: list[str]) -> None:
    first: dict[str, str] = {}
    for name in names:
        if (other := first.setdefault(name.casefold().lstrip("0"), name)) != name:
            table.note(f"{table.name}: {quoted(other)} and {quoted(name)} are taken for different nodes", "alike")


def _weights(table: Table, column: str) -> np.ndarray:
    weights = table.numbers(column)
    for row in np.flatnonzero(~(weights >= 0))[:1]:
        raise table.bad_cell(column, row, "a weight of 0 or more")
    return weights
