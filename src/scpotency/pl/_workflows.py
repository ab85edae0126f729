"""One figure for each workflow."""

import textwrap

from anndata import AnnData
from matplotlib.axes import Axes

from .. import get
from .._obs import read_groups
from .._results import StaleResultError, landmarks_of, stored
from ._cells import embedding
from ._common import finish, panel_figure, say_nothing_found, tidy
from ._landmark_graph import landmark_graph
from ._landmarks import landmark_heatmap, landmarks
from ._potency_landscape import potency_landscape
from ._trajectory import potency_root


def scent(adata: AnnData, *, groupby: str | None = None, key: str = "scent", show: bool | None = None) -> list[Axes]:
    """Draw SCENT's results: states by cluster, the lineage graph and the landmarks' genes.

    Parameters
    ----------
    {after_tool}
    groupby
        Add to each node of the graph its commonest label in this column of `adata.obs`.
    {key}
    {show}

    Returns
    -------
    The three axes.

    {examples_on_intestine}
    >>> scp.tl.scent(adata)
    >>> panels = scp.pl.scent(adata, groupby="label", show=False)
    """
    get.scent(adata, key=key)  # Whatever is out of date must be refused before there is a figure.
    run = stored(adata, key, "scent")
    graph = stored(adata, "landmark_graph", "landmark_graph")
    is_of_run = (graph["params"]["landmarks"], graph["params"]["score"]) == (landmarks_of(run), run["params"]["score"])
    if not is_of_run and "fingerprint" in graph:
        raise StaleResultError(f"The graph of {key!r} has been replaced. Run scp.tl.landmark_graph again.")
    figure = panel_figure(1.8, 1.6, at_least=(11, 7))
    grid = figure.add_gridspec(2, 2, width_ratios=[3, 2], height_ratios=[1, 2])
    panels = [figure.add_subplot(place) for place in (grid[0, 0], grid[1, 0], grid[:, 1])]
    tidy(panels[1])
    landmarks(adata, key=landmarks_of(run), ax=panels[0], show=False)
    landmark_graph(adata, groupby=groupby, ax=panels[1], show=False)
    n_landmarks = len(graph.get("nodes", ()))
    landmark_heatmap(adata, n_genes=max(1, 36 // max(4, n_landmarks)), ax=panels[2], show=False)
    return finish(panels, show=show)


def landscent(adata: AnnData, *, key: str = "landscent", show: bool | None = None) -> list[Axes]:
    """Draw LandSCENT's results: cell types, the landscape, the cell states and the diffusion map with its root.

    Parameters
    ----------
    {after_tool}
    {key}
    {show}

    Returns
    -------
    The four axes.

    {examples_on_intestine}
    >>> scp.tl.landscent(adata)
    >>> panels = scp.pl.landscent(adata, show=False)
    """
    get.landscent(adata, key=key)  # Whatever is out of date must be refused before there is a figure.
    run = stored(adata, key, "landscent")
    params, no_root = run["params"], run.get("no_root")
    if no_root is None:
        get.potency_root(adata)
    figure = panel_figure(1.9, 1.9, at_least=(11, 8.5))
    grid = figure.add_gridspec(2, 2, height_ratios=[1.4, 1])
    panels = [figure.add_subplot(grid[number], projection="3d" if number == 1 else None) for number in range(4)]
    tidy(panels[0])
    tidy(panels[3])
    embedding(adata, params["basis"], read_groups(adata, params["groupby"]), panels[0])
    potency_landscape(adata, basis=params["basis"], ax=panels[1], show=False)
    landmarks(adata, key=landmarks_of(run), ax=panels[2], show=False)
    panels[2].set_title("Cells, with cell states framed")
    if no_root is None:
        potency_root(adata, ax=panels[3], show=False)
    else:
        say_nothing_found(panels[3], textwrap.fill(no_root, 40))
    return finish(panels, show=show)
