"""Regulated heterogeneity and the network permutation test."""

import anndata
import networkx as nx
import numpy as np
import pandas as pd
import pytest
from scipy import stats
from scored import STORAGES, rendered, reopened
from sklearn.metrics import roc_auc_score

import scpotency as scp

GRAPH = nx.barabasi_albert_graph(200, 3, seed=0)
GENES = [f"g{node}" for node in GRAPH]
NETWORK = pd.DataFrame([(f"g{a}", f"g{b}") for a, b in GRAPH.edges], columns=["source", "target"])


def counted(counts, **obs):
    adata = anndata.AnnData(np.asarray(counts, dtype=np.float32), var=pd.DataFrame(index=GENES))
    adata.obs = adata.obs.assign(**obs)
    return adata


def slow_entropy(profiles, nodes=GRAPH):
    """The Markov chain written out, on the largest component among `nodes`."""
    nodes = sorted(max(nx.connected_components(GRAPH.subgraph(nodes)), key=len))
    adjacency, rates = nx.to_numpy_array(GRAPH, nodes), []
    for profile in np.atleast_2d(profiles):
        x = np.log2(profile[nodes] + 1.1)
        flow = adjacency * np.outer(x, x)
        rates.append(flow.sum(axis=1) @ stats.entropy(flow, axis=1) / flow.sum())
    return np.array(rates) / np.log(np.linalg.eigvalsh(adjacency)[-1])


def scaled(counts):
    return 1e4 * counts / counts.sum(axis=-1, keepdims=True)


def regulated(adata, **options):
    scp.tl.regulated_heterogeneity(adata, **{"groupby": "group", "network": NETWORK, **options})
    return scp.get.regulated_heterogeneity(adata)


def permuted(adata, **options):
    scp.tl.network_permutation_test(adata, **{"groupby": "group", "network": NETWORK, "n_permutations": 19, **options})
    return scp.get.network_permutation_test(adata).iloc[0]


@pytest.fixture
def adata():
    """One group expresses the hubs, and the other has the same levels on other genes."""
    rng = np.random.default_rng(0)
    levels = np.array([degree for _, degree in GRAPH.degree]) ** 1.5 / 15
    rates = np.repeat([levels, rng.permutation(levels)], 30, axis=0) * rng.uniform(0.7, 1.4, (60, 1))
    return counted(rng.poisson(rates), group=np.repeat(["hubs/a", "other"], 30))


def test_the_mean_bulk_follows_the_definition(adata):
    table = regulated(adata, bulk="mean")
    for row, profiles in zip(table.itertuples(), np.split(scaled(adata.X), 2), strict=True):
        own, bulk = slow_entropy(profiles), slow_entropy(profiles.mean(axis=0))[0]
        z = (bulk - own.mean()) / own.std(ddof=1)
        assert (row.bulk_entropy, row.z, row.pvalue) == pytest.approx((bulk, z, stats.norm.sf(z)), rel=1e-3)
    assert table.attrs["combined_pvalue"] == pytest.approx(stats.combine_pvalues(table["pvalue"]).pvalue, abs=0)


def test_the_thinned_bulk_follows_the_definition(adata):
    table = regulated(adata, bulk="thinned", n_draws=300)
    pooled = adata.X[:30].sum(axis=0, dtype=float)
    draws = np.random.default_rng(1).multinomial(round(pooled.sum() / 30), pooled / pooled.sum(), size=200)
    slow = slow_entropy(scaled(draws))
    assert table["bulk_entropy"][0] == pytest.approx(slow.mean(), abs=0.3 * slow.std())
    assert table["bulk_sd"][0] == pytest.approx(slow.std(), rel=0.2)
    pd.testing.assert_frame_equal(regulated(adata, bulk="thinned", n_draws=300, n_jobs=1), table)


def test_a_matched_bulk_shares_the_cells_component(adata):
    kept = np.random.default_rng(0).permutation(200)[:150]
    sums = np.array([adata.X[30:].sum(axis=0), adata.X[:15].sum(axis=0), adata.X[15:30].sum(axis=0)])
    bulk = counted(sums, group=["other", "hubs/a", "hubs/a"])[:, kept].copy()
    table = regulated(adata, bulk=bulk)
    samples = slow_entropy(1e4 * sums / sums[:, kept].sum(axis=1, keepdims=True), kept)
    np.testing.assert_allclose(table["bulk_entropy"], [samples[1:].mean(), samples[0]], atol=1e-5)
    assert table["cell_mean"][0] == pytest.approx(slow_entropy(scaled(adata.X[:30]), kept).mean(), abs=1e-5)

    by_name = anndata.AnnData(bulk.X[:1], obs=pd.DataFrame(index=["other"]), var=bulk.var)
    with pytest.warns(UserWarning, match="No z for hubs/a"):
        assert regulated(adata, bulk=by_name)["z"][1] == pytest.approx(table["z"][1])


