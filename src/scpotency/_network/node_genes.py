"""The columns of the data that stand for a network's nodes."""

import numpy as np
import pandas as pd

from .._genes import GeneNames
from .._utils import warn
from .matching import Subnetwork


def first_columns(component: Subnetwork) -> np.ndarray:
    """Return a column for each node, in the order of the nodes."""
    nodes, columns = np.unique(component.node_of_column, return_index=True)
    return columns[nodes >= 0]


def named_columns(genes: list[str], names: GeneNames, component: Subnetwork) -> np.ndarray:
    """Return one column for each node that the genes name, in their order."""
    columns_of_gene = names.match({gene: [gene] for gene in genes}) if genes else {}
    column_of_node: dict[int, int] = {}
    missing = []
    for gene, columns in columns_of_gene.items():
        inside = columns[component.node_of_column[columns] >= 0]
        if not len(inside):
            missing.append(gene)
        for column in inside:
            column_of_node.setdefault(component.node_of_column[column], column)
    if not column_of_node:
        raise ValueError(f"None of the genes {genes[:10]} is both in the data and in the network. Name others.")
    if missing:
        warn(f"{len(missing):,} genes are not in the data and the network: {missing[:10]}.")
    return np.array(list(column_of_node.values()))


def describe_columns(columns: np.ndarray, names: GeneNames, component: Subnetwork) -> pd.DataFrame:
    """Return each column's names, and its node's degree."""
    degree = np.diff(component.adjacency.indptr)[component.node_of_column[columns]]
    return names.table().iloc[columns].assign(degree=degree).reset_index(drop=True)
