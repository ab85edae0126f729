"""Entropy Sorting against its definitions, on every container, and on awkward input."""

import itertools
import sys
from functools import partial

import anndata
import numpy as np
import pandas as pd
import pytest
import scanpy as sc
import sorting_plainly as plainly
from anndata import AnnData
from scipy import sparse, stats
from sklearn.metrics import (
    adjusted_rand_score,
    mutual_info_score,
    precision_recall_curve,
    precision_score,
    recall_score,
)
from sorting_data import simulate

import scpotency as scp
from scpotency._core.sorting import continuous_weights, evidence, imputation
from scpotency._utils import threads

pytestmark = pytest.mark.filterwarnings(
    "ignore:(FFAVES did not converge|ESFW found no|No two genes|Only .* genes have)"
)


@pytest.fixture
def adata():
    return simulate()


def weights(adata, **options):
    return scp.pp.esfw(adata, copy=True, **options).var["esfw_weight"].to_numpy()


# Sizes around a word and a vector of cells, a tile of genes, and the overflow of the byte counters.
SHAPES = [(30, 40), (64, 257), (255, 70), (256, 60), (120, 600), (9001, 24)]


@pytest.mark.parametrize("original", [False, True])
@pytest.mark.parametrize("shape", SHAPES, ids=str)
def test_ffaves_follows_its_definition(shape, original):
    adata = simulate(*shape, seed=shape[0])
    expected = plainly.ffaves(adata.X > 0, original=original, alpha=0.9, max_cycles=4)
    scp.pp.ffaves(adata, original=original, confidence=0.9, max_cycles=4)
    assert adata.layers["ffaves_corrections"].nnz > 0
    np.testing.assert_array_equal(adata.layers["ffaves"].toarray(), expected[-1 - original])
    np.testing.assert_array_equal(
        adata.layers["ffaves_corrections"].toarray(), expected[-1 - original] - 1 * (adata.X > 0)
    )


def test_ffaves_gives_any_cycle(adata):
    expected = plainly.ffaves(adata.X > 0)
    scp.pp.ffaves(adata, keep_cycles=True)
    table = scp.get.ffaves(adata)
    assert list(table["turned_on"]) == [(cycle & (adata.X == 0)).sum() for cycle in expected]
    assert list(table["turned_off"]) == [(~cycle & (adata.X > 0)).sum() for cycle in expected]
    listed = scp.get.ffaves_corrections(adata, cycle=2)
    rebuilt = adata.X > 0
    rebuilt[listed["cell"].astype(int), adata.var_names.get_indexer(listed["gene"])] = (
        listed["correction"] == "turned on"
    )
    np.testing.assert_array_equal(rebuilt, expected[1])

    scp.pp.ffaves(adata, cycle=2)
    np.testing.assert_array_equal(adata.layers["ffaves"].toarray(), expected[1])
    pd.testing.assert_frame_equal(scp.get.ffaves(adata), table)
    with pytest.raises(KeyError, match="keep_cycles=True"):  # Those of the earlier run are gone.
        scp.get.ffaves_corrections(adata, cycle=1)


@pytest.mark.parametrize("original", [False, True])
def test_every_step_of_every_cycle_follows_its_definition(adata, original):
    steps = []
    plainly.ffaves(adata.X > 0, original=original, alpha=0.9, steps=steps)
    scp.pp.ffaves(adata, original=original, confidence=0.9, keep_cycles=True)
    table = scp.get.ffaves(adata)
    assert list(table["false_positives"]) == [step["false positive"].sum() for step in steps]
    assert list(table["carried"]) == [step["carried"].sum() for step in steps]
    for name, flag in {"false positive": 2, "false negative": 4, "retracted": 8, "carried": 16}.items():
        assert any(step[name].any() for step in steps)
        for cycle, step in enumerate(steps, 1):
            np.testing.assert_array_equal(adata.layers[f"ffaves_cycle_{cycle}"].toarray() & flag > 0, step[name])


def test_accuracy_is_the_precision_and_recall_of_each_cycle(adata):
    observed, cells = adata.X > 0, np.arange(adata.n_obs) % 3 > 0
    cycles = plainly.ffaves(observed, max_cycles=3)
    truth = adata.layers["truth"] = cycles[1] ^ (np.random.default_rng(0).random(adata.shape) < 0.1)
    scp.pp.ffaves(adata, max_cycles=3, keep_cycles=True)
    expected = [
        [score(truth[entries] == state, corrected[entries] == state) for score in (precision_score, recall_score)]
        for corrected in cycles
        for state, entries in ((True, ~observed & cells[:, None]), (False, observed & cells[:, None]))
    ]
    table = scp.get.ffaves_accuracy(adata, mask_obs=cells)
    np.testing.assert_allclose(table[["precision", "recall"]].fillna(0), expected)


def test_results_are_the_same_when_evidence_and_edges_outgrow_their_memory(monkeypatch):
    adata = simulate(100, 400)
    corrected, expected = scp.pp.ffaves(adata, copy=True).layers["ffaves"], weights(adata, flavor="continuous")
    monkeypatch.setattr(evidence, "_MOST_HELD", 50)
    monkeypatch.setattr(continuous_weights, "_MOST_HELD", 2000)
    assert (scp.pp.ffaves(adata, copy=True).layers["ffaves"] != corrected).nnz == 0
    np.testing.assert_array_equal(weights(adata, flavor="continuous"), expected)


