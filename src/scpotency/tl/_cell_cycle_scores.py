"""G1/S and G2/M scores."""

from collections.abc import Sequence

import numpy as np
from anndata import AnnData

from .._core.blocks.set_sums import WeightedGenes, z_weights
from .._genes.gene_names import GeneNames
from .._genes.options import GeneOptions, Orthologs
from .._matrix.expression import read_expression
from .._matrix.options import MatrixOptions, TargetSum
from .._matrix.profiles import on_logs
from .._matrix.scale import ScaleName
from .._results.old import record
from .._results.writing import writable
from .._utils.docs import shared_parameters
from .._utils.log import logger, warn

__all__ = ["cell_cycle_scores"]


@shared_parameters
def cell_cycle_scores(
    adata: AnnData,
    *,
    g1s_genes: str | Sequence[str] = "G1/S",
    g2m_genes: str | Sequence[str] = "G2/M",
    layer: str | None = None,
    use_raw: bool | None = None,
    scale: ScaleName = "auto",
    pseudocount: float = 1,
    target_sum: TargetSum = 1e4,
    organism: str = "auto",
    gene_symbols: str | None = None,
    orthologs: Orthologs | None = None,
    key_added: tuple[str, str] = ("g1s_score", "g2m_score"),
    n_jobs: int | None = None,
    copy: bool = False,
) -> AnnData | None:
    """Score the G1/S and G2/M phases, to use as covariates.

    A score is the mean, over the phase's genes, of log2(v + 1) z-scored across cells. It is therefore relative
    to the other cells. Genes that do not vary are left out.

    Parameters
    ----------
    adata
        Cells × genes: in memory, backed or dask.
    g1s_genes
        A list of genes, or the name of an embedded set. The default is that of Tirosh et al. (2016).
    g2m_genes
        Likewise.
    {matrix}
    {target_sum}
    {genes}
    key_added
        The names of the two scores.
    {n_jobs}
    {copy}

    Returns
    -------
    Writes `obs["g1s_score"]` and `obs["g2m_score"]`, NaN for an empty cell, and under the same keys in `uns` how
    the data was read.

    Examples
    --------
    >>> import scpotency as scp
    >>> adata = scp.datasets.intestine()
    >>> scp.tl.cell_cycle_scores(adata)
    >>> adata.obs.groupby("label", observed=True)["g2m_score"].mean().idxmax()
    'Crypt'
    """
    if isinstance(key_added, str) or len(key_added) != 2 or key_added[0] == key_added[1]:
        raise ValueError(f"key_added is {key_added!r}. Give two different names, for G1/S and for G2/M.")
    expression = read_expression(adata, MatrixOptions(layer, use_raw, scale, pseudocount, target_sum))
    names = GeneNames(expression.var, GeneOptions.of(adata, organism, gene_symbols, orthologs))
    phases = {"G1/S": names.columns(g1s_genes), "G2/M": names.columns(g2m_genes)}
    for phase, columns in phases.items():
        if not len(columns):
            raise names.too_few(f"{phase} genes", 0, 1)

    genes = WeightedGenes.of_sets(list(phases.values()), np.arange(len(expression.var)))
    moments = sum(expression.map(on_logs(genes.gene_sums), n_jobs=n_jobs, description="Gene means"), np.zeros((3, 1)))
    genes, offsets = z_weights(genes, moments)
    blocks = expression.map(on_logs(genes.cell_sums), n_jobs=n_jobs, description="Scoring cells")
    scores = np.concatenate([total - offsets for _, total, _ in blocks])
    n_genes = np.count_nonzero(genes.weights, axis=0)

    if constant := [phase for phase, count in zip(phases, n_genes, strict=True) if not count]:
        warn(f"No {' or '.join(constant)} gene varies between these cells, so the score is NaN.")
    elif empty := np.isnan(scores[:, 0]).sum():
        warn(f"{empty:,} cells have no counts, so their cell-cycle scores are NaN.")
    logger.info("cell_cycle_scores: read %s; %d G1/S and %d G2/M genes", expression.source.name, *n_genes)
    params = {"method": "cell_cycle_scores", **expression.provenance, "organism": names.organism_found}
    adata = writable(adata, copy=copy)
    for key, values, count in zip(key_added, scores.T, n_genes, strict=True):
        adata.obs[key] = values
        adata.uns[key] = record({**params, "genes_matched": int(count)})
    return adata if copy else None
