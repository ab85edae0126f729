"""The genes' models in several sets of cells, such as each donor's share of each cell type."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, fields
from functools import partial
from typing import TypeAlias

import numpy as np

from ..blocks.block import Block
from ..blocks.rows import keep_columns
from .gene_regression import GeneFits, GeneModel

Share: TypeAlias = tuple[list[np.ndarray], np.ndarray]  # Each fold's sums, and which of the cells are not empty.
Mapper: TypeAlias = Callable[[Callable[[Block], dict[int, Share]]], Iterable[dict[int, Share]]]

_SUMS_PER_PASS = 2**23


@dataclass(frozen=True)
class Stratum:
    """Some cells, and for each fold of the genes a model whose rows are those cells."""

    cells: np.ndarray  # Ascending.
    models: list[GeneModel]


def fit_strata(strata: Iterable[Stratum], folds: np.ndarray, map_blocks: Mapper) -> Iterator[GeneFits]:
    """Fit every gene in each stratum, with as many strata in a pass as memory allows. `folds` is folds × genes."""
    batch: list[Stratum] = []
    for stratum in strata:
        batch.append(stratum)
        if folds.shape[1] * sum(each.models[0].n_sums for each in batch) > _SUMS_PER_PASS:
            yield from _fit_in_one_pass(batch, folds, map_blocks)
            batch = []
    if batch:
        yield from _fit_in_one_pass(batch, folds, map_blocks)


def _fit_in_one_pass(strata: Sequence[Stratum], folds: np.ndarray, map_blocks: Mapper) -> Iterator[GeneFits]:
    new_indices = np.where(folds, folds.cumsum(axis=1) - 1, -1).astype(np.int32)
    sizes = folds.sum(axis=1)
    totals = [[np.zeros((size, each.models[0].n_sums)) for size in sizes] for each in strata]
    filled: list[list[np.ndarray]] = [[] for _ in strata]
    for shares in map_blocks(partial(_shares, strata, new_indices, sizes)):
        for number, (sums, is_filled) in shares.items():
            filled[number].append(is_filled)
            for total, share in zip(totals[number], sums, strict=True):
                total += share
    for stratum, sums, cells in zip(strata, totals, filled, strict=True):
        is_filled = np.concatenate(cells)
        yield _joined([model.fit([(own, is_filled)]) for model, own in zip(stratum.models, sums, strict=True)], folds)


def _shares(strata: Sequence[Stratum], new_indices: np.ndarray, sizes: np.ndarray, block: Block) -> dict[int, Share]:
    shares = {}
    for number, stratum in enumerate(strata):
        first, last = np.searchsorted(stratum.cells, [block.rows.start, block.rows.stop])
        if first == last:
            continue
        own = block.take_rows(stratum.cells[first:last] - block.start)
        sums = []
        for model, new_index, size in zip(stratum.models, new_indices, sizes, strict=True):
            indptr, indices, values = keep_columns(own.indptr, own.indices, own.data, new_index)
            sums.append(model.sums(Block(first, indptr, indices, values, size))[0])
        shares[number] = sums, np.diff(own.indptr) > 0
    return shares


def _joined(fits: Sequence[GeneFits], folds: np.ndarray) -> GeneFits:
    """Put the folds' genes back in their order."""
    order = np.argsort(np.nonzero(folds)[1])
    names = [field.name for field in fields(GeneFits) if field.name != "n_cells"]
    by_gene = {name: np.concatenate([getattr(fit, name) for fit in fits])[order] for name in names}
    return GeneFits(**by_gene, n_cells=fits[0].n_cells)
