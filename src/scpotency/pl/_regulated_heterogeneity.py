"""The plot of each group's bulk against its cells."""

from typing import Literal

import numpy as np
from anndata import AnnData
from matplotlib.axes import Axes
from matplotlib.patches import Patch
from scipy.special import ndtri

from .._results import stored
from .._utils import check_choice
from ._common import COLORS, GREY, as_text, axes, figure_size, finish
from ._labels import label_groups, score_name, width_for


def regulated_heterogeneity(
    adata: AnnData,
    *,
    key: str = "regulated_heterogeneity",
    kind: Literal["z", "entropy"] = "z",
    ax: Axes | None = None,
    show: bool | None = None,
) -> Axes:
    """Draw how far each group's bulk lies above its cells in signalling entropy.

    Parameters
    ----------
    {after_tool}
    {key}
    kind
        `"z"` draws the statistic as bars. `"entropy"` draws the bulk beside the cells' mean and standard deviation.
    {ax_show_and_returns}

    {examples_on_intestine}
    >>> scp.tl.regulated_heterogeneity(adata, groupby="label")
    >>> ax = scp.pl.regulated_heterogeneity(adata, show=False)
    """
    result = stored(adata, key, "regulated_heterogeneity")
    check_choice("kind", kind, ("z", "entropy"))
    table, bulk = result["table"], f"{result['params']['bulk'].capitalize()} bulk"
    drawn = axes(ax, figsize=figure_size(width=width_for(len(table))))
    x, handles = np.arange(len(table)), None
    if kind == "z":
        if result["params"]["bulk"] == "paired":  # Its p-value is no function of z.
            is_small = table["pvalue"] < 0.05
            drawn.bar(x, table["z"], color=np.where(is_small, COLORS[0], GREY))
            handles = [Patch(color=COLORS[0], label="p < 0.05"), Patch(color=GREY, label="Within counting noise")]
        else:
            drawn.bar(x, table["z"], color=COLORS[0], label=bulk)
            drawn.axhline(ndtri(0.95), color=COLORS[1], ls="--", lw=1.2, label="p = 0.05")
        drawn.axhline(0, color="black", lw=0.8)
        drawn.set_ylabel("Regulated heterogeneity (z)")
    else:
        drawn.errorbar(x, table["cell_mean"], table["cell_sd"], fmt="o", color=COLORS[0], label="Cells, mean ± s.d.")
        drawn.plot(x, table["bulk_entropy"], "D", color=COLORS[1], label=bulk)
        drawn.set_ylabel("Signalling entropy")
    drawn.set_xlabel(as_text(score_name(result["params"].get("groupby", ""))))
    label_groups(drawn, table["group"])
    drawn.legend(handles=handles, frameon=False, ncols=2, loc="lower center", bbox_to_anchor=(0.5, 1), fontsize="small")
    return finish(drawn, show=show, ax=ax)
