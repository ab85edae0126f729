"""Genes and signatures are not found for their own part in a score, for depth, or for the donors' own ways."""

import anndata
import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from gene_data import logs, simulated
from scipy import sparse, stats
from scored import rendered
from statsmodels.stats.meta_analysis import combine_effects

import scpotency as scp
from scpotency._core.scores.thinning import Thinning
from scpotency._core.stats import strata
from scpotency._core.stats.random_effects import Estimates, pool_samples
from scpotency._matrix import as_block, containers

pytestmark = pytest.mark.filterwarnings("ignore:None of the")

MYC = "HALLMARK_MYC_TARGETS_V1"


def result(name, adata, *args, **options):
    getattr(scp.tl, name)(adata, *args, **options)
    return getattr(scp.get, name)(adata)


def ranking(adata, **options):
    return result("rank_genes_potency", adata, **options).set_index("gene")


def entropies(adata, **options):
    ring = pd.DataFrame({"source": adata.var_names, "target": np.roll(adata.var_names, 1)})
    return result("rank_genes_entropy", adata, "arm", network=ring, **options).set_index("gene")


def with_donors(n_donors=6, **options):
    adata = simulated(**options)
    adata.obs["mouse_id"] = np.random.default_rng(1).integers(n_donors, size=adata.n_obs)
    adata.obs["arm"] = np.where(adata.obs["mouse_id"] % 2, "b", "a")
    return adata


@pytest.fixture(scope="module")
def clones():
    """One population, whose cells differ in depth and by counting alone."""
    source = scp.datasets.intestine()
    profile = np.ravel(source[source.obs["label"] == "Crypt"].X.mean(axis=0))
    rng = np.random.default_rng(0)
    counts = rng.poisson(np.outer(rng.lognormal(7.3, 0.45, 1200), profile / profile.sum()))
    adata = anndata.AnnData(sparse.csr_matrix(counts, dtype=np.float32), var=source.var)
    for score in (scp.tl.potency, scp.tl.signalling_entropy, scp.tl.ccat, scp.tl.expression_entropy):
        score(adata)
    scp.tl.potency_states(adata, score="ccat", n_states=2)
    return adata


@pytest.mark.parametrize(
    "options",
    [
        *({"score": name} for name in ("potency", "potency_smoothed", "signalling_entropy", "ccat")),
        {"score": "expression_entropy", "expressed_only": True},
        {"top_state": True},
    ],
)
def test_one_population_has_no_genes(clones, options):
    assert ranking(clones, calibrate=False, **options)["significant"].sum() >= 3
    table = ranking(clones, **options)
    assert clones.uns["rank_genes_potency"]["params"]["rescored"]
    assert not table["significant"].any()
    assert (table["pvalue"].dropna() < 0.05).mean() < 0.06


def test_an_entropy_over_gene_sets_is_computed_again_after_saving_and_sorting(clones, tmp_path):
    scp.tl.expression_entropy(clones, gene_sets="hallmark", copy=True).write_h5ad(tmp_path / "a.h5ad")
    adata = anndata.read_h5ad(tmp_path / "a.h5ad")[:, ::-1].copy()
    assert ranking(adata, score="expression_entropy", calibrate=False)["significant"].sum() >= 3
    assert not ranking(adata, score="expression_entropy")["significant"].any()
    assert adata.uns["rank_genes_potency"]["params"]["rescored"]
    del adata.uns["expression_entropy"]["gene_sets"]  # As earlier releases stored it.
    with pytest.warns(UserWarning, match="not stored.*Score the cells again"):
        ranking(adata, score="expression_entropy")


def test_the_terms_of_a_score_are_no_signature(clones):
    terms = ranking(clones[:600].copy(), score="potency", calibrate=False).index[:60]
    row = result("signature_test", clones[600:].copy(), list(terms), score="potency", n_draws=199).iloc[0]
    assert row["pvalue_genes"] == 0.005
    assert row["pvalue"] > 0.05


