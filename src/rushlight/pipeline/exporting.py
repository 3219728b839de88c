"""A predictor as one ONNX file, which takes a table's raw columns, or pixels, and gives the final answers.

`Encoder.transform` and `Encoder.matrix` are NumPy, which has no graph, so their arithmetic is here again on tensors.
"""

from __future__ import annotations

import json
import os
from collections.abc import Sequence
from typing import Any

import numpy as np

from ..data.columns import MISSING
from ..data.dates import SECONDS_A_DAY
from ..data.encoding import _FARTHEST, Encoder
from ..data.errors import DataError, listing
from ..data.features import CategoryFeature, DateFeature
from ..data.imputation import NaiveBayesMixture
from ..data.table import Table
from ..graph.kinds import float64
from ..onnx import Categories, ExportError, export
from ..tensors import Tensor, arange, cat, stack, tensor, where, zeros
from .predictor import Predictor


def export_run(run: Predictor | str | os.PathLike[str], path: str | os.PathLike[str]) -> Any:
    """Write a predictor, or the one in a run folder, to `path`. Returns the ONNX model."""
    predictor = run if isinstance(run, Predictor) else Predictor.load(run)
    encoder, model, labels = predictor.inputs.encoder, predictor.model, predictor.labels
    inputs = _columns(encoder) if encoder else {"pixels": zeros(1, *predictor.inputs.shape)}

    def answer(*given: Tensor) -> tuple[Tensor, ...]:
        answers = model(_encoded(encoder, given) if encoder else given[0])
        return (answers.argmax(1), answers) if labels else (answers[:, 0],)

    outputs = [_unlike(name, list(inputs)) for name in (("label", "probabilities") if labels else ("value",))]
    about = {"target": predictor.target.name} | ({"labels": json.dumps(labels, ensure_ascii=False)} if labels else {})
    if not encoder:
        about |= {name: f"{getattr(predictor.inputs, name):g}" for name in ("black", "white")}
    try:
        return export(
            answer, tuple(inputs.values()), path, input_names=list(inputs), output_names=outputs,
            labels={outputs[0]: labels} if labels else None, metadata=about,
        )  # fmt: skip
    except ExportError as error:
        raise DataError(f"this {predictor.kind} model cannot be exported: {error}") from None


def _unlike(name: str, taken: list[str]) -> str:
    return _unlike(f"predicted_{name}", taken) if name in taken else name


def _columns(encoder: Encoder) -> dict[str, Tensor | Categories]:
    """An example of each input: numbers and dates first, then categories."""
    if encoder.texts:
        raise DataError(
            f"ONNX cannot hash the free text in {listing(list(encoder.texts))}; "
            f"train again with --drop {next(iter(encoder.texts))!r}" + " and so on" * (len(encoder.texts) > 1)
        )
    columns: dict[str, Tensor | Categories] = {name: zeros(1, dtype=float64) for name in encoder.numbers}
    return columns | {name: Categories(_spellings(feature), 0) for name, feature in encoder.categories.items()}


def _spellings(feature: CategoryFeature) -> dict[str, int]:
    """The file can only look a string up, so it gets the usual spellings of each value, with the encoder's codes."""
    forms = (str, str.lower, str.upper, str.title, str.capitalize, "{}.".format, "{}.0".format, _without_decimals)
    usual = {form(label) for label in feature.labels for form in forms} | MISSING
    cells = sorted(usual | {" " + cell for cell in usual})
    codes = feature.read(Table.of({"cells": cells}), "cells").tolist()
    exact = {label: code for code, label in enumerate(feature.labels, 1)}
    return {cell: code for cell, code in zip(cells, codes) if code} | exact


def _without_decimals(label: str) -> str:
    return label.removesuffix(".0")


def _encoded(encoder: Encoder, columns: Sequence[Tensor]) -> Tensor:
    """The network's input, from numbers with NaN for missing, and codes with -1."""
    numbers, codes = columns[: len(encoder.numbers)], list(columns[len(encoder.numbers) :])
    gaps = dict(
        zip([*encoder.numbers, *encoder.categories], [*(~x.isfinite() for x in numbers), *(c < 0 for c in codes)])
    )
    parts = []
    for (name, feature), column in zip(encoder.numbers.items(), numbers):
        known = _date_parts(column) if isinstance(feature, DateFeature) else None
        found = [known[part.rpartition(": ")[2]] if known else column for part in feature.parts]
        parts += [where(gaps[name], np.nan, part) for part in found]
    mean, deviation = tensor(encoder.mean), tensor(encoder.deviation)
    values = stack(parts, 1) if parts else zeros(len(columns[0]), 0, dtype=float64)
    values = ((values - mean) / deviation).clamp(-_FARTHEST, _FARTHEST)
    if encoder.mixture:
        values, codes = _imputed(encoder.mixture, values, codes)
    values = where(values.isnan(), 0, values)
    if encoder.whitening:
        values = (values - tensor(encoder.whitening.mean)) @ tensor(encoder.whitening.matrix)
    elif not encoder.standardise:
        values = values * deviation + mean
    flags = [gaps[name.removesuffix(" is missing")][:, None] for name in encoder.flag_names]
    one_hot = [
        where(code < 0, (len(feature.labels) + 1) * feature.has_missing, code)[:, None] == arange(1, size)
        for code, feature, size in zip(codes, encoder.categories.values(), encoder.sizes)
    ]
    return cat([part.float() for part in (values, *flags, *one_hot) if part.shape[1]], 1)


def _date_parts(days: Tensor) -> dict[str, Tensor]:
    """The calendar from days since 1970, by Hinnant's civil_from_days, whose years start in March."""
    days = (days * SECONDS_A_DAY).round() / SECONDS_A_DAY
    whole = where(days.isfinite(), days, 0).floor().long()
    in_era = (whole + 719_468) % 146_097
    year = (in_era - in_era // 1460 + in_era // 36_524 - in_era // 146_096) // 365
    in_year = in_era - (365 * year + year // 4 - year // 100)
    month = (5 * in_year + 2) // 153
    counted = {"month": (month + 2) % 12 + 1, "day of month": in_year - (153 * month + 2) // 5 + 1}
    counted |= {"weekday": (whole + 3) % 7}
    hour = (24e4 * (days - whole)).round() / 1e4
    return {"day number": days, "hour": hour} | {name: part.double() for name, part in counted.items()}


def _imputed(mixture: NaiveBayesMixture, values: Tensor, codes: list[Tensor]) -> tuple[Tensor, list[Tensor]]:
    """Each missing number becomes its expected value under the mixture, and each missing category its likeliest."""
    means, variances = tensor(mixture.means), tensor(mixture.variances)  # (classes, numbers)
    chances = tensor(mixture.chances).split(mixture.sizes.tolist(), 1) if codes else ()
    joint = tensor(np.log(mixture.priors).ravel())
    if values.shape[1]:
        surprises = (values[:, None] - means).square() / variances + (2 * np.pi * variances).log()
        joint = joint - where(values[:, None].isnan(), 0, surprises).sum(2) / 2
    for code, table in zip(codes, chances):
        joint = joint + where(code[:, None] < 0, 0, table.T.log()[code.clamp(min=0)])
    beliefs = joint.unflatten(1, mixture.priors.shape).softmax(2).flatten(1) / len(mixture.priors)
    likeliest = [where(code < 0, (beliefs @ table).argmax(1), code) for code, table in zip(codes, chances)]
    return where(values.isnan(), beliefs @ means, values), likeliest
