"""Plots of a signature and of its test."""

import numpy as np
from anndata import AnnData
from matplotlib.axes import Axes

from .._genes import stored_signature
from .._results import stored
from ._common import COLORS, GREY, as_text, axes, figure_size, finish, say_nothing_found
from ._labels import legend_below, pvalue_text


def potency_signature(
    adata: AnnData,
    *,
    key: str = "potency_signature",
    n_genes: int = 15,
    ax: Axes | None = None,
    show: bool | None = None,
) -> Axes:
    """Draw the t statistics of a signature's top genes.

    Parameters
    ----------
    {holder}
    {key}
    n_genes
        How many up genes, and how many down genes, to draw.
    {ax_show_and_returns}

    {examples_on_intestine}
    >>> scp.tl.potency(adata)
    >>> scp.tl.rank_genes_potency(adata)
    >>> scp.tl.potency_signature(adata, n_genes=15)
    >>> ax = scp.pl.potency_signature(adata, show=False)
    """
    signature = stored_signature(adata, key)
    genes = signature.groupby("sign").head(n_genes).sort_values("t")
    drawn = axes(ax, figsize=figure_size(height=max(2.5, 1 + 0.17 * len(genes))))
    if genes.empty:
        return finish(say_nothing_found(drawn, "The signature is empty"), show=show, ax=ax)
    drawn.barh(range(len(genes)), genes["t"], color=np.where(genes["sign"] > 0, COLORS[1], COLORS[0]))
    drawn.set_yticks(range(len(genes)), map(as_text, genes["symbol"]), fontsize="small", fontstyle="italic")
    drawn.axvline(0, color="black", lw=0.8)
    drawn.set(xlabel="t statistic", ylim=(-0.7, len(genes) - 0.3))
    n_up = (signature["sign"] > 0).sum()
    drawn.set_title(f"{n_up:,} up and {len(signature) - n_up:,} down genes", fontsize="medium")
    return finish(drawn, show=show, ax=ax)


def signature_test(
    adata: AnnData, *, key: str = "signature_test", ax: Axes | None = None, show: bool | None = None
) -> Axes:
    """Draw the signature's mean t over the distribution of random gene sets.

    {parameters_holder_and_key}
    {ax_show_and_returns}

    {examples_on_intestine}
    >>> scp.tl.signature_test(adata, "WONG_EMBRYONIC_STEM_CELL_CORE", groupby="label", group="Crypt")
    >>> ax = scp.pl.signature_test(adata, show=False)
    """
    result = stored(adata, key, "signature_test")
    drawn = axes(ax)
    if "null" not in result:
        return finish(say_nothing_found(drawn, "The signature could not be tested"), show=show, ax=ax)
    null, row, n_draws = result["null"], result["table"].iloc[0], result["params"]["n_draws"]
    edges = np.append(null["left"], null["right"].iloc[-1])
    drawn.stairs(null["count"], edges, fill=True, color=GREY, label=f"{n_draws:,} random sets")
    n_genes = row["n_up"] + row["n_down"]
    drawn.axvline(row["mean_t"], color=COLORS[1], lw=2, label=f"Signature, {n_genes:,.0f} genes")
    of_genes, of_samples = row.get("pvalue_genes", row["pvalue"]), row["pvalue_samples"]
    parts = f"Against random sets {pvalue_text(of_genes)}\nAcross replicates {pvalue_text(of_samples)}"
    drawn.set_title(f"{parts}\nOverall {pvalue_text(np.maximum(of_genes, of_samples))}", fontsize="small")
    drawn.set(xlabel="Mean t, down genes negated" if row["n_down"] else "Mean t", ylabel="Random sets")
    legend_below(drawn)
    return finish(drawn, show=show, ax=ax)
