"""Gene choice, clusters, landmarks and their graph. R's numbers come from scripts/oracles/lineages.R."""

import anndata
import numpy as np
import pandas as pd
import pytest
from matplotlib.patches import FancyArrowPatch
from scipy import sparse
from scipy.spatial.distance import cdist
from sklearn.metrics import adjusted_rand_score
from trajectories import bifurcation, cell_types

import scpotency as scp
from scpotency._cells.space import variable_genes
from scpotency._core.geometry import medoids
from scpotency._core.stats.partial_correlation import partial_correlations
from scpotency._matrix.expression import read_expression
from scpotency._matrix.options import MatrixOptions

R_COSTS = [
    0.1776847501,
    0.1668787378,
    0.1636704443,
    0.1621005279,
    0.1610816865,
    0.160452024,
    0.1599499203,
    0.1595052927,
]
R_SILHOUETTES = [0.26222946, 0.21985153, 0.11345069, 0.10320971, 0.06306288, 0.04682876, 0.04336982, 0.02130408]
R_ZONES = ["Crypt", "V1", "V2", "V3", "V4", "V5", "V6"]
R_PARTIAL = [
    *[0.8946478829, -0.346030581, -0.05088107034, 0.09159651587, 0.07018144431, -0.06731393354],
    *[0.6003138384, -0.04157718567, -0.2004636505, -0.06886870878, 0.1240484208],
    *[0.5918321216, 0.3055145458, -0.1107231897, -0.09484142739],
    *[0.3793124142, 0.07596339494, -0.1139349253, 0.5680044053, -0.1027789812, 0.7677096697],
]
R_SINGULAR = [0.9653271308, -0.7784684056, 0.6740878697, 0.8922572614, -0.8435351423, 0.9231107214]


def logs_of(adata, target=1e4, pseudocount=1):
    counts = adata.X.toarray().astype(float)
    return np.log2(counts / counts.sum(axis=1, keepdims=True) * target + pseudocount)


def common_genes(adata):
    return np.asarray((adata.X > 0).sum(axis=0)).ravel() >= 100


def test_components_agree_with_r(intestine):
    scp.pp.random_matrix_genes(intestine)
    components = scp.get.random_matrix_genes(intestine, table="components")
    assert components["significant"].sum() == 55
    np.testing.assert_allclose(components["eigenvalue"][:3], [644.9959048, 255.515275, 92.25349246], rtol=1e-5)
    assert intestine.var["random_matrix_genes"].sum() == pytest.approx(8236, abs=3)  # A few loadings tie.


