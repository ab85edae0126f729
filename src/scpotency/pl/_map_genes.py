"""Plot how gene identifiers were matched."""

from anndata import AnnData
from matplotlib.axes import Axes

from .. import get
from .._results import params_of
from ._common import COLORS, GREY, as_text, axes, figure_size, finish
from ._labels import count_ticks, legend_below


def map_genes(adata: AnnData, *, key: str = "map_genes", ax: Axes | None = None, show: bool | None = None) -> Axes:
    """Draw the number of features for each kind of match, and how many of them are in the network.

    Parameters
    ----------
    adata
        An object on which :func:`scpotency.pp.map_genes` has run.
    {key}
    {ax_show_and_returns}

    {examples_on_intestine}
    >>> scp.pp.map_genes(adata)
    >>> ax = scp.pl.map_genes(adata, show=False)
    """
    table = get.map_genes(adata, key=key, summary=True)
    params = params_of(adata, key, "map_genes")
    drawn = axes(ax, figsize=figure_size(height=1.6 + 0.3 * len(table)))
    labels, inside = [match[0].upper() + match[1:] for match in table["match"]], table["n_in_network"]
    drawn.barh(labels, inside, color=COLORS[0], label="In the network")
    outside = drawn.barh(labels, table["n_features"] - inside, left=inside, color=GREY, label="Not in it")
    drawn.bar_label(outside, [f"{count:,}" for count in table["n_features"]], padding=3, fontsize="small")
    drawn.set(xlabel="Features", xlim=(0, 1.2 * table["n_features"].max()))
    count_ticks(drawn.xaxis)
    if params:  # ad.concat drops them.
        drawn.set_title(as_text(f"Organism: {params['organism']}; network: {params['network']}"), fontsize="small")
    drawn.invert_yaxis()
    legend_below(drawn, ncols=2)
    return finish(drawn, show=show, ax=ax)
