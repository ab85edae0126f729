"""The verdict, the graph and the root after what users do to their data between two steps."""

import anndata
import numpy as np
import pandas as pd
import pytest
import scanpy as sc
from cli_tools import succeed
from scipy import sparse
from sklearn.neighbors import kneighbors_graph
from trajectories import bifurcation, cell_types

import scpotency as scp
from scpotency._cells import space
from scpotency._matrix import MatrixOptions
from scpotency._potency import absolute, judge_hierarchy

MATURE = ["V3", "V4", "V5", "V6"]


@pytest.fixture
def gut():
    return scp.datasets.intestine()[::3].copy()


def in_split_layers(adata):
    is_first = (np.arange(adata.n_obs) % 2)[:, None]
    layers = {f"counts.{part}": sparse.csr_matrix(adata.X.multiply(is_first == part)) for part in (0, 1)}
    return anndata.AnnData(obs=adata.obs, var=adata.var, layers=layers)


@pytest.mark.parametrize("change", ["logged", "cut", "negative", "split layers", "stated scale"])
def test_the_verdict_on_another_score_reads_the_matrix_as_it_now_is(gut, change):
    expected = judge_hierarchy(scp.tl.potency(gut, copy=True), "potency", MatrixOptions()).potency
    if change == "stated scale":
        gut.X = gut.X.astype(np.float64)
        gut.X.data = np.log10(1 + gut.X.data * np.random.default_rng(0).uniform(0.9, 1.1, gut.X.nnz))
        expected = judge_hierarchy(scp.tl.potency(gut, scale="log10", copy=True), "potency", MatrixOptions()).potency
    elif change == "split layers":
        gut = in_split_layers(gut)
    scp.tl.ccat(gut, scale="log10" if change == "stated scale" else "auto")
    if change == "logged":
        sc.pp.log1p(gut)
    elif change == "cut":
        gut.raw = gut
        gut = gut[:, :500].copy()
    elif change == "negative":
        gut.layers["counts"], gut.X = gut.X, -gut.X
    np.testing.assert_allclose(judge_hierarchy(gut, "ccat", MatrixOptions()).potency.lower, expected.lower, atol=0.01)


def test_a_join_does_not_make_a_scale_hold(gut):
    panel = gut[gut.obs["label"].isin(MATURE)].copy()[:, ::3].copy()
    with pytest.warns(UserWarning, match="No classes"):
        scp.tl.potency(panel)
    assert judge_hierarchy(anndata.concat([panel[:50], panel[50:]]), "potency", MatrixOptions()).verdict == "uncertain"


@pytest.mark.parametrize("workflow", [scp.tl.scent, scp.tl.landscent])
def test_a_workflow_computes_absolute_potency_once(gut, workflow, monkeypatch):
    calls, smooth = [], absolute.smoothed_potency
    monkeypatch.setattr(absolute, "smoothed_potency", lambda *given, **more: calls.append(1) or smooth(*given, **more))
    workflow(gut)
    assert len(calls) == 1
    assert (
        judge_hierarchy(gut[gut.obs["label"].isin(MATURE)], "signalling_entropy", MatrixOptions()).verdict
        == "no progenitors"
    )


@pytest.mark.parametrize("labels", [("False", "True"), ("singlet", "doublet"), (0, 1)])
def test_doublet_calls_count_in_the_forms_that_files_give_them(labels):
    adata = bifurcation()
    scp.tl.potency_root(adata, score="score")
    first = adata.uns["iroot"]
    codes = np.where(np.arange(adata.n_obs) == first, 1, np.arange(adata.n_obs) % 2 - 1)
    adata.obs["predicted_doublet"] = pd.Categorical.from_codes(codes, labels)
    scp.tl.potency_root(adata, score="score")
    assert adata.uns["iroot"] != first


def test_components_are_fitted_again_after_a_join_but_not_after_subsetting():
    whole = cell_types([60, 60, 60])
    parts = [scp.tl.coexpression_clusters(whole[cells], copy=True) for cells in (np.s_[:100], np.s_[100:])]
    joined, subset = anndata.concat(parts), parts[0][::2].copy()
    for adata in (whole, joined, subset):
        scp.tl.coexpression_clusters(adata)
    np.testing.assert_allclose(joined.obsm["X_landscent_pca"], whole.obsm["X_landscent_pca"], atol=1e-3)
    np.testing.assert_array_equal(subset.obsm["X_landscent_pca"], parts[0].obsm["X_landscent_pca"][::2])


