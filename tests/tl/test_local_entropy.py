"""Local entropy and its moderated t, against R SCENT, limma and the definition."""

import anndata
import numpy as np
import pandas as pd
import pytest
from gene_data import emptied, simulated
from scipy import stats

import scpotency as scp
from scpotency._core.stats.gene_regression import two_sided_p
from scpotency._core.stats.moderated_t import compare_groups
from scpotency.tl import _local_entropy

AS_IN_R = {"network": "pc2012", "scale": "linear", "target_sum": None}


def network_for(adata, seed=0):
    """A chain, some random links and a near-clique; the last gene has one partner."""
    rng, n = np.random.default_rng(seed), adata.n_vars
    upper = rng.random((n, n)) < 3 / n
    upper[:20, :20] |= rng.random((20, 20)) < 0.9
    upper[:, -1] = False
    upper = np.triu(upper, 1) | np.eye(n, k=1, dtype=bool)
    return pd.DataFrame((upper | upper.T) * 1.0, adata.var_names, adata.var_names)


def sums_of_powers(values):
    return np.array([(values**power).sum(axis=1) for power in range(4)])


@pytest.fixture(scope="module")
def chu(shared, papers_cache):
    expected = pd.read_csv(shared("reference/chu_local_entropy.tsv.gz"), sep="\t", index_col=0).rename(index=str).T
    return anndata.read_h5ad(shared("reference/chu_normalised.h5ad"))[expected.index].copy(), expected


def test_equals_r_scent(chu):
    adata, expected = chu
    found = scp.get.local_entropy(scp.tl.local_entropy(adata, copy=True, **AS_IN_R))
    assert set(found.columns) == set(expected.columns)
    np.testing.assert_allclose(found[expected.columns], expected, atol=1e-5, rtol=0)


def test_equals_limma(chu, shared):
    expected = pd.read_csv(shared("reference/chu_local_entropy_limma.tsv.gz"), sep="\t", index_col=0).rename(index=str)
    adata = scp.tl.rank_genes_entropy(chu[0], "label", group="hESC", calibrate=False, copy=True, **AS_IN_R)
    found = scp.get.rank_genes_entropy(adata).set_index("gene")
    assert set(found.index) == set(expected.index)
    found = found.loc[expected.index]
    assert (np.abs(found["t"] - expected["t"]) < 1e-3 * np.maximum(1, expected["t"].abs())).all()
    np.testing.assert_allclose(found[["pvalue", "pvalue_adj"]], expected[["p", "p_adj"]], rtol=5e-3)
    result = adata.uns["rank_genes_entropy"]
    np.testing.assert_allclose([result["prior_df"], result["prior_variance"]], [0.7151743, 0.0002503989], rtol=1e-4)


@pytest.mark.parametrize(
    ("kind", "prior", "t", "p"),
    [  # From scripts/oracles/signatures.R.
        ("unequal", [1.473396273, 63.964769912], [-0.05358213507, -0.20992021251], [0.9586725141, 0.8393389216]),
        ("equal", [np.inf, 0.5135948253], [-0.2718873870, -0.5495844795], [0.7859423527, 0.5831154366]),
        ("one constant", [0.9374813227, 28.0721273171], [-0.0923270147, -0.3396911611], [0.9290477365, 0.7441410063]),
    ],
)
def test_moderated_t_of_small_tables(kind, prior, t, p):
    gene, cell = np.ogrid[1:41, 1:9]
    values = np.sin(gene * cell**2 + gene**2) * (1 if kind == "equal" else gene)
    values = np.vstack([values, np.ones(8)]) if kind == "one constant" else values
    test = compare_groups(sums_of_powers(values[:, :3]), sums_of_powers(values[:, 3:]))
    found = [test.prior_df, test.prior_variance, *test.t[:2], *two_sided_p(test.t, test.df)[:2]]
    np.testing.assert_allclose(found, [*prior, *t, *p], rtol=1e-7)


@pytest.mark.parametrize("seed", range(4))
def test_equals_the_definition(seed):
    adata = simulated(seed, n_cells=7 + 13 * seed, mean=0.5)
    network = network_for(adata, seed)
    scp.tl.local_entropy(adata, network=network)
    counts, degree = adata.X.toarray().astype(float), network.sum().to_numpy()
    weights = np.log2(1e4 * counts / counts.sum(axis=1, keepdims=True) + 1.1)
    entropy = stats.entropy(network.to_numpy() * weights[:, None, :], axis=2)
    expected = np.where(degree > 1, entropy / np.log(degree.clip(2)), 0)
    np.testing.assert_allclose(scp.get.local_entropy(adata)[adata.var_names], expected, atol=1e-5)