@pytest.mark.parametrize(("n_cells", "n_genes"), [(60, 300), (300, 100)])
def test_chosen_genes_follow_the_definition(n_cells, n_genes):
    adata = bifurcation(n_cells, n_genes)
    values, vectors = np.linalg.eigh(np.corrcoef(logs_of(adata).T))
    loadings = np.abs(vectors[:, values > (1 + np.sqrt(n_genes / n_cells)) ** 2])
    scp.pp.random_matrix_genes(adata)
    expected = adata.var_names[np.unique(np.argsort(-loadings, axis=0)[: n_genes // 20])]
    assert scp.get.random_matrix_genes(adata)["gene"].tolist() == list(expected)
    components = scp.get.random_matrix_genes(adata, table="components")
    np.testing.assert_allclose(components["eigenvalue"], values[::-1][: len(components)], rtol=1e-4, atol=1e-5)
    assert components["significant"].sum() == loadings.shape[1] > 1


def test_pam_agrees_with_r(intestine):
    scp.tl.coexpression_clusters(intestine, mask_var=common_genes(intestine))
    fits = scp.get.coexpression_clusters(intestine, table="fits")
    np.testing.assert_allclose(fits["cost"], R_COSTS, atol=1e-6)
    np.testing.assert_allclose(fits["silhouette"], R_SILHOUETTES, atol=1e-6)
    assert set(scp.get.coexpression_clusters(intestine)["medoid"]) == set(intestine.obs_names[[162, 348]])


@pytest.mark.parametrize("n_clusters", [2, 3, 5])
def test_pam_is_kaufman_and_rousseeuws_build_and_swap(n_clusters):
    adata = bifurcation(40)
    distances = cdist(logs_of(adata), logs_of(adata), "correlation") / 2
    np.fill_diagonal(distances, 0)

    def cost(cells):
        return distances[cells].min(axis=0).mean()

    chosen = []
    for _ in range(n_clusters):
        chosen = min(([*chosen, new] for new in range(40)), key=cost)
    for _ in range(20):
        chosen = min(([*np.delete(chosen, out), new] for out in range(n_clusters) for new in range(40)), key=cost)
    members = distances[chosen].argmin(axis=0) == np.arange(n_clusters)[:, None]
    mean_distances = members @ distances / np.maximum(members.sum(axis=1, keepdims=True) - members, 1)
    within, between = (mean_distances * members).sum(axis=0), np.where(members, np.inf, mean_distances).min(axis=0)
    widths = np.where(within > 0, (between - within) / np.maximum(within, between), 0)  # 0 for a cell alone.

    scp.tl.coexpression_clusters(adata, n_clusters=n_clusters, mask_var=np.ones(adata.n_vars, dtype=bool))
    assert set(scp.get.coexpression_clusters(adata)["medoid"]) == set(adata.obs_names[chosen])
    fit = scp.get.coexpression_clusters(adata, table="fits").iloc[0]
    assert fit["cost"] == pytest.approx(cost(chosen), rel=1e-5)
    assert fit["silhouette"] == pytest.approx(widths.mean(), rel=1e-5)


@pytest.mark.parametrize("seed", range(5))
def test_no_swap_improves_a_partition(seed):
    points = np.random.default_rng(seed).normal(size=(30, 2))
    distances = cdist(points, points)
    fit = medoids.partition(distances, medoids.build(distances, 2 + seed))
    swaps = [[*np.delete(fit.medoids, out), new] for out in range(2 + seed) for new in range(30)]
    assert min(distances[swap].min(axis=0).mean() for swap in swaps) == pytest.approx(fit.cost)


def test_cells_outside_the_sample_join_the_medoid_they_correlate_with_best():
    adata = bifurcation()
    scp.tl.coexpression_clusters(adata, n_clusters=5, max_cells=60, mask_var=np.ones(adata.n_vars, dtype=bool))
    table, logs = scp.get.coexpression_clusters(adata), logs_of(adata)
    best = cdist(logs, logs[adata.obs_names.get_indexer(table["medoid"])], "correlation").argmin(axis=1)
    assert adata.obs["coexpression_cluster"].tolist() == table["cluster"][best].tolist()
    assert table["n_cells"].is_monotonic_decreasing


@pytest.mark.parametrize("method", ["louvain", "pam", "hdbscan", "dbscan"])
def test_each_method_finds_separate_types(method):
    adata = cell_types([60, 40, 30])
    scp.tl.coexpression_clusters(adata, method=method, eps=2.5, min_samples=5)
    assert adjusted_rand_score(adata.obs["coexpression_cluster"], adata.obs["kind"]) == 1


@pytest.mark.parametrize("method", ["hdbscan", "dbscan"])
def test_the_papers_tsne_has_three_main_clusters(method, shared):
    points = pd.read_csv(shared("reference/breast_ind4.tsv"), sep="\t")[["tsne1", "tsne2"]].to_numpy()
    adata = anndata.AnnData(shape=(len(points), 0), obsm={"X_tsne": points})
    scp.tl.coexpression_clusters(adata, method=method)
    sizes = scp.get.coexpression_clusters(adata).set_index("cluster")["n_cells"]
    assert (sizes.drop("peripheral") > 100).sum() == 3
    assert sizes[:3].sum() > 0.7 * len(points)


def test_hdbscan_keeps_a_dominant_type_whole():
    points = np.random.default_rng(0).normal(size=(1000, 2)) + 30 * (np.arange(1000) >= 900)[:, None]
    adata = anndata.AnnData(shape=(1000, 0), obsm={"mine": points})
    scp.tl.coexpression_clusters(adata, method="hdbscan", basis="mine")
    assert scp.get.coexpression_clusters(adata)["n_cells"].tolist() == [900, 100]


def test_variable_genes_are_the_papers(intestine):
    largest = float(intestine.X.sum(axis=1).max())
    logs = logs_of(intestine, largest, 1.1)
    expected = np.flatnonzero((logs.mean(axis=0) > 1) & (logs.std(axis=0, ddof=1) > 1))
    np.testing.assert_array_equal(
        variable_genes(read_expression(intestine, MatrixOptions(target_sum=largest / 1.1)), 1), expected
    )
    assert len(variable_genes(read_expression(intestine, MatrixOptions(target_sum=300)), 1)) == 2000


def test_landmarks_are_the_pairs_with_enough_cells():
    pairs = [("PS1", "a", 5), ("PS1", "b", 4), ("PS2", "a", 60), ("PS2", "b", 11), ("PS2", "peripheral", 20)]
    obs = pd.DataFrame([(state, cluster) for state, cluster, count in pairs for _ in range(count)], columns=["s", "c"])
    obs["score"] = np.where(obs["s"] == "PS1", 2, obs["c"] == "b")
    adata = anndata.AnnData(obs=obs.rename(index=str))
    scp.tl.landmarks(adata, states="s", groupby="c", score="score")
    table = scp.get.landmarks(adata)
    assert table[["landmark", "n_cells", "mean_score"]].to_numpy().tolist() == [
        ["PS1-a", 5, 2],
        ["PS2-b", 11, 1],
        ["PS2-a", 60, 0],
    ]
    assert adata.obs["landmark"].value_counts(sort=False).tolist() == [5, 11, 60]
    ax = scp.pl.landmarks(adata, show=False)
    assert [text.get_text() for text in ax.texts] == ["5", "4", "0", "60", "11", "20"]
    assert len(ax.patches) == 3


@pytest.fixture
def zones(intestine):
    intestine.obs["score"] = -intestine.obs["label"].cat.codes
    scp.tl.landmark_graph(intestine, landmarks="label", score="score", mask_var=common_genes(intestine), threshold=0.1)
    return intestine


def test_partial_correlations_agree_with_r(zones):
    assert scp.get.landmark_graph(zones, table="nodes")["landmark"].tolist() == R_ZONES
    np.testing.assert_allclose(
        scp.get.landmark_graph(zones, table="pairs")["partial_correlation"], R_PARTIAL, atol=1e-5
    )
    assert len(scp.get.landmark_graph(zones)) == (np.array(R_PARTIAL) > 0.1).sum()
    centroids = scp.get.landmark_graph(zones, table="centroids").to_numpy(float).T
    _, singular = partial_correlations(np.vstack([centroids[:3], centroids[:2].mean(axis=0)]))
    np.testing.assert_allclose(singular[np.triu_indices(4, 1)], R_SINGULAR, atol=1e-5)


def test_partial_correlations_are_those_of_the_residuals():
    adata = bifurcation(200)
    adata.obs["stage"] = pd.qcut(adata.obs["time"], 5, labels=list("abcde"))
    scp.tl.landmark_graph(adata, landmarks="stage", score="score", mask_var=np.ones(adata.n_vars, dtype=bool))
    centroids = pd.DataFrame(logs_of(adata)).groupby(adata.obs["stage"].to_numpy(str)).mean().T
    pairs = scp.get.landmark_graph(adata, table="pairs")
    assert len(pairs) == 10
    for pair in pairs.itertuples():
        ends = centroids[[pair.source, pair.target]]
        others = centroids.drop(columns=ends.columns).assign(intercept=1).to_numpy()
        residuals = ends - others @ np.linalg.lstsq(others, ends)[0]
        assert pair.source < pair.target
        assert pair.partial_correlation == pytest.approx(residuals.corr().iloc[0, 1], abs=1e-4)


def test_the_graph_has_potency_as_height_and_the_heat_map_has_markers(zones):
    ax = scp.pl.landmark_graph(zones, groupby="label", show=False)
    assert ax.collections[0].get_offsets()[:, 1].tolist() == [0, -1, -2, -3, -4, -5, -6]
    assert len(ax.findobj(FancyArrowPatch)) == len(scp.get.landmark_graph(zones))
    ax = scp.pl.landmark_heatmap(zones, n_genes=3, show=False)
    assert ax.images[0].get_array().argmax(axis=1).tolist() == np.repeat(range(7), 3).tolist()
    assert "Ada" in [tick.get_text() for tick in ax.get_yticklabels()][-3:]  # A known marker of the villus tip.


@pytest.mark.parametrize("form", ["counts", "logs", "backed"])
def test_the_recipe_is_the_papers_filter(form, intestine, tmp_path):
    counts = intestine.X.toarray()
    mito = intestine.var_names.str.lower().str.startswith("mt-")
    kept = ((counts > 0).sum(axis=1) >= 1000) & (counts[:, mito].sum(axis=1) / counts.sum(axis=1) < 0.1234)
    if form == "logs":
        intestine.X = intestine.X.astype(np.float32).log1p()
    expected = intestine[kept, ~mito].copy()
    if form == "backed":
        intestine.write_h5ad(tmp_path / "cells.h5ad")
        backed = anndata.read_h5ad(tmp_path / "cells.h5ad", backed="r")
        with pytest.raises(ValueError, match="copy=True"):
            scp.pp.recipe_landscent(backed)
        intestine = scp.pp.recipe_landscent(backed, max_mito=0.1234, copy=True)
    else:
        scp.pp.recipe_landscent(intestine, max_mito=0.1234)
    assert mito.any()
    assert list(intestine.obs_names) == list(expected.obs_names)
    assert (sparse.csr_array(intestine.X) != expected.X).nnz == 0
    assert scp.get.recipe_landscent(intestine)["kept"].tolist() == kept.tolist()
    assert f"Kept ({kept.sum()})" in [text.get_text() for text in scp.pl.recipe_landscent(intestine).get_legend().texts]


def test_the_recipe_knows_mitochondrial_genes_by_ensembl_id(real_data):
    adata = real_data("cellxgene_liver_b")
    scp.pp.recipe_landscent(adata, min_genes=1, max_mito=1)
    assert adata.uns["recipe_landscent"]["n_genes_dropped"] >= 13
    assert "ENSG00000198804" not in adata.var_names


def test_the_recipe_refuses_to_remove_every_cell(intestine):
    with pytest.raises(ValueError, match="No cell would be left: 0 of 668"):
        scp.pp.recipe_landscent(intestine, min_genes=10_000)
    assert intestine.n_obs == 668


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"method": "leiden"}, "Choose from: 'louvain', 'pam'"),
        ({"resolution": 0}, "resolution is 0"),
        ({"method": "louvain", "n_clusters": 3}, "pass method='pam'"),
        ({"neighbors_key": "mine"}, "no graph under"),
        ({"n_clusters": 0}, "whole number"),
        ({"n_clusters": 31}, "only 30 cells differ"),
        ({"mask_var": "hvg"}, "not a column of adata.var"),
        ({"mask_var": np.arange(200) < 2}, "at least 3"),
        ({"mask_var": [1, 2, 3]}, "True or False"),
        ({"max_cells": 1}, "whole number from 3"),
        ({"method": "dbscan", "basis": "umap"}, "no embedding 'umap'"),
        ({"method": "dbscan", "eps": -1}, "eps"),
    ],
)
def test_bad_clustering_arguments_write_nothing(options, message):
    adata = cell_types([15, 15])
    with pytest.raises((ValueError, KeyError), match=message):
        scp.tl.coexpression_clusters(adata, **options)
    assert not any([adata.uns, adata.obsm, len(adata.var.columns)])


def test_a_mask_of_genes_is_read_by_name(intestine):
    mask = pd.Series(np.arange(intestine.n_vars) < 300, intestine.var_names)
    options = {"method": "pam", "n_clusters": 3, "copy": True}
    clusters = [scp.tl.coexpression_clusters(intestine, mask_var=each, **options) for each in (mask, mask[::-1])]
    pd.testing.assert_series_equal(*(each.obs["coexpression_cluster"] for each in clusters))
