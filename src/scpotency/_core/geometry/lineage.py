"""The evidence for an edge between groups of cells: links that join them, and a score that falls along those."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from .links import between_groups, membership, mutual_links

_LEAST_CONNECTIVITY = 0.01
_FEWEST_JOINED = 3  # One doublet or mislabelled cell is no bridge.
_LEAST_EFFECT = 0.8  # Cohen's large effect.
_LEAST_ERRORS = 3
_LEAST_SHARE = 0.5  # Of the links from a group's best parent.


@dataclass(frozen=True)
class Evidence:
    """Each array is groups × groups, from the source to the target."""

    links: np.ndarray  # The summed weights.
    connectivity: np.ndarray  # Their share of the smaller group's.
    n_joined: np.ndarray  # The cells with such a link, on the side that has fewer.
    drop: np.ndarray  # In the mean score.
    standard_error: np.ndarray  # Of that drop.
    effect_size: np.ndarray  # The drop between the groups' neighbours, in standard deviations of their scores.

    @property
    def is_connected(self) -> np.ndarray:
        is_other = ~np.eye(len(self.links), dtype=bool)
        return is_other & (self.connectivity >= _LEAST_CONNECTIVITY) & (self.n_joined >= _FEWEST_JOINED)

    def edges(self, min_drop: float) -> np.ndarray:
        """Mask the real drops from a group to a connected later one, but for shortcuts past a much closer parent."""
        is_large = (self.effect_size >= _LEAST_EFFECT) & (self.drop >= min_drop)
        is_sure = self.drop > _LEAST_ERRORS * self.standard_error
        is_parent = np.triu(self.is_connected & is_large & is_sure)
        best = np.where(is_parent, self.links, 0).max(axis=0)
        return is_parent & (self.links >= _LEAST_SHARE * best)


def weigh_pairs(graph: sparse.csr_array, groups: np.ndarray, scores: np.ndarray) -> Evidence:
    """Compare every two groups. `groups` counts from 0, and is -1 for a cell in none."""
    graph = mutual_links(graph)
    members = membership(groups).T.astype(np.float64)
    links = between_groups(graph, groups).toarray().astype(np.float64)
    joined = (members @ (graph @ membership(groups) > 0)).toarray()
    volumes = members @ graph.sum(axis=1)

    is_scored = ~np.isnan(scores)
    centred = np.where(is_scored, scores - np.nanmean(scores), 0)
    powers = np.column_stack([is_scored, centred, centred**2])
    mean, variance = _moments(members @ powers)
    n_scored = members @ is_scored
    squared_error = np.where(n_scored > 1, variance / np.maximum(n_scored - 1, 1), np.inf)
    # States are cut by the score, so their own cells differ even if it is noise. Their neighbours do not.
    near_mean, near_variance = _moments(members @ (graph @ powers))
    deviation = np.sqrt(np.add.outer(near_variance, near_variance) / 2)
    return Evidence(
        links=links,
        connectivity=_ratio(links, np.minimum.outer(volumes, volumes)),
        n_joined=np.minimum(joined, joined.T),
        drop=np.subtract.outer(mean, mean),
        standard_error=np.sqrt(np.add.outer(squared_error, squared_error)),
        effect_size=_ratio(np.subtract.outer(near_mean, near_mean), deviation),
    )


def _moments(sums: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return means and variances from the sums of weights, values and squares."""
    weight, total, squares = sums.T
    mean = _ratio(total, weight)
    return mean, np.maximum(_ratio(squares, weight) - mean**2, 0)


def _ratio(top: np.ndarray, bottom: np.ndarray) -> np.ndarray:
    return np.divide(top, bottom, out=np.zeros(top.shape), where=bottom > 0)
