"""An edge needs cells that connect its ends, and a real drop in potency."""

import anndata
import numpy as np
import pandas as pd
import pytest
from matplotlib.patches import FancyArrowPatch
from scipy import sparse
from trajectories import bifurcation, cell_types, noise

import scpotency as scp
from scpotency._core.geometry.lineage import weigh_pairs

PANCREAS = {
    ("Ngn3 low EP", "Ngn3 high EP"),
    ("Ngn3 high EP", "Pre-endocrine"),
    *(("Pre-endocrine", fate) for fate in ("Alpha", "Beta", "Delta", "Epsilon")),
}


def edges_of(adata, landmarks, **options):
    scp.tl.landmark_graph(adata, landmarks=landmarks, **options)
    edges = scp.get.landmark_graph(adata)
    return set(zip(edges["source"], edges["target"], strict=True))


@pytest.mark.parametrize("seed", range(3))
def test_the_evidence_follows_its_definition(seed):
    rng = np.random.default_rng(seed)
    weights = np.triu(rng.random((49, 49)), 1)
    weights += weights.T
    groups, scores = rng.integers(-1, 3, 49), rng.normal(size=49)
    found = weigh_pairs(sparse.csr_array(weights), groups, scores)

    is_chosen = weights >= np.sort(weights, axis=1)[:, [-7]]
    mutual = weights * (is_chosen & is_chosen.T)
    a, b = groups == 0, groups == 2
    near = [mutual[cells].sum(axis=0) for cells in (a, b)]
    means = [np.average(scores, weights=each) for each in near]
    variances = [np.cov(scores, aweights=each, ddof=0) for each in near]
    between = mutual[a][:, b]
    assert found.connectivity[0, 2] == pytest.approx(between.sum() / min(each.sum() for each in near))
    assert found.n_joined[0, 2] == min(between.any(axis=0).sum(), between.any(axis=1).sum())
    assert found.effect_size[0, 2] == pytest.approx((means[0] - means[1]) / np.sqrt(np.mean(variances)))
    assert found.drop[0, 2] == pytest.approx(scores[a].mean() - scores[b].mean())
    assert found.standard_error[0, 2] == pytest.approx(np.hypot(*(pd.Series(scores[c]).sem() for c in (a, b))))


@pytest.mark.parametrize("seed", range(3))
def test_a_fork_has_its_steps_and_no_edge_between_its_branches(seed):
    adata = bifurcation(seed=seed)
    adata.obs["stage"] = adata.obs["branch"].astype(str) + np.where(adata.obs["time"] % 1 < 0.5, "1", "2")
    adata.obs.loc[adata.obs_names[::10], "score"] = np.nan
    expected = {("trunk1", "trunk2"), ("trunk2", "A1"), ("trunk2", "B1"), ("A1", "A2"), ("B1", "B2")}
    assert edges_of(adata, "stage", score="score") == expected


@pytest.mark.parametrize("sizes", [[60, 60], [30, 30, 8], [300, 20, 15], [600, 500, 10]])
def test_types_that_no_cells_connect_have_no_edge_however_rare(sizes):
    with pytest.warns(UserWarning, match="No cells connect"):
        assert not edges_of(cell_types(sizes), "kind", score="score")


def test_one_mislabelled_cell_is_no_bridge():
    adata = cell_types([20, 20])
    adata.obs.loc["cell0", "kind"] = 1
    with pytest.warns(UserWarning, match="No cells connect"):
        assert not edges_of(adata, "kind", score="score")


@pytest.mark.filterwarnings("ignore:No component")
@pytest.mark.parametrize("seed", range(5))
def test_states_cut_from_a_score_that_is_noise_have_no_edge(seed):
    adata = noise(200, seed=seed)
    adata.obs["state"] = pd.qcut(adata.obs["score"], 3, labels=list("abc"))
    with pytest.warns(UserWarning, match="does not clearly fall"):
        assert not edges_of(adata, "state", score="score")


def test_the_pancreas_has_its_known_steps_alone(real_data):
    adata = real_data("pancreas_bastidas")
    scp.tl.potency(adata)
    for score in ("potency", "potency_smoothed"):
        assert edges_of(adata, "label", score=score) - {("Ductal", "Ngn3 low EP")} == PANCREAS
    scp.tl.signalling_entropy(adata)  # It ranks Ngn3 high above Ngn3 low, and Alpha above Beta.
    found = edges_of(adata, "label", score="signalling_entropy")
    assert len(found) >= 5
    assert found <= PANCREAS
    with pytest.warns(UserWarning, match="does not clearly fall"):
        assert not edges_of(adata, "label", score="potency", min_drop=0.5)


@pytest.mark.parametrize("options", [{}, {"threshold": 0.1}])
def test_mature_blood_has_no_edge_and_says_why(options, real_data, tmp_path, caplog):
    blood = real_data("pbmc_zheng")
    adata = blood[blood.obs["label"] != "CD34+"][::10].copy()
    with pytest.warns(UserWarning, match="no progenitors"):
        scp.tl.scent(adata, score="potency", **options)
    adata.write_h5ad(tmp_path / "cells.h5ad")
    adata = anndata.read_h5ad(tmp_path / "cells.h5ad")
    caplog.clear()
    edges = scp.get.landmark_graph(adata)
    assert edges.empty
    assert "no progenitors" in edges.attrs["reason"]
    assert "no progenitors" in caplog.text
    ax = scp.pl.landmark_graph(adata, show=False)
    assert "no progenitors" in ax.get_title()
    assert not ax.findobj(FancyArrowPatch)


def test_names_lie_clear_of_the_graph_and_arrows_are_as_bold_as_their_drop(intestine):
    intestine.obs["score"] = 0.5 ** intestine.obs["label"].cat.codes
    scp.tl.landmark_graph(intestine, landmarks="label", score="score", threshold=0.1)
    ax = scp.pl.landmark_graph(intestine, groupby="label", show=False)
    ax.figure.draw_without_rendering()
    names = {tick.get_position()[0]: tick.get_text().split("\n")[0] for tick in ax.get_xticklabels()}
    nodes = ax.collections[0].get_offsets()
    assert [names[x] for x in nodes[:, 0]] == list(intestine.obs["label"].cat.categories)
    assert not any(tick.get_window_extent().overlaps(ax.bbox) for tick in ax.get_xticklabels())
    arrows, drops = ax.findobj(FancyArrowPatch), scp.get.landmark_graph(intestine)["score_drop"]
    assert np.corrcoef([arrow.get_linewidth() for arrow in arrows], drops)[0, 1] == pytest.approx(1)
    for arrow in arrows:
        curve = arrow.get_path().transformed(ax.transData).to_polygons(closed_only=False)[0]
        assert np.linalg.norm(curve[:, None] - ax.transData.transform(nodes), axis=2).min() > 5
