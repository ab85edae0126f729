"""The neighbour graph, the root and pseudotime."""

import numpy as np
import pandas as pd
import pytest
import scanpy as sc
from anndata import AnnData
from scipy import sparse
from scipy.spatial.distance import cdist
from scipy.stats import spearmanr
from trajectories import bifurcation, cell_types

import scpotency as scp
from scpotency._cells import diffusion
from scpotency._core.geometry import nearest
from scpotency._results.records import kind_of


def chain(scores):
    """Cells in a row, each joined to the two on either side. There is no expression."""
    n = len(scores)
    adata = AnnData(obs=pd.DataFrame({"score": scores}, index=[f"cell{i}" for i in range(n)]))
    adata.obsp["connectivities"] = sparse.diags([0.5, 1, 1, 0.5], [-2, -1, 1, 2], (n, n), format="csr")
    return adata


@pytest.fixture
def rooted():
    adata = bifurcation()
    scp.tl.potency_root(adata, score="score")
    return adata


@pytest.mark.parametrize("seed", range(3))
def test_neighbours_are_the_nearest_even_among_copies_far_from_the_origin(seed):
    rng = np.random.default_rng(seed)
    points = (rng.normal(size=(300, 5)) + 1000).astype(np.float32)[rng.integers(300, size=900)]
    graph = nearest.neighbor_distances(points, 4, n_jobs=2)
    expected = cdist(points, points) + np.diag(np.full(900, np.inf))
    np.testing.assert_allclose(graph.data.reshape(900, 4), np.sort(expected)[:, :4], atol=1e-4)
    assert (graph.indices.reshape(900, 4) != np.arange(900)[:, None]).all()
    assert np.isfinite(nearest.gaussian_connectivities(graph).data).all()


def test_the_search_by_regions_finds_nearly_all_neighbours(monkeypatch):
    monkeypatch.setattr(nearest, "_POINTS_PER_REGION", 30)
    points = np.random.default_rng(0).normal(size=(2000, 8)) * np.linspace(3, 1, 8)
    found = nearest.neighbor_distances(points, 10, n_candidates=600, n_jobs=1).indices.reshape(-1, 10)
    exact = np.argsort(cdist(points, points))[:, 1:11]
    assert 0.9 < np.mean([np.isin(a, b) for a, b in zip(found, exact, strict=True)]) < 1


def test_the_graph_and_pseudotime_are_scanpys(rooted):
    theirs = AnnData(rooted.obsm["X_landscent_pca"], uns={"iroot": rooted.uns["iroot"]})
    sc.pp.neighbors(theirs, 30, method="gauss")
    sc.tl.diffmap(theirs)
    sc.tl.dpt(theirs)
    scp.tl.potency_pseudotime(rooted)
    assert abs(rooted.obsp["connectivities"] - theirs.obsp["connectivities"]).max() < 0.02
    np.testing.assert_allclose(rooted.uns["diffmap_evals"], theirs.uns["diffmap_evals"], atol=1e-4)
    np.testing.assert_allclose(rooted.obs["dpt_pseudotime"], theirs.obs["dpt_pseudotime"], atol=2e-3)


def test_one_doublet_takes_the_papers_root_but_not_ours():
    scores = np.linspace(1, 0, 100)
    scores[70] = 2
    adata = chain(scores)
    scp.tl.potency_root(adata, score="score", method="max")
    assert adata.uns["iroot"] == 70
    scp.tl.potency_root(adata, score="score")
    assert scp.get.potency_root(adata).iloc[0, :5].tolist() == ["cell1", 1, scores[1], 5, 4]


@pytest.mark.parametrize("method", ["central", "max"])
def test_ties_go_to_the_centre_of_the_largest_group_in_any_order(method):
    adata = chain(np.isin(np.arange(40), [3, 4, 20, 21, 22, 23, 24]).astype(float))
    adata = adata[np.random.default_rng(0).permutation(40)].copy()
    scp.tl.potency_root(adata, score="score", method=method)
    assert adata.obs_names[adata.uns["iroot"]] == "cell22"


