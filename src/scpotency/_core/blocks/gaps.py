"""Find genes that some cells never measured, as an outer join of data sets leaves them: zero in all those cells.

Biology turns genes down by every degree, so beside the genes that a group of cells lacks there are more that it has
little of. A join leaves many genes at exactly zero, and hardly any in between. That gap is looked for among
housekeeping genes, which every tissue has. Only detection counts, so units and depth matter little.
"""

from typing import NamedTuple

import numpy as np
from scipy import sparse

from .block import Block

_SEEDS = 96
_GREEDY_STEPS = 5
_FEWEST_ABSENT = 6
_COMMON = 0.3  # The share of cells in which a housekeeping gene must be expected.
_FAINT, _REDUCED = 0.1, 0.25  # Of the expected detections: for housekeeping genes, and for any.
_NEAR, _MOST_NEAR = 0.4, 0.25  # A share of the expected detections, and of the group's size.
_STRAY = 0.002  # Of the expected detections: a shallow cell of another batch may pass for a member.
# Expected detections: for a zero to be suspect, to be evidence of a join, and to place a cell in a group.
_SUSPECT, _EVIDENT, _PLACED = 2.5, 8, 5


class Signature(NamedTuple):
    """What tells the cells of a group: they lack some genes, though they are deep enough to show them.

    With a column for each, the masks describe several groups.
    """

    lacks: np.ndarray  # A mask of genes.
    others: np.ndarray  # A mask of the genes whose number tells a cell's depth.
    hits_per_other: float | np.ndarray  # How many genes of the first kind the other cells have for each of the second.

    def on(self, genes: np.ndarray) -> "Signature":
        """Return the masks for columns that stand for these genes, or for none (-1)."""
        return self._replace(lacks=self.lacks[genes] & (genes >= 0), others=self.others[genes] & (genes >= 0))

    def hits(self, detected: np.ndarray | sparse.csr_array) -> tuple[np.ndarray, np.ndarray]:
        """Return how many of the lacking genes each cell has, and how many its depth would lead one to expect."""
        n_hits, n_others = (detected @ mask.astype(np.float32) for mask in (self.lacks, self.others))
        return n_hits, n_others * self.hits_per_other

    def n_missing(self, detected: np.ndarray) -> float:
        """Return how many detections the group's members lack in all."""
        n_hits, expected = self.hits(detected)
        return float(expected[_is_member(n_hits, expected)].sum())


class Detections(NamedTuple):
    """In how many cells of a group, and of the others, each gene is detected."""

    inside: np.ndarray
    outside: np.ndarray
    n_inside: int
    n_outside: int

    def expected(self, housekeeping: np.ndarray) -> np.ndarray:
        """Return the detections that the group would have if it were like the others, allowing for less depth."""
        alike = self.outside * (self.n_inside / max(1, self.n_outside))
        shared = housekeeping[self.inside[housekeeping] > _STRAY * alike[housekeeping]]
        depth = min(1, self.inside[shared].sum() / max(1, alike[shared].sum()))
        return np.minimum(depth * alike, self.outside)  # A few other cells are little evidence too.

    def is_absent(self, expected: np.ndarray) -> np.ndarray:
        """Mark the genes that the group lacks."""
        return self.inside <= _STRAY * expected

    def gap(self, expected: np.ndarray, genes: np.ndarray, little: float) -> tuple[int, int]:
        """Count the given genes that the group lacks, and those that it merely has little of."""
        is_absent = self.is_absent(expected)[genes]
        is_low = self.inside[genes] < little * expected[genes]
        return int(is_absent.sum()), int((is_low & ~is_absent).sum())

    def shows_join(self, housekeeping: np.ndarray, least_expected: float = _EVIDENT, *, copies: float = 1) -> bool:
        """Tell whether many housekeeping genes are absent, and few are faint."""
        expected = self.expected(housekeeping)
        enough = max(copies * least_expected, _COMMON * min(self.n_inside, self.n_outside))
        n_absent, n_faint = self.gap(expected, housekeeping[expected[housekeeping] >= enough], _FAINT)
        return n_absent >= max(_FEWEST_ABSENT, 2 * n_faint)

    def signature(self, housekeeping: np.ndarray) -> Signature:
        """Describe a group that `shows_join` by its absent housekeeping genes."""
        is_housekeeping = np.isin(np.arange(len(self.inside)), housekeeping)
        expected = self.expected(housekeeping)
        is_absent = self.is_absent(expected)
        lacks = is_housekeeping & is_absent & (expected >= _SUSPECT)
        # Of the genes that a few cells lack, some are zero by chance. The commonest are least so.
        lacks &= self.outside >= np.quantile(self.outside[lacks], 0.25, method="lower")
        others = is_housekeeping & ~is_absent
        return Signature(lacks, others, self.outside[lacks].sum() / max(1, self.outside[others].sum()))

    def unmeasured(self, housekeeping: np.ndarray, breadth: np.ndarray) -> np.ndarray:
        """Mark the genes that the group did not measure.

        `breadth` sorts genes into classes by how widely they are expressed. In a class where the group has more genes
        reduced than absent it is another tissue, and its zeros are taken to be real.
        """
        expected = self.expected(housekeeping)
        is_unmeasured = np.zeros(len(expected), dtype=bool)
        for level in np.unique(breadth):
            in_class = breadth == level
            n_absent, n_reduced = self.gap(expected, np.flatnonzero(in_class & (expected >= _EVIDENT)), _REDUCED)
            if n_absent > n_reduced:
                is_unmeasured |= in_class
        return is_unmeasured & self.is_absent(expected) & (expected >= _SUSPECT)


