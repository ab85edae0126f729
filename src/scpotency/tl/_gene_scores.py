"""Scores from gene sets: the cell cycle, pluripotency markers, and any signature."""

from collections.abc import Sequence
from typing import Literal

import numpy as np
from anndata import AnnData

from .._core.blocks.set_sums import WeightedGenes, sign_correlation, up_mean, welch_t, z_weights
from .._genes import (
    GeneOptions,
    Orthologs,
    Signature,
    match_signature,
    on_shared_genes,
    opposed,
    profiles_on_shared_genes,
)
from .._matrix import MatrixOptions, ProfileScale, ScaleName, TargetSum, on_logs, read_expression, read_profiles
from .._results import check_key, store, writable
from .._utils import check_choice, logger, warn
from ._cell_score import store_score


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

    A score is the mean, over the phase's genes, of log2(x + 1) z-scored across cells. It is therefore relative
    to the other cells. Genes that do not vary are left out.

    Parameters
    ----------
    {any_genes}
    g1s_genes
        A list of genes, or the name of an embedded set. The default is that of Tirosh et al. (2016).
    g2m_genes
        The same for the G2/M phase.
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

    {examples_on_intestine}
    >>> scp.tl.cell_cycle_scores(adata)
    >>> adata.obs.groupby("label", observed=True)["g2m_score"].mean().idxmax()
    'Crypt'
    """
    if isinstance(key_added, str) or len(key_added) != 2 or key_added[0] == key_added[1]:
        raise ValueError(f"key_added is {key_added!r}. Give two different names, for G1/S and for G2/M.")
    for key in key_added:  # Both first, so that neither is written alone.
        check_key(adata, key, "cell_cycle_scores")
    matrix_options = MatrixOptions(layer, use_raw, scale, pseudocount, target_sum)
    gene_options = GeneOptions.of(adata, organism, gene_symbols, orthologs)
    expression = read_expression(adata, matrix_options)
    expression, names = on_shared_genes(adata, expression, gene_options, n_jobs)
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

    constant = [phase for phase, count in zip(phases, n_genes, strict=True) if not count]
    if constant:
        warn(f"No {' or '.join(constant)} gene varies between these cells, so the score is NaN.")
    elif n_empty := np.isnan(scores[:, 0]).sum():
        warn(f"{n_empty:,} cells have no counts, so their cell-cycle scores are NaN.")
    logger.info("cell_cycle_scores: read %s; %d G1/S and %d G2/M genes", expression.source.name, *n_genes)
    params = {"method": "cell_cycle_scores", **expression.provenance, "organism": names.organism_found}
    adata = writable(adata, copy=copy)
    for key, values, count in zip(key_added, scores.T, n_genes, strict=True):
        store(adata, key, "cell_cycle_scores", {**params, "genes_matched": int(count)}, obs={key: values})
    return adata if copy else None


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
    """Score how much each cell's expression resembles that of pluripotent cells.

    The score is Welch's t, which compares the log expression of genes up in pluripotent cells with that of genes down.
    The default sets are those of Ben-Porath et al. (2008), in place of the signature of Palmer et al. (2012) that
    the 2017 paper used. Genes in both sets are left out.

    Parameters
    ----------
    {any_genes}
    up_genes
        A list of genes, or the name of an embedded set.
    down_genes
        The same for the genes that are down.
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

    {examples_on_intestine}
    >>> scp.tl.pluripotency_score(adata)
    >>> adata.obs.groupby("label", observed=True)["pluripotency_score"].median().idxmax()
    'Crypt'
    """
    matrix_options = MatrixOptions(layer, use_raw, scale, pseudocount, target_sum)
    gene_options = GeneOptions.of(adata, organism, gene_symbols, orthologs)
    expression = read_expression(adata, matrix_options)
    expression, names = on_shared_genes(adata, expression, gene_options, n_jobs)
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


def score_signature(
    adata: AnnData,
    signature: Signature = None,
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

    Counts are scored as log2(x + 1). The log ratios and log intensities of arrays are used as they are, which
    `scale="as_is"` enforces. Each sample's missing values are then skipped. The probes of one gene are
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
        `"correlation"` correlates expression with 1 for up and -1 for down genes (Pearson). `"mean"` averages the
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

    {examples_on_intestine}
    >>> scp.tl.score_signature(adata, {"up": "RAMALHO_STEMNESS_UP", "down": "RAMALHO_STEMNESS_DN"})
    >>> adata.obs.groupby("label", observed=True)["signature_score"].median().idxmax()
    'Crypt'
    """
    check_choice("method", method, ("auto", "correlation", "mean"))
    matrix_options = MatrixOptions(layer, use_raw, scale, pseudocount, target_sum)
    gene_options = GeneOptions.of(adata, organism, gene_symbols, orthologs)
    profiles = read_profiles(adata, matrix_options)
    profiles, names = profiles_on_shared_genes(adata, profiles, gene_options, n_jobs)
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
        score_block = sign_correlation if method == "correlation" else up_mean
        blocks = profiles.map(match.genes.cell_sums, n_jobs=n_jobs, description="Scoring cells")
        scores = np.concatenate([score_block(sums) for sums in blocks])
        if n_unscored := np.isnan(scores).sum():
            warn(
                f"{n_unscored:,} of {len(scores):,} samples have no values for the signature's genes, or the same "
                "value for all, so their score is NaN."
            )
    params = {"method": method, **profiles.provenance, "organism": names.organism_found, **match.counts}
    logger.info("score_signature: read %(matrix)s, scale %(scale)s; %(n_up)d up and %(n_down)d down genes", params)
    return store(adata, key_added, "score_signature", params, obs={key_added: scores}, copy=copy)