@pytest.mark.parametrize("groups", [7, "7", [7], np.array([7])])
def test_the_root_can_be_limited_to_a_group(groups):
    adata = chain(np.linspace(1, 0, 60))
    adata.obs["zone"] = np.repeat([5, 6, 7], 20)
    adata.obs.loc["cell40", "score"] = np.nan
    scp.tl.potency_root(adata, score="score", method="max", groupby="zone", groups=groups)
    assert adata.uns["iroot"] == 41


@pytest.mark.parametrize("repeat_names", [False, True])
@pytest.mark.filterwarnings("ignore:Observation names are not unique")
def test_the_root_is_found_again_after_subsetting(repeat_names):
    adata = bifurcation()
    if repeat_names:
        adata.obs_names = [f"cell{i % 5}" for i in range(adata.n_obs)]
    scp.tl.potency_root(adata, score="score")
    time = adata.obs["time"].iloc[adata.uns["iroot"]]
    for _ in range(2):
        adata = adata[np.flatnonzero(adata.obs["branch"] != "B")[::-1]].copy()
        scp.tl.potency_pseudotime(adata)
        assert adata.obs["time"].iloc[adata.uns["iroot"]] == time
        assert adata.obs["dpt_pseudotime"].iloc[adata.uns["iroot"]] == 0


def test_a_lost_root_is_chosen_again(rooted):
    adata = rooted[np.arange(rooted.n_obs) != rooted.uns["iroot"]].copy()
    with pytest.raises(ValueError, match="no longer among the cells"):
        scp.get.potency_root(adata)
    with pytest.warns(UserWarning, match="another is chosen"):
        scp.tl.potency_pseudotime(adata)
    assert adata.obs["time"].iloc[adata.uns["iroot"]] < 0.2


def test_the_users_root_wins_unless_a_score_is_named(rooted):
    ours = rooted.uns["iroot"]
    rooted.uns["iroot"] = theirs = int(rooted.obs["time"].argmax())
    scp.tl.potency_pseudotime(rooted)
    assert rooted.obs["dpt_pseudotime"].argmin() == theirs
    scp.tl.potency_pseudotime(rooted, score="score")
    assert rooted.obs["dpt_pseudotime"].argmin() == ours
    scp.tl.potency_pseudotime(rooted, score="time")
    assert rooted.obs["time"].iloc[rooted.uns["iroot"]] > 1.7


def test_the_root_and_pseudotime_use_a_named_graph(rooted):
    scp.tl.potency_pseudotime(rooted)
    diffusion_map = rooted.obsm["X_diffmap"].copy()
    rooted.obs["place"] = -np.arange(rooted.n_obs)
    rooted.obsp["row_connectivities"] = chain(rooted.obs["place"].to_numpy()).obsp["connectivities"]
    rooted.uns["row"] = {"connectivities_key": "row_connectivities"}
    scp.tl.potency_root(rooted, score="place", neighbors_key="row")
    scp.tl.potency_pseudotime(rooted, key_added="row")
    assert spearmanr(rooted.obs["row_pseudotime"], -rooted.obs["place"]).statistic > 0.95
    np.testing.assert_array_equal(rooted.obsm["X_diffmap"], diffusion_map)


@pytest.mark.parametrize(("seed", "fitted_cells"), [(0, 5000), (1, 5000), (2, 250)])
def test_both_branches_of_a_bifurcation_are_found(seed, fitted_cells, monkeypatch):
    monkeypatch.setattr(diffusion, "_BRANCHING_CELLS", fitted_cells)
    adata = bifurcation(seed=seed)
    scp.tl.potency_pseudotime(adata, score="score", n_branchings=1)
    cells = scp.get.potency_pseudotime(adata)
    assert spearmanr(cells["pseudotime"], adata.obs["time"]).statistic > 0.95
    clear = (adata.obs["time"] - 1).abs() > 0.4
    shares = pd.crosstab(adata.obs["branch"][clear], cells["branch"][clear], normalize="index")
    assert shares.max(axis=1).min() > 0.95
    assert shares.idxmax(axis=1).nunique() == 3
    assert shares.idxmax(axis=1)["trunk"] == "0"