def test_ffaves_warns_and_returns_without_convergence(adata):
    with pytest.warns(UserWarning, match="did not converge in 1 cycles"):
        scp.pp.ffaves(adata, max_cycles=1, original=True)
    assert not adata.uns["ffaves"]["converged"]
    np.testing.assert_array_equal(adata.layers["ffaves"].toarray(), plainly.ffaves(adata.X > 0, original=True)[0])


def test_thresholds_and_masks_choose_what_takes_part(adata):
    cutoffs, mask = np.arange(adata.n_vars) % 3, np.arange(adata.n_vars) % 5 > 0
    expected = cutoffs < adata.X
    expected = plainly.ffaves(expected, mask=mask)[-1]
    for threshold in (cutoffs, pd.Series(cutoffs, adata.var_names)[::-1]):
        scp.pp.ffaves(adata, threshold=threshold, mask_var=mask)
        np.testing.assert_array_equal(adata.layers["ffaves"].toarray(), expected)
    adata.X /= 10
    scp.pp.ffaves(adata, threshold=0.1)
    np.testing.assert_array_equal(
        (adata.layers["ffaves"] - adata.layers["ffaves_corrections"]).toarray(), adata.X > 0.1
    )


def test_fitted_thresholds_are_the_best_observed_values(adata):
    adata.X[:, 5:30] += 1  # Genes without zeros.
    scp.pp.ffaves(adata, threshold=2)
    scp.pp.ffaves_thresholds(adata)
    changed = adata.layers["ffaves_corrections"].toarray().any(axis=0)
    assert list(scp.get.ffaves_thresholds(adata)["gene"]) == list(adata.var_names[changed])
    for gene in np.flatnonzero(changed):
        values, on = adata.X[:, gene], adata.layers["ffaves"].toarray()[:, gene]
        best = min(np.unique(values), key=lambda v: ((values >= v) != on).sum())
        assert adata.var["ffaves_threshold"].iloc[gene] == best
        np.testing.assert_array_equal(
            values > adata.var["ffaves_threshold_cutoff"].iloc[gene], (values >= best) & (values > 0)
        )
    assert (adata.var["ffaves_threshold_cutoff"][~changed] == 2).all()


@pytest.mark.parametrize("container", [np.asarray, sparse.csr_matrix, sparse.csc_array, lambda x: x.astype(np.int64)])
def test_imputation_fills_false_zeros_from_neighbours_and_nothing_else(adata, container):
    values = adata.X.copy()
    adata.layers["counts"], adata.X = container(values), -values
    points = adata.obsm["X_near"] = np.random.default_rng(0).normal(size=(adata.n_obs, 3))
    scp.pp.ffaves(adata, layer="counts", threshold=1)
    scp.pp.ffaves_impute(adata, use_rep="X_near", n_neighbors=7)
    corrections, expected = adata.layers["ffaves_corrections"].toarray(), values.copy()
    for cell, gene in np.argwhere(corrections > 0):
        donors = (values[:, gene] > 1) & (corrections[:, gene] == 0)
        near = np.linalg.norm(points - points[cell], axis=1).argsort()[1:8]
        expected[cell, gene] = np.mean([values[donors, gene].mean(), *values[near[donors[near]], gene]])
    imputed = sparse.csr_array(adata.layers["ffaves_imputed"]).toarray()
    np.testing.assert_allclose(imputed, expected, rtol=1e-6)
    np.testing.assert_array_equal(imputed[corrections <= 0], values[corrections <= 0])
    np.testing.assert_array_equal(sparse.csr_array(adata.layers["counts"]).toarray(), values)
    np.testing.assert_array_equal(scp.get.ffaves_impute(adata)["value"], imputed[corrections > 0])
    assert adata.uns["ffaves_imputed"]["n_filled"] == (corrections > 0).sum() > 0


def test_components_fitted_to_a_sample_fill_as_well_and_are_seeded(monkeypatch):
    adata = scp.datasets.entropy_sorting_synthetic()
    scp.pp.ffaves(adata, threshold="threshold", max_cycles=2)
    entries = (adata.layers["ffaves_corrections"] > 0).toarray()

    def errors(**options):
        imputed = scp.pp.ffaves_impute(adata, copy=True, **options).layers["ffaves_imputed"]
        return (imputed - adata.layers["complete"]).toarray()[entries]

    with_all = errors()
    monkeypatch.setattr(imputation, "_FITTED_CELLS", 300)
    monkeypatch.setattr(imputation, "_FITTED_GENES", 300)
    first, again, other = (errors(rng=seed) for seed in (1, 1, 2))
    np.testing.assert_array_equal(first, again)
    assert not np.array_equal(first, other)
    assert np.linalg.norm(first) < 1.02 * np.linalg.norm(with_all)


@pytest.mark.parametrize("shape", SHAPES, ids=str)
def test_weights_follow_their_definitions(shape):
    adata = simulate(*shape, seed=shape[1])
    expected = plainly.binary_weights(adata.X > 0, dropout=0, repeats=1)
    np.testing.assert_allclose(weights(adata, flavor="binary", dropout=0), expected, rtol=1e-9, atol=1e-14)
    adata.X *= np.random.default_rng(0).uniform(0.5, 2, adata.shape).astype(np.float32)  # No ties between candidates.
    adata = adata[:, 1:].copy()
    for flavor in ("continuous", "cesfw"):
        expected = plainly.continuous_weights(adata.X, min_cells=6, flavor=flavor)
        np.testing.assert_allclose(weights(adata, flavor=flavor, min_cells=6), expected, rtol=1e-4)


