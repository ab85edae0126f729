import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from scipy import stats
from scored import STORAGES, cells, rendered, reopened

import scpotency as scp


@pytest.fixture
def adata():
    """A rare potent clump at (8, -3), beside a common one."""
    rng = np.random.default_rng(0)
    points = np.vstack([rng.normal((8, -3), 0.5, (20, 2)), rng.normal(0, (2, 1), (380, 2))])
    adata = cells(points, mine=np.append(rng.normal(9, 0.5, 20), rng.normal(0, 1, 380)))
    scp.tl.potency_states(adata, score="mine", n_states=2)
    return adata


def peak(table, state):
    own = table[table["state"] == state]
    return own.loc[own["density"].idxmax(), ["x", "y"]].to_numpy(float)


def red_share(ax):
    """The share of strongly red pixels in the upper half of the axes."""
    pixels = np.asarray(rendered(ax).figure.canvas.buffer_rgba())[::-1].astype(int)
    left, bottom, right, top = ax.bbox.extents.astype(int)
    upper = pixels[(bottom + top) // 2 : top, left:right]
    return np.mean(upper[..., 0] - upper[..., 2] > 90)


def test_density_is_a_gaussian_kernel_estimate(adata):
    table = scp.get.potency_landscape(adata)
    by_state = {state: rows["density"].to_numpy() for state, rows in table.groupby("state")}
    np.testing.assert_allclose(by_state["PS1"] + by_state["PS2"], by_state["all"], atol=1e-9)
    points, some = adata.obsm["X_umap"], table[table["state"] == "all"][::37]
    bandwidth = 1.06 * points.std(axis=0) * len(points) ** -0.2
    slow = stats.norm.pdf(some[["x", "y"]].to_numpy()[:, None], points, bandwidth).prod(axis=2).sum(axis=1)
    np.testing.assert_allclose(some["density"], slow, atol=0.01 * slow.max())
    np.testing.assert_allclose(peak(table, "PS1"), (8, -3), atol=0.4)


def test_a_rare_state_stands_out(adata):
    assert red_share(scp.pl.potency_landscape(adata)) > 0.01
    assert red_share(scp.pl.potency_landscape(adata, states="all")) == 0


def test_the_breast_peak_is_where_the_papers_top_state_is(shared):
    paper = pd.read_csv(shared("reference/breast_ind4.tsv"), sep="\t")
    adata = cells(paper[["tsne1", "tsne2"]], signalling_entropy=paper["sr"])
    scp.tl.potency_states(adata)
    top = paper.query("published_state == 3")[["tsne1", "tsne2"]].to_numpy().T
    densest = top[:, stats.gaussian_kde(top)(top).argmax()]
    np.testing.assert_allclose(peak(scp.get.potency_landscape(adata), "PS1"), densest, atol=3)
    assert red_share(scp.pl.potency_landscape(adata)) > 0.015


@pytest.mark.parametrize("kind", ["surface", "contour"])
def test_each_state_gets_a_panel(adata, kind):
    panels = rendered(scp.pl.potency_landscape(adata, kind=kind, overlay=False, height="absolute"))
    assert [ax.get_title() for ax in panels] == ["All cells (n = 400)", "PS1 (n = 20)", "PS2 (n = 380)"]


def test_contours_ring_the_state_on_the_users_axes(adata):
    _, ax = plt.subplots()
    assert scp.pl.potency_landscape(adata, kind="contour", states="PS1", ax=ax) is ax
    np.testing.assert_allclose(ax.collections[-1].get_paths()[-1].vertices.mean(axis=0), (8, -3), atol=0.5)


@pytest.mark.parametrize("overlay", [True, False])
def test_interactive(adata, overlay):
    pytest.importorskip("plotly")
    adata.obs["<b>"] = adata.obs["mine"]
    figure = scp.pl.potency_landscape(adata, kind="interactive", score="<b>", overlay=overlay)
    surface = next(trace for trace in figure.data if trace.name == "PS1 (n = 20)")
    row, column = np.unravel_index(np.argmax(surface.z), surface.z.shape)
    np.testing.assert_allclose((surface.x[column], surface.y[row]), (8, -3), atol=0.4)
    assert figure.layout.coloraxis.colorbar.title.text == "&lt;b&gt;"


@pytest.mark.parametrize(
    ("keys", "basis", "label"),
    [
        (["X_pca", "X_tsne"], None, "t-SNE 1"),
        (["X_pca", "X_tsne"], "pca", "PC 1"),
        (["other", "X_phate"], None, "phate 1"),
        (["X_diffmap"], None, "DC 1"),
    ],
)
def test_the_embedding_is_found(adata, keys, basis, label):
    points = adata.obsm.pop("X_umap")
    for key in keys:
        adata.obsm[key] = np.column_stack([np.ones(400), points]) if key == "X_diffmap" else points
    assert scp.pl.potency_landscape(adata, kind="contour", basis=basis).get_xlabel() == label
    np.testing.assert_allclose(peak(scp.get.potency_landscape(adata, basis=basis), "PS1"), (8, -3), atol=0.4)


@pytest.mark.filterwarnings("error::RuntimeWarning")
@pytest.mark.parametrize("kind", ["surface", "contour"])
@pytest.mark.parametrize(
    ("points", "scores", "drawn"),
    [([[1, 1]], [0.5], 1), ([[0, 1], [0, 2], [np.nan, 0]], [np.nan, 0.5, 0.5], 2)],
)
def test_few_cells_with_gaps_and_no_states(points, scores, drawn, kind):
    ax = rendered(scp.pl.potency_landscape(cells(points, signalling_entropy=scores), kind=kind))
    assert [text.get_text() for text in ax.get_legend().get_texts()] == [f"All cells (n = {drawn})"]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"basis": "tsne"}, "X_umap"),
        ({"states": ["PS7"]}, "PS1, PS2"),
        ({"states": []}, "at least one"),
        ({"state_key": "other", "score": "mine"}, "potency_states first"),
        ({"dimensions": (0, 2)}, "two columns"),
        ({"kind": "3d"}, "Choose"),
        ({"smoothing": 0}, "above 0"),
    ],
)
def test_bad_arguments_leave_no_figure(adata, options, message):
    with pytest.raises((KeyError, ValueError), match=message):
        scp.pl.potency_landscape(adata, **options)
    assert not plt.get_fignums()


@pytest.mark.parametrize("storage", STORAGES)
def test_from_disk(adata, tmp_path, storage):
    again = reopened(adata, tmp_path, storage)
    pd.testing.assert_frame_equal(scp.get.potency_landscape(again), scp.get.potency_landscape(adata))
    rendered(scp.pl.potency_landscape(again, kind="contour"))
