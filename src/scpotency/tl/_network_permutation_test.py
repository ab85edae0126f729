"""Compare two groups with the genes shuffled over the network."""

from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd
from anndata import AnnData
from scipy import sparse

from .._core.blocks.nodes import NodeMap
from .._core.scores import populations
from .._core.stats.pvalues import doubled, monte_carlo_pvalue
from .._genes import GeneOptions, Orthologs
from .._matrix import MatrixOptions, ScaleName, TargetSum, as_block
from .._network import MIN_GENES, NetworkInput, read_on_network
from .._obs import Contrast, Groups, Labels, read_groups
from .._results import store
from .._utils import Seed, check_counts


def network_permutation_test(
    adata: AnnData,
    groupby: str,
    *,
    group: Labels | None = None,
    reference: Labels = "rest",
    n_permutations: int = 100,
    max_cells: int | None = 500,
    network: NetworkInput = "consensus",
    layer: str | None = None,
    use_raw: bool | None = None,
    scale: ScaleName = "auto",
    pseudocount: float = 1,
    target_sum: TargetSum = 1e4,
    organism: str = "auto",
    gene_symbols: str | None = None,
    orthologs: Orthologs | None = None,
    min_genes: int = MIN_GENES,
    rng: Seed = 0,
    key_added: str = "network_permutation_test",
    n_jobs: int | None = None,
    copy: bool = False,
) -> AnnData | None:
    """Test whether signalling entropy needs the real network to tell a group from another.

    Each permutation shuffles the genes over the network's nodes, alike in all cells, and scores the cells again. The
    p-value is the share of arrangements, the real one included, whose AUC is at least the real one's.

    Parameters
    ----------
    {all_genes}
    {groupby}
    group
        The group that is expected to be more potent. If the column has two groups this can be left out: the one with
        the higher scores is taken, and the p-value doubled for that choice.
    reference
        The group to compare it with. `"rest"` is all other groups, unless one of them has that name.
    n_permutations
        Number of shuffles. The smallest possible p-value is 1 / (n_permutations + 1).
    max_cells
        Use at most this many cells of each side, drawn at random; `None` holds them all in memory.
    {network}
    {matrix}
    {target_sum}
    {genes}
    rng
        Seed or generator for the cells and the shuffles.
    {key_added}
    {n_jobs}
    {copy}

    {returns_record}

    {examples_on_intestine}
    >>> scp.tl.network_permutation_test(adata, groupby="label", group="Crypt", reference="V6", n_permutations=10)
    >>> bool(scp.get.network_permutation_test(adata)["auc"].item() > 0.9)
    True
    """
    check_counts(n_permutations=n_permutations, max_cells=max_cells)
    contrast = _permutation_contrast(read_groups(adata, groupby), group, reference)
    generator = np.random.default_rng(rng)
    codes = contrast.codes
    for code in (1, 0):
        shuffled = generator.permutation(np.flatnonzero(codes == code))
        codes[shuffled[max_cells or len(shuffled) :]] = -1

    matrix_options = MatrixOptions(layer, use_raw, scale, pseudocount, target_sum)
    gene_options = GeneOptions.of(adata, organism, gene_symbols, orthologs)
    data = read_on_network(adata, network, min_genes, matrix_options, gene_options)
    walk, component = data.walk(), data.network.component
    take = partial(populations.rows_on_nodes, codes >= 0, NodeMap(component.node_of_column, len(component.nodes)))
    matrix = sparse.vstack(list(data.expression.map(take, n_jobs=n_jobs, description="Reading cells")), format="csr")
    cells = as_block(matrix, slice(0, matrix.shape[0]), start=0)
    codes = np.where(np.diff(cells.indptr) > 0, codes[codes >= 0], -1)
    names = [contrast.group, contrast.reference]
    sizes = [int(np.count_nonzero(codes == code)) for code in (1, 0)]
    if not all(sizes):
        raise ValueError(f"No cell of {names[sizes.index(0)]!r} has counts in the network. Choose other groups.")

    aucs = populations.shuffled_aucs(walk, cells, codes, n_permutations, generator, n_jobs)
    if group is None and aucs[0] < 0.5:
        aucs, names, sizes = 1 - aucs, names[::-1], sizes[::-1]
    observed, null = aucs[0], aucs[1:]
    pvalue = monte_carlo_pvalue(observed, null)
    row = {"group": names[0], "reference": names[1], "n_group": sizes[0], "n_reference": sizes[1], "auc": observed}
    row |= {"null_mean": null.mean(), "null_sd": null.std(), "pvalue": doubled(pvalue) if group is None else pvalue}
    params = {"groupby": groupby, "n_permutations": n_permutations, "max_cells": max_cells, **data.provenance}
    results = {"table": pd.DataFrame([row]), "null_auc": null}
    return store(adata, key_added, "network_permutation_test", params, results, columns=[groupby], copy=copy)


def _permutation_contrast(groups: Groups, group: Labels | None, reference: Labels) -> Contrast:
    if len(groups.names) < 2:
        raise ValueError(f"The column {groups.column!r} has one group. Pass one with two or more as groupby=.")
    if group is None and len(groups.names) > 2:
        raise ValueError(f"Name the group that should be more potent, with group=: {', '.join(groups.names[:30])}.")
    if group is None:
        group = next(name for name in groups.names if name != str(reference))
    contrast = Contrast.of(groups, group, reference)
    if contrast.in_reference.sum() == 1:  # Named, as the sides may change places.
        return replace(contrast, reference=groups.names[contrast.in_reference.argmax()])
    return contrast
