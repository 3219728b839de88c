"""Proteins and their secondary structure, in the UCI format of Qian and Sejnowski (1988)."""

from __future__ import annotations

import os
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from .errors import DataError
from .formats.text import read_text
from .windows import sliding_windows

AMINO_ACIDS = "ACDEFGHIKLMNPQRSTVWY"
SYMBOLS = (*AMINO_ACIDS, "solvent")  # what a place in a window can hold: beyond a protein's ends there is solvent
STRUCTURES = {"h": "helix", "e": "sheet", "_": "coil"}


class Protein(NamedTuple):
    residues: str  # a letter of AMINO_ACIDS for each
    structure: str  # a key of STRUCTURES for each


def read_proteins(path: str | os.PathLike[str]) -> list[Protein]:
    """`<>` starts a protein, and each line after it holds a residue and its structure. `#` starts a comment.

    A protein ends at `end`, at `<end>` or at the next `<>`: the UCI files have all three.
    """
    proteins: list[list[tuple[str, str]]] = [[]]
    for number, line in enumerate(read_text(Path(path)).splitlines(), 1):
        words = line.partition("#")[0].lower().split()
        if words in (["<>"], ["end"], ["<end>"]):
            proteins.append([])
        elif len(words) == 2 and words[0].upper() in SYMBOLS and words[1] in STRUCTURES:
            proteins[-1].append((words[0].upper(), words[1]))
        elif words:
            raise DataError(
                f"{path}, line {number}: {line.strip()[:40]!r} is neither <> nor a residue, "
                f"which is one of {AMINO_ACIDS}, a space, and h, e or _"
            )
    if not any(proteins):
        raise DataError(f"{path} holds no proteins")
    return [Protein(*map("".join, zip(*pairs))) for pairs in proteins if pairs]


def protein_windows(proteins: Sequence[Protein], width: int = 17) -> tuple[np.ndarray, np.ndarray]:
    """For each residue, the window around it as places in SYMBOLS, and its structure as a place in STRUCTURES."""
    sequences = [[SYMBOLS.index(residue) for residue in protein.residues] for protein in proteins]
    structures = [list(STRUCTURES).index(letter) for protein in proteins for letter in protein.structure]
    return sliding_windows(sequences, width, padding=SYMBOLS.index("solvent")), np.array(structures)
