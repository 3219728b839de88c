"""From a table to the arrays that a model takes. All of it is learnt from the training rows, and can be stored."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import asdict, dataclass, field, fields, replace
from functools import cached_property
from typing import Any

import numpy as np

from .errors import DataError
from .features import CategoryFeature, DateFeature, NumberFeature, fit_ngrams, position_names, positions_of, texts_of
from .imputation import NaiveBayesMixture
from .kinds import UNUSED, Choice, choose_kinds, describe
from .limits import LONGEST_SEQUENCE
from .matching import Schema
from .ngrams import NGrams
from .options import TableOptions
from .storage import put_arrays_back, set_arrays_aside
from .table import Table
from .whitening import Whitening

IMPUTATIONS = ("mean", "em", "drop")
MOST_NGRAMS, FEWEST_NGRAMS = 2048, 64  # for one text column
_TEXT_CELLS = 1 << 27  # rows times n-grams, to which the width gives way
_MOST_WHITENED = 5000
_NUMERIC: dict[str, type[NumberFeature]] = {"number": NumberFeature, "date": DateFeature}
_FARTHEST = 1e6  # standard deviations from the mean; beyond that float32 sums would overflow for nothing


@dataclass
class Encoded:
    numbers: np.ndarray  # (rows, numbers) float32, imputed and standardised
    flags: np.ndarray  # (rows, flags) float32, 1 where a value was missing
    codes: np.ndarray  # (rows, categories) int64, with 0 for a value that is new or rare
    words: np.ndarray  # (rows, n-grams) float32

    def __len__(self) -> int:
        return len(self.numbers)

    def __getitem__(self, rows: np.ndarray | slice) -> Encoded:
        return Encoded(*(getattr(self, part.name)[rows] for part in fields(self)))


@dataclass
class Encoder:
    schema: Schema
    choices: dict[str, Choice]  # for each column but the target
    numbers: dict[str, NumberFeature] = field(default_factory=dict)  # dates too
    categories: dict[str, CategoryFeature] = field(default_factory=dict)
    texts: dict[str, NGrams] = field(default_factory=dict)
    sequences: dict[str, int] = field(default_factory=dict)  # their lengths; each position is among the categories
    standardise: bool = True
    mean: np.ndarray = field(default_factory=lambda: np.zeros(0))  # (numbers,)
    deviation: np.ndarray = field(default_factory=lambda: np.ones(0))  # (numbers,)
    mixture: NaiveBayesMixture | None = None
    whitening: Whitening | None = None
    whiten: str | None = None

    @classmethod
    def fit(
        cls, table: Table, target: str | int | None, *, drop: Iterable[str | int] = (),
        types: Mapping[Any, str] | None = None, impute: str = "mean", whiten: str | None = None,
        standardise: bool = True,
    ) -> Encoder:  # fmt: skip
        """Learn from `table`, which holds the training rows alone. Columns are given by name or by position."""
        if impute not in IMPUTATIONS:
            raise DataError(f"--impute is {', '.join(IMPUTATIONS[:-1])} or {IMPUTATIONS[-1]}, not {impute!r}")
        if not len(table):
            raise DataError(f"{table.name} has no rows left to learn from")
        schema = Schema(table.names, None if target is None else table.find(target), table.has_header)
        encoder = cls(schema, choose_kinds(table, schema.target, drop, types or {}), standardise=standardise)
        encoder._fit_columns(table)
        encoder._fit_moments(table)
        if impute == "em" or whiten:
            values, _, codes = encoder._read(table, {name: name for name in encoder.inputs})
            values = encoder._standardised(values)
        if impute == "em" and (encoder.numbers or encoder.categories):
            sizes = [len(feature.labels) + 1 for feature in encoder.categories.values()]
            encoder.mixture = NaiveBayesMixture.fit(values, codes, sizes)
            encoder.mixture.fill(values, codes)
        if whiten:
            if not 0 < values.shape[1] <= _MOST_WHITENED:
                raise DataError(f"--whiten takes 1 to {_MOST_WHITENED:,} columns of numbers, not {values.shape[1]:,}")
            encoder.whiten, encoder.whitening = whiten, Whitening.fit(np.nan_to_num(values), whiten)
        return encoder

    def transform(self, table: Table) -> Encoded:
        table, found = self.schema.align(table, self.inputs)
        values, gaps, codes = self._read(table, found)
        values = self._standardised(values)
        if self.mixture:
            self.mixture.fill(values, codes)
        values[np.isnan(values)] = 0
        if self.whitening:
            values = self.whitening(values)
        elif not self.standardise:
            values = np.clip(values * self.deviation + self.mean, -1e30, 1e30)
        if not self.mixture:  # missing is a value of its own, or else like one that was never seen
            spare = [(len(feature.labels) + 1) * feature.has_missing for feature in self.categories.values()]
            np.copyto(codes, np.array(spare, np.int64), where=codes < 0)
        words = [ngrams(texts_of(table, found[name])) for name, ngrams in self.texts.items()]
        joined = words[0] if len(words) == 1 else np.hstack([np.zeros((len(table), 0), np.float32), *words])
        flags = gaps[:, [name in self._flagged for name in (*self.numbers, *self.categories)]]
        return Encoded(
            values.astype(np.float32, "C"), flags.astype(np.float32, "C"), np.ascontiguousarray(codes), joined
        )

    def matrix(self, x: Encoded) -> np.ndarray:
        """All in one float32 array: numbers, flags, categories one-hot (all zeros for the code 0), and n-grams."""
        matrix = np.zeros((len(x), len(self.matrix_names)), np.float32)
        start = x.numbers.shape[1] + x.flags.shape[1]
        matrix[:, : x.numbers.shape[1]], matrix[:, x.numbers.shape[1] : start] = x.numbers, x.flags
        for codes, size in zip(x.codes.T, self.sizes):
            rows = np.flatnonzero(codes)
            matrix[rows, start + codes[rows] - 1] = 1
            start += size - 1
        matrix[:, start:] = x.words
        return matrix

    def complete(self, table: Table) -> np.ndarray:
        """Whether each row has all its numbers, dates and categories."""
        table, found = self.schema.align(table, self.inputs)
        return self._read(table, found)[1].sum(1) == 0

    def identifiers(self, table: Table) -> dict[str, list[str]]:
        """Those that the table has, as written, to set beside predictions."""
        found = self.schema.match(table)
        return {name: table.text(found[name]) for name in self._of_kind("identifier") if name in found}

    def target_in(self, table: Table) -> str | None:
        return self.schema.match(table).get(self.schema.target or "")

    def options(self, options: TableOptions | None = None) -> TableOptions:
        """For reading more files like the training file."""
        return replace(options or TableOptions(), expected=tuple(self.schema.names))

    def describe(self) -> list[str]:
        """A line for each kind of column."""
        return describe(self.choices)

    @property
    def inputs(self) -> list[str]:
        """The columns that the model uses."""
        return [name for name, choice in self.choices.items() if choice.kind not in ("identifier", UNUSED)]

    @cached_property
    def number_names(self) -> list[str]:
        if self.whitening and self.whiten == "pca":
            return [f"component {i + 1}" for i in range(self.whitening.matrix.shape[1])]
        return [part for feature in self.numbers.values() for part in feature.parts]

    @cached_property
    def flag_names(self) -> list[str]:
        return [f"{name} is missing" for name in self._flagged]

    @property
    def category_names(self) -> list[str]:
        return list(self.categories)

    @cached_property
    def sizes(self) -> list[int]:
        """How many codes each category has."""
        return [1 + len(self._values(feature)) for feature in self.categories.values()]

    @property
    def word_count(self) -> int:
        return sum(len(ngrams.buckets) for ngrams in self.texts.values())

    @cached_property
    def matrix_names(self) -> list[str]:
        one_hot = [f"{name}={value}" for name, feature in self.categories.items() for value in self._values(feature)]
        words = [f"{name}: n-gram {bucket}" for name, ngrams in self.texts.items() for bucket in ngrams.buckets]
        return self.number_names + self.flag_names + one_hot + words

    @cached_property
    def spans(self) -> dict[str, dict[str, list[int]]]:
        """For each input, the columns of each array of `Encoded` that come from it. PCA mixes all the numbers."""
        widths = {
            "numbers": {name: len(x.parts) for name, x in self.numbers.items() if self.whiten != "pca"},
            "flags": dict.fromkeys(self._flagged, 1),
            "codes": dict.fromkeys(self.categories, 1),
            "words": {name: len(ngrams.buckets) for name, ngrams in self.texts.items()},
        }
        spans: dict[str, dict[str, list[int]]] = {name: {part: [] for part in widths} for name in self.inputs}
        owners = {place: name for name, length in self.sequences.items() for place in position_names(name, length)}
        for part, sizes in widths.items():
            for (name, size), end in zip(sizes.items(), np.cumsum(list(sizes.values())).tolist()):
                spans[owners.get(name, name)][part] += range(end - size, end)
        return spans

    def state(self) -> tuple[dict[str, Any], dict[str, np.ndarray]]:
        """Plain data for JSON, and arrays for safetensors."""
        arrays: dict[str, np.ndarray] = {}
        return set_arrays_aside(asdict(self), arrays), arrays

    @classmethod
    def from_state(cls, description: Mapping[str, Any], arrays: Mapping[str, np.ndarray]) -> Encoder:
        state = put_arrays_back(description, arrays)
        state["choices"] = {name: Choice(**x) for name, x in state["choices"].items()}
        state["numbers"] = {name: _NUMERIC[state["choices"][name].kind](**x) for name, x in state["numbers"].items()}
        for key, kind in {"categories": CategoryFeature, "texts": NGrams}.items():
            state[key] = {name: kind(**x) for name, x in state[key].items()}
        for key, kind in {"schema": Schema, "mixture": NaiveBayesMixture, "whitening": Whitening}.items():
            state[key] = state[key] and kind(**state[key])
        return cls(**state)

    def _of_kind(self, kind: str) -> list[str]:
        return [name for name, choice in self.choices.items() if choice.kind == kind]

    def _values(self, feature: CategoryFeature) -> list[str]:
        return feature.labels + ["(missing)"] * (feature.has_missing and not self.mixture)

    @cached_property
    def _flagged(self) -> dict[str, None]:
        """The columns with an indicator. A category needs one only if its gaps are filled in."""
        features: dict[str, Any] = {**self.numbers, **(self.categories if self.mixture else {})}
        return {name: None for name, feature in features.items() if feature.has_missing}

    def _fit_columns(self, table: Table) -> None:
        width = _TEXT_CELLS // (len(table) * max(len(self._of_kind("text")), 1))
        for name in self.inputs:
            kind, reason = self.choices[name].kind, "it is the same in every row"
            if kind in _NUMERIC and ((number := _NUMERIC[kind].fit(table, name)).parts or number.has_missing):
                self.numbers[name] = number
            elif kind == "category" and (category := CategoryFeature.fit(table, name)).varies:
                self.categories[name] = category
            elif kind == "sequence":
                self.sequences[name] = min(len(max(table.text(name), key=len)) or 1, LONGEST_SEQUENCE)
                positions = positions_of(table, name, self.sequences[name])
                self.categories |= {place: CategoryFeature.fit(positions, place) for place in positions.names}
            elif kind == "text":
                ngrams = fit_ngrams(table, name, min(max(width, FEWEST_NGRAMS), MOST_NGRAMS))
                if len(ngrams.buckets):
                    self.texts[name] = ngrams
                else:
                    self.choices[name] = Choice(UNUSED, "no words in it tell rows apart")
            else:
                is_all_rare = kind == "category" and category.has_rare
                self.choices[name] = Choice(UNUSED, "no value in it repeats" if is_all_rare else reason)
        if not self.inputs:
            why = "; ".join(self.describe()) or "it has only the target; if it has more columns, pass --delimiter"
            raise DataError(f"{table.name} has no column to learn from ({why}); --type COLUMN=KIND overrides a kind")

    def _fit_moments(self, table: Table) -> None:
        values = (x for name, feature in self.numbers.items() for x in feature.read(table, name)[0].T)
        with np.errstate(all="ignore"):
            moments = [(known.mean(), known.std()) for known in (x[~np.isnan(x)] for x in values)]
        self.mean, self.deviation = np.array(moments).reshape(-1, 2).T.copy()
        for i in np.flatnonzero(~np.isfinite(self.deviation) | (self.deviation == 0))[:1]:
            name = [part for feature in self.numbers.values() for part in feature.parts][i]
            raise DataError(f"the numbers in column {name!r} are too large or too small to standardise; rescale them")

    def _standardised(self, values: np.ndarray) -> np.ndarray:
        with np.errstate(over="ignore"):
            values -= self.mean
            values /= self.deviation
        return np.clip(values, -_FARTHEST, _FARTHEST, out=values)

    def _read(self, table: Table, found: Mapping[str, str]) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Numbers with NaN, which cells of numbers and then of categories are missing, and codes with -1."""
        values = np.empty((len(table), sum(len(feature.parts) for feature in self.numbers.values())), order="F")
        gaps = np.empty((len(table), len(self.numbers) + len(self.categories)), bool, order="F")
        codes = np.empty((len(table), len(self.categories)), np.int64, order="F")
        start = 0
        for j, (name, number) in enumerate(self.numbers.items()):
            values[:, start : start + len(number.parts)], gaps[:, j] = number.read(table, found[name])
            start += len(number.parts)
        sources = {name: (table, found[name]) for name in self.categories if name in found}
        for name, length in self.sequences.items():
            positions = positions_of(table, found[name], length)
            sources |= {
                ours: (positions, theirs) for ours, theirs in zip(position_names(name, length), positions.names)
            }
        for j, (name, category) in enumerate(self.categories.items()):
            codes[:, j] = category.read(*sources[name])
        gaps[:, len(self.numbers) :] = codes < 0
        return values, gaps, codes
