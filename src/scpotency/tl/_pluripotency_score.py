"""A marker-based pluripotency score, to set beside the marker-free ones."""

from collections.abc import Sequence

import numpy as np
from anndata import AnnData

from .._core.blocks.set_sums import welch_t
from .._genes.gene_names import GeneNames
from .._genes.options import GeneOptions, Orthologs
from .._genes.signature import opposed
from .._matrix.expression import read_expression
from .._matrix.options import MatrixOptions, TargetSum
from .._matrix.profiles import on_logs
from .._matrix.scale import ScaleName
from .._utils.docs import shared_parameters
from ._cell_score import store_score

__all__ = ["pluripotency_score"]


@shared_parameters
def pluripotency_score(
    adata: AnnData,
    *,
    up_genes: str | Sequence[str] = "BENPORATH_ES_1",
    down_genes: str | Sequence[str] = "BENPORATH_PRC2_TARGETS",
    layer: str | None = None,
    use_raw: bool | None = None,
    scale: ScaleName = "auto",
    pseudocount: float = 1,
    target_sum: TargetSum = 1e4,
    organism: str = "auto",
    gene_symbols: str | None = None,
    orthologs: Orthologs | None = None,
    key_added: str = "pluripotency_score",
    n_jobs: int | None = None,
    copy: bool = False,
) -> AnnData | None:
    """Score each cell by Welch's t of its log2(v + 1), genes up in pluripotent cells against genes down in them.

    The default sets are those of Ben-Porath et al. (2008), in place of the signature of Palmer et al. (2012) that
    the 2017 paper used. Genes in both sets are left out.

    Parameters
    ----------
    adata
        Cells × genes: in memory, backed or dask.
    up_genes
        A list of genes, or the name of an embedded set.
    down_genes
        Likewise.
    {matrix}
    {target_sum}
    {genes}
    {key_added}
    {n_jobs}
    {copy}

    Returns
    -------
    Writes `obs[key_added]`, NaN for a cell that expresses none of the genes, and `uns[key_added]`, which says how
    the data was read.

    Examples
    --------
    >>> import scpotency as scp
    >>> adata = scp.datasets.intestine()
    >>> scp.tl.pluripotency_score(adata)
    >>> adata.obs.groupby("label", observed=True)["pluripotency_score"].median().idxmax()
    'Crypt'
    """
    expression = read_expression(adata, MatrixOptions(layer, use_raw, scale, pseudocount, target_sum))
    names = GeneNames(expression.var, GeneOptions.of(adata, organism, gene_symbols, orthologs))
    genes = opposed(names.columns(up_genes), names.columns(down_genes), names.identity)
    n_up, n_down = np.count_nonzero(genes.weights, axis=0).tolist()
    for side, count in {"up_genes": n_up, "down_genes": n_down}.items():
        if count < 2:
            raise names.too_few(f"{side} that are not in the other set too", count, 2)
    blocks = expression.map(on_logs(genes.cell_sums), n_jobs=n_jobs, description="Scoring cells")
    scores = np.concatenate([welch_t(sums) for sums in blocks])
    params = {"organism": names.organism_found, "genes_matched": n_up + n_down, "n_up": n_up, "n_down": n_down}
    params |= expression.provenance
    return store_score(adata, scores, method="pluripotency_score", params=params, key_added=key_added, copy=copy)