def test_streamed_test_equals_that_of_the_matrix():
    adata = emptied(simulated(n_cells=1100), slice(0, 9))
    network = network_for(adata)
    with pytest.warns(UserWarning, match="9 cells have no counts"):
        scp.tl.local_entropy(adata, network=network)
    adata.obs["arm"] = np.where(adata.obs["batch"] == "d", 0, adata.obs["potency_state"].cat.codes + 1)
    scp.tl.rank_genes_entropy(adata, "arm", group=1, reference=2, calibrate=False, network=network)
    table = scp.get.rank_genes_entropy(adata).set_index("gene")
    values = scp.get.local_entropy(adata)[table.index].astype(float)
    first, second = (values[adata.obs["arm"] == arm].dropna().to_numpy().T for arm in (1, 2))
    assert set(adata.var_names) - set(table.index) == {adata.var_names[-1]}
    np.testing.assert_allclose(table["difference"], first.mean(axis=1) - second.mean(axis=1), atol=1e-7)
    np.testing.assert_allclose(table["t"], compare_groups(*map(sums_of_powers, (first, second))).t, atol=1e-4)


@pytest.mark.filterwarnings("ignore:None of the")
def test_null_p_values_are_calibrated():
    adata = simulated(n_cells=200, n_genes=2500, effect=0, mean=0.3)
    edges = np.random.default_rng(0).choice(adata.var_names, (4000, 2))
    network = pd.DataFrame(edges, columns=["source", "target"])
    for size, low in ((100, 0.03), (10, 0.015)):
        adata.obs["arm"] = np.arange(adata.n_obs) >= size
        scp.tl.rank_genes_entropy(adata, "arm", network=network)
        table = scp.get.rank_genes_entropy(adata)
        assert low < (table["pvalue"] < 0.05).mean() < 0.07
        assert not table["significant"].any()


def test_chosen_genes_keep_their_order(intestine):
    cells = intestine[:20].copy()
    every = scp.get.local_entropy(scp.tl.local_entropy(cells, copy=True))
    with pytest.warns(UserWarning, match="1 genes are not in .*nothing"):
        scp.tl.local_entropy(cells, ["Myc", "nothing", "CTNNB1", "Apoa1", "Myc"])
    pd.testing.assert_frame_equal(scp.get.local_entropy(cells), every[["Myc", "Ctnnb1", "Apoa1"]])
    with pytest.raises(ValueError, match="None of the genes"):
        scp.tl.local_entropy(cells, ["nothing"])


def test_joined_results_keep_their_genes_or_say_how_to(intestine):
    parts = [scp.tl.local_entropy(intestine[rows], ["Myc", "Apoa1"], copy=True) for rows in (slice(9), slice(9, 20))]
    expected = pd.concat(map(scp.get.local_entropy, parts))
    pd.testing.assert_frame_equal(scp.get.local_entropy(anndata.concat(parts, uns_merge="same")), expected)
    other_genes = scp.tl.local_entropy(intestine[20:30], ["Apoa1", "Myc"], copy=True)
    for joined in (anndata.concat(parts), anndata.concat([*parts, other_genes], uns_merge="same")):
        with pytest.raises(KeyError, match=r"lost the names.*uns_merge='same'"):
            scp.get.local_entropy(joined)


def test_a_huge_result_must_be_asked_for(monkeypatch):
    adata = simulated()
    monkeypatch.setattr(_local_entropy, "_MOST_BYTES_UNASKED", 1000)
    with pytest.raises(ValueError, match="genes='all'"):
        scp.tl.local_entropy(adata, network=network_for(adata))
    scp.tl.local_entropy(adata, "all", network=network_for(adata))
    assert adata.obsm["local_entropy"].shape == adata.shape


@pytest.mark.parametrize("labels", [["a"] * 3, ["a", "b", None]])
def test_too_few_cells_to_compare(labels):
    adata = simulated(n_cells=3)
    adata.obs["arm"] = labels
    with pytest.warns(UserWarning, match="No gene could be tested"):
        scp.tl.rank_genes_entropy(adata, "arm", network=network_for(adata))
    assert scp.get.rank_genes_entropy(adata)["t"].isna().all()
    with pytest.raises(ValueError, match="share cells"):
        scp.tl.rank_genes_entropy(adata, "arm", reference="a")