def test_the_paired_bulk_follows_the_definition():
    rng = np.random.default_rng(0)
    kinds = rng.dirichlet(np.full(200, 0.3), size=2)
    depths = rng.integers(60, 200, size=300)
    counts = rng.multinomial(depths, kinds[np.arange(300) % 2])
    row = regulated(counted(counts, group="mixed")).iloc[0]
    depths = counts.sum(axis=1) // [np.quantile(cell[cell > 0], 0.25, method="inverted_cdf") for cell in counts]
    draws = rng.multinomial(depths.astype(int), scaled(counts).mean(axis=0) / 1e4)
    own, drawn = slow_entropy(scaled(counts)), slow_entropy(scaled(draws))
    assert row["z"] == pytest.approx((drawn - own).mean() / own.std(ddof=1), abs=0.15)
    t = stats.t.isf(row["pvalue"], 299)
    assert t == pytest.approx(stats.ttest_rel(drawn, own).statistic, abs=2.5)
    assert row["pvalue"] < 1e-3


def test_counting_noise_at_any_depth_and_in_any_units_is_no_heterogeneity():
    rng = np.random.default_rng(0)
    depths = rng.lognormal(4.5, 0.5, size=4000).astype(int) + 10
    adata = counted(rng.multinomial(depths, rng.dirichlet(np.ones(200))), group=np.arange(4000) % 40)
    table = regulated(adata)
    assert (table["pvalue"] < 0.05).sum() <= 4
    assert table.attrs["combined_pvalue"] > 0.05
    assert abs(table["z"].mean()) < 0.1
    adata.X = np.log1p(scaled(adata.X))
    np.testing.assert_allclose(regulated(adata)["z"].mean(), table["z"].mean(), atol=0.03)


def test_sampling_noise_alone_gives_a_high_z_only_with_a_deep_bulk(intestine):
    pooled = np.asarray(intestine[intestine.obs["label"] == "Crypt"].X.sum(axis=0), dtype=float).ravel()
    counts = np.random.default_rng(0).multinomial(5000, pooled / pooled.sum(), size=200)
    clones = anndata.AnnData(counts.astype(np.float32), var=intestine.var)
    options = {"groupby": None, "network": "consensus"}
    assert regulated(clones, bulk="mean", **options)["z"].item() > 5
    assert regulated(clones, **options)["pvalue"].item() > 0.05
    assert abs(regulated(clones, bulk="thinned", **options)["z"].item()) < 0.5


def test_empty_cells_and_lone_cells_have_no_part_in_z(adata):
    expected = regulated(adata)
    extra = counted(np.vstack([adata.X, np.zeros(200), adata.X[:2]]), group=[*adata.obs["group"], "other", "z", None])
    with pytest.warns(UserWarning, match="No z for z"):
        table = regulated(extra)
    pd.testing.assert_frame_equal(table[:2], expected)
    for kind in ("z", "entropy"):
        rendered(scp.pl.regulated_heterogeneity(extra, kind=kind))


def test_thinning_needs_counts(adata):
    adata.layers["umis"], adata.X = adata.X, np.log1p(scaled(adata.X))
    with pytest.raises(ValueError, match="needs counts"):
        regulated(adata, bulk="thinned")
    assert not adata.uns
    assert regulated(adata, bulk="thinned", layer="umis")["z"].abs().max() < 1


def test_shuffling_takes_away_a_difference_that_the_network_makes(adata):
    result = permuted(adata, group="hubs/a")
    assert result["auc"] == pytest.approx(roc_auc_score(np.arange(60) < 30, slow_entropy(scaled(adata.X))))
    null = scp.get.network_permutation_test(adata, table="permutations")["auc"]
    assert result["pvalue"] == (1 + (null >= result["auc"]).sum()) / 20 <= 0.1
    assert abs(null.mean() - 0.5) < 0.25
    assert permuted(adata, group="hubs/a", n_jobs=1).equals(result)
    assert permuted(adata, group="other")["pvalue"] == 1


def test_without_a_group_the_higher_one_is_taken_at_a_price(adata):
    named = permuted(adata, group="hubs/a", max_cells=20)
    adata.obs["group"] = pd.Categorical(adata.obs["group"], ["other", "hubs/a"])
    found = permuted(adata, max_cells=20)
    assert (found["group"], found["reference"], found["n_group"]) == ("hubs/a", "other", 20)
    assert found["pvalue"] == 2 * named["pvalue"]


