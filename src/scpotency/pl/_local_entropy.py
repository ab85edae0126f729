"""The heat map of local entropy."""

import numpy as np
from anndata import AnnData
from matplotlib.axes import Axes

from .._obs import read_groups
from .._results import resolve_score, score_values, stored
from ._common import as_text, axes, figure_size, finish
from ._labels import label_groups, score_name, width_for

_MOST_BINS = 50


def local_entropy(
    adata: AnnData,
    *,
    key: str = "local_entropy",
    groupby: str | None = None,
    score: str | None = None,
    n_genes: int = 30,
    ax: Axes | None = None,
    show: bool | None = None,
) -> Axes:
    """Draw mean local entropy as a heat map, by group or from the most to the least potent cells.

    Parameters
    ----------
    {holder}
    {key}
    groupby
        Column of `obs` with the groups. Without it, `score` orders the cells.
    {score}
    n_genes
        Where more genes are stored, draw those whose means vary most.
    {ax_show_and_returns}

    {examples_on_intestine}
    >>> scp.tl.local_entropy(adata, ["Myc", "Ctnnb1", "Apoa1"])
    >>> ax = scp.pl.local_entropy(adata, groupby="label", show=False)
    """
    symbols = stored(adata, key, "local_entropy")["table"]["symbol"].to_numpy()
    values: np.ndarray = np.asarray(adata.obsm[key])
    scored = ~np.isnan(values[:, 0])
    if groupby is None:
        score = resolve_score(adata, score)
        scores = score_values(adata, score)
        cells = np.flatnonzero(scored & ~np.isnan(scores))
        n_bins = np.clip(len(cells) // 10, 1, _MOST_BINS)
        members = np.array_split(cells[np.argsort(-scores[cells])], n_bins)
    else:
        groups = read_groups(adata, groupby, among=scored)
        members = [np.flatnonzero(groups.codes == code) for code in range(len(groups.names))]
    means = np.array([values[cells].mean(axis=0, dtype=np.float64) for cells in members]).T
    shown = np.arange(len(means))
    if len(shown) > n_genes:
        shown = np.argsort(-means.var(axis=1))[:n_genes]
        shown = shown[np.argsort(means[shown, -1] - means[shown, 0])]

    width = None if groupby is None else width_for(len(members))
    drawn = axes(ax, figsize=figure_size(width=width, height=max(2.2, 1.1 + 0.19 * len(shown))))
    image = drawn.imshow(means[shown], aspect="auto", interpolation="nearest")
    drawn.figure.colorbar(image, ax=drawn, label="Mean local entropy", shrink=min(1, 12 / len(shown)))
    drawn.set_yticks(range(len(shown)), map(as_text, symbols[shown]), fontsize="small", fontstyle="italic")
    if groupby is None:
        drawn.set_xticks([-0.5, len(members) - 0.5], ["High", "Low"])
        drawn.set_xlabel(as_text(score_name(str(score))))
    else:
        label_groups(drawn, groups.names, margin=0.5)
        drawn.set_xlabel(as_text(score_name(groupby)))
    return finish(drawn, show=show, ax=ax)