def without_copies(values: np.ndarray, n_cells: int) -> tuple[np.ndarray, float]:
    """Return the distinct rows of a sample of `n_cells`, and how many copies of itself a cell has among those.

    Copies, as resampling makes them, share their chance zeros, and must not count as more evidence.
    """
    _, first, counts = np.unique(values.view(f"V{values[0].nbytes}"), return_index=True, return_counts=True)
    counts = counts[np.count_nonzero(values[first], axis=1) >= _FEWEST_ABSENT]  # Nearly empty cells tie by chance.
    share_of_pairs = counts @ (counts - 1) / max(1, len(values) * (len(values) - 1))
    return values[np.sort(first)], 1 + (n_cells - 1) * share_of_pairs


def find_suspects(is_detected: np.ndarray) -> list[Signature]:
    """Search a sample of cells × housekeeping genes, the best expressed first, for blocks of zeros in any order."""
    detected = is_detected.astype(np.float32)
    n_cells, n_genes = detected.shape
    every_gene = np.arange(n_genes)
    totals = detected.sum(axis=0)
    groups = _blocks_of_zeros(detected)
    insides = groups @ detected
    sizes = groups.sum(axis=1).astype(int)
    is_absent = (insides == 0) & (totals >= _COMMON * (n_cells - sizes[:, None]))
    evidence = sizes * (is_absent @ totals) / np.maximum(n_cells - sizes, 1)  # The detections that are missing.
    # A lenient test of all groups at once spares most data the loop.
    hits_per_other = (is_absent @ totals) / np.maximum(~is_absent @ totals - insides.sum(axis=1), 1)
    all_at_once = Signature(is_absent.T, ~is_absent.T, hits_per_other)
    is_candidate = (is_absent.sum(axis=1) >= _FEWEST_ABSENT) & _stands_apart(all_at_once, detected, 2 * _MOST_NEAR)
    candidates = np.flatnonzero(is_candidate)
    is_claimed = np.zeros(n_cells, dtype=bool)
    suspects = []
    for group in candidates[np.argsort(-evidence[candidates], kind="stable")]:
        members, size = groups[group] > 0, sizes[group]
        if is_claimed[members].mean() > 0.5:
            continue
        found = Detections(insides[group], totals - insides[group], size, n_cells - size)
        if not found.shows_join(every_gene, _SUSPECT):
            continue
        signature = found.signature(every_gene)
        if _stands_apart(signature, detected, _MOST_NEAR):
            is_claimed |= members
            suspects.append(signature)
    return suspects


def _stands_apart(signature: Signature, detected: np.ndarray, most_near: float) -> np.ndarray:
    """Tell a group from the tail of a gradient, beside which many cells have only a few of the genes that it lacks."""
    n_hits, expected = signature.hits(detected)
    n_members = _is_member(n_hits, expected).sum(axis=0)
    n_near = ((n_hits > 0) & (n_hits < _NEAR * expected)).sum(axis=0)
    return (n_members >= _SUSPECT) & (n_near <= most_near * n_members)


def _is_member(n_hits: np.ndarray, expected: np.ndarray) -> np.ndarray:
    return (n_hits == 0) & (expected >= _PLACED)


def _blocks_of_zeros(detected: np.ndarray) -> np.ndarray:
    """Return groups × cells: the cells that lack one gene, and the genes most often lacked with it."""
    missing = 1 - detected.T
    depths = detected.sum(axis=1) / max(1, detected.sum())
    totals = detected.sum(axis=0)
    seeds = np.arange(min(_SEEDS, len(missing)))
    groups = missing[seeds]
    is_taken = np.eye(len(seeds), len(missing), dtype=bool)

    def expected_in(groups: np.ndarray) -> np.ndarray:
        return np.minimum(np.outer(groups @ depths, totals), groups.sum(axis=1, keepdims=True))

    for _ in range(_GREEDY_STEPS):
        expected = expected_in(groups)
        deficit = (expected - groups @ detected) / np.sqrt(expected + 1)
        best = np.where(is_taken, -np.inf, deficit).argmax(axis=1)
        is_taken[seeds, best] = True
        groups = groups * missing[best]
    # Shallow cells lack a few genes by chance, but seldom all that the group nearly lacks.
    is_faint = groups @ detected < _FAINT * expected_in(groups)
    groups = groups * (is_faint.astype(np.float32) @ detected.T == 0)
    distinct = {members.tobytes(): members for members in groups if members.sum() >= _SUSPECT}
    return np.reshape(list(distinct.values()), (-1, len(detected)))


def count_detections(signatures: list[Signature], block: Block) -> np.ndarray:
    """Count each column's detections, and in a last column the cells: a row for each group, and one for all cells."""
    ones = np.ones(len(block.indices), np.float32)
    detected = sparse.csr_array((ones, block.indices, block.indptr.astype(np.int32)), (block.n_rows, block.n_columns))
    groups = [_is_member(*signature.hits(detected)) for signature in signatures]
    members = np.array([*groups, np.ones(block.n_rows)], dtype=np.float32)
    return np.column_stack([members @ detected, members.sum(axis=1)]).astype(np.int64)
