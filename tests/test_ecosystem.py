"""Our root and score drive the trajectory tools of scanpy and CellRank."""

import sys

import anndata
import numpy as np
import pytest
import scanpy as sc
from scipy import sparse
from scipy.stats import spearmanr
from trajectories import bifurcation

import scpotency as scp


@pytest.fixture
def rooted(intestine):
    scp.tl.signalling_entropy(intestine)
    scp.tl.potency_root(intestine)
    return intestine


def test_scanpys_pseudotime_runs_straight_after_the_root(rooted):
    sc.tl.dpt(rooted)
    assert rooted.obs_names[rooted.obs["dpt_pseudotime"].argmin()] == scp.get.potency_root(rooted).loc[0, "cell"]
    assert spearmanr(rooted.obs["dpt_pseudotime"], rooted.obs["label"].cat.codes).statistic > 0.9


def test_paga_chains_the_potency_states_in_order(rooted):
    pytest.importorskip("igraph")
    scp.tl.potency_states(rooted, n_states=4)
    sc.tl.paga(rooted, groups="potency_state")
    tree = rooted.uns["paga"]["connectivities_tree"].toarray()
    assert np.argwhere(np.triu(tree + tree.T)).tolist() == [[0, 1], [1, 2], [2, 3]]
    assert rooted.obs["potency_state"].iloc[rooted.uns["iroot"]] == "PS1"


@pytest.mark.parametrize("time", ["dpt_pseudotime", "lost_potency"])
def test_cellranks_walk_leaves_the_root_for_the_villus_tip(rooted, time):
    cellrank = pytest.importorskip("cellrank", minversion="2")
    scp.tl.potency_pseudotime(rooted)
    rooted.obs["lost_potency"] = 1 - rooted.obs["signalling_entropy"]
    kernel = cellrank.kernels.PseudotimeKernel(rooted, time_key=time)
    kernel.compute_transition_matrix(threshold_scheme="soft", n_jobs=1, show_progress_bar=False)
    where = np.eye(rooted.n_obs)[rooted.uns["iroot"]]
    for _ in range(300):
        where = where @ kernel.transition_matrix
    assert where[rooted.obs["label"].isin(["V5", "V6"])].sum() > 0.8


@pytest.fixture
def cellrank():
    return pytest.importorskip("cellrank", minversion="2")


def test_the_kernel_gives_cellrank_the_ends_and_fates_of_a_fork(cellrank, tmp_path):
    adata = bifurcation()
    estimator = cellrank.estimators.GPCCA(scp.tl.potency_kernel(adata, score="score"))
    estimator.compute_schur(method="brandts")
    estimator.compute_macrostates(3, cluster_key="branch")
    estimator.predict_terminal_states()
    estimator.predict_initial_states()
    assert set(estimator.terminal_states.cat.categories) == {"A", "B"}
    assert list(estimator.initial_states.cat.categories) == ["trunk"]
    estimator.compute_fate_probabilities(solver="direct", use_petsc=False, show_progress_bar=False)
    to_a = np.asarray(estimator.fate_probabilities["A"]).ravel()
    is_late = adata.obs["time"] > 1.3
    assert to_a[is_late & (adata.obs["branch"] == "A")].min() > 0.8
    assert to_a[is_late & (adata.obs["branch"] == "B")].max() < 0.2
    assert 0.2 < to_a[adata.obs["time"] < 0.5].mean() < 0.8

    pytest.importorskip("cellrank", minversion="2.3", reason="Older CellRank cannot save its fates")
    adata.write_h5ad(tmp_path / "cells.h5ad")
    for cells in (adata, anndata.read_h5ad(tmp_path / "cells.h5ad")):
        (panel,) = scp.pl.gene_trends(cells, "gene0", score="time", fates="lineages_fwd", show=False)
        assert [text.get_text() for text in panel.get_legend().texts] == list(estimator.fate_probabilities.names)


@pytest.mark.parametrize("scheme", ["hard", "soft"])
@pytest.mark.parametrize("backward", [False, True])
def test_the_kernels_walks_follow_potency(cellrank, intestine, scheme, backward):
    scp.tl.potency(intestine)
    kernel = scp.tl.potency_kernel(intestine, threshold_scheme=scheme, backward=backward)
    is_crypt = (intestine.obs["label"] == "Crypt").to_numpy()
    start = (intestine.obs["label"] == "V1").to_numpy()
    where = start / start.sum() @ np.linalg.matrix_power(kernel.transition_matrix.toarray(), 64)
    assert where[is_crypt].sum() > 0.8 if backward else where[is_crypt].sum() < 0.02
    assert spearmanr(kernel.adata.obs["potency_kernel_time"], intestine.obs["potency_smoothed"]).statistic < -0.999
    combined = 0.8 * kernel + 0.2 * cellrank.kernels.ConnectivityKernel(intestine).compute_transition_matrix()
    np.testing.assert_allclose(combined.transition_matrix.sum(axis=1), 1, rtol=1e-5)


def test_a_kernel_with_missing_scores_and_a_lone_cell_can_be_saved(cellrank, tmp_path):
    adata = bifurcation(100)
    distances = np.abs(np.subtract.outer(*[adata.obs["time"].to_numpy()] * 2))
    links = (distances < 0.1) & (np.arange(100) > 0) & (np.arange(100) > 0)[:, None]
    adata.obsp["connectivities"] = sparse.csr_matrix(links.astype(float))
    adata.obs.loc[adata.obs_names[5::10], "score"] = np.nan
    with pytest.warns(UserWarning, match="10 cells have no score"):
        kernel = scp.tl.potency_kernel(adata, score="score")
    assert kernel.transition_matrix[0, 0] == 1
    assert np.corrcoef(adata.obs[["potency_kernel_time", "time"]][5::10].T)[0, 1] > 0.99
    kernel.write_to_adata()
    adata.write_h5ad(tmp_path / "cells.h5ad")
    back = cellrank.kernels.PseudotimeKernel.from_adata(anndata.read_h5ad(tmp_path / "cells.h5ad"), key="T_fwd")
    assert (back.transition_matrix != kernel.transition_matrix).nnz == 0


def test_there_is_no_kernel_without_a_direction(real_data):
    blood = real_data("pbmc_zheng")
    adata = blood[blood.obs["label"] != "CD34+"][::10].copy()
    scp.tl.potency(adata)
    with pytest.raises(ValueError, match="no progenitors, and so no direction"):
        scp.tl.potency_kernel(adata)
    assert not adata.obsp


def test_the_kernel_names_what_it_lacks(monkeypatch):
    monkeypatch.setitem(sys.modules, "cellrank.kernels", None)
    adata = bifurcation(40)
    with pytest.raises(ImportError, match="pip install cellrank"):
        scp.tl.potency_kernel(adata, score="score")
    adata.obs["score"] = 1.0
    with pytest.raises(ValueError, match="have the same value"):
        scp.tl.potency_kernel(adata, score="score")
    assert not adata.uns