def test_a_long_trajectory_keeps_its_order():
    rng = np.random.default_rng(0)
    time = rng.random(3000)
    adata = AnnData(obs=pd.DataFrame({"score": -time}, index=map(str, range(3000))))
    adata.obsm["X_pca"] = np.column_stack([time, rng.normal(0, 0.002, (3000, 3))])
    scp.tl.potency_pseudotime(adata, score="score")
    assert adata.uns["diffmap_evals"][1] > 0.9994  # From there on, scanpy takes a component for stationary.
    assert spearmanr(adata.obs["dpt_pseudotime"], time).statistic > 0.99


@pytest.mark.parametrize("spread", [0, 0.01])
def test_clumps_of_copies_get_a_pseudotime(spread):
    rng = np.random.default_rng(0)
    original = np.repeat(np.arange(100), 25)
    points = rng.normal(size=(100, 10))[original] + rng.normal(0, spread, (2500, 10))
    adata = AnnData(obs=pd.DataFrame({"score": original}, index=map(str, range(2500))), obsm={"X_pca": points})
    scp.tl.potency_pseudotime(adata, score="score")
    assert adata.obs["dpt_lineage"].nunique() > 1
    assert adata.obs["dpt_pseudotime"][original == original[adata.uns["iroot"]]].max() < 0.5
    assert adata.obs["dpt_pseudotime"].max() == 1


def test_a_graph_in_many_parts_still_orders_the_roots_part():
    adata = chain(np.linspace(1, 0, 150))
    adata.obsp["connectivities"] = sparse.block_diag(
        [adata.obsp["connectivities"][:50, :50], *[np.ones((4, 4)) - np.eye(4)] * 24, np.zeros((4, 4))], format="csr"
    )
    with pytest.warns(UserWarning, match="does not connect 100 of 150 cells"):
        scp.tl.potency_pseudotime(adata, score="score")
    assert adata.obs["dpt_pseudotime"][50:].isna().all()
    assert spearmanr(adata.obs["dpt_pseudotime"][:50], range(50)).statistic > 0.95


def test_a_root_without_neighbours_has_time_zero_and_one_branch():
    adata = chain(np.linspace(1, 0, 20))
    adata.obsp["connectivities"] = sparse.block_diag([[[0]], adata.obsp["connectivities"][1:, 1:]], format="csr")
    adata.uns["iroot"] = 0
    with pytest.warns(UserWarning, match="does not connect 19|No branches were found"):
        scp.tl.potency_pseudotime(adata, n_branchings=1)
    assert scp.get.potency_pseudotime(adata).dropna().to_numpy().tolist() == [[0, "0"]]


@pytest.mark.parametrize(
    ("function", "options", "message"),
    [
        ("potency_root", {"method": "best"}, "'central', 'max'"),
        ("potency_root", {"top_fraction": 5}, "above 0 and up to 1"),
        ("potency_root", {"groupby": "kind"}, "groups="),
        ("potency_root", {"groupby": "kind", "groups": 9}, "Choose from: 0, 1"),
        ("potency_root", {"neighbors_key": "mine"}, "no graph under"),
        ("potency_root", {"use_rep": "X_scvi"}, "not in adata.obsm"),
        ("potency_pseudotime", {"n_branchings": -1}, "whole number"),
        ("potency_pseudotime", {"n_neighbors": 1}, "whole number from 2"),
    ],
)
def test_bad_arguments_write_nothing(function, options, message):
    adata = cell_types([15, 15])
    with pytest.raises((ValueError, KeyError), match=message):
        getattr(scp.tl, function)(adata, score="score", **options)
    assert not any([adata.uns, adata.obsm, adata.obsp])


def pseudotime(adata, **options):
    scp.tl.potency_pseudotime(adata, score="score", **options)
    return adata.obs["dpt_pseudotime"].to_numpy()


