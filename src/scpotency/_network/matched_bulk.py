"""Bulk samples that match groups of cells."""

import numpy as np
import pandas as pd
from anndata import AnnData

from .._core.scores.walk import Walk
from .._obs import Groups, read_groups
from .matching import MatchedNetwork, Subnetwork
from .on_network import OnNetwork


def rows_of_groups(bulk: AnnData, groupby: str | None, groups: Groups) -> list[np.ndarray]:
    if groupby is None or groupby in bulk.obs.columns:
        own = read_groups(bulk, groupby)
        labels = np.asarray(pd.Categorical.from_codes(own.codes, pd.Index(own.names)))
    else:
        labels = np.asarray(bulk.obs_names)
    rows = [np.flatnonzero(labels == name) for name in groups.names]
    if not any(map(len, rows)):
        raise ValueError(
            f"No bulk sample is labelled with one of the groups ({', '.join(groups.names[:10])}). "
            f"Put those labels in the bulk's obs[{groupby!r}] or obs_names."
        )
    return rows


def common_walks(cells: OnNetwork, bulk: OnNetwork, min_genes: int) -> tuple[Walk, Walk]:
    """Put both on the largest component of the genes that both measure: scores on different graphs do not compare."""
    own, other = cells.network.shared, bulk.network.shared
    is_common = np.isin(own.nodes, other.nodes)
    required = max(2, min_genes if len(own.nodes) >= min_genes else 0)
    if is_common.sum() < required:
        raise ValueError(
            f"The cells and the bulk share {is_common.sum():,} genes of the network, and {required:,} are needed. "
            "Pass all measured genes of both, or lower min_genes."
        )
    in_network = _renumbered(own.node_of_column, np.where(is_common, own.nodes, -1))
    component = MatchedNetwork(Subnetwork.of(own.network, in_network), {}).component
    walk = component.walk
    in_component = pd.Index(component.nodes).get_indexer(pd.Index(other.nodes))
    return walk, walk.with_columns(_renumbered(other.node_of_column, in_component))


def _renumbered(node_of_column: np.ndarray, new_numbers: np.ndarray) -> np.ndarray:
    return np.where(node_of_column >= 0, new_numbers[node_of_column], -1)