def test_a_real_hierarchy_keeps_its_genes_and_is_not_led_by_ribosomes(intestine):
    scp.tl.potency(intestine, n_steps=0)
    plain, table = ranking(intestine, calibrate=False), ranking(intestine)
    assert table["significant"][plain["t"].abs().nlargest(200).index].mean() > 0.95
    found = table[table["significant"]]
    assert (found["coefficient"] / (1 + found["mean_expression"])).is_monotonic_decreasing
    assert list(table.index[:15]) == list(found.index[:15])
    assert table.index[:15].str.match("Rp[ls]").sum() <= 3
    np.testing.assert_allclose(found["coefficient_per_sd"], found["coefficient"] * intestine.obs["potency"].std())


def test_depth_is_a_covariate():
    adata = simulated(n_cells=30)  # So few cells get a straight line, and one spread.
    table = ranking(adata, covariates="cycle")
    cells = adata.obs.assign(depth=np.log1p(np.ravel(adata.X.sum(axis=1))))
    for gene, y in list(logs(adata).items())[::10]:
        fit = smf.ols("y ~ signalling_entropy + cycle + depth", cells.assign(y=y)).fit()
        expected = fit.params["signalling_entropy"], fit.tvalues["signalling_entropy"]
        np.testing.assert_allclose(table.loc[gene, ["coefficient", "t"]].astype(float), expected, rtol=1e-4)


def test_a_score_that_cannot_be_computed_again_is_reported(intestine):
    adata = intestine[::10].copy()
    network = scp.datasets.ppi_network("string")
    scp.tl.ccat(adata, network=network)
    with pytest.warns(UserWarning, match="network of your own. Pass that as network="):
        ranking(adata)
    ranking(adata, network=network)
    assert adata.uns["rank_genes_potency"]["params"]["rescored"]
    adata.layers["other"] = adata.X[np.random.default_rng(0).permutation(adata.n_obs)]
    with pytest.warns(UserWarning, match="This matrix gives other values"):
        ranking(adata, network=network, layer="other")


def test_samples_are_pooled_as_in_statsmodels():
    rng = np.random.default_rng(0)
    information = rng.uniform(5, 50, (7, 1))
    values = 1 + rng.normal(size=(7, 1))
    pooled = pool_samples([Estimates(values, information, 0 * values)], np.array([2.0]), np.zeros(1))
    expected = combine_effects(values[:, 0], 2 / information[:, 0], method_re="dl", use_t=True)
    assert pooled.estimate.item() == pytest.approx(expected.mean_effect_re)
    # One gene has no others to borrow from.
    assert pooled.t.item() == pytest.approx(expected.mean_effect_re / expected.sd_eff_w_re_hksj)
    assert pooled.df.item() == 6


def pooled_pvalues(values):
    ones = np.ones(values.shape)
    pooled = pool_samples([Estimates(values, ones, 0 * ones)], ones[0], np.arange(values.shape[1]) % 97)
    return 2 * stats.t.sf(np.abs(pooled.t), pooled.df)


def test_a_few_genes_that_vary_between_donors_are_not_found():
    sd = np.where(np.arange(5000) < 100, 5, 1)
    trials = [pooled_pvalues(np.random.default_rng(seed).normal(0, sd, (3, 5000))) for seed in range(20)]
    assert sum(pvalues.min() < 0.05 / 5000 for pvalues in trials) <= 3


def test_six_donors_give_strong_evidence_but_not_that_of_thousands():
    values = np.random.default_rng(0).normal(size=(6, 5000))
    values[:, :50] += 8
    pvalues = pooled_pvalues(values)[:50]
    assert 1e-16 < pvalues.min() < pvalues.max() < 0.05 / 5000


def test_each_sample_has_its_own_slope():
    adata = with_donors(n_cells=600)
    table = ranking(adata, calibrate=False, covariates="cycle")
    assert adata.uns["rank_genes_potency"]["params"]["sample_key"] == "mouse_id"
    assert table["significant"][adata.var_names[:20]].all()
    for gene, y in list(logs(adata).items())[::15]:
        by_donor = adata.obs.assign(y=y).groupby("mouse_id")
        fits = [smf.ols("y ~ signalling_entropy + cycle", cells).fit() for _, cells in by_donor]
        variance = sum(fit.ssr for fit in fits) / sum(fit.df_resid for fit in fits)
        slopes, errors = np.transpose([(fit.params.iloc[1], fit.normalized_cov_params.iloc[1, 1]) for fit in fits])
        expected = combine_effects(slopes, variance * errors, method_re="dl")
        mean = expected.mean_effect_re if expected.tau2 > 0 else expected.mean_effect_fe
        assert table["coefficient"][gene] == pytest.approx(mean, rel=1e-4)