def test_dropout_is_uniform_and_seeded(adata):
    ours = weights(adata, flavor="binary", dropout=0.2, n_repeats=200)
    expected = plainly.binary_weights(adata.X > 0, dropout=0.2, repeats=200)
    assert np.nanmean(abs(ours - expected)) < 0.05 * np.nanmean(expected)
    first, again, other = (weights(adata, flavor="binary", rng=seed) for seed in (1, 1, 2))
    np.testing.assert_array_equal(first, again)
    assert not np.array_equal(first, other, equal_nan=True)


def test_default_flavor_follows_the_matrix_and_the_options(adata):
    scp.pp.ffaves(adata)
    options = {}, {"layer": "ffaves"}, {"threshold": 1}, {"dropout": 0}, {"original": True}, {"log": True}
    flavors = [scp.pp.esfw(adata, copy=True, **given).uns["esfw"]["params"]["flavor"] for given in options]
    assert flavors == ["adjusted", "adjusted", "binary", "binary", "binary", "continuous"]


def test_log_option(adata):
    expected = weights(AnnData(np.log1p(adata.X)), flavor="continuous")
    np.testing.assert_allclose(weights(adata, log=True), expected, rtol=1e-5)


def test_selection_feeds_pca(adata):
    sc.pp.log1p(adata)
    scp.pp.esfw(adata, n_top_genes=20)
    table = scp.get.esfw(adata)
    assert table["weight"].is_monotonic_decreasing
    assert list(table["selected"]) == list(table["rank"] <= 20)
    adata.var["highly_variable"] = adata.var["esfw_selected"]
    sc.pp.pca(adata, n_comps=5)
    np.testing.assert_array_equal(adata.varm["PCs"].any(axis=1), adata.var["esfw_selected"])
    with pytest.warns(UserWarning, match="have a positive weight"):
        scp.pp.esfw(adata, n_top_genes=1000)
    np.testing.assert_array_equal(adata.var["esfw_selected"], adata.var["esfw_weight"] > 0)


@pytest.mark.parametrize("flavor", ["adjusted", "binary", "continuous"])
def test_batch_key_demotes_genes_that_follow_the_batch(flavor):
    adata, rng = simulate(600, 100), np.random.default_rng(0)
    adata.obs["batch"] = np.arange(600) % 3
    in_batch = (adata.obs["batch"].to_numpy() == 0)[:, None] & (rng.random((600, 12)) < rng.uniform(0.7, 0.95, 12))
    adata.X[:, -12:] = 5 * (in_batch | (rng.random((600, 12)) < 0.01))
    selected = [
        scp.pp.esfw(adata, flavor=flavor, n_top_genes=40, batch_key=key, copy=True)
        .var["esfw_selected"]
        .iloc[-12:]
        .sum()
        for key in (None, "batch")
    ]
    assert selected[0] >= 4
    assert selected[1] == 0


def test_cesfw_leaves_out_genes_that_sort_with_a_batch():
    adata = simulate(400, 100)
    adata.X = adata.X.clip(max=1)
    adata.obs["batch"] = adata.X[:, 5] = adata.obs["type"] == "1"
    ep = plainly.continuous_scores(plainly.scale(adata.X), adata.X[:, [5]], "cesfw")[1][:, 0]
    kept = (ep <= 0) & (np.arange(100) != 5)
    assert 10 < kept.sum() < 95
    np.testing.assert_array_equal(
        weights(adata, flavor="cesfw", batch_key="batch"), weights(adata, flavor="cesfw", mask_var=kept)
    )


@pytest.mark.parametrize("options", [{"flavor": "binary", "dropout": 0}, {"flavor": "continuous"}])
def test_batch_weights_are_mean_quantiles(options):
    adata = simulate(402, 80)
    adata.obs["batch"] = ["a"] * 250 + ["b"] * 147 + ["tiny"] * 3 + [None] * 2
    with pytest.warns(UserWarning, match="too few cells to weigh genes: tiny"):
        ours = weights(adata, batch_key="batch", **options)
    within = pd.DataFrame({name: weights(adata[adata.obs["batch"] == name], **options) for name in "ab"})
    expected = within.rank(method="max", pct=True).where(within > 0, 0) @ [250 / 397, 147 / 397]
    np.testing.assert_allclose(ours, expected.where(within.notna().any(axis=1)))


@pytest.mark.parametrize(
    ("overlap", "ess", "ep"), [(9, 0.420267, 0.088403), (5, 0.015351, -0.033149), (1, -0.15734, -0.071857)]
)
def test_scores_of_the_papers_toy_pair(overlap, ess, ep):
    cells = np.arange(30)
    adata = AnnData(np.column_stack([cells < 10, (cells >= 10 - overlap) & (cells < 22 - overlap)]))
    scp.tl.entropy_sort_scores(adata, genes=["0", "1"])
    pair = scp.get.entropy_sort_scores(adata).iloc[0]
    assert (pair["ess"], pair["ep"], pair["overlap"]) == pytest.approx((ess, ep, overlap), abs=1e-6)
    points = scp.get.entropy_sort_curve(adata, "1", "0").set_index("point")
    (x, observed), (x0, top), (end, lowest) = points.loc[["observed", "independent", "sorted"]].to_numpy()
    assert top == pytest.approx(0.970951, abs=1e-6)
    assert (observed - lowest) / abs(end - x) - top / abs(end - x0) == pytest.approx(ep, abs=1e-6)
    assert pair["sort_gain"] == pytest.approx((top - observed) / (top - lowest), rel=1e-5)
    assert pair["sort_direction"] == np.sign(ess)


