"""Plots of a signature, its test and its link with survival."""

import numpy as np
from anndata import AnnData
from matplotlib.axes import Axes

from .._genes import stored_signature
from .._obs import state_colors
from .._results import stored
from ._common import COLORS, GREY, as_text, axes, finish, say_nothing_found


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
    >>> scp.tl.signalling_entropy(adata)
    >>> scp.tl.rank_genes_potency(adata)
    >>> scp.tl.potency_signature(adata, n_genes=15)
    >>> ax = scp.pl.potency_signature(adata, show=False)
    """
    signature = stored_signature(adata, key)
    genes = signature.groupby("sign").head(n_genes).sort_values("t")
    drawn = axes(ax, figsize=(4, max(2.5, 1 + 0.17 * len(genes))))
    if genes.empty:
        return finish(say_nothing_found(drawn, "The signature is empty"), show=show, ax=ax)
    drawn.barh(range(len(genes)), genes["t"], color=np.where(genes["sign"] > 0, COLORS[1], COLORS[0]))
    drawn.set_yticks(range(len(genes)), map(as_text, genes["symbol"]), fontsize="small", fontstyle="italic")
    drawn.axvline(0, color="black", lw=0.8)
    drawn.set(xlabel="t", ylim=(-0.7, len(genes) - 0.3))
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
    drawn.axvline(row["mean_t"], ymax=0.8, color=COLORS[1], lw=2, label=f"Signature, {n_genes:,.0f} genes")
    of_genes, of_samples = row.get("pvalue_genes", row["pvalue"]), row["pvalue_samples"]
    parts = f"against random sets {of_genes:.2g}, across replicates {of_samples:.2g}"
    drawn.set_title(f"p = {np.maximum(of_genes, of_samples):.2g}\n({parts})", fontsize="medium")
    drawn.set(xlabel="Mean t, down genes negated" if row["n_down"] else "Mean t", ylabel="Random sets")
    drawn.margins(y=0.3)
    drawn.legend(frameon=False, fontsize="small", loc="upper center")
    return finish(drawn, show=show, ax=ax)


def signature_survival(
    adata: AnnData, *, key: str = "signature_survival", ax: Axes | None = None, show: bool | None = None
) -> Axes:
    """Draw Kaplan–Meier curves for the score's quantiles, with Cox's hazard ratio. Ticks mark censored times.

    {parameters_holder_and_key}
    {ax_show_and_returns}

    {examples_on_cohort}
    >>> scp.tl.signature_survival(cohort)
    >>> ax = scp.pl.signature_survival(cohort, show=False)
    """
    result = stored(adata, key, "signature_survival")
    drawn = axes(ax, figsize=(5.6, 3.8))
    curves, cox, params = result["curves"].groupby("quantile"), result["table"].iloc[0], result["params"]
    ends = {min(curves.groups): ", lowest", max(curves.groups): ", highest"} if len(curves) > 1 else {}
    for (number, curve), color in zip(curves, state_colors(len(curves))[::-1], strict=True):
        label = f"Q{number}{ends.get(number, '')} (n = {curve['n_at_risk'].iloc[0]:,})"
        drawn.step(np.append(0, curve["time"]), np.append(1, curve["survival"]), where="post", color=color, label=label)
        censored = curve[curve["n_censored"] > 0]
        drawn.plot(censored["time"], censored["survival"], "|", color=color, markersize=6)
    ratio = f"{'Adjusted HR' if 'covariates' in params else 'HR'} per s.d."
    estimate = "{hazard_ratio:.2f} (95% CI {ci_low:.2f}–{ci_high:.2f}), p = {pvalue:.2g}".format_map(cox)
    estimate = "not estimable" if np.isnan(cox["pvalue"]) else estimate
    drawn.set_title(f"{ratio} {estimate}", fontsize="medium", loc="left")
    time = "Time" if params["time"] == "time" else as_text(params["time"])
    drawn.set(xlabel=time, ylabel="Share without an event", xlim=(0, None), ylim=(0, 1.03))
    drawn.legend(title="Score", frameon=False, fontsize="small", loc="center left", bbox_to_anchor=(1, 0.5))
    return finish(drawn, show=show, ax=ax)
