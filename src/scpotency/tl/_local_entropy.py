"""Local entropy, per cell and gene."""

from collections.abc import Sequence
from functools import partial

import numpy as np
from anndata import AnnData

from .._core.scores.local_entropy import local_entropies
from .._genes import GeneNames, GeneOptions, Orthologs
from .._matrix import MatrixOptions, ScaleName, TargetSum
from .._network import MIN_GENES, NetworkInput, describe_columns, first_columns, named_columns, read_on_network
from .._obs import as_list
from .._results import store
from .._utils import warn

_MOST_BYTES_UNASKED = 2**30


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

    This is the entropy of the partners' shares of expression, divided by the logarithm of their number. It is 0 for
    a gene with one partner. It depends on the partners' expression, not on the gene's own, and is 1 when none of
    them is detected. To compare groups, :func:`~scpotency.tl.rank_genes_entropy` needs no such matrix.

    Parameters
    ----------
    {all_genes}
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

    {examples_on_intestine}
    >>> scp.tl.local_entropy(adata, ["Myc", "Ctnnb1", "Apoa1"])
    >>> list(scp.get.local_entropy(adata).columns)
    ['Myc', 'Ctnnb1', 'Apoa1']
    """
    matrix_options = MatrixOptions(layer, use_raw, scale, pseudocount, target_sum)
    gene_options = GeneOptions.of(adata, organism, gene_symbols, orthologs)
    data = read_on_network(adata, network, min_genes, matrix_options, gene_options)
    names = GeneNames(data.expression.var, gene_options)
    component = data.network.component
    wants_all = genes is None or (isinstance(genes, str) and genes == "all")
    columns = first_columns(component) if wants_all else named_columns(as_list(genes), names, component)
    n_bytes = 4 * adata.n_obs * len(columns)
    if genes is None and n_bytes > _MOST_BYTES_UNASKED:
        raise ValueError(
            f"The local entropies of all {len(columns):,} genes would take {n_bytes / 2**30:.1f} GiB. Name some with "
            "genes=, compare groups with scp.tl.rank_genes_entropy, or pass genes='all' if you have the memory."
        )

    values = np.empty((adata.n_obs, len(columns)), np.float32)
    work = partial(local_entropies, data.walk(), component.node_of_column[columns])
    start = 0
    for part in data.expression.map(work, n_jobs=n_jobs, description="Local entropy"):
        values[start : start + len(part)] = part
        start += len(part)
    if n_empty := np.isnan(values[:, 0]).sum():
        warn(f"{n_empty:,} cells have no counts in the network, so their local entropy is NaN.")
    results = {"table": describe_columns(columns, names, component)}
    return store(adata, key_added, "local_entropy", data.provenance, results, obsm={key_added: values}, copy=copy)
