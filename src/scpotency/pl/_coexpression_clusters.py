"""The plot of the clusters."""

from anndata import AnnData
from matplotlib.axes import Axes

from .. import get
from .._obs import read_groups
from .._results import params_if_kept
from ._cells import embedding
from ._common import COLORS, axes, finish


def coexpression_clusters(
    adata: AnnData,
    *,
    key: str = "coexpression_cluster",
    basis: str | None = None,
    ax: Axes | None = None,
    show: bool | None = None,
) -> Axes:
    """Draw the clusters on an embedding, or for PAM the silhouette width of each number of clusters.

    Parameters
    ----------
    {after_tool}
    {key}
    basis
        Draw the clusters on this embedding, whichever method found them.
    {ax_show_and_returns}

    {examples_on_intestine}
    >>> scp.tl.coexpression_clusters(adata)
    >>> ax = scp.pl.coexpression_clusters(adata, basis="tsne", show=False)
    >>> scp.tl.coexpression_clusters(adata, method="pam")
    >>> ax = scp.pl.coexpression_clusters(adata, show=False)
    """
    params = params_if_kept(adata, key, "coexpression_clusters")
    if basis is not None or params.get("method") != "pam":
        clusters = read_groups(adata, key, argument="key")
        return finish(embedding(adata, basis or params.get("basis"), clusters, ax), show=show, ax=ax)
    fits = get.coexpression_clusters(adata, key=key, table="fits")
    chosen = fits[fits["chosen"]]
    drawn = axes(ax)
    drawn.plot(fits["n_clusters"], fits["silhouette"], "o-", color=COLORS[0], markersize=4)
    drawn.scatter(chosen["n_clusters"], chosen["silhouette"], s=130, c="none", edgecolors=COLORS[1], label="Chosen")
    drawn.set(xlabel="Number of clusters", ylabel="Mean silhouette width", xticks=fits["n_clusters"])
    drawn.margins(0.08)
    drawn.legend(frameon=False)
    return finish(drawn, show=show, ax=ax)
