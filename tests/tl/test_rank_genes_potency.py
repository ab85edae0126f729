"""Genes against potency, against statsmodels' least squares and under the null."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from gene_data import emptied, logs, simulated
from statsmodels.stats.multitest import multipletests

import scpotency as scp
from scpotency._core.stats.gene_regression import shuffled_skewness


def ranking(adata, **options):
    scp.tl.rank_genes_potency(adata, **options)
    return scp.get.rank_genes_potency(adata).set_index("gene")


@pytest.mark.parametrize("expressed_only", [False, True])
@pytest.mark.parametrize("covariates", [[], ["cycle", "batch"]])
@pytest.mark.parametrize("top_state", [False, True])
def test_equals_least_squares(top_state, covariates, expressed_only):
    adata = simulated(n_genes=24)
    options = {"top_state": top_state, "covariates": covariates, "expressed_only": expressed_only}
    table = ranking(adata, calibrate=False, **options)
    x = (adata.obs["potency_state"] == "PS1") * 1.0 if top_state else adata.obs["signalling_entropy"]
    for gene, y in list(logs(adata).items())[::4]:
        cells = adata.obs.assign(x=x, y=y)[(y > 0) | (not expressed_only)]
        fit = smf.ols(" + ".join(["y ~ x", *covariates]), cells).fit()
        expected = fit.params["x"], fit.tvalues["x"], np.log(fit.pvalues["x"]), cells["y"].mean(), (y > 0).sum()
        row = table.loc[gene]
        found = row["coefficient"], row["t"], np.log(row["pvalue"]), row["mean_expression"], row["n_expressing"]
        np.testing.assert_allclose(found, expected, rtol=1e-4, atol=1e-5)


@pytest.mark.parametrize(("correction", "method"), [("bonferroni", "bonferroni"), ("fdr", "fdr_bh")])
def test_adjusts_for_tested_genes_alone(correction, method):
    table = ranking(simulated(mean=0.3), correction=correction, min_cells=25)
    tested = table.dropna(subset="t")
    assert set(tested.index) == set(table.index[table["n_expressing"] >= 25]) != set(table.index)
    significant, adjusted, *_ = multipletests(tested["pvalue"], method=method)
    np.testing.assert_allclose(tested["pvalue_adj"], adjusted)
    assert list(table["significant"]) == [*significant, *[False] * (len(table) - len(tested))]


def test_left_out_cells_change_nothing():
    adata = emptied(simulated(), slice(0, 5))
    adata.obs.loc[adata.obs_names[5:10], "signalling_entropy"] = np.nan
    adata.obs.loc[adata.obs_names[10:15], "cycle"] = np.nan
    kept = adata[15:][adata.obs["batch"][15:] != "d"].copy()
    table = ranking(adata, covariates="cycle", groupby="batch", group=["a/b", "$c$"], calibrate=False)
    pd.testing.assert_frame_equal(table, ranking(kept, covariates="cycle", calibrate=False))
    assert adata.uns["rank_genes_potency"]["params"]["n_cells"] == kept.n_obs


def test_a_gene_confined_to_one_batch_loses_that_covariate():
    adata = simulated()
    counts = adata.X.toarray()
    counts[adata.obs["batch"] != "d", 0] = 0
    adata.X = counts
    gene = adata.var_names[0]
    adjusted, plain = (
        ranking(adata, expressed_only=True, covariates=names, calibrate=False) for names in (["batch"], [])
    )
    assert adjusted["t"][gene] == pytest.approx(plain["t"][gene])


def test_top_state_is_the_highest_in_the_group():
    adata = simulated()
    adata.obs["potency_state"] = pd.qcut(-adata.obs["signalling_entropy"], 3, labels=["PS1", "PS2", "PS3"])
    adata.obs["low"] = adata.obs["potency_state"] != "PS1"
    table = ranking(adata, top_state=True, groupby="low", group=True)
    assert adata.uns["rank_genes_potency"]["params"]["state"] == "PS2"
    assert table["t"][adata.var_names[:10]].min() > 0


def test_intestine(intestine):
    scp.tl.ccat(intestine)
    table = ranking(intestine, score="ccat")
    assert table.index[:20].str.match("Rp[ls]").mean() > 0.7
    assert "Apoa4" in table.index[table["significant"] & (table["t"] < 0)]
    assert list(table["transcription_factor"][["Myc", "Hnf4a", "Apoa4"]]) == [True, True, False]


@pytest.mark.filterwarnings("ignore:None of the")
def test_null_p_values_are_uniform():
    adata = simulated(n_cells=200, n_genes=3000, effect=0)
    p = ranking(adata, covariates=["cycle", "batch"])["pvalue"]
    np.testing.assert_allclose([(p < level).mean() / level for level in (0.05, 0.2, 0.5)], 1, atol=0.2)


@pytest.mark.filterwarnings("ignore:None of the")
def test_rare_genes_in_a_small_state_are_not_false_hits(intestine):
    rng, hits = np.random.default_rng(0), {False: 0, True: 0}
    for _ in range(5):
        intestine.obs["potency_state"] = np.where(rng.permutation(intestine.n_obs) < 30, "PS1", "PS2")
        for calibrate in hits:
            hits[calibrate] += ranking(intestine, top_state=True, calibrate=calibrate)["significant"].sum()
    assert hits[False] > 15
    assert hits[True] <= 1


def test_skewness_is_that_of_all_orders():
    from itertools import permutations

    from scipy.stats import skew

    x, y = np.array([0, 0, 0, 0, 1, 1.0]), np.array([0, 0, 1, 0, 5, 2.0])
    assert shuffled_skewness(6, skew(x), skew(y)) == pytest.approx(skew([y @ order for order in permutations(x)]))


@pytest.mark.parametrize(
    "options", [{"score": "constant"}, {"top_state": True, "state_key": "constant"}, {"covariates": "copy"}]
)
def test_nothing_to_regress_on(options):
    adata = simulated()
    adata.obs = adata.obs.assign(constant=0.1, copy=3 * adata.obs["signalling_entropy"])
    with pytest.warns(UserWarning, match="No gene could be tested: .* does not vary"):
        table = ranking(adata, **options)
    assert table["t"].isna().all()
    assert not table["significant"].any()


def test_unknown_genes_are_still_ranked():
    adata = simulated()
    known = ranking(adata)
    adata.var_names = [f"feature_{number}x" for number in range(adata.n_vars)]
    with pytest.warns(UserWarning, match="No gene was recognised"):
        np.testing.assert_array_equal(ranking(adata)["t"], known["t"])


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"correction": "holm"}, "Choose from: 'bonferroni'"),
        ({"alpha": 0}, "alpha"),
        ({"group": "d"}, "go together"),
        ({"groupby": "batch", "group": "e"}, "Choose from"),
        ({"covariates": "name", "expressed_only": True}, "at most 16"),
        ({"covariates": "missing"}, "None of the chosen cells"),
    ],
)
def test_bad_options_write_nothing(options, message):
    adata = simulated()
    adata.obs = adata.obs.assign(name=adata.obs_names, missing=np.nan)
    with pytest.raises(ValueError, match=message):
        scp.tl.rank_genes_potency(adata, **options)
    assert not adata.uns


def test_landmarks_are_no_ranking():
    adata = simulated()
    scp.tl.landmarks(adata, groupby="batch")
    with pytest.raises(ValueError, match=r"a result of scp\.tl\.landmarks\. Run scp\.tl\.rank_genes_potency"):
        scp.get.rank_genes_potency(adata, key="landmark")
