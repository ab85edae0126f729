"""Test a signature against random gene sets."""

from collections.abc import Sequence
from functools import partial
from typing import Any, Literal

import numpy as np
import pandas as pd
from anndata import AnnData
from scipy import special

from .._core.blocks.block import Block
from .._core.blocks.set_sums import WeightedGenes, signed_mean
from .._core.stats.gene_regression import GeneModel
from .._core.stats.random_sets import random_means
from .._genes.gene_names import GeneNames
from .._genes.options import GeneOptions, Orthologs
from .._genes.signature import match_signature
from .._matrix.features import is_gene
from .._matrix.options import MatrixOptions, ProfileScale, TargetSum
from .._matrix.profiles import read_profiles
from .._obs.gene_model import as_list, gene_model, read_contrast
from .._results.old import record
from .._results.scores import score_values
from .._results.writing import writable
from .._utils.checks import check_counts
from .._utils.docs import shared_parameters
from .._utils.log import warn
from .._utils.seeds import Seed

__all__ = ["signature_test"]

_BINS = 60


@shared_parameters
def signature_test(
    adata: AnnData,
    signature: Any = None,
    *,
    groupby: str | None = None,
    group: Any = None,
    reference: Any = "rest",
    score: str | None = None,
    covariates: str | Sequence[str] = (),
    alternative: Literal["greater", "less", "two-sided"] = "greater",
    n_draws: int = 10_000,
    layer: str | None = None,
    use_raw: bool | None = None,
    scale: ProfileScale = "auto",
    pseudocount: float = 1,
    target_sum: TargetSum = 1e4,
    organism: str = "auto",
    gene_symbols: str | None = None,
    orthologs: Orthologs | None = None,
    rng: Seed = 0,
    key_added: str = "signature_test",
    n_jobs: int | None = None,
    copy: bool = False,
) -> AnnData | None:
    """Test whether a signature is higher in a group, or rises with a score, more than random genes do.

    Every gene gets the t of a linear model. The signature's mean t, with down genes negated, is set against that of
    random sets of the same size and signs (Chen et al. 2019). Co-expressed genes beat random sets by chance too,
    so a second p-value, which should also be small, tests the signature's mean expression across samples.
    Use data that the signature was not derived from. It is read as in :func:`~scpotency.tl.score_signature`.

    Parameters
    ----------
    adata
        Cells or samples × genes: in memory, backed or dask.
    signature
        As in :func:`~scpotency.tl.score_signature`.
    groupby
        Column of `obs` with the groups to compare.
    group
        The label, or labels, in which the signature should be high. By default the first, such as `"PS1"`.
    reference
        The label, or labels, to compare with.
    score
        A column of numbers in `obs`, in place of `groupby`.
    covariates
        Columns of `obs` to adjust for.
    alternative
        The direction that counts as evidence.
    n_draws
        The number of random sets.
    {matrix}
    {target_sum}
    {genes}
    rng
        Seed or generator for the random sets.
    {key_added}
    {n_jobs}
    {copy}

    Returns
    -------
    Writes `uns[key_added]`, whose table :func:`scpotency.get.signature_test` returns.

    Examples
    --------
    >>> import scpotency as scp
    >>> adata = scp.datasets.intestine()
    >>> scp.tl.signature_test(adata, "WONG_EMBRYONIC_STEM_CELL_CORE", groupby="label", group="Crypt", n_draws=999)
    >>> scp.get.signature_test(adata)["pvalue"].item()
    0.001
    """
    if alternative not in ("greater", "less", "two-sided"):
        raise ValueError(f"alternative is {alternative!r}. Choose 'greater', 'less' or 'two-sided'.")
    check_counts(n_draws=n_draws)
    if groupby is not None and score is None:
        codes, contrast = read_contrast(adata, groupby, group, reference)
        predictor = np.where(codes < 0, np.nan, codes)
    elif score is not None and groupby is None:
        predictor, contrast = score_values(adata, score), {"score": score}
    else:
        raise ValueError("Say what to test the signature against: either groupby= (labels) or score= (numbers).")
    profiles = read_profiles(adata, MatrixOptions(layer, use_raw, scale, pseudocount, target_sum))
    model = gene_model(adata, predictor, as_list(covariates), None if profiles.expression else "measured")
    names = GeneNames(profiles.source.var, GeneOptions.of(adata, organism, gene_symbols, orthologs))
    match = match_signature(adata, signature, names)
    if match.sides and not len(match.genes.weights):
        raise names.too_few("signature's genes", 0, 1)

    blocks = profiles.map(partial(_sums, model, match.genes), n_jobs=n_jobs, description="Fitting genes")
    fits = model.fit(blocks)
    signs = np.append(match.genes.weights @ [1, -1], 0)[match.genes.gene_of_column]
    background = is_gene(names.var) & ((names.entrez >= 0) | (names.entrez[signs != 0] < 0).any())
    columns = pd.DataFrame({"t": fits.t[:-1], "sign": signs, "gene": names.identity})[background]
    genes = columns.dropna().sort_values("sign", key=abs).groupby("gene").agg({"t": "mean", "sign": "last"})
    own = genes[genes["sign"] != 0]

    row = dict.fromkeys(["mean_t", "null_mean", "null_sd", "pvalue", "t_samples", "pvalue_samples"], np.nan)
    histogram = None
    if own.empty:
        cause = "none of its genes varies, or the samples do not differ" if match.sides else "it is empty"
        warn(f"The signature could not be tested: {cause}.")
    else:
        observed = (own["t"] * own["sign"]).mean()
        null = random_means(genes["t"].to_numpy(), own["sign"].to_numpy(), n_draws, np.random.default_rng(rng), n_jobs)
        ties = np.isclose(null, observed, rtol=1e-9, atol=1e-12)
        tails = [(1 + (beyond | ties).sum()) / (1 + n_draws) for beyond in (null > observed, null < observed)]
        t, df = fits.t[-1], fits.df[-1]
        row = {
            "mean_t": observed,
            "null_mean": null.mean(),
            "null_sd": null.std(),
            "pvalue": _p_value(alternative, *tails),
            "t_samples": t,
            "pvalue_samples": _p_value(alternative, special.stdtr(df, -t), special.stdtr(df, t)),
        }
        counts, edges = np.histogram(
            null.astype(np.float32), _BINS if null.std() > 1e-4 else [null.min() - 0.5, null.max() + 0.5]
        )
        histogram = pd.DataFrame({"left": edges[:-1], "right": edges[1:], "count": counts})
    sizes = {"n_up": (own["sign"] > 0).sum(), "n_down": (own["sign"] < 0).sum(), "n_background": len(genes)}
    params = {
        **contrast,
        "covariates": as_list(covariates) or None,
        "alternative": alternative,
        "n_draws": n_draws,
        "n_cells": fits.n_cells,
        "organism": names.organism_found,
        **profiles.provenance,
    }
    adata = writable(adata, copy=copy)
    adata.uns[key_added] = record(params, table=pd.DataFrame([sizes | row]), null=histogram)
    return adata if copy else None


def _sums(model: GeneModel, signature: WeightedGenes, block: Block) -> tuple[np.ndarray, np.ndarray]:
    """Return the model's sums for each gene, and last for the signature's mean as if it were one more."""
    sums, filled = model.sums(block)
    means = signed_mean(signature.cell_sums(block))[filled].astype(block.data.dtype)
    column = Block(block.start, np.append(0, filled.cumsum()), np.zeros(len(means), np.int32), means, 1)
    return np.vstack([sums, model.sums(column)[0]]), filled


def _p_value(alternative: str, above: float, below: float) -> float:
    return {"greater": above, "less": below, "two-sided": np.minimum(1, 2 * np.minimum(above, below))}[alternative]
