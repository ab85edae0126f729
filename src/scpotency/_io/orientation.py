"""Tell whether a table's genes are its rows or its columns."""

import re
from collections.abc import Collection
from typing import Literal

import pandas as pd

from .._genes import GeneOptions, map_genes
from .._utils import Message, Remedy, some_positions

Axis = Literal["genes", "cells"]

STATE_THE_GENES = (
    Remedy("Pass {genes_in} if they are its rows.", genes_in="rows"),
    Remedy("Otherwise pass {genes_in}.", genes_in="columns"),
)

_BARCODE = re.compile(r"[ACGT]{10}")
_FEATURE = re.compile(r"^ENS[A-Z]*[GT]\d{6}|^chr\w+[-:_]\d+[-_]\d+$")
_NUMBER = re.compile(r"^\d+$")
_SAMPLE = 2000
_LEAST_SHARE, _LEAST_GENES = 0.1, 20  # Wells and samples, such as C3 or T1, have the names of a few genes.


def genes_are_rows(rows: pd.DataFrame, columns: pd.DataFrame, corner: str, file: str) -> bool:
    """Tell which of two lists of names are the genes, or ask."""
    told = tell_genes(rows, columns, corner)
    if told is not None:
        return told
    sides = f"its rows ({_examples(rows)}) or its columns ({_examples(columns)})"
    cause = f"Cannot tell whether the genes of {file} are {sides}."
    raise ValueError(Message(cause, *STATE_THE_GENES))


def tell_genes(first: pd.DataFrame, second: pd.DataFrame, first_title: str = "") -> bool | None:
    """Return whether the first names are the genes: by barcodes and identifiers, by known genes, or by their title."""
    for pattern, is_gene in ((_BARCODE, False), (_FEATURE, True)):
        in_first, in_second = (_share_like(pattern, axis.index) > 0.5 for axis in (first, second))
        if in_first != in_second:
            return in_first == is_gene
    titled = axis_of_title(first_title)
    if titled == "cells" and _are_numbers(first.index):  # BD numbers its cells, and some numbers are Entrez IDs.
        return False
    share_of_first, share_of_second = _share_of_genes(first), _share_of_genes(second)
    if max(share_of_first, share_of_second) >= max(_LEAST_SHARE, 2 * min(share_of_first, share_of_second)):
        return share_of_first > share_of_second
    return None if titled is None else titled == "genes"


def axis_of_names(names: pd.Index) -> Axis | None:
    """Tell what a list of names shows by itself. Numbers show nothing."""
    if axis := axis_of_pattern(names):
        return axis
    are_known = not _are_numbers(names) and _share_of_genes(pd.DataFrame(index=names)) >= _LEAST_SHARE
    return "genes" if are_known else None


def axis_of_pattern(names: pd.Index) -> Axis | None:
    """Tell barcodes, and the identifiers of features."""
    if _share_like(_BARCODE, names) > 0.5:
        return "cells"
    return "genes" if _share_like(_FEATURE, names) > 0.5 else None


def axis_of_title(title: str) -> Axis | None:
    """Tell what the title of a column or file speaks of."""
    says_genes = bool(re.search("gene|symbol|feature|bioproduct", title.lower()))
    says_cells = bool(re.search(r"cell|barcode|sample|\b(?:bc|cb)(?:\b|_)", title.lower()))
    if says_genes == says_cells:
        return None
    return "genes" if says_genes else "cells"


def is_counter(names: Collection[str]) -> bool:
    """Tell 0, 1, 2, ... or 1, 2, 3, ..., which would pass for Entrez IDs."""
    return any(all(name == str(number) for number, name in enumerate(names, first)) for first in (0, 1))


def _are_numbers(names: pd.Index) -> bool:
    return _share_like(_NUMBER, names) == 1


def _share_like(pattern: re.Pattern[str], names: pd.Index) -> float:
    sample = names[some_positions(len(names), _SAMPLE)]
    return sum(bool(pattern.search(name)) for name in sample) / len(sample)


def _share_of_genes(axis: pd.DataFrame) -> float:
    if is_counter(axis.index) or len(axis) < _LEAST_GENES:
        return 0
    sample = axis.iloc[some_positions(len(axis), _SAMPLE)]
    try:
        entrez = map_genes(sample, GeneOptions()).entrez
    except ValueError:  # Cells belong to no organism.
        return 0
    n_genes = len(set(entrez[entrez >= 0]))
    return n_genes / len(sample) if n_genes >= _LEAST_GENES else 0


def _examples(axis: pd.DataFrame) -> str:
    return ", ".join([*map(repr, axis.index[:3]), "..."])