def test_permutation_pvalues_are_calibrated_for_genes_placed_at_random():
    rng, pvalues = np.random.default_rng(0), []
    for seed in range(60):
        levels = rng.lognormal(size=200) * rng.lognormal(0, 0.2, (2, 200))
        adata = counted(rng.poisson(np.repeat(levels, 20, axis=0)), group=np.repeat(["a", "b"], 20))
        pvalues.append(permuted(adata, group="a", rng=seed)["pvalue"])
    assert np.mean(np.array(pvalues) <= 0.1) < 0.2
    assert np.mean(pvalues) == pytest.approx(0.525, abs=0.1)


@pytest.mark.parametrize(
    ("run", "options", "message"),
    [
        (regulated, {"bulk": "sum"}, "'mean', 'thinned'"),
        (regulated, {"bulk": counted(np.ones((1, 200)))}, "No bulk sample"),
        (regulated, {"groupby": "cell"}, "at least two cells"),
        (permuted, {"groupby": "cell"}, "Name the group"),
        (permuted, {"group": "missing"}, "Choose from"),
        (permuted, {"group": "other", "reference": "other"}, "share cells"),
        (permuted, {"n_permutations": 0}, "whole number"),
    ],
)
def test_bad_arguments_change_nothing(adata, run, options, message):
    adata.obs["cell"] = adata.obs_names
    with pytest.raises(ValueError, match=message):
        run(adata, **options)
    assert not adata.uns


@pytest.mark.parametrize("storage", STORAGES)
def test_results_survive_saving_and_can_be_computed_from_disk(adata, tmp_path, storage):
    table, test = regulated(adata, bulk="thinned"), permuted(adata)
    again = reopened(adata, tmp_path, storage)
    bars = rendered(scp.pl.regulated_heterogeneity(again)).patches
    np.testing.assert_allclose([bar.get_height() for bar in bars], table["z"])
    assert sum(bar.get_height() for bar in rendered(scp.pl.network_permutation_test(again)).patches) == 19
    pd.testing.assert_frame_equal(regulated(again, bulk="thinned"), table)
    assert permuted(again).equals(test)


def test_the_plot_shows_the_shape_of_a_narrow_null(adata):
    scp.tl.network_permutation_test(adata, "group", group=adata.obs["group"].iloc[0], network=NETWORK, n_permutations=1)
    result = adata.uns["network_permutation_test"]
    result["null_auc"], result["table"]["auc"] = np.linspace(0.93, 0.96, 100), 0.99
    ax = scp.pl.network_permutation_test(adata, show=False)
    assert sum(bar.get_height() > 0 for bar in ax.patches) >= 15
    assert 0.9 < ax.get_xlim()[0] < 0.93 < 0.99 < ax.get_xlim()[1]


@pytest.mark.filterwarnings("ignore:None of the")
@pytest.mark.parametrize(
    ("function", "group", "n_reference", "said"),
    [
        (function, *case)
        for function in ("compare_potency", "network_permutation_test", "rank_genes_entropy", "signature_test")
        for case in (("a", 10, "reference is the group named 'rest'"), ("rest", 50, "reference is all other groups"))
        if (function, case[0]) != ("compare_potency", "rest")  # It never tests the reference.
    ],
)
@pytest.mark.filterwarnings("ignore:No gene was recognised")
def test_a_group_named_rest_is_the_reference_unless_it_is_tested(adata, caplog, function, group, n_reference, said):
    adata.obs = adata.obs.assign(group=np.repeat(["a", "b", "rest"], [20, 30, 10]), depth=adata.X.sum(axis=1))
    options = {
        "compare_potency": {"score": "depth"},
        "network_permutation_test": {"group": group, "network": NETWORK, "n_permutations": 1},
        "rank_genes_entropy": {"group": group, "network": NETWORK},
        "signature_test": {"group": group, "signature": GENES[:9], "n_draws": 9},
    }
    getattr(scp.tl, function)(adata, groupby="group", reference="rest", **options[function])
    found = {**adata.uns[function]["params"], **getattr(scp.get, function)(adata).iloc[0]}
    assert found["reference"] == ("rest" if group == "a" else "other groups")
    if function == "signature_test":
        assert found["n_cells"] == (adata.obs["group"] == group).sum() + n_reference
    else:
        assert found["n_reference"] == n_reference
    assert caplog.text.count(said) == 1
