"""Split a difference in mean potency among genes and gene sets."""

from collections.abc import Mapping
from functools import partial

import numpy as np
import pandas as pd

from .._core.scores.potency import Scores, feature_sums, share_coefficients
from .._genes import GeneNames
from .on_model import OnModel

OTHER_GENES = "other genes"


def explain_by_gene(
    data: OnModel, scores: Scores, in_group: np.ndarray, in_reference: np.ndarray, names: GeneNames
) -> pd.DataFrame:
    """Return a row for each measured gene, indexed by its place in the model. The masks hold scored cells alone."""
    used = in_group | in_reference
    of_axes = np.zeros((len(data.model.weights), len(used)))
    of_axes[:, used] = share_coefficients(scores.of(used), in_group[used], in_reference[used])
    coefficients = np.vstack([of_axes, in_group / in_group.sum(), in_reference / in_reference.sum()])
    sums = sum(data.map(partial(feature_sums, coefficients), "Weighing genes"), np.zeros((len(coefficients), 1)))
    values = {"share": (data.model.weights * sums[:-2]).sum(axis=0), "weight": data.model.weights[0]}
    values |= {"expression_group": sums[-2], "expression_reference": sums[-1]}

    table = names.table().set_axis(data.genes.node_of_column)
    table = table[(table.index >= 0) & ~table.index.duplicated()]
    return table.join(pd.DataFrame(values)).sort_values("share", ascending=False, kind="stable")


def explain_by_gene_set(data: OnModel, by_gene: pd.DataFrame, sets: Mapping[str, np.ndarray]) -> pd.DataFrame:
    """Sum the genes' shares over sets of columns: whole, and split evenly among the sets that have the gene."""
    members = {name: by_gene.index.intersection(data.genes.node_of_column[columns]) for name, columns in sets.items()}
    members = {name: genes for name, genes in members.items() if len(genes)}
    if not members:
        raise ValueError("The gene sets have none of the genes that potency weighs. Check their identifiers.")
    n_sets = pd.Series(np.concatenate(list(members.values()))).value_counts().reindex(by_gene.index, fill_value=0)
    members[OTHER_GENES] = by_gene.index[n_sets == 0]
    summed = by_gene[["share", "expression_group", "expression_reference"]]
    summed = summed.assign(split_share=by_gene["share"] / n_sets.clip(lower=1))
    rows = [{"gene_set": name, "n_genes": len(genes), **summed.loc[genes].sum()} for name, genes in members.items()]
    table = pd.DataFrame(rows)
    return table.sort_values("share", ascending=False, kind="stable", ignore_index=True)
