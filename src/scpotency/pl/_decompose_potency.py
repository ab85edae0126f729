"""The plot of a difference split into composition and shift."""

from typing import Literal

from anndata import AnnData
from matplotlib.axes import Axes

from .. import get
from .._results import stored
from .._utils import check_choice
from ._common import as_text, finish
from ._forest import draw_intervals, draw_samples, forest_axes, name_rows
from ._labels import score_in_text

_PART_LABELS = {"total": "Total", "composition": "Composition", "shift": "Shift within types"}


def decompose_potency(
    adata: AnnData,
    *,
    key: str = "decompose_potency",
    kind: Literal["parts", "classes"] = "parts",
    ax: Axes | None = None,
    show: bool | None = None,
) -> Axes:
    """Draw a difference and its two parts, or the change in each class's share, with 95% intervals.

    Parameters
    ----------
    {after_tool}
    {key}
    kind
        `"parts"` draws the total, composition and shift. `"classes"` draws each class, with adjusted p-values and the
        samples as dots.
    {ax_show_and_returns}

    {examples_on_experiment}
    >>> scp.tl.decompose_potency(adata, "condition", within="cell_type", reference="control")
    >>> ax = scp.pl.decompose_potency(adata, show=False)
    """
    check_choice("kind", kind, ("parts", "classes"))
    table = get.decompose_potency(adata, key=key, table=kind)
    result = stored(adata, key, "decompose_potency")
    params = result["params"]
    drawn = forest_axes(ax, len(table))
    if kind == "parts":
        labels, pair = name_rows(table.assign(part=table["part"].map(_PART_LABELS)), "part")
        draw_intervals(drawn, table, labels, table["pvalue"])
        drawn.set_xlabel(as_text(f"Difference in mean {score_in_text(params['score'])}{pair}"))
    else:
        labels, pair = name_rows(table, "class")
        draw_intervals(drawn, table, labels, table["pvalue_adj"])
        drawn.set_xlabel(as_text(f"Difference in the share of cells{pair}"))
        if "samples" in result:
            samples = result["samples"].rename(columns={"share": "value"})
            draw_samples(drawn, adata, params, table.assign(centre=table["share_reference"]), samples, by="class")
    drawn.set_title(
        as_text(f"Tested by {score_in_text(params.get('sample_key', 'cell'))}"), fontsize="small", loc="right"
    )
    return finish(drawn, show=show, ax=ax)
