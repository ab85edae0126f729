import numpy as np
import pandas as pd
import pytest
from scipy import stats
from scored import STORAGES, cells, rendered, reopened
from sklearn.metrics import roc_auc_score

import scpotency as scp


def compare(adata, **options):
    scp.tl.compare_potency(adata, **{"groupby": "group", "score": "score", "sample_key": False, **options})
    return scp.get.compare_potency(adata)


@pytest.fixture
def adata():
    """The data of scripts/oracles/comparing.R, which prints the figures from R below."""
    i = np.arange(1, 121)
    cycle = np.cos(i) + (i % 3 == 0)
    score = np.sin(7 * i) + 0.5 * cycle + 0.2 * (i % 4 == 1)
    return cells(
        score=score, group=np.where(i % 3, "b", "a"), cycle=cycle, batch=(i % 4).astype(str), donor=(i - 1) // 15
    )


def test_rank_sum_tests_match_r(adata):
    exact = compare(adata[:30].copy()).iloc[0]
    assert (exact["auc"] * 200, exact["pvalue"]) == pytest.approx((135, 0.130728841374))
    adata.obs["score"] = adata.obs["score"].round(1)
    tied = compare(adata).iloc[0]
    assert (tied["auc"] * 3200, tied["pvalue"]) == pytest.approx((2100.5, 0.00533782813894))


def test_the_adjusted_difference_is_that_of_a_linear_model(adata):
    row = compare(adata, covariates=["cycle", "batch"]).iloc[0]
    assert row["difference"] == pytest.approx(0.0366789914524)
    assert row["pvalue"] > 0.5


def test_tests_by_donor_match_r(adata):
    paired = compare(adata, sample_key="donor", test="rank").iloc[0]
    assert (paired["test"], paired["samples_group"]) == ("signed-rank by sample", 8)
    assert paired["pvalue"] == pytest.approx(0.0078125)
    separate = compare(adata, sample_key="donor", paired=False, test="rank")
    assert separate["pvalue"].item() == pytest.approx(0.0001554001554)
    means = adata.obs.groupby(["group", "donor"])["score"].mean()
    np.testing.assert_allclose(scp.get.compare_potency(adata, table="samples")["mean"], means)


@pytest.mark.parametrize("alternative", ["two-sided", "greater", "less"])
@pytest.mark.parametrize("reference", [None, 2, "rest"])
def test_every_comparison_matches_scipy(reference, alternative):
    rng = np.random.default_rng(0)
    group = rng.integers(5, size=600)
    score = np.where(rng.random(600) < 0.05, np.nan, rng.normal(0.1 * group).round(1))
    table = compare(cells(score=score, group=group), order=[3, 0, 2, 1], reference=reference, alternative=alternative)
    assert len(table) == {None: 6, 2: 3, "rest": 4}[reference]
    assert table["group"][0] == "3"
    for row in table.itertuples():
        own = group == int(row.group)
        other = (group != 4) & ~own if row.reference == "rest" else group == int(row.reference)
        test = stats.mannwhitneyu(score[own], score[other], alternative=alternative, nan_policy="omit")
        assert (row.auc * row.n_group * row.n_reference, row.pvalue) == pytest.approx(tuple(test))
    np.testing.assert_allclose(table["pvalue_adj"], stats.false_discovery_control(table["pvalue"]))


def study(rng, *, paired, covariate=None, effect=0):
    """Twelve donors that differ, and covariates that differ between the groups."""
    donor = np.repeat(np.arange(12), 20)
    group = np.arange(240) % 2 if paired else donor % 2
    columns = {"cycle": rng.normal(3 * group), "age": rng.normal(np.arange(12) % 2)[donor], None: 0}
    score = rng.normal(size=12)[donor] + rng.normal(size=240) + columns[covariate] + effect * group
    return cells(score=score, group=group, donor=donor, cycle=columns["cycle"], age=columns["age"])


@pytest.mark.parametrize(
    ("paired", "covariate", "sample_key"),
    [(False, None, "donor"), (True, None, "donor"), (True, "cycle", "donor"), (False, "age", "donor")],
)
@pytest.mark.parametrize("test", ["linear", "rank"])
def test_donor_tests_are_calibrated_and_find_an_effect(paired, covariate, sample_key, test):
    rng = np.random.default_rng(0)
    options = {"sample_key": sample_key, "covariates": covariate, "test": test}
    pvalues = np.array(
        [compare(study(rng, paired=paired, covariate=covariate), **options)["pvalue"].item() for _ in range(150)]
    )
    assert np.mean(pvalues < 0.05) <= 0.09
    assert 0.35 < np.mean(pvalues < 0.5) < 0.62
    assert compare(study(rng, paired=paired, covariate=covariate, effect=6), **options)["pvalue"].item() < 0.01


def test_cells_are_no_replicates_of_donors():
    rng = np.random.default_rng(0)
    assert np.mean([compare(study(rng, paired=False))["pvalue"].item() < 0.05 for _ in range(40)]) > 0.3


@pytest.mark.parametrize("noise", [stats.norm(), stats.t(3)])
def test_adjusting_is_calibrated_when_the_covariate_differs_between_groups(noise):
    rng, group, pvalues = np.random.default_rng(0), np.arange(200) % 2, []
    for _ in range(200):
        cycle = rng.normal(3 * group)
        adata = cells(score=cycle + noise.rvs(200, random_state=rng), group=group, cycle=cycle)
        pvalues.append(compare(adata, covariates="cycle")["pvalue"].item())
    assert stats.kstest(pvalues, "uniform").pvalue > 0.01