def test_binary_ess_is_signed_mutual_information(adata):
    on = adata.X[:, :12] > 0
    scp.tl.entropy_sort_scores(adata, genes=adata.var_names[:12], sign="expression")
    information = np.array([[mutual_info_score(a, b) for a in on.T] for b in on.T])
    expected = np.sign(np.corrcoef(on.T)) * information / np.maximum.outer(*[information.diagonal()] * 2)
    np.testing.assert_allclose(adata.varp["entropy_sort_ess"][:12, :12].toarray(), expected, atol=1e-6)


def test_binary_scores_and_their_factors_follow_their_definition(adata):
    scp.tl.entropy_sort_scores(adata, genes=adata.var_names)
    table = scp.get.entropy_sort_scores(adata)
    pairs = tuple(adata.var_names.get_indexer(table[name]) for name in ("gene", "partner"))
    terms, _ = plainly.binary_terms(plainly.orient(adata.X > 0)[0])
    terms["ep"] = np.nan_to_num(terms["first"] - terms["chance"])
    assert len(table) == 90 * 89
    for name in ("ess", "ep", "sort_weight"):
        np.testing.assert_allclose(table[name], terms[name][pairs], atol=1e-6)
    np.testing.assert_array_equal(table["sort_direction"] > 0, terms["positive"][pairs])


@pytest.mark.parametrize("percentile", [50, 97.5, 99.9, 100])
@pytest.mark.parametrize("flavor", ["continuous", "cesfw"])
def test_continuous_scores_follow_their_definition(adata, flavor, percentile):
    adata.X = adata.X * np.random.default_rng(0).uniform(0.5, 2, adata.shape)
    scp.tl.entropy_sort_scores(adata, genes=adata.var_names, flavor=flavor, percentile=percentile)
    ess, ep = plainly.continuous_scores(*[plainly.scale(adata.X, percentile)] * 2, flavor)
    np.testing.assert_allclose(adata.varp["entropy_sort_ess"].toarray(), ess, atol=1e-6)
    np.testing.assert_allclose(adata.varp["entropy_sort_ep"].toarray(), ep, rtol=1e-4, atol=1e-6)


@pytest.mark.parametrize("n_partners", [1, 4, 500])
@pytest.mark.parametrize("flavor", ["binary", "continuous", "cesfw"])
def test_top_partners_are_the_strongest(flavor, n_partners):
    adata = simulate(200, 300)
    mask, genes = np.arange(300) % 7 > 0, adata.var_names[::2]
    scp.tl.entropy_sort_scores(adata, genes=adata.var_names, flavor=flavor, key_added="all")
    scp.tl.entropy_sort_scores(adata, genes=genes, n_partners=n_partners, flavor=flavor, mask_var=mask, min_cells=0)
    every, top = adata.varp["all_ess"].toarray(), adata.varp["entropy_sort_ess"].toarray()
    np.testing.assert_array_equal(top[top != 0], every[top != 0])
    expected = -np.sort(-abs(every) * mask * (1 - np.eye(300)), axis=1)
    expected[:, n_partners:], expected[1::2] = 0, 0
    np.testing.assert_allclose(-np.sort(-abs(top), axis=1), expected, atol=1e-12)


def test_markers_have_scanpys_layout_and_a_g_test(adata):
    adata.obs.loc[adata.obs_names[:3], "type"] = None
    scp.tl.rank_genes_entropy_sort(adata, groupby="type")
    table = sc.get.rank_genes_groups_df(adata, "T/NK", key="rank_genes_entropy_sort")
    assert table["scores"].is_monotonic_decreasing
    group = (adata.obs["type"] == "T/NK").to_numpy()
    for row in table.iloc[[0, 1, -1]].itertuples():
        on = adata.X[:, adata.var_names.get_loc(row.names)] > 0
        change = np.log2((on[group].mean() + 1e-9) / (on[~group].mean() + 1e-9))
        test = stats.chi2_contingency(pd.crosstab(on, group), correction=False, lambda_="log-likelihood")
        assert row.scores == pytest.approx(np.sign(change) * mutual_info_score(on, group) / mutual_info_score(on, on))
        assert (row.logfoldchanges, np.log(row.pvals)) == pytest.approx((change, np.log(test.pvalue)))
    np.testing.assert_allclose(table["pvals_adj"], stats.false_discovery_control(table["pvals"]))
    for values in (None, "logfoldchanges"):
        options = {"n_genes": 2, "values_to_plot": values, "dendrogram": False, "show": False}
        drawn = sc.pl.rank_genes_groups_dotplot(adata[3:].copy(), key="rank_genes_entropy_sort", **options)
        assert [label.get_text() for label in drawn["mainplot_ax"].get_xticklabels()][:2] == list(table["names"][:2])


