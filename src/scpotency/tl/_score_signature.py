"""Score cells or bulk samples with a signature."""

from typing import Any, Literal

import numpy as np
from anndata import AnnData

from .._core.blocks.set_sums import sign_correlation, up_mean
from .._genes.gene_names import GeneNames
from .._genes.options import GeneOptions, Orthologs
from .._genes.signature import match_signature
from .._matrix.options import MatrixOptions, ProfileScale, TargetSum
from .._matrix.profiles import read_profiles
from .._results.old import record
from .._results.writing import writable
from .._utils.docs import shared_parameters
from .._utils.log import logger, warn

__all__ = ["score_signature"]


@shared_parameters
def score_signature(
    adata: AnnData,
    signature: Any = None,
    *,
    method: Literal["auto", "correlation", "mean"] = "auto",
    layer: str | None = None,
    use_raw: bool | None = None,
    scale: ProfileScale = "auto",
    pseudocount: float = 1,
    target_sum: TargetSum = 1e4,
    organism: str = "auto",
    gene_symbols: str | None = None,
    orthologs: Orthologs | None = None,
    key_added: str = "signature_score",
    n_jobs: int | None = None,
    copy: bool = False,
) -> AnnData | None:
    """Score each cell or bulk sample with a signature, from this or any other data set or organism.

    Expression is scored as log2(v + 1). Where there is none, log ratios and log intensities are used as they are,
    and `scale="as_is"` asks for that. Each sample's missing values are then skipped. The probes of one gene are
    averaged.

    Parameters
    ----------
    adata
        Cells or samples × genes: in memory, backed or dask.
    signature
        An AnnData on which :func:`~scpotency.tl.potency_signature` ran (by default `adata`), a table with the
        columns `gene` and `sign`, `{"up": genes, "down": genes}`, or up genes alone. Genes are a list, or the name
        of an embedded set.
    method
        `"correlation"` is Pearson's, of the profile with 1 for up and -1 for down genes. `"mean"` is that of the
        up genes. `"auto"` takes the first if the signature has down genes.
    {matrix}
    {target_sum}
    {genes}
    {key_added}
    {n_jobs}
    {copy}

    Returns
    -------
    Writes `obs[key_added]`, and `uns[key_added]`, which says how the data was read and how many genes were found.

    Examples
    --------
    >>> import scpotency as scp
    >>> adata = scp.datasets.intestine()
    >>> scp.tl.score_signature(adata, {"up": "RAMALHO_STEMNESS_UP", "down": "RAMALHO_STEMNESS_DN"})
    >>> adata.obs.groupby("label", observed=True)["signature_score"].median().idxmax()
    'Crypt'
    """
    if method not in ("auto", "correlation", "mean"):
        raise ValueError(f"method is {method!r}. Choose 'auto', 'correlation' or 'mean'.")
    profiles = read_profiles(adata, MatrixOptions(layer, use_raw, scale, pseudocount, target_sum))
    names = GeneNames(profiles.source.var, GeneOptions.of(adata, organism, gene_symbols, orthologs))
    match = match_signature(adata, signature, names)
    if method == "auto":
        method = "correlation" if "down" in match.sides else "mean"

    if not match.sides:
        warn("The signature is empty, so every score is NaN.")
        scores = np.full(adata.n_obs, np.nan)
    else:
        for side in ("up", "down") if method == "correlation" else ("up",):
            if side not in match.sides:
                raise ValueError(f"method={method!r} needs {side} genes, and the signature has none.")
            if not match.counts[f"n_{side}"]:
                raise names.too_few(f"signature's {side} genes", 0, 1)
        blocks = profiles.map(match.genes.cell_sums, n_jobs=n_jobs, description="Scoring cells")
        scores = np.concatenate([(sign_correlation if method == "correlation" else up_mean)(sums) for sums in blocks])
        if unscored := np.isnan(scores).sum():
            warn(
                f"{unscored:,} of {len(scores):,} samples have no values for the signature's genes, or the same "
                "value for all, so their score is NaN."
            )
    params = {"method": method, **profiles.provenance, "organism": names.organism_found, **match.counts}
    logger.info("score_signature: read %(matrix)s, scale %(scale)s; %(n_up)d up and %(n_down)d down genes", params)
    adata = writable(adata, copy=copy)
    adata.obs[key_added] = scores
    adata.uns[key_added] = record(params)
    return adata if copy else None
