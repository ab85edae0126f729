import anndata
import numpy as np
import pandas as pd
import pytest
import scanpy as sc
from scipy import sparse, stats
from sklearn.metrics import roc_auc_score

import scpotency as scp

ZONES = ["V6", "V5", "V4", "V3", "V2", "V1", "Crypt"]


def score(adata, **options):
    return scp.tl.potency(adata, copy=True, **options).obs["potency"].to_numpy()


def zone_correlation(adata, scores):
    return stats.spearmanr(scores, [ZONES.index(zone) for zone in adata.obs["label"]]).statistic


def thin(adata, seed=0):
    rng = np.random.default_rng(seed)
    is_thin = rng.permutation(adata.n_obs) % 2 == 0
    counts = sparse.csr_matrix(adata.X, copy=True)
    counts.data = rng.binomial(counts.data.astype(int), np.repeat(np.where(is_thin, 0.25, 1), np.diff(counts.indptr)))
    return anndata.AnnData(counts, var=adata.var), is_thin


@pytest.fixture
def few(intestine):
    return intestine[::5].copy()


@pytest.fixture
def toy():
    """Counts on a small network, and the genes' weights from the definition."""
    rng = np.random.default_rng(1)
    genes = ["H4C3", "POLR2A", "MT-CO1", *(f"RPL{i}" for i in range(3, 16)), *(f"KRT{i}" for i in range(1, 11))]
    upper = np.triu(rng.random((len(genes),) * 2) < 0.25, 1) | np.eye(len(genes), k=1, dtype=bool)
    adjacency = (upper | upper.T).astype(float)
    walk = adjacency / adjacency.sum(axis=1, keepdims=True)
    near = np.linalg.solve(np.eye(len(genes)) - 0.7 * walk, np.arange(len(genes)) < 2)
    weights = ((stats.rankdata(near) - 0.5) / len(genes)) ** 3 - 1 / 8
    counts = rng.poisson(rng.choice([0.0, 9, 40], (6, len(genes)))).astype(np.float32)
    counts[:, 3:13] = 1
    edges = pd.DataFrame(np.array(genes)[np.argwhere(upper)], columns=["a", "b"])
    return anndata.AnnData(counts, var=pd.DataFrame(index=genes)), edges, weights


def test_is_the_mean_over_real_draws(toy):
    adata, edges, weights = toy
    counts = np.delete(adata.X, 2, axis=1).astype(int)  # The mitochondrial gene is not drawn.
    rng = np.random.default_rng(0)
    expected = [
        ((rng.binomial(cell, 100 / cell.sum(), (40_000, len(cell))) > 0) @ np.delete(weights, 2)).mean() / 100
        for cell in counts
    ]
    np.testing.assert_allclose(score(adata, network=edges, n_steps=0), expected, atol=1e-4)
    assert np.ptp(expected) > 3e-3


def test_a_cell_smaller_than_the_draw_gives_all_it_has(toy):
    adata, edges, weights = toy
    adata.X[0] = 0
    adata.X[0, [0, 5, 6]] = 1, 1, 3
    with pytest.warns(UserWarning, match="1 of 6 cells have fewer than 100 transcripts"):
        assert score(adata, network=edges, n_steps=0)[0] == pytest.approx(weights[[0, 5, 6]].sum() / 5, abs=1e-6)


def test_columns_of_one_gene_are_summed(toy):
    adata, edges, _ = toy
    half = np.floor(adata.X[:, -1:] / 2)
    split = anndata.AnnData(np.hstack([adata.X[:, :-1], half, adata.X[:, -1:] - half]))
    split.var_names = [*adata.var_names, "KRT10-1"]
    np.testing.assert_allclose(score(split, network=edges, n_steps=0), score(adata, network=edges, n_steps=0), 1e-5)


def test_network_without_anchors_is_refused(toy):
    adata, edges, _ = toy
    with pytest.raises(ValueError, match="histones and polymerases"):
        scp.tl.potency(adata, network=edges[~edges.isin(["H4C3", "POLR2A"]).any(axis=1)])


def test_network_as_a_table_gives_the_same(few):
    table = scp.datasets.ppi_network("string")
    np.testing.assert_allclose(score(few, network=table, n_steps=0), score(few, network="string", n_steps=0), atol=1e-3)


def test_orders_the_villus_and_writes_nothing_else(intestine):
    before = intestine.copy()
    scp.tl.potency(intestine)
    assert zone_correlation(intestine, intestine.obs["potency"]) > 0.8
    assert intestine.uns["potency"]["params"]["method"] == "potency"
    assert set(intestine.obs) - set(before.obs) == set(intestine.uns) - set(before.uns) == {"potency"}
    assert not intestine.obsp
    assert set(intestine.obsm) == set(before.obsm)
    assert (intestine.X != before.X).nnz == 0