def test_one_donors_gene_is_not_the_populations():
    adata = with_donors(n_cells=1200, n_genes=200, effect=0, mean=10)
    counts, score = adata.X.toarray(), adata.obs["signalling_entropy"].to_numpy()
    odd = (adata.obs["mouse_id"] == 0).to_numpy()
    counts[odd, 0] = np.random.default_rng(0).poisson(10 * np.exp(score[odd]))
    counts[:, 1] = np.random.default_rng(0).poisson(10 * np.exp(0.3 * score))
    adata.X = counts
    assert list(ranking(adata, sample_key=False)["significant"][adata.var_names[:2]]) == [True, True]
    assert list(ranking(adata)["significant"][adata.var_names[:2]]) == [False, True]


@pytest.mark.parametrize("sample_key", [None, False])
@pytest.mark.parametrize("run", [ranking, entropies])
def test_within_equals_each_level_on_its_own(run, sample_key, monkeypatch, tmp_path):
    adata = with_donors(n_cells=500)
    adata.obs["arm"] = np.where(adata.obs["cycle"] > 0, "a", "b")
    alone = run(adata[adata.obs["batch"] == "d"].copy(), sample_key=sample_key)
    monkeypatch.setattr(containers, "BLOCK_VALUES", 2**12)
    monkeypatch.setattr(strata, "_SUMS_PER_PASS", 1000)
    table = run(adata, within="batch", sample_key=sample_key)
    own = table[table["within"] == "d"].loc[alone.index]
    np.testing.assert_allclose(own[["t", "pvalue"]], alone[["t", "pvalue"]], rtol=1e-5)
    if run is ranking:
        np.testing.assert_allclose(table["pvalue_adj"], np.minimum(table["pvalue"] * 3 * adata.n_vars, 1))

    adata.write_h5ad(tmp_path / "within.h5ad")
    adata = anndata.read_h5ad(tmp_path / "within.h5ad")
    key = "rank_genes_potency" if run is ranking else "rank_genes_entropy"
    assert "in d" in rendered(getattr(scp.pl, key)(adata, within="d")).get_title()
    up = own.index[own["significant"] & (own["t"] > 0)]
    assert set(result("potency_signature", adata, key=key, within="d").query("sign > 0")["gene"]) == set(up)
    with pytest.raises(ValueError, match="Name one with within="):
        scp.tl.enrichment(adata, key=key)
    adata.obs["batch"] = adata.obs["batch"].to_numpy()[::-1]
    with pytest.raises(ValueError, match="out of date"):
        getattr(scp.get, key)(adata)


@pytest.mark.parametrize("run", [ranking, entropies])
def test_too_few_samples_are_reported(run):
    adata = with_donors(n_donors=2, n_cells=200)
    adata.obs["kind"] = np.where(adata.obs["mouse_id"] == 0, "x", "y")
    with pytest.warns(UserWarning, match="No gene could be tested: .*sample_key=False"):
        assert run(adata, within="kind")["t"].isna().all()
    adata = with_donors(n_cells=200)
    adata.obs["kind"] = np.where(np.arange(200) < 1, "lone", "common")
    with pytest.warns(UserWarning, match="No gene could be tested in lone"):
        assert run(adata, within="kind").query("within == 'common'")["t"].notna().all()


