"""Find the partners of a binary gene: the genes with which it has a positive error potential (EP).

In the 2 x 2 table of a pair, let the `d` divergent cells have the row total `a` and the column total `b`. For a
positive sort direction these are r and N - q, and for a negative one r and q. Either way the distance s is ab/N.
"""

from typing import NamedTuple

import numpy as np
from scipy.special import xlogy

from ..jit import kernel
from .dependence import expected_overlap, information, may_reach, must_reach, needed_information
from .depth import Strata
from .tiles import TILE_GENES, build_tiles, count_overlaps

_ROUNDING = 1e-13


class Ranked(NamedTuple):
    """Oriented genes that are large enough to give evidence, from the rarest up."""

    bits: np.ndarray  # of all genes
    genes: np.ndarray  # each rank's row in `bits`
    counts: np.ndarray  # by rank
    tiles: np.ndarray  # by rank
    n_log_n: np.ndarray  # for 0 to N cells, in bits
    profiles: np.ndarray  # by rank: what depth and batch add to overlaps
    least: float  # the information beyond that which a partner needs; with 0, as in the paper, none is tested


def rank_genes(
    bits: np.ndarray,
    counts: np.ndarray,
    n_cells: int,
    *,
    min_cells: int,
    n_jobs: int | None,
    strata: Strata | None = None,
) -> Ranked:
    """Sort oriented genes by their counts. With `strata`, partners must depend on each other beyond them."""
    genes = np.argsort(counts, kind="stable")[np.count_nonzero(counts < min_cells) :]
    cells = np.arange(n_cells + 1.0)
    n_log_n = xlogy(cells, cells) / np.log(2)
    tiles = build_tiles(bits, genes, n_jobs=n_jobs)
    if strata is None:
        return Ranked(bits, genes, counts[genes], tiles, n_log_n, np.empty((len(genes), 0)), 0.0)
    profiles = strata.profiles(bits, n_jobs=n_jobs)[genes]
    return Ranked(bits, genes, counts[genes], tiles, n_log_n, profiles, needed_information(len(bits)))