def test_finds_the_crypt_without_ribosomal_genes(intestine):
    adata = intestine[:, ~intestine.var_names.str.match(r"Rp[ls]")].copy()
    assert roc_auc_score(adata.obs["label"] == "Crypt", score(adata)) > 0.95


@pytest.mark.parametrize("n_steps", [0, 4])
def test_does_not_follow_depth(intestine, n_steps):
    adata, is_thin = thin(intestine)
    assert 0.4 < roc_auc_score(~is_thin, score(adata, n_steps=n_steps)) < 0.6
    assert roc_auc_score(~is_thin, scp.tl.signalling_entropy(adata, copy=True).obs["signalling_entropy"]) > 0.65


@pytest.mark.parametrize("ambient", [False, True])
def test_one_profile_scores_alike_at_any_depth(intestine, ambient):
    rng = np.random.default_rng(0)
    shares = np.asarray(intestine.X.sum(axis=0), dtype=float).ravel()
    shares /= shares.sum()
    counts = np.vstack([rng.multinomial(depth, shares, 300) for depth in (300, 30_000)]).astype(np.float32)
    if ambient:  # Correction for ambient RNA leaves small fractions of some counts.
        counts[:, ::20] *= 0.01
    shallow, deep = score(anndata.AnnData(counts, var=intestine.var), n_steps=0, scale="linear").reshape(2, -1)
    assert shallow.mean() == pytest.approx(deep.mean(), rel=0.025)


def test_normalising_and_gene_order_do_not_matter(few):
    other = few[:, ::-1].copy()
    sc.pp.normalize_total(other)
    sc.pp.log1p(other)
    np.testing.assert_allclose(score(other, target_sum=None), score(few), atol=1e-5)


def test_without_averaging_a_cell_stands_alone(few):
    np.testing.assert_allclose(score(few[7:9], n_steps=0), score(few, n_steps=0)[7:9], atol=1e-7)


@pytest.mark.parametrize("container", ["dense", "csc", "backed", "dask", "threads"])
def test_containers_agree(intestine, container, tmp_path):
    adata, options = intestine.copy(), {}
    if container == "backed":
        adata.write_h5ad(tmp_path / "a.h5ad")
        adata = anndata.read_h5ad(tmp_path / "a.h5ad", backed="r")
    elif container == "dask":
        adata.X = pytest.importorskip("dask.array").from_array(adata.X.toarray(), chunks=(150, -1))
    elif container == "threads":
        options = {"n_jobs": 3}
    else:
        adata.X = adata.X.toarray() if container == "dense" else adata.X.tocsc()
    scp.tl.potency(adata, **options)
    np.testing.assert_allclose(adata.obs["potency"], score(intestine, n_jobs=1), atol=1e-6)


