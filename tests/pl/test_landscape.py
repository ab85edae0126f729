import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from anndata import AnnData
from matplotlib.legend import Legend
from scipy import sparse, stats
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
    assert red_share(scp.pl.potency_landscape(adata, height="relative")) > 0.01
    assert red_share(scp.pl.potency_landscape(adata)) > 0.002
    assert red_share(scp.pl.potency_landscape(adata, states="all")) == 0


def test_the_breast_peak_is_where_the_papers_top_state_is(shared):
    paper = pd.read_csv(shared("reference/breast_ind4.tsv"), sep="\t")
    adata = cells(paper[["tsne1", "tsne2"]], signalling_entropy=paper["sr"])
    scp.tl.potency_states(adata)
    top = paper.query("published_state == 3")[["tsne1", "tsne2"]].to_numpy().T
    densest = top[:, stats.gaussian_kde(top)(top).argmax()]
    np.testing.assert_allclose(peak(scp.get.potency_landscape(adata), "PS1"), densest, atol=3)
    assert red_share(scp.pl.potency_landscape(adata, height="relative")) > 0.015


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
    row, column = np.unravel_index(np.nanargmax(surface.z), surface.z.shape)
    np.testing.assert_allclose((surface.x[row, column], surface.y[row, column]), (8, -3), atol=0.4)
    assert figure.layout.coloraxis.colorbar.title.text == "&lt;b&gt;"


def test_the_interactive_rim_of_a_round_hill_is_a_circle():
    pytest.importorskip("plotly")
    points = np.r_[np.zeros((2000, 2)), [[-1, -1], [1, 1], [-1, 1], [1, -1]]]  # The corners are too low to show.
    hill = scp.pl.potency_landscape(cells(points, ccat=np.ones(2004)), kind="interactive", smoothing=10).data[0]
    is_rim = hill.z == np.nanmin(hill.z)
    x, y = hill.x[is_rim], hill.y[is_rim]
    radii = np.hypot(x - x.mean(), y - y.mean())
    assert len(radii) > 40
    assert np.ptp(radii) < 0.3 * np.ptp(hill.x[40, 40:42])  # A stair would vary by a whole step.


def test_our_own_entries_are_not_offered_as_an_embedding(adata):
    adata.obsm = {"potency_state_probabilities": adata.obsm["X_umap"]}
    with pytest.raises(KeyError, match=r"no embedding\. Run sc\.tl\.umap"):
        scp.pl.potency_landscape(adata)
    adata.obsm["mine"] = adata.obsm["potency_state_probabilities"]
    with pytest.raises(KeyError, match=r"coordinates are: mine\. Pass"):
        scp.pl.potency_landscape(adata)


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
        ({"color": "nothing"}, "nothing"),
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


def surface_of(ax):
    """The corners of the surface's faces, as x, y and height."""
    faces = next(drawn for drawn in ax.collections if drawn.get_zorder() == 2)
    return np.reshape(faces._faces, (-1, 3)) if hasattr(faces, "_faces") else faces._vec[:3].T


def test_a_rare_state_is_only_as_high_as_its_cells_are_dense(adata):
    x, _, height = surface_of(scp.pl.potency_landscape(adata)).T
    table = scp.get.potency_landscape(adata, states="all")
    share = table.query("x > 7")["density"].max() / table["density"].max()
    assert height[x > 7].max() == pytest.approx(share)
    assert share < 0.6
    x, _, height = surface_of(scp.pl.potency_landscape(adata, height="relative")).T
    assert x[height.argmax()] == pytest.approx(8, abs=0.4)


def test_the_waddington_height_is_a_kernel_mean_of_the_score(adata):
    adata.obs["gappy"] = adata.obs["mine"].mask(np.arange(400) % 7 == 0)
    table = scp.get.potency_landscape(adata, states="all", score="gappy")
    points, scores = adata.obsm["X_umap"], adata.obs["gappy"].to_numpy()
    some, known = table[::53], ~np.isnan(scores)
    bandwidth = 1.06 * points.std(axis=0) * len(points) ** -0.2
    places = some[["x", "y"]].to_numpy()[:, None]
    kernels = [0.05**k * stats.norm.pdf(places, points[known], bandwidth * 2**k / 2).prod(axis=2) for k in range(6)]
    slow = sum(kernels) @ scores[known] / sum(kernels).sum(axis=1)
    np.testing.assert_allclose(some["mean_score"], slow, atol=0.35)  # Binning moves the cliff of 9 a little.
    assert np.median(np.abs(some["mean_score"] - slow)) < 0.02

    x, y, height = surface_of(scp.pl.potency_landscape(adata, height="potency", score="gappy")).T
    assert (height.min(), height.max()) == pytest.approx((table["mean_score"].min(), table["mean_score"].max()))
    assert height[np.hypot(x - 8, y + 3).argmin()] == pytest.approx(9, abs=0.4)


