"""Cox's model and Kaplan–Meier curves, against R's survival (scripts/oracles/signatures.R)."""

import anndata
import numpy as np
import pandas as pd
import pytest
from scipy import stats
from statsmodels.duration.hazard_regression import PHReg

import scpotency as scp
from scpotency._core.stats.survival import fit_cox

SIGNATURE = {"up": ["CCNB2", "BIRC5", "CENPA", "TOP2A", "MKI67", "BUB1"], "down": ["BCL2", "ESR1", "TGFB3", "PGR"]}


def cohort(**columns):
    return anndata.AnnData(obs=pd.DataFrame(columns).rename(index=str))


@pytest.fixture
def made_up():
    """Tied times, times of zero, and covariates of both kinds."""
    i = np.arange(1, 81)
    time = np.floor(i * 37 % 23 * np.exp(-np.sin(i)))
    grade = pd.Categorical(i % 3)
    return cohort(signature_score=np.sin(i), time=time, event=i % 4 > 0, age=50 + 10 * np.cos(3 * i), grade=grade)


def assert_equals_r(adata, cox, logrank, survival):
    table = scp.get.signature_survival(adata)[: len(cox)]
    np.testing.assert_allclose(table[["coefficient", "standard_error", "pvalue"]], cox, rtol=1e-4)
    result = adata.uns["signature_survival"]
    assert result["logrank_pvalue"] == pytest.approx(logrank, rel=1e-6)
    median = min(adata.obs["time"].median(), result["params"].get("max_time", np.inf))
    curves = scp.get.signature_survival(adata, table="curves")
    np.testing.assert_allclose(curves[curves["time"] <= median].groupby("quantile")["survival"].last(), survival)


def test_made_up_cohort(made_up):
    scp.tl.signature_survival(made_up, covariates=["age", "grade"])
    cox = [
        [1.11440755349, 0.20346222749, 4.320578517e-08],
        [0.02201379323, 0.01929262543, 0.2538503465],
        [0.06153741560, 0.31916804870, 0.8471111478],
        [-0.02772214964, 0.32372549658, 0.9317567791],
    ]
    assert_equals_r(made_up, cox, 8.134872477e-07, [0.8, 0.74375, 0.55982142857, 0.09779829545])
    table = scp.get.signature_survival(made_up)
    assert list(table["term"]) == ["signature_score", "age", "grade: 1", "grade: 2"]
    limits = np.exp(cox[0][0] + cox[0][1] * np.array([0, -1.959964, 1.959964]))
    np.testing.assert_allclose(table.loc[0, ["hazard_ratio", "ci_low", "ci_high"]].astype(float), limits, rtol=1e-6)


def test_breast_cohort(real_data):
    adata = real_data("bulk_breast_vantveer")
    scp.tl.score_signature(adata, SIGNATURE)
    np.testing.assert_allclose(adata.obs["signature_score"][:3], [-0.5494034227, -0.6590963098, -0.2118240552], 1e-6)
    scp.tl.signature_survival(adata)
    cox = [[0.554007733831, 0.174130074260, 0.001464770481]]
    assert_equals_r(adata, cox, 0.006170880225, [0.8, 0.5789473684, 0.5263157895, 0.35])

    adata.obs["age"] = adata.obs["info"].str.extract(r"age\.(\d+)")[0].astype(float)
    adata.obs["er"] = adata.obs["info"].str.replace(r".*erp\.", "", regex=True)
    with pytest.warns(UserWarning, match="no finite estimate for .'er: no', 'er: yes'"):
        scp.tl.signature_survival(adata, covariates=["age", "er"], max_time=48)
    cox = [[0.46325340890, 0.2147802947, 0.031015709851], [-0.06490548951, 0.02487458284, 0.009072510016]]
    assert_equals_r(adata, cox, 0.004637899413, [0.85, 0.6842105263, 0.6315789474, 0.4])


def test_ovarian_cohort(real_data):
    adata = real_data("bulk_ovarian_gse19829")
    scp.tl.score_signature(adata, SIGNATURE)
    np.testing.assert_allclose(adata.obs["signature_score"][:3], [0.29536651148, 0.02425525694, -0.38111808214], 1e-5)
    scp.tl.signature_survival(adata)
    cox = [[-0.3098381665, 0.2333463020, 0.1842428463]]
    assert_equals_r(adata, cox, 0.3516077942, [0.5454545455, 0.5, 0.6, 0.6628787879])