def test_donors_can_be_covariates_of_a_paired_design(adata):
    adata.obs["label"] = adata.obs["donor"].astype(str)
    options = {"sample_key": "donor", "covariates": "label"}
    assert compare(adata, **options, test="rank")["pvalue"].item() == pytest.approx(0.0078125)
    assert compare(adata, **options)["pvalue"].item() == pytest.approx(compare(adata, sample_key="donor")["pvalue"][0])


@pytest.mark.parametrize("test", ["linear", "rank"])
@pytest.mark.parametrize("options", [{}, {"sample_key": "donor"}, {"sample_key": "donor", "covariates": "cycle"}])
def test_a_constant_score_shows_no_difference(adata, options, test):
    adata.obs["score"] = 0.7
    assert compare(adata, **options, test=test)[["auc", "pvalue"]].to_numpy().tolist() == [[0.5, 1]]
    rendered(scp.pl.compare_potency(adata))


def test_too_few_donors_and_missing_covariates_are_reported(adata):
    with pytest.warns(UserWarning, match="too few samples"):
        compare(adata[:45].copy(), sample_key="donor", test="rank")
    adata.obs.loc["0", "cycle"] = np.nan
    with pytest.warns(UserWarning, match="1 cells lack"):
        assert compare(adata, covariates="cycle")["n_reference"].item() == 79


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"order": ["a"]}, "needs two"),
        ({"order": ["a", "c"]}, "Choose from: a, b"),
        ({"order": ["a", "a"]}, "only once"),
        ({"reference": "c"}, "Choose from: a, b"),
        ({"reference": ["a"]}, "one of the groups"),
        ({"groupby": "cycle"}, "limit"),
        ({"covariates": "twin"}, "cannot be separated"),
        ({"covariates": "twin", "sample_key": "donor"}, "cannot be separated"),
        ({"covariates": ["cycle", "offset"]}, "cannot be separated"),
        ({"covariates": "score"}, "cannot be covariates"),
        ({"paired": True}, "sample_key"),
        ({"paired": True, "sample_key": "twin"}, "no sample has"),
    ],
)
def test_bad_designs_change_nothing(adata, options, message):
    adata.obs["twin"] = adata.obs["group"]
    adata.obs["offset"] = adata.obs["cycle"] + (adata.obs["group"] == "a")
    with pytest.raises(ValueError, match=message):
        compare(adata, **options)
    assert not adata.uns


@pytest.mark.parametrize("reference", [None, "rest"])
def test_the_roc_curve_encloses_the_auc(adata, reference):
    adata.obs["score"] = adata.obs["score"].round(0)
    compare(adata, reference=reference)
    x, y = scp.pl.compare_potency(adata, kind="roc").lines[0].get_data()
    assert np.trapezoid(y, x) == pytest.approx(roc_auc_score(adata.obs["group"] == "a", adata.obs["score"]), abs=0.005)


@pytest.mark.parametrize("storage", ["h5ad", "zarr", *STORAGES])
def test_results_survive_saving_and_can_be_computed_from_disk(adata, tmp_path, storage):
    adata.obs["group"] = adata.obs["group"].map({"a": "a/b", "b": "$x^$"})
    options = {"sample_key": "donor", "covariates": ["cycle", "batch"]}
    expected = compare(adata, **options)
    again = reopened(adata, tmp_path, storage)
    pd.testing.assert_frame_equal(scp.get.compare_potency(again), expected, check_dtype=False)
    for kind in ("violin", "forest", "roc"):
        rendered(scp.pl.compare_potency(again, kind=kind))
    pd.testing.assert_frame_equal(compare(again, **options), expected)


def test_groupby_may_be_positional(adata):
    positional = scp.tl.compare_potency(adata, "group", score="score", sample_key=False, copy=True)
    pd.testing.assert_frame_equal(scp.get.compare_potency(positional), compare(adata))


@pytest.mark.parametrize("has_record", [True, False])
def test_a_comparison_cannot_take_the_place_of_a_score(intestine, has_record):
    adata = intestine[::10].copy()
    scp.tl.potency(adata)
    scp.tl.ccat(adata)
    if not has_record:
        adata.uns.clear()
    before = dict(adata.uns)
    with pytest.raises(ValueError, match=r"overwrite .potency., from scp\.tl\.potency"):
        scp.tl.compare_potency(adata, "label", score="ccat", key_added="potency")
    with pytest.raises(ValueError, match="overwrite its input 'label'"):
        scp.tl.compare_potency(adata, "label", key_added="label")
    assert adata.uns.keys() == before.keys()
    assert all(adata.uns[key] is entry for key, entry in before.items())


def test_groups_that_are_gone_are_not_drawn(adata):
    adata.obs["group"] = adata.obs["batch"]
    compare(adata)
    subset = adata[adata.obs["group"] != "2"].copy()
    for namespace in (scp.get, scp.pl):
        with pytest.raises(ValueError, match=r"from 120 to 90 .* Run scp\.tl\.compare_potency again"):
            namespace.compare_potency(subset)
    compare(subset)
    assert [label.get_text() for label in scp.pl.compare_potency(subset).get_xticklabels()] == ["1", "3", "0"]


@pytest.mark.parametrize("column", ["score", "group", "cycle", "donor"])
def test_a_comparison_is_stale_once_any_of_its_columns_changes(adata, column):
    compare(adata, covariates="cycle", sample_key="donor")
    adata.obs[column] = np.roll(adata.obs[column], 1)
    with pytest.raises(ValueError, match="has changed"):
        scp.get.compare_potency(adata)