@pytest.mark.parametrize("change", ["subset", "use_rep", "n_neighbors", "by hand", "scanpy"])
def test_a_rerun_does_not_use_our_old_graph_or_map(change, tmp_path):
    adata = bifurcation(200)
    adata.obsm["other"] = np.random.default_rng(0).normal(size=(200, 3))
    pseudotime(adata)
    adata.write_h5ad(tmp_path / "cells.h5ad")
    adata = sc.read_h5ad(tmp_path / "cells.h5ad")[:: 4 if change == "subset" else 1].copy()
    fresh = AnnData(obs=adata.obs[["score"]], obsm={key: adata.obsm[key] for key in ("X_landscent_pca", "other")})
    options = {"use_rep": {"use_rep": "other"}, "n_neighbors": {"n_neighbors": 45}}.get(change, {})
    for cells in (adata, fresh):
        if change == "scanpy":
            sc.pp.neighbors(cells, use_rep="other", method="gauss")
        elif change == "by hand":
            cells.obsp["connectivities"] = chain(np.zeros(200)).obsp["connectivities"]
    fresh.uns["potency_root"] = adata.uns["potency_root"]
    np.testing.assert_allclose(pseudotime(adata, **options), pseudotime(fresh, **options), atol=1e-5)
    np.testing.assert_allclose(adata.uns["diffmap_evals"], fresh.uns["diffmap_evals"], atol=1e-6)


@pytest.mark.parametrize("by_hand", [False, True])
def test_a_graph_and_map_that_replaced_ours_are_the_users(rooted, by_hand):
    pseudotime(rooted)
    if by_hand:
        rooted.obsp["connectivities"] = rooted.obsp["connectivities"] @ rooted.obsp["connectivities"]
    else:
        sc.pp.neighbors(rooted, use_rep="X_landscent_pca", method="gauss")
    sc.tl.diffmap(rooted)
    before = rooted.copy()
    with pytest.warns(UserWarning, match="ignoring n_neighbors"):
        pseudotime(rooted, n_neighbors=8)
    assert (rooted.obsp["connectivities"] != before.obsp["connectivities"]).nnz == 0
    np.testing.assert_array_equal(rooted.obsm["X_diffmap"], before.obsm["X_diffmap"])


def test_after_rescoring_the_root_is_chosen_again_and_old_branches_go():
    adata = chain(np.linspace(1, 0, 60))
    scp.tl.potency_states(adata, score="score", n_states=2)
    pseudotime(adata, n_branchings=1)
    adata.obs["score"] *= -1
    for view in (scp.get.potency_root, scp.pl.potency_root, scp.get.potency_pseudotime, scp.pl.potency_pseudotime):
        with pytest.raises(ValueError, match=r"Run scp\.tl\.potency_root"):
            view(adata)
    scp.tl.potency_pseudotime(adata)
    assert adata.obs["dpt_pseudotime"].argmin() == adata.uns["iroot"] == 57
    assert "dpt_groups" not in adata.obs
    assert scp.pl.potency_pseudotime(adata).get_legend() is None  # Not coloured by the old states.
    assert kind_of(adata, "potency_diffmap") is None


def test_a_root_and_states_of_different_scores_are_not_mixed_silently():
    adata = chain(np.linspace(1, 0, 60))
    adata.obs["other"] = -adata.obs["score"]
    scp.tl.potency_root(adata, score="score")
    scp.tl.potency_states(adata, score="other")
    with pytest.warns(UserWarning, match="chosen by 'score', but the states follow 'other'"):
        scp.tl.potency_pseudotime(adata)
    assert scp.pl.potency_pseudotime(adata).get_legend() is None
    scp.tl.potency_root(adata)
    assert adata.uns["iroot"] == 57


def test_pseudotime_works_in_a_subset_without_the_roots_group():
    adata = chain(np.linspace(1, 0, 60))
    adata.obs["zone"] = np.repeat(["a", "b", "c"], 20)
    scp.tl.potency_root(adata, score="score", method="max", groupby="zone", groups="a")
    subset = adata[20:].copy()
    with pytest.warns(UserWarning, match="another is chosen|No cell is left of a in 'zone'"):
        scp.tl.potency_pseudotime(subset)
    assert subset.obs["dpt_pseudotime"].idxmin() == "cell20"
