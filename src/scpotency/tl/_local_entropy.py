"""Local entropy: per cell and gene, and compared between groups."""

from collections.abc import Sequence
from functools import partial
from typing import Any, Literal

import numpy as np
import pandas as pd
from anndata import AnnData

from .._core.scores.local_entropy import local_entropies, local_entropy_sums
from .._core.stats.gene_regression import two_sided_p
from .._core.stats.moderated_t import compare_groups
from .._genes.gene_names import GeneNames
from .._genes.options import GeneOptions, Orthologs
from .._matrix.options import MatrixOptions, TargetSum
from .._matrix.scale import ScaleName
from .._network.edges import NetworkInput
from .._network.matching import Subnetwork
from .._network.on_network import MIN_GENES, read_on_network
from .._obs.gene_model import read_contrast
from .._results.old import record
from .._results.writing import writable
from .._utils.docs import shared_parameters
from .._utils.log import warn
from ._gene_ranking import check_testing, ranked

__all__ = ["local_entropy", "rank_genes_entropy"]

_MOST_BYTES_UNASKED = 2**30


@shared_parameters
def local_entropy(
    adata: AnnData,
    genes: str | Sequence[str] | None = None,
    *,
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
    key_added: str = "local_entropy",
    n_jobs: int | None = None,
    copy: bool = False,
) -> AnnData | None:
    """Compute how evenly each gene signals to its partners in each cell, from 0 to 1.

    This is the entropy of the walk's step from the gene, over the logarithm of its number of partners. It is 0 for
    a gene with one partner. It depends on the partners' expression, not on the gene's own, and is 1 when none of
    them is detected. To compare groups, :func:`~scpotency.tl.rank_genes_entropy` needs no such matrix.

    Parameters
    ----------
    adata
        Cells × all measured genes: in memory, backed or dask.
    genes
        The genes to keep. By default all in the network, unless they would take over 1 GiB; `"all"` lifts that limit.
    {network}
    {matrix}
    {target_sum}
    {genes}
    {key_added}
    {n_jobs}
    {copy}

    Returns
    -------
    Writes `obsm[key_added]`, cells × genes in float32 with NaN for a cell without counts in the network, and
    `uns[key_added]`, whose table names the columns. :func:`scpotency.get.local_entropy` joins the two.

    Examples
    --------
    >>> import scpotency as scp
    >>> adata = scp.datasets.intestine()
    >>> scp.tl.local_entropy(adata, ["Myc", "Ctnnb1", "Apoa1"])
    >>> list(scp.get.local_entropy(adata).columns)
    ['Myc', 'Ctnnb1', 'Apoa1']
    """
    matrix_options = MatrixOptions(layer, use_raw, scale, pseudocount, target_sum)
    gene_options = GeneOptions.of(adata, organism, gene_symbols, orthologs)
    data = read_on_network(adata, network, min_genes, matrix_options, gene_options)
    names = GeneNames(data.expression.var, gene_options)
    component = data.network.component
    if genes is None or (isinstance(genes, str) and genes == "all"):
        columns = _first_columns(component)
    else:
        columns = _chosen_columns([genes] if isinstance(genes, str) else list(genes), names, component)
    if genes is None and (size := 4 * adata.n_obs * len(columns)) > _MOST_BYTES_UNASKED:
        raise ValueError(
            f"The local entropies of all {len(columns):,} genes would take {size / 2**30:.1f} GiB. Name some with "
            "genes=, compare groups with scp.tl.rank_genes_entropy, or pass genes='all' if you have the memory."
        )

    values, start = np.empty((adata.n_obs, len(columns)), np.float32), 0
    work = partial(local_entropies, data.walk(), component.node_of_column[columns])
    for part in data.expression.map(work, n_jobs=n_jobs, description="Local entropy"):
        values[start : (start := start + len(part))] = part
    if empty := np.isnan(values[:, 0]).sum():
        warn(f"{empty:,} cells have no counts in the network, so their local entropy is NaN.")
    result = record(data.provenance, table=_describe(columns, names, component))
    adata = writable(adata, copy=copy)
    adata.obsm[key_added] = values
    adata.uns[key_added] = result
    return adata if copy else None


