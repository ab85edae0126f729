"""ESFW: weigh each binary gene by the error potentials that a little added dropout brings out."""

from functools import partial

import numpy as np

from ..._utils.threads import progress, thread_map
from ..jit import kernel
from .bits import orient
from .partners import Ranked, find_partners, rank_genes, rank_ranges
from .tiles import cell_of, list_slots, new_slots


def binary_weights(
    bits: np.ndarray,
    n_cells: int,
    *,
    min_cells: int,
    dropout: float,
    n_repeats: int,
    rng: np.random.Generator,
    n_jobs: int | None,
) -> np.ndarray:
    """Return each gene's weight, NaN for those whose rarer state has too few cells. `bits` is oriented in place."""
    counts, _ = orient(bits, n_cells)
    n_dropped = (dropout * counts).astype(np.int64)
    repeats = n_repeats if n_dropped.any() else 1
    total = np.zeros(len(bits))
    for _ in progress(range(repeats), total=repeats, description="ESFW"):
        thinned = bits.copy()
        _thin(thinned, n_dropped, rng.random(n_dropped.sum()))
        total += _scores(thinned, n_cells, min_cells, n_jobs)
    return np.where(counts >= min_cells, total / repeats, np.nan)


def _scores(bits: np.ndarray, n_cells: int, min_cells: int, n_jobs: int | None) -> np.ndarray:
    counts, _ = orient(bits, n_cells)
    ranked = rank_genes(bits, counts, n_cells, min_cells=min_cells, n_jobs=n_jobs)
    scores = np.zeros(len(bits))
    fill = partial(_mean_potentials, ranked, scores)
    list(thread_map(lambda ranks: fill(*ranks), rank_ranges(ranked), n_jobs=n_jobs, description="ESFW draw"))
    return scores


@kernel
def _thin(bits: np.ndarray, n_dropped: np.ndarray, uniform: np.ndarray) -> None:
    slots, drawn = new_slots(bits), 0
    for gene in range(len(bits)):
        size = list_slots(bits[gene], slots)
        for left in range(size, size - n_dropped[gene], -1):
            chosen = int(uniform[drawn] * left)
            cell = cell_of(slots[chosen])
            bits[gene, cell >> 6] ^= np.uint64(1) << np.uint64(cell & 63)
            slots[chosen] = slots[left - 1]
            drawn += 1


@kernel
def _mean_potentials(ranked: Ranked, scores: np.ndarray, first: int, last: int) -> None:
    room = len(ranked.genes) + 1
    partners, potentials, divergent_if_off = np.empty(room, np.int64), np.empty(room), np.empty(room, np.uint8)
    slots = new_slots(ranked.bits)
    for rank in range(first, last):
        gene = ranked.genes[rank]
        list_slots(ranked.bits[gene], slots)
        found, _, _ = find_partners(
            ranked, rank, slots, np.bool_(True), np.bool_(False), partners, potentials, divergent_if_off
        )
        for partner in range(found):
            scores[gene] += potentials[partner] / found
