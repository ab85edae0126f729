"""Our root and score drive the trajectory tools of scanpy and CellRank."""

import numpy as np
import pytest
import scanpy as sc
from scipy.stats import spearmanr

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
