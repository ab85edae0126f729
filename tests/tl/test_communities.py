"""The default clusters: a consensus of Louvain's communities."""

import anndata
import numpy as np
import pytest
from scipy import sparse
from sklearn.metrics import adjusted_rand_score
from trajectories import bifurcation, cell_types, noise

import scpotency as scp
from scpotency._core.geometry.communities import consensus, louvain


def clusters(adata, **options):
    return scp.tl.coexpression_clusters(adata, copy=True, **options).obs["coexpression_cluster"]


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("resolution", [0.5, 1.0, 2.0])
def test_louvain_reaches_the_modularity_of_networkx(seed, resolution):
    nx = pytest.importorskip("networkx")
    graph = nx.random_geometric_graph(200, 0.15, seed=seed)
    for (a, b), weight in zip(graph.edges, np.random.default_rng(seed).uniform(0.2, 1, graph.size()), strict=True):
        graph[a][b]["weight"] = weight
    labels = louvain(nx.to_scipy_sparse_array(graph, dtype=np.float32), resolution, 17.0)
    ours = [set(np.flatnonzero(labels == label)) for label in set(labels)]
    theirs = nx.community.louvain_communities(graph, resolution=resolution, seed=seed)
    found, expected = (nx.community.modularity(graph, parts, resolution=resolution) for parts in (ours, theirs))
    assert found > expected - 0.01


def test_the_consensus_recovers_what_no_single_run_has():
    rng = np.random.default_rng(0)
    truth = np.repeat(range(4), 25)
    runs = [rng.permutation(4)[np.where(rng.random(100) < 0.15, rng.integers(4, size=100), truth)] for _ in range(15)]
    assert max(adjusted_rand_score(truth, run) for run in runs) < 0.95
    assert adjusted_rand_score(truth, consensus(runs)) == 1


@pytest.mark.parametrize("tissue", ["simulated", "pancreas"])
def test_the_order_and_names_of_the_cells_do_not_matter(tissue, request):
    adata = bifurcation() if tissue == "simulated" else request.getfixturevalue("real_data")("pancreas_bastidas")
    order = np.random.default_rng(0).permutation(adata.n_obs)
    first, second = clusters(adata), clusters(anndata.AnnData(adata.X[order]))
    assert adjusted_rand_score(first.iloc[order], second) > 0.95
    assert adjusted_rand_score(first, adata.obs["branch" if tissue == "simulated" else "label"]) > 0.3
    assert "peripheral" not in first.cat.categories


@pytest.mark.parametrize("n_cells", [60, 400])
def test_noise_is_one_cluster(n_cells):
    with pytest.warns(UserWarning, match="one cluster"):
        assert set(clusters(noise(n_cells))) == {"C1"}


def test_a_higher_resolution_gives_more_clusters():
    adata = bifurcation(200)
    counts = [clusters(adata, resolution=resolution).nunique() for resolution in (0.2, 1, 4)]
    assert counts[0] < counts[1] < counts[2]


def test_the_users_graph_decides_and_a_cell_without_links_is_peripheral():
    adata = cell_types([11, 10])
    side = np.arange(21) % 2
    one_way = np.triu(side == side[:, None]).astype(int)
    one_way[:, 20] = 0
    adata.obsp["mine"] = sparse.csr_matrix(one_way)
    adata.uns["other"] = {"connectivities_key": "mine"}
    assert clusters(adata, neighbors_key="other").tolist() == [*["C1", "C2"] * 10, "peripheral"]


def test_a_graph_without_links_is_named_as_the_cause():
    adata = cell_types([11, 10])
    adata.obsp["connectivities"] = sparse.eye(21, format="csr")
    with pytest.raises(ValueError, match="links no two cells"):
        clusters(adata)


def test_a_graph_left_over_from_before_subsetting_is_not_trusted():
    adata = cell_types([100, 100, 100])
    scp.tl.coexpression_clusters(adata)
    del adata.uns["neighbors"]["params"]["added_by"]  # Now it is the user's.
    subset = adata[::6].copy()
    assert adjusted_rand_score(clusters(subset), subset.obs["kind"]) == 1


def test_near_copies_of_cells_are_clustered_by_type():
    rng = np.random.default_rng(0)
    kind = np.repeat(np.arange(90) % 3, 32)
    points = 8 * np.eye(30)[kind] + np.repeat(rng.normal(size=(90, 30)), 32, axis=0) + rng.normal(0, 0.05, (2880, 30))
    assert adjusted_rand_score(kind, clusters(anndata.AnnData(shape=(2880, 0), obsm={"X_pca": points}))) == 1