def marker_scores(adata, name):
    """As genes × groups."""
    table = scp.get.rank_genes_entropy_sort(adata).pivot(index="gene", columns="group", values=name)
    return table.loc[adata.var_names, adata.obs["type"].cat.categories].to_numpy()


def test_the_original_signs_markers_by_the_rarer_states(adata):
    default, original = (
        marker_scores(scp.tl.rank_genes_entropy_sort(adata, "type", original=original, copy=True), "ess")
        for original in (False, True)
    )
    mostly_on = plainly.orient(adata.X > 0)[1]
    assert 0 < mostly_on.sum() < adata.n_vars
    np.testing.assert_array_equal(original, np.where(mostly_on[:, None], -default, default))


def test_continuous_markers_and_their_unions_follow_their_definitions(adata):
    adata.X = adata.X * np.random.default_rng(0).uniform(0.5, 2, adata.shape)
    scaled, members = plainly.scale(adata.X), pd.get_dummies(adata.obs["type"]).to_numpy(float)
    scp.tl.rank_genes_entropy_sort(adata, "type", flavor="continuous", min_cells=1)
    for name, expected in zip(("ess", "ep"), plainly.continuous_scores(scaled, members), strict=True):
        np.testing.assert_allclose(marker_scores(adata, name), expected, rtol=1e-4, atol=1e-6)
    scp.tl.combinatorial_markers(adata, "type", min_cells=1)
    unions, ess = zip(*(plainly.best_union(gene, members) for gene in scaled.T), strict=True)
    assert {union.sum() for union in unions} == {1, 2, 3}
    np.testing.assert_array_equal(adata.varm["combinatorial_markers"], unions)
    np.testing.assert_allclose(adata.var["combinatorial_markers_ess"], ess, atol=1e-6)


def test_markers_of_some_groups_from_raw(adata):
    expected = scp.get.rank_genes_entropy_sort(
        scp.tl.rank_genes_entropy_sort(adata, "type", copy=True), group=1, n_genes=5
    )
    adata.raw = adata
    adata = adata[:, :3].copy()
    scp.tl.rank_genes_entropy_sort(adata, "type", groups=["1"], n_genes=5, use_raw=True)
    pd.testing.assert_frame_equal(scp.get.rank_genes_entropy_sort(adata), expected)
    adata.obs["rare"] = np.arange(adata.n_obs) < 4
    with pytest.raises(ValueError, match="No group of 'rare' has min_cells=10 cells"):
        scp.tl.rank_genes_entropy_sort(adata, "rare")


@pytest.mark.parametrize("n_markers", [1, 2, 5])
def test_no_swap_improves_the_combinatorial_markers(n_markers):
    adata = simulate(200, 40)
    adata.obs["cluster"] = adata.obs["type"].cat.codes * 2 + np.arange(200) % 2
    scp.tl.combinatorial_markers(adata, "cluster", n_markers=n_markers, penalty=0.8)
    used = adata.var["combinatorial_markers_ess"].notna().to_numpy()
    unions = adata.varm["combinatorial_markers"][used].T[adata.obs["cluster"]].astype(float)
    scores = plainly.continuous_scores(plainly.scale(adata.X[:, used]), unions)[0]
    np.testing.assert_allclose(scores.diagonal(), adata.var["combinatorial_markers_ess"][used], atol=1e-6)
    scores = scores.clip(min=0)

    def objective(genes):
        return sum(scores[g].max() - 0.8 * max((scores[g, h] for h in genes - {g}), default=0) for g in genes)

    chosen = set(np.flatnonzero(adata.var["combinatorial_markers_selected"][used]))
    assert len(chosen) == n_markers
    assert adata.uns["combinatorial_markers"]["objective"] == pytest.approx(objective(chosen), abs=1e-6)
    swaps = itertools.product(chosen, set(range(used.sum())) - chosen)
    assert max(objective(chosen - {old} | {new}) for old, new in swaps) <= objective(chosen) + 1e-6


def test_a_gene_of_all_labelled_cells_marks_all_groups(adata):
    adata.obs["type"] = adata.obs["type"].cat.remove_categories("1")
    adata.X[:, 3] = adata.obs["type"].notna()
    scp.tl.combinatorial_markers(adata, "type")
    assert adata.varm["combinatorial_markers"][3].all()
    assert adata.var["combinatorial_markers_ess"].iloc[3] == pytest.approx(1)


def test_a_gene_of_two_types_marks_their_union():
    adata = scp.datasets.entropy_sorting_synthetic()
    adata = scp.tl.combinatorial_markers(adata[adata.obs["single"]], "type", n_markers=5, copy=True)
    assert scp.get.combinatorial_markers(adata, selected=False).set_index("gene")["groups"]["gene_0"] == [
        "type 1",
        "type 2",
    ]
    assert sorted(scp.get.combinatorial_markers(adata)["groups"]) == [[f"type {number}"] for number in range(1, 6)]


