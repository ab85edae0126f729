"""The plot of genes along potency or pseudotime."""

from collections.abc import Sequence
from typing import Literal

import numpy as np
import pandas as pd
from anndata import AnnData
from matplotlib.axes import Axes

from .._cells import Trends
from .._genes import GeneOptions
from .._matrix import MatrixOptions, ScaleName, TargetSum, sample_cells
from .._potency import absolute_key
from .._results import score_kind
from .._utils import Message, Remedy, check_choice
from ._cells import colors_of, legend_beside
from ._common import FAINT, as_text, finish, panel_figure, tidy
from ._labels import gene_labels, score_name

_MOST_DOTS = 3000
_MOST_PANELS, _PANELS_IN_A_ROW = 48, 4
_MOST_NAMED_ROWS = 100


def gene_trends(
    adata: AnnData,
    genes: str | Sequence[str],
    *,
    score: str | None = None,
    groupby: str | None = None,
    fates: str | None = None,
    bandwidth: float = 0.08,
    kind: Literal["curves", "heatmap"] = "curves",
    layer: str | None = None,
    use_raw: bool | None = None,
    scale: ScaleName = "auto",
    pseudocount: float = 1,
    target_sum: TargetSum = 1e4,
    gene_symbols: str | None = None,
    n_jobs: int | None = None,
    ax: Axes | Sequence[Axes] | None = None,
    show: bool | None = None,
) -> list[Axes]:
    """Draw the expression of genes along potency or pseudotime.

    Our scores fall from left to right, so that differentiation runs the same way as in pseudotime.

    Parameters
    ----------
    {any_genes}
    {trends}
    kind
        `"curves"` has a panel for each gene, with cells and 95% bands. `"heatmap"` has a panel for each group or fate,
        and a row for each gene, scaled from its lowest to its highest value and sorted by where it peaks.
    {matrix}
    {target_sum}
    {n_jobs}
    ax
        Axes to draw on, one for each panel.
    {show}

    Returns
    -------
    The axes of the panels.

    {examples_on_intestine}
    >>> scp.tl.potency(adata)
    >>> panels = scp.pl.gene_trends(adata, ["Olfm4", "Alpi"], show=False)
    >>> scp.tl.potency_pseudotime(adata)
    >>> panels = scp.pl.gene_trends(adata, ["Olfm4", "Reg1", "Ada"], score="dpt_pseudotime", kind="heatmap", show=False)
    """
    check_choice("kind", kind, ("curves", "heatmap"))
    options = (
        MatrixOptions(layer, use_raw, scale, pseudocount, target_sum),
        GeneOptions.of(adata, "auto", gene_symbols, None),
    )
    trends = Trends.read(adata, genes, score, groupby, fates, options, n_jobs)
    table = trends.table(bandwidth)
    names = gene_labels(adata, trends.genes, None)
    is_falling = bool(score_kind(adata, trends.score) or absolute_key(adata, trends.score))
    is_split = groupby is not None or fates is not None
    if kind == "curves":
        panels = _panels(ax, len(trends.genes), None)
        states = groupby or (fates and fates.replace("lineages", "term_states"))  # CellRank's colours are theirs.
        _draw_curves(panels, trends, table, names, colors_of(adata, states, trends.curves), has_legend=is_split)
    else:
        panels = _panels(ax, len(trends.curves), 1.3 + 0.17 * min(len(trends.genes), _MOST_NAMED_ROWS))
        _draw_heatmaps(panels, trends, table, names, has_titles=is_split, is_falling=is_falling)

    ends = trends.positions.min(), trends.positions.max()
    for panel in panels:
        panel.set(xlabel=as_text(score_name(trends.score)), xlim=ends[::-1] if is_falling else ends)
    return finish(panels, show=show, ax=ax)


def _panels(ax: Axes | Sequence[Axes] | None, count: int, text_height: float | None) -> list[Axes]:
    if ax is not None:
        given = [ax] if isinstance(ax, Axes) else list(np.ravel(np.array(ax, dtype=object)))
        if len(given) != count:
            raise ValueError(f"The plot has {count} panels, and ax has {len(given)} axes. Pass one for each.")
        return given
    if count > _MOST_PANELS:
        remedy = Remedy("Name fewer genes or groups, or draw many genes with {kind}.", kind="heatmap")
        raise ValueError(Message(f"{count} panels are too many for a figure.", remedy))
    n_columns = min(count, _PANELS_IN_A_ROW)
    n_rows = -(-count // n_columns)
    share = 1 if count == 1 else 0.6  # Of scanpy's figure, for each panel.
    rows = 0 if text_height else share * n_rows
    figure = panel_figure(share * n_columns, rows, at_least=(2.2 * n_columns, (text_height or 2) * n_rows))
    panels = [figure.add_subplot(n_rows, n_columns, number + 1) for number in range(count)]
    for panel in panels:
        tidy(panel)
    return panels


def _draw_curves(
    panels: list[Axes], trends: Trends, table: pd.DataFrame, names: list[str], colors: list[str], *, has_legend: bool
) -> None:
    cells = sample_cells(len(trends.positions), _MOST_DOTS, 0)
    dots = trends.logs[cells].toarray().T
    for panel, values, name, (_, rows) in zip(panels, dots, names, table.groupby("gene", sort=False), strict=True):
        panel.scatter(trends.positions[cells], values, s=5, color=FAINT, linewidths=0, rasterized=True)
        lines = []
        for color, (_, curve) in zip(colors, rows.groupby("group", sort=False), strict=True):
            panel.fill_between(
                curve["position"], curve["ci_low"], curve["ci_high"], color=color, alpha=0.2, linewidth=0
            )
            lines += panel.plot(curve["position"], curve["mean"], color=color, linewidth=1.8)
        panel.set_title(name, fontstyle="italic")
    for panel in panels[::_PANELS_IN_A_ROW]:
        panel.set_ylabel("log$_2$ expression")
    if has_legend:
        legend_beside(panels[:_PANELS_IN_A_ROW][-1], lines, trends.curves)


def _draw_heatmaps(
    panels: list[Axes], trends: Trends, table: pd.DataFrame, names: list[str], *, has_titles: bool, is_falling: bool
) -> None:
    by_gene = table.groupby("gene")["mean"]
    lowest, highest = by_gene.transform("min"), by_gene.transform("max")
    scaled = (table["mean"] - lowest) / (highest - lowest).replace(0, 1)
    images = scaled.to_numpy().reshape(len(trends.curves), -1, len(trends.genes)).transpose(0, 2, 1)
    peaks = np.nan_to_num(images).max(axis=0).argmax(axis=1)
    order = np.argsort(-peaks if is_falling else peaks, kind="stable")
    extent = (trends.positions.min(), trends.positions.max(), len(order) - 0.5, -0.5)
    for panel, image, name in zip(panels, images, trends.curves, strict=True):
        drawn = panel.imshow(image[order], aspect="auto", extent=extent, vmin=0, vmax=1, interpolation="nearest")
        panel.set(title=as_text(name) if has_titles else "", yticks=[])
    if len(order) <= _MOST_NAMED_ROWS:
        for panel in panels[::_PANELS_IN_A_ROW]:
            panel.set_yticks(range(len(order)), np.take(names, order), fontsize="small", fontstyle="italic")
    panels[-1].figure.colorbar(drawn, ax=panels, label="Scaled expression", ticks=[0, 1], pad=0.02)