def test_components_of_a_sample_do_not_depend_on_the_order_of_rows(gut, monkeypatch):
    monkeypatch.setattr(space, "_FITTED_CELLS", 80)
    order = np.random.default_rng(0).permutation(gut.n_obs)
    first, second = (scp.tl.coexpression_clusters(adata, copy=True) for adata in (gut, gut[order]))
    np.testing.assert_allclose(second.obsm["X_landscent_pca"], first.obsm["X_landscent_pca"][order], atol=1e-3)


def with_own_graph():
    adata = bifurcation()
    adata.obsm["X_pca"] = np.column_stack([adata.obs["score"], np.zeros(adata.n_obs)])
    graph = kneighbors_graph(adata.obsm["X_pca"], 20)
    adata.obsp["connectivities"] = (graph + graph.T).tocsr()
    return adata


def test_a_hand_made_graph_with_a_lone_cell_is_used_by_every_step():
    adata = with_own_graph()
    lone = adata.obs["score"].argmin()
    others = sparse.diags(1.0 * (np.arange(adata.n_obs) != lone))
    adata.obsp["connectivities"] = others @ adata.obsp["connectivities"] @ others
    with pytest.warns(UserWarning, match="does not connect 1 of"):
        scp.tl.potency_pseudotime(adata, score="score")
    assert np.isnan(adata.obs["dpt_pseudotime"].iloc[lone])


@pytest.mark.parametrize("weight", [np.nan, -1])
def test_unusable_weights_are_named(weight):
    adata = with_own_graph()
    adata.obsp["connectivities"].data[0] = weight
    with pytest.raises(ValueError, match="negative or missing weights"):
        scp.tl.potency_pseudotime(adata, score="score")


def test_replacing_a_thinned_graph_of_bbknn_warns_of_the_batches():
    adata = with_own_graph()
    params = {"n_neighbors": np.array([20]), "bbknn": {"trim": 60}}  # As it comes back from R.
    adata.uns["neighbors"] = {"connectivities_key": "connectivities", "params": params}
    with pytest.warns(UserWarning, match="not corrected for batches"):
        scp.tl.potency_root(adata[::3].copy(), score="score")


@pytest.mark.filterwarnings("ignore:.*no edge")
@pytest.mark.parametrize("option", [{"use_rep": "mine"}, {"neighbors_key": "mine"}])
def test_scent_takes_the_users_space_or_graph(option):
    adata = cell_types([40, 40])
    is_odd = np.arange(80) % 2
    adata.obsm["mine"] = np.random.default_rng(0).normal(size=(80, 20)) + 100 * is_odd[:, None]
    adata.obsp["links"] = sparse.csr_matrix(is_odd[:, None] == is_odd, dtype=float)
    adata.uns["mine"] = {"connectivities_key": "links"}
    scp.tl.scent(adata, score="score", **option)
    assert (pd.Series(is_odd).groupby(adata.obs["coexpression_cluster"].array, observed=True).nunique() == 1).all()
    assert "X_landscent_pca" not in adata.obsm


def test_a_rerun_on_mature_cells_in_split_layers_sets_the_earlier_root_aside(gut, tmp_path):
    scp.tl.landscent(gut, score="potency")
    mature = gut[gut.obs["label"].isin(MATURE)].copy()
    adata = in_split_layers(mature)
    adata.uns = mature.uns
    adata.write_h5ad(tmp_path / "in.h5ad")
    succeed("run", tmp_path / "in.h5ad", "-o", tmp_path / "out.h5ad", "--report", tmp_path / "a.html")
    output = anndata.read_h5ad(tmp_path / "out.h5ad")
    assert not {"iroot", "potency_root", "dpt_pseudotime"} & {*output.uns, *output.obs}
    np.testing.assert_array_equal(output.obs["previous_dpt_pseudotime"], mature.obs["dpt_pseudotime"])
    assert "What explains each group" in (tmp_path / "a.html").read_text()


def test_smoothed_potency_is_not_advised_to_use_potency(gut):
    scp.tl.potency(gut)
    scp.tl.potency_diagnostics(gut, score="potency_smoothed")
    assert "potency" not in scp.get.potency_diagnostics(gut)["check"].tolist()


def test_a_root_that_was_set_in_r_is_used():
    adata = with_own_graph()
    adata.uns["iroot"] = np.array([5])
    scp.tl.potency_pseudotime(adata)
    assert adata.obs["dpt_pseudotime"].iloc[5] == 0