@shared_parameters
def rank_genes_entropy(
    adata: AnnData,
    groupby: str = "potency_state",
    *,
    group: Any = None,
    reference: Any = "rest",
    correction: Literal["bonferroni", "fdr"] = "fdr",
    alpha: float = 0.05,
    calibrate: bool = True,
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
    key_added: str = "rank_genes_entropy",
    n_jobs: int | None = None,
    copy: bool = False,
) -> AnnData | None:
    """Rank genes by their difference in local entropy between two groups of cells, with limma's moderated t.

    Genes with one partner, and cells without counts in the network, are left out. No cells × genes matrix is held.

    Parameters
    ----------
    adata
        Cells × all measured genes: in memory, backed or dask.
    groupby
        Column of `obs` with the groups.
    group
        The label, or labels, to test. By default the first, such as `"PS1"`.
    reference
        The label, or labels, to compare with.
    correction
        Bonferroni's, or Benjamini and Hochberg's false discovery rate.
    alpha
        Genes with a smaller adjusted p-value are significant.
    calibrate
        Allow for the skewed null that sparse data give when the groups differ in size. `False` gives limma's p,
        as do groups of equal size.
    {network}
    {matrix}
    {target_sum}
    {genes}
    {key_added}
    {n_jobs}
    {copy}

    Returns
    -------
    Writes `uns[key_added]`, whose table :func:`scpotency.get.rank_genes_entropy` returns.

    Examples
    --------
    >>> import scpotency as scp
    >>> adata = scp.datasets.intestine()
    >>> scp.tl.rank_genes_entropy(adata, "label", group="Crypt")
    >>> top = scp.get.rank_genes_entropy(adata).head(10)
    """
    check_testing(correction, alpha)
    codes, contrast = read_contrast(adata, groupby, group, reference)
    matrix_options = MatrixOptions(layer, use_raw, scale, pseudocount, target_sum)
    gene_options = GeneOptions.of(adata, organism, gene_symbols, orthologs)
    data = read_on_network(adata, network, min_genes, matrix_options, gene_options)
    names = GeneNames(data.expression.var, gene_options)
    genes = _describe(_first_columns(data.network.component), names, data.network.component)
    genes = genes[genes["degree"] > 1]
    if genes.empty:
        raise ValueError("No gene has two or more partners in the network, so none has a local entropy to compare.")

    walk = data.walk()
    blocks = data.expression.map(partial(local_entropy_sums, walk, codes), n_jobs=n_jobs, description="Local entropy")
    others, inside = sum(blocks, np.zeros((2, 1, 1)))[:, np.argsort(walk.plan.node_of_slot)[genes.index]]
    test = compare_groups(inside.T, others.T)
    n_group, n_reference = int(inside[0, 0]), int(others[0, 0])
    table = genes.assign(
        mean_group=test.means[0],
        mean_reference=test.means[1],
        difference=test.means[0] - test.means[1],
        t=test.t,
        pvalue=two_sided_p(test.t, np.array(test.df), test.skewness if calibrate else None),
    )
    untestable = f"{n_group:,} cells against {n_reference:,} of {groupby!r} show no variance to test with"
    table = ranked(table, correction=correction, alpha=alpha, untestable=untestable)
    params = {"correction": correction, "alpha": alpha, "calibrate": calibrate, **contrast, **data.provenance}
    params |= {"n_group": n_group, "n_reference": n_reference}
    adata = writable(adata, copy=copy)
    adata.uns[key_added] = record(params, table=table, prior_df=test.prior_df, prior_variance=test.prior_variance)
    return adata if copy else None


def _first_columns(component: Subnetwork) -> np.ndarray:
    """Return a column for each node, in the order of the nodes."""
    nodes, columns = np.unique(component.node_of_column, return_index=True)
    return columns[nodes >= 0]


def _chosen_columns(genes: list[str], names: GeneNames, component: Subnetwork) -> np.ndarray:
    """Return one column for each node that the genes name, in their order."""
    column_of_node: dict[int, int] = {}
    missing = []
    for gene, columns in (names.match({gene: [gene] for gene in genes}) if genes else {}).items():
        inside = columns[component.node_of_column[columns] >= 0]
        missing += [] if len(inside) else [gene]
        for column in inside:
            column_of_node.setdefault(component.node_of_column[column], column)
    if not column_of_node:
        raise ValueError(f"None of the genes {genes[:10]} is both in the data and in the network. Name others.")
    if missing:
        warn(f"{len(missing):,} genes are not in the data and the network: {missing[:10]}.")
    return np.array(list(column_of_node.values()))


def _describe(columns: np.ndarray, names: GeneNames, component: Subnetwork) -> pd.DataFrame:
    degree = np.diff(component.adjacency.indptr)[component.node_of_column[columns]]
    return names.table().iloc[columns].assign(degree=degree).reset_index(drop=True)