@pytest.mark.filterwarnings("error::FutureWarning:scpotency", "error::DeprecationWarning:scpotency")
def test_modules_recover_the_types(tmp_path):
    adata = scp.datasets.entropy_sorting_synthetic()
    marks_one = adata.var["kind"].str.startswith("type ") & (np.ravel(adata.layers["truth"][:1000].sum(axis=0)) > 130)
    for options in ({"n_modules": 5}, {"flavor": "binary", "min_size": 30}):
        scp.tl.gene_modules(adata, mask_var=marks_one, **options)
        assert adata.var["gene_module"][~marks_one].isna().all()
        assert adjusted_rand_score(adata.var["kind"][marks_one], adata.var["gene_module"].cat.codes[marks_one]) > 0.95
    assert adata.var["gene_module"].value_counts(sort=False).is_monotonic_decreasing
    adata.write_h5ad(tmp_path / "modules.h5ad")
    ax = scp.pl.gene_modules(anndata.read_h5ad(tmp_path / "modules.h5ad"))
    assert sum(len(points.get_offsets()) for points in ax.collections) == marks_one.sum()
    with pytest.warns(UserWarning, match="no modules"):
        scp.tl.gene_modules(adata, mask_var=np.arange(adata.n_vars) < 12)
    assert [text.get_text() for text in scp.pl.gene_modules(adata).get_legend().get_texts()] == ["None (12)"]


@pytest.mark.parametrize("flavor", ["continuous", "binary"])
def test_depth_alone_makes_no_modules(flavor):
    rng = np.random.default_rng(0)
    means = rng.lognormal(-0.5, 1, 150) * rng.lognormal(0, 0.4, (500, 1))
    adata = AnnData(rng.poisson(means).astype(np.float32))
    with pytest.warns(UserWarning, match="no structure.*There are no modules"):
        scp.tl.gene_modules(adata, mask_var=None, flavor=flavor, min_size=15)
    assert adata.var["gene_module"].isna().all()
    with pytest.warns(UserWarning, match="no structure.*Do not rely"):
        scp.tl.gene_modules(adata, mask_var=None, flavor=flavor, n_modules=2)
    assert adata.var["gene_module"].nunique() == 2


def streamed(adata, **options):
    """Run all that reads block by block, and return its results."""
    scp.pp.ffaves(adata, **options)
    scp.pp.esfw(adata, flavor="binary", batch_key="half", **options)
    scp.pp.esfw(adata, layer="ffaves", batch_key="half", key_added="adjusted", **options)
    scp.tl.entropy_sort_scores(adata, n_partners=3, **options)
    scp.tl.rank_genes_entropy_sort(adata, "type", **options)
    scp.tl.combinatorial_markers(adata, "type", flavor="binary", **options)
    names = "ffaves_corrections", "esfw", "entropy_sort_scores", "rank_genes_entropy_sort", "combinatorial_markers"
    return [scp.get.esfw(adata, key="adjusted"), *(getattr(scp.get, name)(adata) for name in names)]


@pytest.fixture(scope="module")
def tall():
    adata = simulate(2500, 60)
    adata.obs["half"] = np.arange(2500) % 2
    return adata, streamed(adata.copy(), n_jobs=1)


@pytest.mark.parametrize("container", ["csr", "csc", "int8", "float64", "backed", "backed dense", "lazy", "dask"])
def test_containers_and_threads_give_the_same_results(tall, container, tmp_path):
    adata, expected = tall[0].copy(), tall[1]
    if container in ("int8", "float64"):
        adata.X = adata.X.astype(container)
    elif container == "dask":
        adata.X = pytest.importorskip("dask.array").from_array(adata.X, chunks=(333, 25))
    elif container != "backed dense":
        adata.X = sparse.csc_matrix(adata.X) if container == "csc" else sparse.csr_matrix(adata.X)
    if container.startswith("backed"):
        adata.write_h5ad(tmp_path / "data.h5ad")
        adata = anndata.read_h5ad(tmp_path / "data.h5ad", backed="r")
    if container == "lazy":
        pytest.importorskip("xarray")
        adata.write_zarr(tmp_path / "data.zarr")
        adata = anndata.experimental.read_lazy(tmp_path / "data.zarr")
    for ours, theirs in zip(streamed(adata, n_jobs=3), expected, strict=True):
        pd.testing.assert_frame_equal(ours, theirs, check_exact=True, check_dtype=False, check_categorical=False)
    if container in ("csr", "csc", "int8", "float64"):
        continuous = partial(weights, flavor="continuous")
        np.testing.assert_array_equal(continuous(adata, n_jobs=3), continuous(tall[0], n_jobs=1))
        return
    for function in (partial(scp.pp.esfw, flavor="continuous"), scp.pp.ffaves_impute, scp.pp.ffaves_thresholds):
        with pytest.raises(ValueError, match=r"needs the matrix in memory.*GiB"):
            function(adata)


def test_threads_do_not_change_results_over_many_tasks():
    adata = simulate(100, 700)
    one, three = (scp.pp.ffaves(adata, n_jobs=n_jobs, copy=True).layers["ffaves"] for n_jobs in (1, 3))
    assert (one != three).nnz == 0
    for flavor in ("adjusted", "binary", "continuous"):
        np.testing.assert_array_equal(weights(adata, flavor=flavor, n_jobs=1), weights(adata, flavor=flavor, n_jobs=3))


