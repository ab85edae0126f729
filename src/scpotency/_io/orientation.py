"""Tell whether a table's genes are its rows or its columns."""

import re
from collections.abc import Collection

import pandas as pd

from .._genes import GeneOptions, map_genes
from .._utils import Message, Remedy

_BARCODE = re.compile(r"[ACGT]{10}")
_FEATURE = re.compile(r"^ENS[A-Z]*[GT]\d{6}|^chr\w+[-:_]\d+[-_]\d+$")
_SAMPLE = 2000
_LEAST_SHARE, _LEAST_GENES = 0.1, 20  # Wells and samples, such as C3 or T1, have the names of a few genes.


def genes_are_rows(rows: pd.DataFrame, columns: pd.DataFrame, corner: str, file: str) -> bool:
    """Go by barcodes and identifiers, then by known gene names, then by the first column's title."""
    for pattern, is_gene in ((_BARCODE, False), (_FEATURE, True)):
        in_rows, in_columns = (_share_like(pattern, axis.index) > 0.5 for axis in (rows, columns))
        if in_rows != in_columns:
            return in_rows == is_gene
    share_of_rows, share_of_columns = _share_of_genes(rows), _share_of_genes(columns)
    if max(share_of_rows, share_of_columns) >= max(_LEAST_SHARE, 2 * min(share_of_rows, share_of_columns)):
        return share_of_rows > share_of_columns
    says_gene, says_cell = (bool(re.search(words, corner.lower())) for words in ("gene|symbol", "cell|barcode|sample"))
    if says_gene != says_cell:
        return says_gene
    sides = f"its rows ({_examples(rows)}) or its columns ({_examples(columns)})"
    cause = f"Cannot tell whether the genes of {file} are {sides}."
    raise ValueError(
        Message(
            cause,
            Remedy("Pass {genes_in} if they are its rows.", genes_in="rows"),
            Remedy("Otherwise pass {genes_in}.", genes_in="columns"),
        )
    )


def is_counter(names: Collection[str]) -> bool:
    """Tell 0, 1, 2, ... or 1, 2, 3, ..., which would pass for Entrez IDs."""
    return any(all(name == str(number) for number, name in enumerate(names, first)) for first in (0, 1))


def _share_like(pattern: re.Pattern[str], names: pd.Index) -> float:
    sample = names[:: len(names) // _SAMPLE + 1]
    return sum(bool(pattern.search(name)) for name in sample) / len(sample)


def _share_of_genes(axis: pd.DataFrame) -> float:
    if is_counter(axis.index) or len(axis) < _LEAST_GENES:
        return 0
    sample = axis.iloc[:: len(axis) // _SAMPLE + 1]
    try:
        entrez = map_genes(sample, GeneOptions()).entrez
    except ValueError:  # Cells belong to no organism.
        return 0
    n_genes = len(set(entrez[entrez >= 0]))
    return n_genes / len(sample) if n_genes >= _LEAST_GENES else 0


def _examples(axis: pd.DataFrame) -> str:
    return ", ".join([*map(repr, axis.index[:3]), "..."])
