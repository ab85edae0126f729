"""Plots of gene-set enrichment."""

import numpy as np
from anndata import AnnData
from matplotlib.axes import Axes

from .._core.stats.random_sets import running_sum
from .._results import Record, stored
from ._common import COLORS, FAINT, GREY, axes, figure_size, finish, say_nothing_found
from ._labels import count_ticks, gene_set_name, legend_below, pvalue_text

_RANDOM_CURVES = 10


def enrichment(
    adata: AnnData,
    *,
    key: str = "enrichment",
    gene_set: str | None = None,
    n_sets: int = 12,
    ax: Axes | None = None,
    show: bool | None = None,
) -> Axes:
    """Draw the top gene sets as bars, or one set's running sum beside those of ten random sets.

    Parameters
    ----------
    {holder}
    {key}
    gene_set
        Draw the running sum of this set, after `method="rank"`.
    n_sets
        How many bars to draw.
    {ax_show_and_returns}

    {examples_on_intestine}
    >>> scp.tl.potency(adata)
    >>> scp.tl.rank_genes_potency(adata)
    >>> scp.tl.enrichment(adata, method="rank", n_draws=1000)
    >>> bars = scp.pl.enrichment(adata, show=False)
    >>> curve = scp.pl.enrichment(adata, gene_set="PECE_MAMMARY_STEM_CELL_UP", show=False)
    """
    result = stored(adata, key, "enrichment")
    if "table" not in result:
        drawn = say_nothing_found(axes(ax), "No gene set could be tested")
    else:
        drawn = _bars(result, n_sets, ax) if gene_set is None else _curve(result, gene_set, ax)
    return finish(drawn, show=show, ax=ax)


def _bars(result: Record, n_sets: int, ax: Axes | None) -> Axes:
    sets = result["table"][:n_sets]
    drawn = axes(ax, figsize=figure_size(width=4.2, height=1.1 + 0.25 * len(sets)))
    if result["params"]["method"] == "fisher":
        lengths = -np.log10(sets["pvalue_adj"].clip(lower=1e-300))
        notes = [f"{overlap}/{size}" for overlap, size in zip(sets["overlap"], sets["size"], strict=True)]
        drawn.axvline(-np.log10(0.05), color=GREY, ls="--", lw=0.8)
        drawn.set_xlabel("−log₁₀ FDR")
        drawn.set_title("{n_genes:,} {direction} genes".format_map(result["params"]), fontsize="medium")
    else:
        sets = sets.sort_values("normalised_score", ascending=False)
        lengths, notes = sets["normalised_score"], [pvalue_text(p, "FDR") for p in sets["pvalue_adj"]]
        drawn.axvline(0, color="black", lw=0.8)
        drawn.set_xlabel("Normalised enrichment score")
    colors = np.select([sets["pvalue_adj"] >= 0.05, lengths < 0], [FAINT, COLORS[0]], COLORS[1])
    drawn.bar_label(drawn.barh(range(len(sets)), lengths, color=colors), notes, padding=3, fontsize="x-small")
    names = [gene_set_name(name) for name in sets["gene_set"]]
    drawn.set_yticks(range(len(sets)), names, fontsize="small")
    drawn.set_ylim(len(sets) - 0.4, -0.6)
    drawn.margins(x=0.3)
    return drawn


def _curve(result: Record, gene_set: str, ax: Axes | None) -> Axes:
    if "ranks" not in result:
        raise ValueError("Fisher's test has no running sum. Run scp.tl.enrichment with method='rank'.")
    table, weights = result["table"].set_index("gene_set"), np.asarray(result["weights"])
    if gene_set not in table.index:
        raise KeyError(
            f"The set {gene_set!r} was not tested. Choose from scp.get.enrichment, such as {table.index[0]!r}."
        )
    ranks = result["ranks"]["rank"][result["ranks"]["gene_set"] == gene_set].to_numpy()
    drawn, rng = axes(ax), np.random.default_rng(0)
    place = np.arange(1, len(weights) + 1)
    for _ in range(_RANDOM_CURVES):
        random = running_sum(weights, rng.choice(len(weights), len(ranks), replace=False))
        (grey,) = drawn.plot(place, random, color=FAINT, lw=0.8)
    (own,) = drawn.plot(place, running_sum(weights, ranks), color=COLORS[0], lw=1.8)
    drawn.vlines(place[ranks], 0, 0.05, transform=drawn.get_xaxis_transform(), color="black", lw=0.4)
    drawn.axhline(0, color=GREY, lw=0.8)
    drawn.margins(x=0.01, y=0.12)
    row = table.loc[gene_set]
    count_ticks(drawn.xaxis)
    legend_below(drawn, [own, grey], [f"{len(ranks)} genes", "Random sets"], ncols=2)
    summary = f"Normalised score {row['normalised_score']:.2f}, {pvalue_text(row['pvalue_adj'], 'FDR')}"
    drawn.set_title(f"{gene_set_name(gene_set)}\n{summary}", fontsize="small")
    drawn.set(xlabel="Genes, from the highest t to the lowest", ylabel="Running enrichment score")
    return drawn