@pytest.mark.parametrize("form", ["h5ad", "zarr"])
def test_results_are_plotted_after_saving(adata, form, tmp_path):
    adata.layers["truth"], adata.var["structured"] = adata.X > 1, np.arange(adata.n_vars) % 3 > 0
    adata.var_names = ["a$b$", *adata.var_names[1:]]
    scp.pp.ffaves(adata, keep_cycles=True, max_cycles=2)
    scp.pp.ffaves_thresholds(adata)
    scp.pp.ffaves_impute(adata)
    scp.pp.esfw(adata, flavor="binary", layer="ffaves", n_top_genes=30)
    scp.tl.entropy_sort_scores(adata, genes=adata.var_names[:10])
    scp.tl.rank_genes_entropy_sort(adata, "type")
    scp.tl.combinatorial_markers(adata, "type", n_markers=4)
    getattr(adata, f"write_{form}")(tmp_path / f"data.{form}")
    back = getattr(anndata, f"read_{form}")(tmp_path / f"data.{form}")
    drawn = {}
    for name in (
        *("ffaves", "ffaves_accuracy", "ffaves_thresholds", "ffaves_impute", "esfw", "esfw_accuracy"),
        *("entropy_sort_scores", "rank_genes_entropy_sort", "combinatorial_markers"),
    ):
        table = getattr(scp.get, name)
        pd.testing.assert_frame_equal(table(back), table(adata), check_dtype=False, check_categorical=False)
        drawn[name] = getattr(scp.pl, name)(back)
        drawn[name].figure.draw_without_rendering()
    np.testing.assert_array_equal(drawn["ffaves"].lines[0].get_ydata(), scp.get.ffaves(adata)["turned_on"])
    assert len(drawn["esfw"].collections[0].get_offsets()) == 30
    ess = adata.varp["entropy_sort_ess"].data
    np.testing.assert_array_equal(np.sort(drawn["entropy_sort_scores"].images[0].get_array(), axis=None), np.sort(ess))
    marked = adata.varm["combinatorial_markers"][adata.var["combinatorial_markers_selected"]].sum()
    assert len(drawn["combinatorial_markers"].collections[0].get_offsets()) == marked
    back.var["symbol"] = [None, "ONE", *back.var_names[2:]]
    title = scp.pl.entropy_sort_curve(back, "a$b$", "g1", gene_symbols="symbol").get_title()
    assert title.startswith("a\\$b\\$ and ONE")
    assert f"{abs(ess[1]):.3f}" in title

    precision, recall, _ = precision_recall_curve(adata.var["structured"], adata.var["esfw_weight"].fillna(-1))
    ours = scp.get.esfw_accuracy(adata)[["precision", "recall"]]
    np.testing.assert_allclose(ours, np.column_stack([precision, recall])[-2::-1][: len(ours)])


@pytest.mark.filterwarnings("error::RuntimeWarning")
def test_constant_genes_are_left_alone_and_score_nothing(adata):
    adata.X[:, 1], adata.X[:, 2] = 0, 7
    scp.pp.ffaves(adata)
    np.testing.assert_array_equal(adata.layers["ffaves"][:, 1:3].toarray(), adata.X[:, 1:3] > 0)
    for flavor in ("binary", "continuous"):
        assert np.isnan(weights(adata, flavor=flavor)[1:3]).all()
        with pytest.warns(UserWarning, match="No scores for g1, g2:"):
            scp.tl.entropy_sort_scores(adata, genes=adata.var_names[:5], flavor=flavor)
        assert not adata.varp["entropy_sort_ess"][1:3].toarray().any()
        assert len(scp.get.entropy_sort_scores(adata)) == 6
        scp.tl.rank_genes_entropy_sort(adata, "type", flavor=flavor)
        table = scp.get.rank_genes_entropy_sort(adata).set_index("gene")
        assert not table.isna().any(axis=None)
        assert (table.loc[["g1", "g2"], ["ess", "pvalue"]] == [0, 1]).all(axis=None)


@pytest.mark.parametrize("rate", [0.4, np.linspace(0.01, 2, 200)], ids=["one frequency", "many"])
@pytest.mark.parametrize(
    "run", [scp.pp.ffaves, *(partial(scp.pp.esfw, flavor=name) for name in ("adjusted", "binary", "continuous"))]
)
def test_noise_is_reported_until_one_pair_depends(run, rate):
    adata = AnnData(np.random.default_rng(0).poisson(rate, (500, 200)).astype(np.float32))
    with pytest.warns(UserWarning, match="no structure"):
        run(adata, key_added="result")
    assert not adata.uns["result"]["has_structure"]
    adata.X[:300, 77] = adata.X[:300, 78]
    run(adata, key_added="result")
    assert adata.uns["result"]["has_structure"]


def test_noise_is_not_corrected():
    adata = AnnData(np.random.default_rng(0).poisson(0.05, (4000, 50)).astype(np.float32))
    with pytest.warns(UserWarning, match="Do not rely"):
        scp.pp.ffaves(adata, original=True, max_cycles=2)
    np.testing.assert_array_equal(
        adata.layers["ffaves"].toarray(), plainly.ffaves(adata.X > 0, original=True, max_cycles=1)[0]
    )
    with pytest.warns(UserWarning, match="corrected nothing"):
        scp.pp.ffaves(adata)
    scp.pp.ffaves_thresholds(adata)
    scp.pp.ffaves_impute(adata)
    assert adata.layers["ffaves_corrections"].nnz == 0
    assert adata.uns["ffaves"]["converged"]
    np.testing.assert_array_equal(adata.layers["ffaves_imputed"], adata.X)
    with pytest.warns(UserWarning, match="selected none"):
        scp.pp.esfw(adata, flavor="continuous")
    assert not adata.var["esfw_selected"].any()
    for name in ("ffaves_thresholds", "ffaves_impute", "esfw"):
        assert getattr(scp.get, name)(adata).empty
        assert getattr(scp.pl, name)(adata).get_xlabel()


