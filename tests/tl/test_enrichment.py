"""Enrichment, against SciPy's tests, the running sum written out, and the null."""

import numpy as np
import pandas as pd
import pytest
from gene_data import simulated
from scipy import stats
from statsmodels.stats.multitest import multipletests

import scpotency as scp


@pytest.fixture(scope="module")
def _ranked():
    adata = simulated(n_genes=400)
    scp.tl.rank_genes_potency(adata)
    return adata


@pytest.fixture
def ranked(_ranked):
    return _ranked.copy()


def enriched(adata, gene_sets, **options):
    scp.tl.enrichment(adata, gene_sets=gene_sets, **options)
    return scp.get.enrichment(adata).set_index("gene_set")


def random_sets(adata, count, seed=0):
    rng = np.random.default_rng(seed)
    return {f"set{i}": list(rng.choice(adata.var_names, rng.integers(5, 80), replace=False)) for i in range(count)}


@pytest.mark.parametrize(("direction", "n_genes"), [("up", None), ("down", None), ("up", 50), ("down", 50)])
def test_fisher(ranked, direction, n_genes):
    sets = random_sets(ranked, 5) | {"planted": list(ranked.var_names[5:18])}
    table = enriched(ranked, sets, direction=direction, n_genes=n_genes)
    genes = scp.get.rank_genes_potency(ranked)
    t = genes["t"] if direction == "up" else -genes["t"]
    chosen = genes["significant"] & (t > 0) if n_genes is None else t.rank(ascending=False) <= n_genes
    for name, members in sets.items():
        inside = genes["gene"].isin(members)
        test = stats.fisher_exact(pd.crosstab(inside, chosen), alternative="greater")
        np.testing.assert_allclose(table.loc[name, ["odds_ratio", "pvalue_genes"]].astype(float), test)
        simes = multipletests(genes["pvalue"][inside], method="fdr_bh")[1].min()
        assert table["pvalue"][name] == pytest.approx(test.pvalue if n_genes is None else max(test.pvalue, simes))
        assert set(filter(None, table["genes"][name].split(", "))) == set(genes["gene"][inside & chosen])
    assert table.index[0] == "planted"


def test_running_sum(ranked):
    sets = random_sets(ranked, 10) | {"up": list(ranked.var_names[:10]), "down": list(ranked.var_names[10:20])}
    weighted, plain = (enriched(ranked, sets, method="rank", weight=weight, n_draws=999) for weight in (1, 0))
    genes = scp.get.rank_genes_potency(ranked).sort_values("t", ascending=False)
    for name, members in sets.items():
        inside = genes["gene"].isin(members).to_numpy()
        rises = genes["t"].abs() * inside
        walk = (rises.cumsum() / rises.sum() - (~inside).cumsum() / (~inside).sum()).to_numpy()
        peak = np.abs(walk).argmax()
        assert weighted["score"][name] == pytest.approx(walk[peak])
        edge = (genes[: peak + 1] if walk[peak] > 0 else genes[peak:])["gene"]
        assert set(weighted["genes"][name].split(", ")) == set(edge) & set(members)
        test = stats.ks_2samp(np.flatnonzero(inside), np.flatnonzero(~inside))
        assert abs(plain["score"][name]) == pytest.approx(test.statistic)
        assert plain["pvalue_genes"][name] == pytest.approx(test.pvalue, abs=0.08)
    assert set(weighted.index[:2]) == {"up", "down"}
    assert weighted["normalised_score"]["down"] < -1 < 1 < weighted["normalised_score"]["up"]


def test_null_p_values_are_calibrated(ranked):
    sets = random_sets(ranked, 2000)
    by_rank = enriched(ranked, sets, method="rank", n_draws=2000)["pvalue_genes"]
    by_fisher = enriched(ranked, sets, n_genes=100)["pvalue_genes"]
    assert 0.035 < (by_rank < 0.05).mean() < 0.065
    assert 0.015 < (by_fisher < 0.05).mean() < 0.06


def test_seed_decides_and_threads_do_not(ranked):
    sets = random_sets(ranked, 5)
    one, two, other = (
        enriched(ranked, sets, method="rank", n_draws=20_000, **options)
        for options in ({"n_jobs": 1}, {"n_jobs": 2}, {"rng": 1})
    )
    pd.testing.assert_frame_equal(one, two)
    assert not one.equals(other)


def test_gmt_in_human_symbols_equals_embedded_sets_on_mouse(intestine, tmp_path):
    scp.tl.ccat(intestine)
    scp.tl.rank_genes_potency(intestine, score="ccat")
    name = "HALLMARK_MYC_TARGETS_V1"
    path = tmp_path / "sets.gmt"
    path.write_text("\t".join(["mine", "", *scp.datasets.gene_sets(name)[name]]))
    table = enriched(intestine, ["hallmark", path, {"mouse": ["Rps2", "Rps3", "Rpl6", "Npm1", "Apoa4"]}])
    assert set(table.index[:2]) == {"mine", name}
    assert table["overlap"]["mine"] == pytest.approx(table["overlap"][name], abs=2)
    assert list(table.loc["mouse", ["size", "overlap"]]) == [5, 4]


def test_orthologues_given_for_the_ranking_carry_over(ranked):
    human = list(ranked.var_names)
    expected = enriched(ranked, ["hallmark", {"mine": human[:12]}])
    ranked.var_names = [f"fly_{number}x" for number in range(ranked.n_vars)]
    scp.tl.rank_genes_potency(ranked, orthologs=dict(zip(ranked.var_names, human, strict=True)))
    found = enriched(ranked, ["hallmark", {"mine": human[:12]}])
    pd.testing.assert_series_equal(found["pvalue"], expected["pvalue"])


def test_nothing_to_find(ranked):
    with pytest.warns(UserWarning, match="No gene set has 5"):
        assert enriched(ranked, {"small": list(ranked.var_names[:2])}).empty
    with pytest.warns(UserWarning, match="None of the"):
        scp.tl.rank_genes_potency(ranked, alpha=1e-300)
    with pytest.warns(UserWarning, match="No gene is significantly up"):
        assert (enriched(ranked, "hallmark")["pvalue"] == 1).all()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"method": "gsea"}, "Choose from: 'fisher'"),
        ({"n_genes": -5}, "n_genes"),
        ({"gene_sets": {"a": ["no such gene"]}}, "none of the ranked genes"),
        ({"gene_sets": ["hallmark", {"HALLMARK_HYPOXIA": ["MYC"]}]}, "Two different gene sets"),
    ],
)
def test_bad_options_write_nothing(ranked, options, message):
    with pytest.raises(ValueError, match=message):
        scp.tl.enrichment(ranked, **options)
    assert "enrichment" not in ranked.uns


@pytest.mark.parametrize("function", [scp.tl.enrichment, scp.tl.potency_signature])
def test_another_kind_of_ranking_is_refused(ranked, function):
    ranked.uns["rank_genes_groups"] = {"params": {}, "names": np.zeros(3)}
    with pytest.raises(ValueError, match=r"no result of scpotency\. Run scp\.tl\.rank_genes_potency or"):
        function(ranked, key="rank_genes_groups")


def test_an_enrichment_is_stale_once_its_ranking_is_redone(ranked):
    enriched(ranked, "hallmark")
    scp.tl.rank_genes_potency(ranked, covariates="cycle")
    for namespace in (scp.get, scp.pl):
        with pytest.raises(ValueError, match=r"has been replaced.* scp\.tl\.enrichment again"):
            namespace.enrichment(ranked)