def test_cells_behind_a_hill_are_hidden():
    x, y = np.random.default_rng(0).uniform(-1, 1, (2, 600))
    adata = cells(np.c_[x, y], ridge=np.exp(-8 * x**2), x=x)

    def drawn_x(**view):
        ax = scp.pl.potency_landscape(adata, height="potency", score="ridge", color="x", **view)
        return ax.collections[-1].get_array()

    assert len(drawn_x(elev=89)) > 580
    from_the_east = drawn_x(elev=5, azim=0)
    assert from_the_east.min() > -0.25
    assert (from_the_east > 0).sum() > 0.9 * (x > 0).sum()


@pytest.mark.parametrize("height", ["absolute", "potency"])
def test_cells_take_their_groups_colours(adata, height):
    adata.obs["cell_type"] = pd.Categorical(["stem"] * 20 + ["mature"] * 379 + [None])
    adata.uns["cell_type_colors"] = ["#00ff00", "#ff00ff"]
    ax = rendered(scp.pl.potency_landscape(adata, kind="contour", color="cell_type", height=height))
    dots = next(drawn for drawn in ax.collections if drawn.get_array() is not None)
    is_magenta = (dots.get_facecolors() == (1, 0, 1, 1)).all(axis=1)
    assert is_magenta.sum() > 15
    assert (dots.get_offsets()[is_magenta, 0] > 6).all()
    legends = {legend.get_title().get_text(): legend for legend in ax.findobj(Legend)}
    assert [text.get_text() for text in legends["Cell type"].texts] == ["mature", "stem"]
    pytest.importorskip("plotly")
    figure = scp.pl.potency_landscape(adata, kind="interactive", color="cell_type", height=height)
    stem = next(trace for trace in figure.data if trace.name == "stem")
    assert stem.marker.color == "#ff00ff"
    assert min(stem.x) > 6
    assert height == "absolute" or min(stem.z) > 7


@pytest.mark.parametrize("storage", STORAGES)
def test_cells_take_a_genes_colours(adata, tmp_path, storage):
    counts = sparse.csr_matrix(np.c_[np.ones(400), 5.0 * (np.arange(400) < 20)])
    adata = AnnData(counts, adata.obs[["mine"]], pd.DataFrame(index=["Actb", "Lgr5"]), obsm=dict(adata.obsm))
    ax = scp.pl.potency_landscape(reopened(adata, tmp_path, storage), kind="contour", score="mine", color="Lgr5")
    dots = ax.collections[0]
    assert (dots.get_offsets()[dots.get_array() == 5, 0] > 6).sum() > 15
    assert ax.figure.axes[-1].get_ylabel() == "Lgr5"


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("kind", ["surface", "contour"])
@pytest.mark.parametrize("points", [[[1, 1]], [[0, 1], [0, 2], [np.nan, 0]]])
def test_a_level_waddington_landscape(points, kind):
    adata = cells(points, signalling_entropy=np.full(len(points), 0.5))
    rendered(scp.pl.potency_landscape(adata, kind=kind, height="potency"))
    np.testing.assert_allclose(scp.get.potency_landscape(adata, score="signalling_entropy")["mean_score"], 0.5)


@pytest.mark.parametrize("color", ["mine", "potency_state"])
@pytest.mark.parametrize("height", ["absolute", "potency"])
def test_nothing_runs_off_the_sides(adata, color, height):
    with plt.rc_context({"figure.figsize": (4, 4), "font.size": 14}):
        ax = rendered(scp.pl.potency_landscape(adata, color=color, height=height))
    assert (np.asarray(ax.figure.canvas.buffer_rgba())[:, [0, -1]] == 255).all()