@pytest.mark.parametrize("n_cells", [1, 2, 3, 4, 5, 9])
def test_works_from_one_cell_up(few, n_cells):
    adata = few[:: len(few) // n_cells][:n_cells].copy()
    adata.obs["batch"] = np.arange(n_cells) % 2
    own = score(adata, n_steps=0)
    assert own.min() - 1e-6 <= score(adata).min() <= score(adata).max() <= own.max() + 1e-6
    assert np.isfinite(score(adata, batch_key="batch")).all()


def test_copies_of_one_cell(few):
    adata = anndata.AnnData(few.X[[0] * 12], var=few.var)
    np.testing.assert_allclose(score(adata), score(few[:1])[0], atol=1e-6)


def test_a_rare_group_keeps_its_score(intestine):
    crypt = np.flatnonzero(intestine.obs["label"] == "Crypt")[:8]
    adata = intestine[np.r_[crypt, np.flatnonzero(intestine.obs["label"].isin(["V4", "V5", "V6"]))]].copy()
    own, averaged = score(adata, n_steps=0), score(adata)
    assert averaged[:8].mean() - averaged[8:].mean() > 0.8 * (own[:8].mean() - own[8:].mean())


@pytest.mark.parametrize("key", [None, "mine"])
def test_averages_over_the_users_graph(few, key):
    graph = sparse.random(len(few), len(few), 0.02, format="csr", rng=0, dtype=np.float32)
    few.obsp["links" if key else "connectivities"] = graph.copy()
    if key:
        few.uns[key] = {"connectivities_key": "links"}
    dense = graph.toarray()
    dense += np.diag(np.where(dense.any(axis=1), dense.max(axis=1), 1))
    expected = np.linalg.matrix_power(dense / dense.sum(axis=1, keepdims=True), 4) @ score(few, n_steps=0)
    scp.tl.potency(few, neighbors_key=key)
    np.testing.assert_allclose(few.obs["potency"], expected, atol=1e-6)
    assert (few.obsp[few.uns["potency"]["params"]["graph"]] != graph).nnz == 0
    assert scp.tl.potency(few, n_neighbors=5, copy=True).uns["potency"]["params"]["graph"] == "computed"


@pytest.mark.parametrize("stored", [False, True])
def test_an_empty_cell_has_no_score_and_harms_no_other(few, stored):
    if stored:
        few.obsp["connectivities"] = sparse.random(len(few), len(few), 0.1, format="csr", rng=0)
    expected = score(few[1:])
    few.X.data[: few.X.indptr[1]] = 0
    with pytest.warns(UserWarning, match="1 of 134 cells have no counts"):
        np.testing.assert_allclose(score(few), [np.nan, *expected], atol=1e-6)


def test_batch_key_removes_a_technical_shift(intestine):
    batch = np.arange(len(intestine)) % 2 == 0
    counts = intestine.X.toarray()
    counts[np.ix_(batch, intestine.var_names.str.match(r"Hnrnp|Snrp|Srsf|Ddx|H3f3"))] *= 4
    adata = anndata.AnnData(counts, obs=intestine.obs.assign(batch=batch), var=intestine.var)

    def gap(scores):
        return scores[batch].mean() - scores[~batch].mean()

    true_gap = gap(score(intestine, n_steps=0))
    before, after = gap(score(adata, n_steps=0)), gap(score(adata, n_steps=0, batch_key="batch"))
    assert before - true_gap > 0.005
    assert abs(after - true_gap) < 0.3 * (before - true_gap)


def test_batch_key_keeps_time_points_apart(intestine, tmp_path):
    adata = intestine[intestine.obs["label"].isin(["Crypt", "V3", "V6"])].copy()
    adata.obs["time"] = adata.obs["label"].astype(str).radd("day/").mask(np.arange(len(adata)) == 0)
    plain = pd.Series(score(adata), adata.obs_names).groupby(adata.obs["time"]).mean()
    scp.tl.potency(adata, batch_key="time")
    np.testing.assert_allclose(adata.obs.groupby("time")["potency"].mean(), plain, atol=0.05 * np.ptp(plain))
    adata.write_h5ad(tmp_path / "a.h5ad")
    table = anndata.read_h5ad(tmp_path / "a.h5ad").uns["potency"]["batches"]
    assert list(table["batch"]) == ["day/Crypt", "day/V3", "day/V6"]


def test_drives_states_and_root(intestine):
    scp.tl.potency(intestine)
    scp.tl.potency_states(intestine, score="potency")
    scp.tl.potency_root(intestine, score="potency")
    assert intestine.obs["label"].iloc[intestine.uns["iroot"]] == "Crypt"
    assert intestine.obs["potency_state"].iloc[intestine.uns["iroot"]] == "PS1"


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"n_steps": -1}, "n_steps"),
        ({"n_neighbors": 0}, "n_neighbors"),
        ({"n_neighbors": 5, "neighbors_key": "x"}, "only one"),
        ({"neighbors_key": "x"}, "no graph"),
        ({"batch_key": "x"}, "no column"),
        ({"batch_key": "label", "key_added": "label"}, "overwrite"),
        ({"key_added": "neighbors"}, "overwrite"),
    ],
)
def test_bad_options_write_nothing(few, options, message):
    with pytest.raises((ValueError, KeyError), match=message):
        scp.tl.potency(few, **options)
    assert "potency" not in {*few.obs, *few.uns}


def test_panel(real_data):
    def correlation(name):
        adata = real_data(name)
        return stats.spearmanr(score(adata), adata.obs["potency_rank"], nan_policy="omit").statistic

    names = "cardio_gong cortex_camp esc_chu esc_mef_islam intestine_grun marrow_grun myoblast_trapnell"
    nine = [correlation(name) for name in [*names.split(), "pancreas_bastidas", "pbmc_zheng"]]
    assert np.mean(nine) >= 0.72
    assert min(nine) > 0
    assert np.mean([correlation("embryo_deng"), correlation("embryo_yan")]) >= 0.54


def test_the_graph_of_our_own_root_changes_no_score(few):
    def correlations():
        diagnosed = scp.tl.potency_diagnostics(few, score="signalling_entropy", copy=True)
        return scp.get.potency_diagnostics(diagnosed)["correlation"]

    scp.tl.signalling_entropy(few)
    whole, part, checks = score(few), score(few[::2]), correlations()
    scp.tl.potency_root(few)
    np.testing.assert_array_equal(score(few), whole)
    np.testing.assert_array_equal(score(few[::2]), part)
    np.testing.assert_array_equal(correlations(), checks)
    assert scp.tl.potency(few, neighbors_key="neighbors", copy=True).uns["potency"]["params"]["graph"] != "computed"


def test_landscent_averages_over_the_graph_that_it_is_given(few):
    sc.pp.neighbors(few, use_rep="X_tsne", method="gauss", key_added="mine")
    expected = score(few, neighbors_key="mine")
    scp.tl.landscent(few, score="potency", neighbors_key="mine", groupby="label")
    np.testing.assert_array_equal(few.obs["potency"], expected)
