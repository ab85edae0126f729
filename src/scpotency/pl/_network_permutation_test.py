"""The plot of the test on shuffled networks."""

import numpy as np
from anndata import AnnData
from matplotlib.axes import Axes

from .._results import stored
from ._common import COLORS, GREY, as_text, axes, finish
from ._labels import count_ticks, legend_below, pvalue_text


def network_permutation_test(
    adata: AnnData, *, key: str = "network_permutation_test", ax: Axes | None = None, show: bool | None = None
) -> Axes:
    """Draw the observed AUC against those with the genes shuffled over the network.

    Parameters
    ----------
    {after_tool}
    {key}
    {ax_show_and_returns}

    {examples_on_intestine}
    >>> scp.tl.network_permutation_test(adata, groupby="label", group="Crypt", reference="V6", n_permutations=10)
    >>> ax = scp.pl.network_permutation_test(adata, show=False)
    """
    result = stored(adata, key, "network_permutation_test")
    test = result["table"].iloc[0]
    drawn = axes(ax)
    null = np.asarray(result["null_auc"])
    span = max(np.ptp([*null, test["auc"]]), 0.01)
    width = max(
        np.ptp(null) / min(15, len(null) / 2), span / 120
    )  # The null keeps its shape, and shows beside a distant AUC too.
    edges = null.min() + width * (np.arange(round(np.ptp(null) / width) + 2) - 0.5)
    drawn.hist(null, bins=edges.tolist(), color=GREY, label="Shuffled genes")
    drawn.axvline(test["auc"], color=COLORS[1], lw=2, label=f"Observed, {pvalue_text(test['pvalue'])}")
    drawn.set(xlabel=as_text(f"AUC, {test['group']} against {test['reference']}"), ylabel="Permutations")
    drawn.set_xlim(min(edges[0], test["auc"]) - span / 20, max(edges[-1], test["auc"]) + span / 20)
    count_ticks(drawn.yaxis)
    legend_below(drawn)
    return finish(drawn, show=show, ax=ax)
