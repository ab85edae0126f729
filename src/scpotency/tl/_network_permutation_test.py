"""Does the network matter? Score two groups again with the genes shuffled over its nodes."""

from functools import partial
from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd
from anndata import AnnData
from scipy import sparse

from .._core.blocks.block import ExpressionBlock
from .._core.blocks.nodes import NodeMap
from .._core.stats.rank_tests import Tally, auc
from .._genes.options import GeneOptions, Orthologs
from .._matrix.blocks import as_block
from .._matrix.options import MatrixOptions, TargetSum
from .._matrix.scale import ScaleName
from .._network.edges import NetworkInput
from .._network.on_network import MIN_GENES, read_on_network
from .._obs.groups import read_groups
from .._results.old import record
from .._results.writing import writable
from .._utils.docs import shared_parameters
from .._utils.seeds import Seed
from .._utils.threads import thread_map

__all__ = ["network_permutation_test"]


@shared_parameters
def network_permutation_test(
    adata: AnnData,
    groupby: str,
    *,
    group: Any = None,
    reference: Any = "rest",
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
    adata
        Cells × all measured genes: in memory, backed or dask.
    groupby
        Column of `obs` with the groups.
    group
        The group that is expected to be more potent. If the column has two groups this can be left out: the one with
        the higher scores is taken, and the p-value doubled for that choice.
    reference
        The group to compare it with, or `"rest"`.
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

    Returns
    -------
    Writes `uns[key_added]`, whose tables :func:`~scpotency.get.network_permutation_test` returns.

    Examples
    --------
    >>> import scpotency as scp
    >>> adata = scp.datasets.intestine()
    >>> scp.tl.network_permutation_test(adata, groupby="label", group="Crypt", reference="V6", n_permutations=10)
    >>> bool(scp.get.network_permutation_test(adata)["auc"].item() > 0.9)
    True
    """
    for name, count in {"n_permutations": n_permutations, "max_cells": 1 if max_cells is None else max_cells}.items():
        if not isinstance(count, Integral) or count < 1:
            raise ValueError(f"{name} is {count!r}. Give a whole number from 1.")
    names, sides = _two_sides(adata, groupby, group, reference)
    generator = np.random.default_rng(rng)
    side_of_cell = np.full(adata.n_obs, -1, dtype=np.int8)
    for side, cells in enumerate(sides):
        side_of_cell[generator.permutation(cells)[:max_cells]] = side

    matrix_options = MatrixOptions(layer, use_raw, scale, pseudocount, target_sum)
    gene_options = GeneOptions.of(adata, organism, gene_symbols, orthologs)
    data = read_on_network(adata, network, min_genes, matrix_options, gene_options)
    walk, component = data.walk(), data.network.component
    n_nodes = len(component.nodes)
    take = partial(_chosen_rows, side_of_cell >= 0, NodeMap(component.node_of_column, n_nodes))
    matrix = sparse.vstack(list(data.expression.map(take, n_jobs=n_jobs, description="Reading cells")), format="csr")
    block = as_block(matrix, slice(0, matrix.shape[0]), start=0)
    side_of_row = np.where(np.diff(block.indptr) > 0, side_of_cell[side_of_cell >= 0], -1)
    sizes = [int(np.count_nonzero(side_of_row == side)) for side in (0, 1)]
    if not all(sizes):
        raise ValueError(f"No cell of {names[sizes.index(0)]!r} has counts in the network. Choose other groups.")

    def separation(shuffler: np.random.Generator | None) -> float:
        nodes = np.arange(n_nodes) if shuffler is None else shuffler.permutation(n_nodes)
        scores = walk.with_columns(nodes).signalling_entropy(block)
        return auc(Tally.of(scores[side_of_row == 0]), Tally.of(scores[side_of_row == 1]))

    shufflers = [None, *generator.spawn(n_permutations)]
    aucs = np.array(list(thread_map(separation, shufflers, n_jobs=n_jobs, description="Shuffling genes")))
    if group is None and aucs[0] < 0.5:
        aucs, names, sizes = 1 - aucs, names[::-1], sizes[::-1]
    row = {
        "group": names[0],
        "reference": names[1],
        "n_group": sizes[0],
        "n_reference": sizes[1],
        "auc": aucs[0],
        "null_mean": aucs[1:].mean(),
        "null_sd": aucs[1:].std(),
        "pvalue": min(1.0, np.mean(aucs >= aucs[0]) * (2 if group is None else 1)),
    }
    params = {"groupby": groupby, "n_permutations": n_permutations, "max_cells": max_cells, **data.provenance}
    adata = writable(adata, copy=copy)
    adata.uns[key_added] = record(params, table=pd.DataFrame([row]), null_auc=aucs[1:])
    return adata if copy else None


def _two_sides(adata: AnnData, groupby: str, group: Any, reference: Any) -> tuple[list[str], list[np.ndarray]]:
    """Return the names and the cells of the group and of its reference."""
    every = read_groups(adata, groupby)
    if len(every.names) < 2:
        raise ValueError(f"adata.obs[{groupby!r}] has one group. Pass a column with two or more as groupby=.")
    if group is None and len(every.names) > 2:
        raise ValueError(f"Name the group that should be more potent, with group=: {', '.join(every.names[:30])}.")
    if reference != "rest" or "rest" in every.names:
        if group is None:
            group = next(name for name in every.names if name != str(reference))
        both = read_groups(adata, groupby, only=[group, reference])
        return both.names, [np.flatnonzero(both.codes == code) for code in (0, 1)]
    own = read_groups(adata, groupby, only=[every.names[0] if group is None else group])
    others = [name for name in every.names if name != own.names[0]]
    cells = [np.flatnonzero(own.codes == 0), np.flatnonzero((own.codes < 0) & (every.codes >= 0))]
    return [own.names[0], others[0] if len(others) == 1 else "rest"], cells


def _chosen_rows(chosen: np.ndarray, to_nodes: NodeMap, block: ExpressionBlock) -> sparse.csr_array:
    return to_nodes(block).to_csr()[np.flatnonzero(chosen[block.rows])]