@pytest.mark.parametrize("n_cells", [1, 2, 5])
def test_very_few_cells_get_a_message(n_cells):
    adata = simulate(n_cells)
    for function in (scp.pp.ffaves, scp.pp.esfw, lambda data: scp.pp.esfw(data, flavor="binary")):
        with pytest.raises(ValueError, match="Use more cells"):
            function(adata)
    with pytest.raises(ValueError, match="min_cells"):
        scp.tl.entropy_sort_scores(adata)


@pytest.mark.parametrize(
    ("function", "options", "message"),
    [
        (scp.pp.ffaves, {"threshold": -1}, "negative or missing"),
        (scp.pp.ffaves, {"threshold": [1, 2]}, "one for each of 90 genes"),
        (scp.pp.ffaves, {"threshold": "absent"}, "not a column"),
        (scp.pp.ffaves, {"confidence": 99}, "below 1"),
        (scp.pp.ffaves, {"cycle": 0}, "whole number from 1"),
        (scp.pp.ffaves, {"layer": "scaled"}, "negative values"),
        (scp.pp.ffaves_impute, {}, "Run scp.pp.ffaves first"),
        (scp.pp.ffaves_thresholds, {}, "Run scp.pp.ffaves first"),
        (scp.pp.esfw, {"flavor": "seurat"}, "Choose from: 'adjusted', 'binary'"),
        (scp.pp.esfw, {"flavor": "adjusted", "original": True}, "not one of the authors'"),
        (scp.pp.ffaves, {"batch_key": "same", "original": True}, "knows no batches"),
        (scp.pp.esfw, {"layer": "scaled"}, "negative values"),
        (scp.pp.esfw, {"dropout": 1}, "below 1"),
        (scp.pp.esfw, {"n_top_genes": 0.5}, "whole number"),
        (scp.pp.esfw, {"layer": "missing"}, "NaN"),
        (scp.pp.esfw, {"batch_key": "absent"}, "no column 'absent'"),
        (scp.pp.esfw, {"mask_var": np.ones(90)}, "True or False"),
        (scp.tl.entropy_sort_scores, {"genes": ["g1", "G2"]}, "G2"),
        (scp.tl.entropy_sort_scores, {"sign": "both"}, "'rarer', 'expression'"),
        (scp.tl.gene_modules, {}, "Run scp.pp.esfw first"),
        (scp.tl.gene_modules, {"mask_var": np.arange(90) < 3}, "10 are needed"),
        (scp.tl.rank_genes_entropy_sort, {"groupby": "same"}, "two or more groups"),
        (scp.tl.combinatorial_markers, {"groupby": "same"}, "two or more"),
    ],
)
def test_bad_input_is_named_and_nothing_is_written(adata, function, options, message):
    adata.layers["scaled"], adata.layers["missing"], adata.obs["same"] = adata.X - 1, adata.X * np.nan, "x"
    before = repr(adata)
    with pytest.raises((ValueError, KeyError), match=message):
        function(adata, **options)
    assert repr(adata) == before


def test_too_many_pairs_are_refused():
    adata = AnnData(sparse.csr_matrix((10, 9000), dtype=np.float32))
    with pytest.raises(ValueError, match="81,000,000 pairs"):
        scp.tl.entropy_sort_scores(adata, genes=adata.var_names)
    with pytest.raises(ValueError, match="limit is 8,000"):
        scp.tl.gene_modules(adata, mask_var=None)


@pytest.mark.filterwarnings("ignore::anndata.ImplicitModificationWarning")
def test_views_get_results_and_their_parents_do_not(adata):
    scp.pp.ffaves(adata, keep_cycles=True, max_cycles=3)
    before, part = repr(adata), adata[10:, 5:]
    scp.pp.ffaves(part, max_cycles=3)
    np.testing.assert_array_equal(
        part.layers["ffaves"].toarray(), plainly.ffaves(adata.X[10:, 5:] > 0, max_cycles=3)[-1]
    )
    assert "ffaves_cycle_3" not in part.layers
    assert repr(adata) == before
    assert adata.uns["ffaves"]["params"]["keep_cycles"]


def test_top_partners_among_many_genes_fill_the_heat_map():
    adata = simulate(n_genes=600)
    scp.tl.entropy_sort_scores(adata, n_partners=10)
    ax = scp.pl.entropy_sort_scores(adata, show=False)
    names, image = [tick.get_text() for tick in ax.get_yticklabels()], ax.images[0].get_array()
    assert len(names) == 40
    assert image.count() > 0.15 * image.size
    stored = adata[:, names].varp["entropy_sort_ess"].toarray()
    np.testing.assert_allclose(image[stored != 0], stored[stored != 0])


def test_ffaves_shows_its_steps_only_until_it_counts_cycles(adata, monkeypatch, capsys):
    monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
    monkeypatch.setattr(threads, "_QUIET_SECONDS", 0)
    monkeypatch.setattr(threads, "tqdm", partial(threads.tqdm, mininterval=0))
    scp.pp.ffaves(adata, max_cycles=3)
    first_cycle, later = capsys.readouterr().err.split("FFAVES cycles:  33%", 1)
    assert "FFAVES step" in first_cycle
    assert "FFAVES step" not in later
