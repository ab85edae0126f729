"""Genes against groups of cells: marker scores, the union that a gene marks best (ES-CCF), and ES-FMG."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy import special, stats

from ..._utils.threads import thread_map
from .equation import BINARY, Scores, entropy, score_pairs

_ROUNDS = 3
_PAIRS_AT_ONCE = 2**18
_ROUNDING = 1e-12
_PSEUDO_MASS = 1e-9  # scanpy's


@dataclass(frozen=True)
class GroupMasses:
    """All that scoring genes against groups needs: a gene's overlap with a group is its mass there."""

    n_cells: int
    sizes: np.ndarray  # by group
    mass: np.ndarray  # by gene, cells in no group included
    sums: np.ndarray  # groups x genes
    flavor: int

    def of_genes(self, genes: np.ndarray) -> Self:
        """Keep only some genes."""
        return replace(self, mass=self.mass[genes], sums=self.sums[:, genes])

    @property
    def means(self) -> np.ndarray:
        """Each group's mass in each gene, per cell."""
        return self.sums / self.sizes[:, None]

    def score(
        self, sizes: np.ndarray, sums: np.ndarray, genes: np.ndarray | slice, by_expression: bool = True
    ) -> Scores:
        """Score sets of cells (rows) against genes (columns)."""
        pairs = sizes, self.mass[genes], sums, sums
        return score_pairs(self.n_cells, *pairs, flavor=self.flavor, by_expression=by_expression)

    def score_groups(self, *, by_expression: bool = True) -> Scores:
        """Score each group against each gene."""
        return self.score(self.sizes[:, None], self.sums, slice(None), by_expression)

    def score_unions(self, members: np.ndarray, genes: np.ndarray | slice) -> np.ndarray:
        """Return ESS, at least 0, of unions of groups (unions x groups, boolean) against genes."""
        return self.score(members @ self.sizes[:, None], members @ self.sums[:, genes], genes).ess.clip(min=0)


def rank_markers(
    groups: GroupMasses, scored: np.ndarray, n_genes: int | None, *, original: bool
) -> tuple[np.ndarray, dict[str, np.ndarray]]:
    """Return each group's genes, best first, and their statistics under scanpy's names, all as groups x genes.

    Genes outside the mask `scored` score 0.
    """
    n_cells, sizes = groups.n_cells, groups.sizes[:, None]
    is_binary = groups.flavor == BINARY
    scores = groups.score_groups(by_expression=not (original and is_binary))
    ess = np.where(scored, scores.ess, 0)
    gene_entropy = entropy(n_cells, groups.mass)
    information = ess * np.maximum(entropy(n_cells, sizes), gene_entropy)
    if is_binary:
        np.divide(information, gene_entropy, out=ess, where=scored)

    rest_means = (groups.mass - groups.sums) / (n_cells - sizes)
    half_g = n_cells * np.log(2) * np.abs(information)
    pvalues = special.erfc(np.sqrt(half_g))  # G is chi-squared with one degree of freedom.
    statistics = {
        "scores": ess,
        "error_potentials": np.where(scored, scores.ep, 0),
        "logfoldchanges": np.log2((groups.means + _PSEUDO_MASS) / (rest_means + _PSEUDO_MASS)),
        "pvals": pvalues,
        "pvals_adj": stats.false_discovery_control(pvalues, axis=1),
    }
    order = np.argsort(-ess, axis=1, kind="stable")[:, :n_genes]
    return order, {name: np.take_along_axis(table, order, axis=1) for name, table in statistics.items()}


def best_unions(groups: GroupMasses) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return the groups that each gene marks best (genes x groups, boolean), and that union's ESS and EP."""
    single = groups.score_groups()
    gain = np.divide(single.ess, single.sort_weight, out=np.zeros_like(single.ess), where=single.sort_weight > 0)
    order = np.argsort(-gain, axis=0, kind="stable")
    # All groups together are a candidate only if some cells are in none.
    leading = order if groups.sizes.sum() < groups.n_cells else order[:-1]
    sums = np.take_along_axis(groups.sums, leading, axis=0).cumsum(axis=0)
    unions = groups.score(groups.sizes[leading].cumsum(axis=0), sums, slice(None))
    best, genes = unions.ess.argmax(axis=0), np.arange(len(groups.mass))
    return (order.argsort(axis=0) <= best).T, unions.ess[best, genes], unions.ep[best, genes]


def distinct_markers(
    groups: GroupMasses,
    members: np.ndarray,
    n_markers: int,
    *,
    penalty: float,
    rng: np.random.Generator,
    n_jobs: int | None,
) -> tuple[np.ndarray, float]:
    """Return genes that each mark some union well and each other's unions badly, and the objective's value."""
    n_genes, unions = len(members), np.unique(members, axis=0)
    step = max(1, _PAIRS_AT_ONCE // len(unions))
    parts = [slice(first, first + step) for first in range(0, n_genes, step)]
    merits = thread_map(
        lambda part: groups.score_unions(unions, part).max(axis=0), parts, n_jobs=n_jobs, description="ES-FMG"
    )
    merit = np.concatenate(list(merits))

    chosen, found = rng.choice(n_genes, n_markers, replace=False), []
    for _ in range(_ROUNDS):
        chosen, objective = _climb(groups, members, merit, chosen, penalty)
        found.append((chosen.copy(), objective))
        others = np.setdiff1d(np.arange(n_genes), chosen)
        n_new = min(-(-n_markers // 4), len(others))
        chosen[rng.choice(n_markers, n_new, replace=False)] = rng.choice(others, n_new, replace=False)
    return max(found, key=lambda result: result[1])


def _climb(
    groups: GroupMasses, members: np.ndarray, merit: np.ndarray, chosen: np.ndarray, penalty: float
) -> tuple[np.ndarray, float]:
    """Make the best single swap until none helps. Only the chosen genes' rows and columns of scores are held."""
    places = np.arange(len(chosen))
    # How well each gene marks a chosen gene's union, and how well a chosen gene marks each gene's union.
    on_chosen = groups.score_unions(members[chosen], slice(None))
    by_chosen = groups.score_unions(members, chosen).T.copy()
    while True:
        among = by_chosen[:, chosen]
        among[places, places] = 0
        nearest, first, second = _top_two(among.T)
        objective = float(merit[chosen].sum() - penalty * first.sum())

        # Redundancy after each gene (column) takes each place (row): that of the genes that stay, then its own.
        if_nearest_stays = np.maximum(first[:, None], by_chosen)
        redundancy = if_nearest_stays.sum(axis=0) - if_nearest_stays
        for place in places[nearest != places]:
            redundancy[nearest[place]] += np.maximum(second[place], by_chosen[place]) - if_nearest_stays[place]
        nearest, first, second = _top_two(on_chosen)
        redundancy += np.where(nearest == places[:, None], second, first)

        after = merit[chosen].sum() - merit[chosen, None] + merit - penalty * redundancy
        after[:, chosen] = -np.inf
        place, gene = np.unravel_index(after.argmax(), after.shape)
        if after[place, gene] <= objective + _ROUNDING:
            return chosen, objective
        chosen[place] = gene
        on_chosen[place] = groups.score_unions(members[[gene]], slice(None))[0]
        by_chosen[place] = groups.score_unions(members, chosen[[place]])[:, 0]


def _top_two(scores: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return the row of each column's largest score, that score, and the next."""
    best = scores.argmax(axis=0)
    return best, scores.max(axis=0), np.where(best == np.arange(len(scores))[:, None], 0, scores).max(axis=0)