@pytest.mark.parametrize("paired", [False, True])
def test_local_entropy_and_signatures_by_sample(paired):
    adata = with_donors(n_cells=480, effect=0)
    adata.obs["mouse_id"], adata.obs["arm"] = np.arange(480) % (4 if paired else 8), np.tile([*"aaaabbbb"], 60)
    noise = np.random.default_rng(0).lognormal(0, 1, (8, adata.n_vars))[np.arange(480) % 8]
    adata.X = np.random.default_rng(0).multinomial(2000, noise / noise.sum(axis=1, keepdims=True)).astype(np.float32)
    table = entropies(adata)
    assert entropies(adata, sample_key=False)["significant"].mean() > 0.5
    assert not table["significant"].any()

    test = stats.ttest_rel if paired else stats.ttest_ind
    ring = pd.DataFrame({"source": adata.var_names, "target": np.roll(adata.var_names, 1)})
    values = result("local_entropy", adata, network=ring)[table.index].astype(float)
    means = values.groupby(np.arange(480) % 8).mean()
    np.testing.assert_allclose(table["difference"], means[:4].mean() - means[4:].mean(), atol=1e-6)
    plain = test(means[:4], means[4:]).statistic
    assert (np.abs(table["t"]) <= np.abs(plain) + 1e-3).all()
    assert np.isclose(table["t"], plain, atol=1e-3).mean() > 0.3  # Those whose own scatter is above the prior.

    genes = list(adata.var_names[:10])
    means = logs(adata)[genes].mean(axis=1).groupby(np.arange(480) % 8).mean()
    row = result("signature_test", adata, genes, groupby="arm", alternative="two-sided", n_draws=99).iloc[0]
    np.testing.assert_allclose(row[["t_samples", "pvalue_samples"]], test(means[:4], means[4:]), rtol=1e-3)


def test_half_the_depth_is_no_difference(intestine):
    adata, rng = intestine[::3].copy(), np.random.default_rng(0)
    is_halved = rng.random(adata.n_obs) < 0.5
    adata.obs["arm"] = np.where(is_halved, "half", "whole")
    adata.X.data = rng.binomial(adata.X.data.astype(int), np.where(is_halved, 0.5, 1).repeat(np.diff(adata.X.indptr)))
    assert result("rank_genes_entropy", adata, "arm", calibrate=False)["significant"].sum() > 100
    assert not result("rank_genes_entropy", adata, "arm")["significant"].any()
    row = result("signature_test", adata, MYC, groupby="arm", group="whole", n_draws=199).iloc[0]
    assert row["pvalue_genes"] == 0.005
    assert row["pvalue"] > 0.05


def test_thinning_is_binomial_and_matches_the_depths():
    rng = np.random.default_rng(0)
    sides = np.arange(2000) % 2
    counts = rng.poisson(np.outer(rng.lognormal(0, 0.3, 2000) * (1 + 2 * sides), rng.lognormal(-1, 1.5, 100)))
    thinning = Thinning.to_match(counts.sum(axis=1) * 1.0, sides, 0 * sides, None)
    thinned = thinning.before(lambda block: block.to_csr().toarray())(
        as_block(counts * np.float32(1), slice(0, 2000), start=0)
    )
    np.testing.assert_array_equal(thinned[::2], counts[::2])
    np.testing.assert_allclose(thinned, thinned.round(), atol=1e-3)
    assert stats.ks_2samp(thinned[::2].sum(axis=1), thinned[1::2].sum(axis=1)).pvalue > 0.05
    kept = thinning.kept[1::2, None]
    errors = (thinned[1::2] - counts[1::2] * kept) ** 2
    assert errors.sum() == pytest.approx((counts[1::2] * kept * (1 - kept)).sum(), rel=0.1)


def test_coexpressed_genes_are_not_enriched_by_chance():
    rng, found = np.random.default_rng(0), []
    adata = simulated(n_cells=200, n_genes=200)
    for _ in range(15):
        adata.obs["noise"] = rng.normal(size=adata.n_obs)
        scp.tl.rank_genes_potency(adata, score="noise")
        sets = {"together": list(adata.var_names[:10])}
        found.append(result("enrichment", adata, gene_sets=sets, method="rank", n_draws=200).iloc[0])
    found = pd.DataFrame(found)
    assert (found["pvalue_genes"] < 0.05).sum() >= 4
    assert (found["pvalue"] < 0.05).sum() <= 2
