"""Split a difference in mean potency among genes and gene sets."""

from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from typing import TypeAlias

import numpy as np
import pandas as pd

from .._core.scores.potency import Scores, feature_sums, share_coefficients
from .._genes import GeneNames
from .on_model import OnModel

Sides: TypeAlias = tuple[np.ndarray, np.ndarray]

OTHER_GENES = "other genes"
_CELLS_PER_PASS = 2**22  # Times the comparisons. Each takes five numbers a cell.


def explain_by_gene(data: OnModel, scores: Scores, sides: Sequence[Sides], names: GeneNames) -> Iterator[pd.DataFrame]:
    """Yield a table of the measured genes, indexed by their place in the model, for each two masks of scored cells."""
    genes = names.table().set_axis(data.genes.node_of_column)
    genes = genes[(genes.index >= 0) & ~genes.index.duplicated()]
    weights = data.model.weights[:, genes.index]
    at_once = max(1, _CELLS_PER_PASS // data.expression.n_cells)
    for first in range(0, len(sides), at_once):
        coefficients = np.vstack([_coefficients(scores, *pair) for pair in sides[first : first + at_once]])
        all_sums = sum(data.map(partial(feature_sums, coefficients), "Weighing genes"), np.zeros((1, 1)))
        for *of_axes, in_group, in_reference in all_sums[:, genes.index].reshape(-1, len(weights) + 2, len(genes)):
            table = genes.assign(share=(weights * of_axes).sum(axis=0), weight=weights[0])
            table = table.assign(expression_group=in_group, expression_reference=in_reference)
            yield table.sort_values("share", ascending=False, kind="stable")


def _coefficients(scores: Scores, in_group: np.ndarray, in_reference: np.ndarray) -> np.ndarray:
    """Weigh the cells for each axis of the model, and then for each side's mean."""
    used = in_group | in_reference
    of_axes = share_coefficients(scores.of(used), in_group[used], in_reference[used])
    of_all_cells = np.zeros((len(of_axes), len(used)))
    of_all_cells[:, used] = of_axes
    return np.vstack([of_all_cells, in_group / in_group.sum(), in_reference / in_reference.sum()])


def explain_by_gene_set(data: OnModel, by_gene: pd.DataFrame, sets: Mapping[str, np.ndarray]) -> pd.DataFrame:
    """Sum the genes' shares over sets of columns: whole, and split evenly among the sets that have the gene."""
    row_of_column = by_gene.index.get_indexer(pd.Index(data.genes.node_of_column))
    members = {name: np.setdiff1d(row_of_column[columns], [-1]) for name, columns in sets.items()}
    members = {name: rows for name, rows in members.items() if len(rows)}
    if not members:
        raise ValueError("The gene sets have none of the genes of the potency model. Check their identifiers.")
    n_sets = np.bincount(np.concatenate(list(members.values())), minlength=len(by_gene))
    members[OTHER_GENES] = np.flatnonzero(n_sets == 0)
    summed = by_gene[["share", "expression_group", "expression_reference"]]
    summed = summed.assign(split_share=by_gene["share"] / np.maximum(n_sets, 1))
    values = summed.to_numpy()
    table = pd.DataFrame({"gene_set": list(members), "n_genes": [len(rows) for rows in members.values()]})
    table[summed.columns] = np.array([values[rows].sum(axis=0) for rows in members.values()])
    return table.sort_values("share", ascending=False, kind="stable", ignore_index=True)