@pytest.mark.filterwarnings("ignore:The confidence interval is undefined")
def test_bands_are_scipys(made_up):
    scp.tl.signature_survival(made_up)
    quartiles = pd.qcut(made_up.obs["signature_score"], 4, labels=False) + 1
    for number, curve in scp.get.signature_survival(made_up, table="curves").groupby("quantile"):
        own = made_up.obs[quartiles == number]
        band = stats.ecdf(stats.CensoredData.right_censored(own["time"], ~own["event"])).sf.confidence_interval(
            method="log-log"
        )
        expected = np.c_[band.low.probabilities, band.high.probabilities]
        expected[curve["survival"] == 1] = 1
        np.testing.assert_allclose(curve[["ci_low", "ci_high"]], expected)


def test_null_p_values_are_uniform():
    rng, cox, logrank = np.random.default_rng(0), [], []
    for _ in range(50):
        adata = cohort(signature_score=rng.normal(size=40), time=rng.exponential(size=40), event=rng.random(40) < 0.7)
        scp.tl.signature_survival(adata, n_quantiles=2)
        cox.append(scp.get.signature_survival(adata)["pvalue"][0])
        logrank.append(adata.uns["signature_survival"]["logrank_pvalue"])
    assert min(stats.kstest(p, "uniform").pvalue for p in (cox, logrank)) > 0.01


def test_groups_and_gaps_leave_samples_out(made_up):
    expected = scp.tl.signature_survival(made_up[3:][made_up.obs["grade"][3:] == 1], copy=True)
    made_up.obs.loc["0", "time"] = np.nan
    with pytest.warns(UserWarning, match="1 samples lack"):
        scp.tl.signature_survival(made_up, groupby="grade", group=1)
    pd.testing.assert_frame_equal(scp.get.signature_survival(made_up), scp.get.signature_survival(expected))


@pytest.mark.parametrize("seed", range(8))
def test_standardising_leaves_the_fit_of_statsmodels(seed):
    rng = np.random.default_rng(seed)
    terms = rng.standard_t(3, size=(rng.integers(40, 120), 3))
    times = np.ceil(rng.exponential(np.exp(-terms @ [1, -0.5, 0])) * (1 + seed**2))
    events = rng.random(len(terms)) < 0.7
    fit = PHReg(times, terms, events, ties="efron").fit(method="bfgs", gtol=1e-9, disp=False)
    np.testing.assert_allclose(fit_cox(times, events, terms), [fit.params, fit.bse], atol=1e-6)


@pytest.mark.parametrize("size", [2, 12, 3000])
def test_a_perfect_order_has_no_estimate(size):
    adata = cohort(signature_score=np.arange(size) * 1.0, time=np.arange(size), event=1)
    with pytest.warns(UserWarning, match="no finite estimate"):
        scp.tl.signature_survival(adata)
    assert np.isnan(scp.get.signature_survival(adata)["hazard_ratio"][0])
    assert "not estimable" in scp.pl.signature_survival(adata).get_title("left")


@pytest.mark.parametrize(
    ("changes", "options", "message"),
    [
        ({"event": 2}, {}, "Recode it"),
        ({"event": "dead"}, {}, "Recode it"),
        ({"event": 0}, {}, "has an event"),
        ({"time": -1}, {}, "times from 0"),
        ({"signature_score": 1}, {}, "the same in all"),
        ({"age": 40}, {"covariates": "age"}, "constant"),
        ({}, {"covariates": ["age", "age"]}, "twice"),
        ({}, {"max_time": 0}, "positive time"),
    ],
)
def test_bad_input_writes_nothing(made_up, changes, options, message):
    made_up.obs = made_up.obs.assign(**changes)
    with pytest.raises(ValueError, match=message):
        scp.tl.signature_survival(made_up, **options)
    assert not made_up.uns


def test_a_term_that_diverges_leaves_the_others_their_estimates(made_up):
    made_up.obs["cured"] = ~made_up.obs["event"] & (made_up.obs["grade"] == 0)
    without = scp.tl.signature_survival(made_up, groupby="cured", group=False, covariates="age", copy=True)
    with pytest.warns(UserWarning, match="no finite estimate for .'cured'"):
        scp.tl.signature_survival(made_up, covariates=["age", "cured"])
    found, expected = (scp.get.signature_survival(each)["pvalue"] for each in (made_up, without))
    np.testing.assert_allclose(found, [*expected, np.nan], rtol=1e-4)


def test_without_a_signature_the_potency_score_is_taken(made_up):
    made_up.obs["potency"] = made_up.obs["age"]
    for expected in ("signature_score", "potency"):
        scp.tl.signature_survival(made_up)
        assert list(scp.get.signature_survival(made_up)["term"]) == [expected]
        del made_up.obs[expected]