def rank_ranges(ranked: Ranked) -> list[tuple[int, int]]:
    """Split the ranks into tasks, which do not depend on the number of threads."""
    step = int(np.clip(2**21 // len(ranked.n_log_n), 2, 128))
    return [(first, min(first + step, len(ranked.genes))) for first in range(0, len(ranked.genes), step)]


@kernel
def find_partners(
    ranked: Ranked,
    rank: int,
    slots: np.ndarray,
    as_query: bool,
    original: bool,
    partners: np.ndarray,
    potentials: np.ndarray,
    divergent_if_off: np.ndarray,
) -> tuple[int, float, float]:
    """Write a gene's partners, their EP and which of their states is divergent.

    Return their number, and, if they are tested against strata, their mean evidence in the gene's 1s and in its 0s.

    `as_query` asks for the rarer genes that sort with it: evidence of false negatives. Otherwise the partners are
    the commoner genes that sort with it and all that sort against it: evidence of false positives.
    """
    genes, counts, tiles, table = ranked.genes, ranked.counts, ranked.tiles, ranked.n_log_n
    n, own, least, profiles = len(table) - 1, counts[rank], ranked.least, ranked.profiles
    overlaps, scratch = np.empty(TILE_GENES, np.int32), np.empty(2 * TILE_GENES, np.uint8)
    candidates = np.empty(TILE_GENES, np.int64)
    promising = np.empty(TILE_GENES, np.uint8)
    promising_words = promising.view(np.uint64)
    found, in_ones, in_zeros = 0, 0.0, 0.0
    for tile in range(len(tiles)):
        first = tile * TILE_GENES
        size = min(TILE_GENES, len(counts) - first)
        share_with, most_against = _tile_limits(table, own, counts[first], counts[first + size - 1], as_query, original)
        if share_with == 0 and most_against == 0:
            continue
        count_overlaps(tiles, tile, slots, own, scratch, overlaps)

        promising[:] = 0
        for lane in range(size):
            other, both = np.float64(np.int32(counts[np.uint64(first + lane)])), np.float64(overlaps[lane])
            rarer = min(np.float64(own), other)
            sorts_with = (rarer - both < share_with * rarer) & ((other < own) == as_query)
            promising[lane] = (sorts_with | (both <= most_against)) & (both > 0)
        if least:
            rate = own / n
            for lane in range(size):
                other, both = np.float64(np.int32(counts[np.uint64(first + lane)])), np.float64(overlaps[lane])
                promising[lane] &= may_reach(np.float64(n), np.float64(own), other, both, rate * other, least)
        n_candidates = 0
        for word in range(TILE_GENES // 8):
            if promising_words[word]:
                for lane in range(8 * word, 8 * word + 8):
                    candidates[np.uint64(n_candidates)] = lane
                    n_candidates += promising[np.uint64(lane)]

        for candidate in range(n_candidates):
            lane = candidates[candidate]
            other, both = counts[np.uint64(first + lane)], overlaps[np.uint64(lane)]
            r, q = min(own, other), max(own, other)
            positive = both * n >= r * q
            b, d = (n - q, r - both) if positive else (q, both)
            distance_to = n - q if original and other >= own else b
            potential = (_divergence(table, r, b, d) / d - _chance_rate(table, r, distance_to, q)) / n
            partners[np.uint64(found)] = genes[np.uint64(first + lane)]
            potentials[np.uint64(found)] = potential
            divergent_if_off[np.uint64(found)] = positive and not as_query
            counts_here = (other < own) == as_query if positive else not as_query
            is_partner = (potential > _ROUNDING) & (d > 0) & counts_here
            if least:
                if not (is_partner and _is_dependent(profiles, rank, first + lane, n, own, other, both, least)):
                    continue
                is_off = positive and not as_query
                in_ones += potential * (own - both if is_off else both)
                in_zeros += potential * (n - own - other + both if is_off else other - both)
            found += is_partner
    return found, in_ones / own, in_zeros / (n - own)


@kernel(forceinline=True, fastmath={"reassoc", "contract"})
def _is_dependent(
    profiles: np.ndarray, first: int, second: int, n: float, a: float, b: float, overlap: float, least: float
) -> bool:
    """Tell whether two ranks share more than the `least` information beyond their strata."""
    added = 0.0
    for stratum in range(profiles.shape[1]):
        added += profiles[np.uint64(first), stratum] * profiles[np.uint64(second), stratum]
    expected = expected_overlap(n, a, b, overlap, added)
    return must_reach(a, b, overlap, expected, least) or information(n, a, b, overlap, expected) > least


@kernel
def _tile_limits(
    table: np.ndarray, own: int, least: int, most: int, as_query: bool, original: bool
) -> tuple[float, int]:
    """Bound any partner with `least` to `most` cells: d/r if it sorts with the gene, and d if against.

    At a given d/r, EP grows as the two counts approach each other. Against, at a given d, it grows with either count.
    """
    n = len(table) - 1
    share_with, most_against = 0.0, 0
    rate_against = _chance_rate(table, own, most, max(own, most))
    if least < own if as_query else most >= own:
        r, q = (min(most, own - 1), own) if as_query else (own, max(least, own))
        rate = _chance_rate(table, r, n - q, q)
        most_with = _most_divergent(table, r, n - q, rate)
        share_with = (most_with + 1) / r if most_with else 0.0
        if original:
            rate_against = rate
    if not as_query:
        most_against = _most_divergent(table, own, most, rate_against)
    return share_with, most_against


@kernel
def _most_divergent(table: np.ndarray, a: int, b: int, rate: float) -> int:
    """Return the largest d with a positive EP. The curve is concave, so divergence per cell falls with d."""
    low, high = 0, a * b // (len(table) - 1)
    middle = 1  # Most pairs of counts fail already here.
    while low < high:
        if _divergence(table, a, b, middle) > rate * middle:
            low = middle
        else:
            high = middle - 1
        middle = (low + high + 1) // 2
    return low


@kernel
def _divergence(table: np.ndarray, a: int, b: int, d: int) -> float:
    """Return N(C(x) - C*)."""
    rest = len(table) - 1 - a - b  # q - r or N - r - q
    at_end = table[np.uint64(a)] + table[np.uint64(b)] + table[np.uint64(rest)]
    return at_end - table[np.uint64(d)] - table[np.uint64(a - d)] - table[np.uint64(b - d)] - table[np.uint64(rest + d)]


@kernel
def _chance_rate(table: np.ndarray, a: int, b: int, q: int) -> float:
    """Return N H/s."""
    n = len(table) - 1
    return (table[np.uint64(n)] - table[np.uint64(q)] - table[np.uint64(n - q)]) * n / (a * b)
