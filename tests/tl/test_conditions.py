"""Conditions compared within cell types, with donors as the replicates."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from anndata import AnnData
from scipy import stats
from scored import cells, rendered, reopened
from statsmodels.stats.anova import AnovaRM
from statsmodels.stats.oneway import anova_generic

import scpotency as scp
from scpotency._core.stats.estimates import Estimate, welch_anova
from scpotency._core.stats.sample_model import Design, fit_levels, interaction_test, moderated_estimates

OPTIONS = {"groupby": "condition", "score": "score", "reference": "control"}


def compare(adata, **options):
    scp.tl.compare_potency(adata, **OPTIONS | options)
    return scp.get.compare_potency(adata)


def decompose(adata, **options):
    scp.tl.decompose_potency(adata, **OPTIONS | {"within": "type"} | options)
    return scp.get.decompose_potency(adata).set_index("part")


def balanced(seed=0, *, n_types=3, paired=False, shift=0):
    """Eight samples with 20 cells of each type. Treatment shifts the type "t0"."""
    rng = np.random.default_rng(seed)
    sample, kind, _ = np.indices((8, n_types, 20)).reshape(3, -1)
    is_treated, donor = sample >= 4, sample % (4 if paired else 8)
    score = rng.normal(size=len(sample)) + 0.3 * rng.normal(size=8)[donor] + kind + shift * is_treated * (kind == 0)
    condition = np.where(is_treated, "treated", "control")
    return cells(score=score, condition=condition, donor=donor, type=np.char.add("t", kind.astype(str)))


def donor_means(adata, column="score"):
    means = adata.obs.groupby(["condition", "donor"])[column].mean()
    return means["treated"], means["control"]


def assert_is_the_t_test(row, test):
    assert [row["ci_low"], row["ci_high"]] == pytest.approx(list(test.confidence_interval()))
    assert row["pvalue"] == pytest.approx(test.pvalue)


@pytest.mark.parametrize("paired", [False, True])
def test_samples_of_one_size_give_students_t(paired):
    adata = balanced(paired=paired, shift=1)
    test = stats.ttest_rel if paired else stats.ttest_ind
    row = compare(adata).iloc[0]
    assert row["test"] == ("paired " if paired else "") + "linear model by sample"
    assert row["mean_reference"] == pytest.approx(donor_means(adata)[1].mean())
    assert_is_the_t_test(row, test(*donor_means(adata)))
    assert_is_the_t_test(decompose(adata).loc["total"], test(*donor_means(adata)))
    one_sided = compare(adata, alternative="less")["pvalue"].item()
    assert one_sided == pytest.approx(test(*donor_means(adata), alternative="less").pvalue)


def test_cells_give_welchs_t_and_its_interval():
    adata = balanced()[7:].copy()
    control, treated = (scores for _, scores in adata.obs.groupby("condition")["score"])
    row = compare(adata, sample_key=False, test="linear").iloc[0]
    assert_is_the_t_test(row, stats.ttest_ind(treated, control, equal_var=False))
    assert compare(adata, sample_key=False)["ci_low"].item() == row["ci_low"]


def test_a_covariate_of_donors_matches_statsmodels():
    adata = balanced(shift=1)
    adata.obs["age"] = np.array([30, 52, 41, 47, 63, 35, 58, 70])[adata.obs["donor"]]
    donors = adata.obs.groupby(["condition", "donor"], as_index=False)[["score", "age"]].mean()
    fit = smf.ols("score ~ condition + age", donors).fit()
    row = compare(adata, covariates="age").iloc[0]
    expected = [fit.params.iloc[1], *fit.conf_int().iloc[1], fit.pvalues.iloc[1]]
    assert row[["difference", "ci_low", "ci_high", "pvalue"]].tolist() == pytest.approx(expected)


@pytest.mark.parametrize(
    ("covariates", "difference", "unscaled", "variance", "prior"),
    [
        (
            None,
            [0.447544160762, -0.423039862306, 0.270804904358],
            [0.171735233752, 0.256690598101, 0.343613827806],
            [1.7534746126691, 0.0116409951174, 0.2890166339266],
            (0.909663946703, 0.0573840066823),
        ),
        (
            "age",
            [0.565266813082, -0.415453638045, 0.333447083044],
            [0.163229371008, 0.243976986878, 0.326595001835],
            [0.8852380737335, 0.0126362393259, 0.3576877155592],
            (1.12034383807, 0.0753369040482),
        ),
    ],
)
def test_unequal_samples_match_limma(covariates, difference, unscaled, variance, prior):
    """The data and figures of scripts/oracles/comparing.R."""
    i = np.arange(1, 442)
    donor, kind = np.digitize(i - 1, [0, 21, 63, 126, 210, 315]), i % 3
    score = np.sin(7 * i) * (1 + kind / 2) + 0.3 * np.cos(donor * (kind + 2)) + 0.5 * (donor % 2) * (kind == 0)
    age = np.array([30, 52, 41, 47, 63, 35])[donor - 1]
    adata = cells(score=score, condition=np.where(donor % 2, "treated", "control"), donor=donor, type=kind, age=age)
    table = compare(adata, within="type", covariates=covariates)

    df, lent = 3 if covariates else 4, prior[0] / 2
    moderated = np.maximum(variance, (df * np.array(variance) + lent * prior[1]) / (df + lent))
    expected = stats.t(df + lent, difference, np.sqrt(moderated) * unscaled)
    assert table["within"].tolist() == ["0", "1", "2"]
    np.testing.assert_allclose(table["difference"], difference)
    np.testing.assert_allclose([table["ci_low"], table["ci_high"]], expected.interval(0.95), rtol=1e-6)
    np.testing.assert_allclose(table["pvalue"], 2 * np.minimum(expected.cdf(0), expected.sf(0)), rtol=1e-6)


def with_equal_variances(adata):
    """Equal weights, under which the classical analyses of variance apply."""
    units = adata.obs.groupby(["condition", "donor", "type"])["score"]
    adata.obs["score"] = units.transform("mean") + units.transform(stats.zscore)
    return units.mean().reset_index()


def test_the_interaction_is_that_of_a_split_plot_design():
    adata = balanced(shift=1)
    units = with_equal_variances(adata).eval("treated = 1 * (condition == 'treated')")
    null = smf.ols("score ~ C(donor) + type", units).fit()
    full = smf.ols("score ~ C(donor) + type + I(treated * (type == 't1')) + I(treated * (type == 't2'))", units).fit()
    compare(adata, within="type")
    row = scp.get.compare_potency(adata, table="interaction").iloc[0]
    residuals = full.resid.to_numpy().reshape(8, 3)
    scatter = residuals.T @ residuals
    box = np.trace(scatter) ** 2 / np.square(scatter).sum() / 2
    huynh_feldt = min(1, (7 * 2 * box - 2) / (2 * (6 - 2 * box)))
    f = full.compare_f_test(null)[0]
    assert (row["f"], row["pvalue"]) == pytest.approx((f, stats.f.sf(f, 2 * huynh_feldt, 12 * huynh_feldt)))


def test_the_paired_interaction_is_that_of_repeated_measures():
    adata = balanced(paired=True, shift=1)
    anova = AnovaRM(with_equal_variances(adata), "score", "donor", ["condition", "type"]).fit().anova_table
    compare(adata, within="type")
    row = scp.get.compare_potency(adata, table="interaction").iloc[0]
    assert row["f"] == pytest.approx(anova.loc["condition:type", "F Value"])


def test_independent_levels_are_compared_by_welchs_anova():
    means, variances, sizes = np.array([[0.1, 0.5, 0.9], [1.0, 2.0, 0.5], [10, 25, 7]])
    test = welch_anova(list(map(Estimate, means, variances / sizes, sizes - 1)))
    assert (test.f, test.pvalue) == pytest.approx(tuple(anova_generic(means, variances, sizes)))
    adata = balanced(shift=3)
    adata.obs["library"] = adata.obs["type"] + adata.obs["donor"].astype(str)
    for sample_key in (False, "library"):
        compare(adata, within="type", sample_key=sample_key)
        assert scp.get.compare_potency(adata, table="interaction")["pvalue"].item() < 1e-3


@pytest.mark.parametrize(("shared", "own"), [(0.07, 0.07), (0.5, 0)])
def test_three_against_three_holds_its_level_whether_or_not_types_share_their_donors_effects(shared, own):
    rng, in_group = np.random.default_rng(0), np.repeat([1.0, 0.0], 3)
    rejected, interactions = [], []
    for _ in range(400):
        sizes = np.ceil(rng.lognormal(4, 0.7, (6, 6)))
        means = rng.normal(0, shared, 6) + rng.normal(0, np.sqrt(own**2 + 1 / sizes))
        fits = fit_levels([Design(np.arange(6), in_group, np.ones((6, 1)), 1 / row, 1) for row in sizes], list(means))
        rejected += [min(estimate.tails()) < 0.025 for estimate in moderated_estimates(fits, list(means))]
        interactions.append(interaction_test(fits, list(means)).pvalue < 0.05)
    assert 0.03 < np.mean(rejected) < 0.075
    assert 0.01 < np.mean(interactions) < 0.075


def test_a_shift_is_found_in_its_type_alone_and_each_type_is_as_its_subset():
    adata = balanced(n_types=8, shift=2)
    table = compare(adata, within="type")
    assert table.query("pvalue_adj < 0.05")["within"].tolist() == ["t0"]
    by_rank = compare(adata, within="type", sample_key=False).set_index("within").drop(columns="pvalue_adj")
    alone = compare(adata[adata.obs["type"] == "t3"].copy(), sample_key=False).drop(columns="pvalue_adj")
    assert by_rank.loc["t3"].to_dict() == pytest.approx(alone.iloc[0].to_dict())


@pytest.mark.parametrize("seed", range(3))
def test_order_of_cells_units_and_sides_do_not_matter(seed):
    rng = np.random.default_rng(seed)
    adata = balanced(seed, paired=seed == 0, shift=1)[rng.random(480) < 0.6].copy()
    other = adata[rng.permutation(adata.n_obs)].copy()
    other.obs["score"] = 7 + other.obs["score"] / 1000
    for run in (lambda *args, **options: compare(*args, within="type", **options), decompose):
        table, mirrored = run(adata), run(other, reference="treated")
        np.testing.assert_allclose(-1000 * mirrored["ci_high"], table["ci_low"], rtol=1e-5)
        np.testing.assert_allclose(mirrored["pvalue"], table["pvalue"], rtol=1e-5)


@pytest.mark.parametrize("paired", [False, True])
def test_types_that_cannot_be_tested_keep_their_row(paired):
    adata = balanced(n_types=4, paired=paired)
    obs = adata.obs
    is_gone = ((obs["type"] == "t0") & (obs["condition"] == "treated")) | (
        (obs["type"] == "t1") & (obs["donor"] % 4 > 0)
    )
    adata = adata[~is_gone].copy()
    with pytest.warns(UserWarning, match="2 of 4 comparisons .* in t0, t1"):
        table = compare(adata, within="type")
    assert table["n_group"].tolist() == [0, 20, 80, 80]
    assert table["difference"].isna().tolist() == [True, False, False, False]
    np.testing.assert_allclose(
        table["pvalue_adj"], [np.nan, np.nan, *stats.false_discovery_control(table["pvalue"][2:])]
    )
    assert scp.get.compare_potency(adata, table="interaction")["n_levels"].item() == 2
    for kind in ("forest", "violin", "roc"):
        rendered(scp.pl.compare_potency(adata, kind=kind))


def test_a_covariate_that_separates_the_groups_in_one_type_costs_only_that_type():
    adata = balanced()
    adata.obs["sex"] = np.where(adata.obs["donor"] % 2, "f", "m")
    adata = adata[(adata.obs["type"] != "t0") | adata.obs["donor"].isin([0, 2, 5, 7])].copy()
    with pytest.warns(UserWarning, match="1 of 3 comparisons"):
        assert compare(adata, within="type", covariates="sex")["pvalue"].isna().tolist() == [True, False, False]
    rendered(scp.pl.compare_potency(adata))


@pytest.mark.parametrize("run", [compare, decompose])
def test_one_donor_in_each_condition_is_no_evidence(run):
    adata = balanced(n_types=1, shift=3)
    adata = adata[adata.obs["donor"] % 4 == 0].copy()
    with pytest.warns(UserWarning, match="'donor' has too few samples .* sample_key=False"):
        table = run(adata)
    assert table[["pvalue", "ci_low"]].isna().all(axis=None)
    assert table["difference"].iloc[0] == pytest.approx(np.subtract(*map(np.mean, donor_means(adata))))
    assert run(adata, sample_key=False)["pvalue"].iloc[0] < 0.01


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"within": "donor"}, "No label of 'donor' has cells in two groups"),
        ({"within": "condition"}, "within themselves"),
        ({"within": "score", "groupby": "donor", "reference": None}, "limit"),
        ({"test": "t"}, "Choose from"),
    ],
)
def test_bad_designs_change_nothing(options, message):
    adata = balanced()
    with pytest.raises(ValueError, match=message):
        compare(adata, **options)
    assert not adata.uns


def thinned(intestine):
    """Copies of real cells, dealt to eight donors, of which the treated have a quarter of the counts."""
    rng = np.random.default_rng(0)
    mature = np.flatnonzero(intestine.obs["label"].isin(["V3", "V4", "V5"]))
    obs = cells(donor=np.arange(1600) % 8, type="mature").obs
    adata = AnnData(intestine.X[rng.choice(mature, 1600)], obs=obs, var=intestine.var)
    adata.obs["condition"] = np.where(adata.obs["donor"] < 4, "control", "treated")
    kept = np.repeat(np.where(adata.obs["donor"] < 4, 0.4, 0.1), np.diff(adata.X.indptr))
    adata.X.data = rng.binomial(adata.X.data.astype(int), kept).astype(np.float32)
    adata.X.eliminate_zeros()
    return adata


@pytest.mark.filterwarnings("ignore:.*too few to score")
@pytest.mark.parametrize("score", ["potency", "expression_entropy"])
def test_depth_does_not_pass_for_biology(intestine, score):
    adata = thinned(intestine)
    scp.tl.potency(adata, n_steps=0) if score == "potency" else scp.tl.expression_entropy(adata)
    assert compare(adata, score=score, depth_key=False)["pvalue"].item() < 0.05
    for run in (compare, decompose):
        with pytest.warns(UserWarning, match="differ in depth"):
            row = run(adata, score=score).iloc[0]
        assert row["ci_low"] < 0 < row["ci_high"]
        assert row["pvalue"] > 0.05


@pytest.mark.parametrize("options", [{}, {"test": "rank"}, {"sample_key": False}])
def test_a_difference_beyond_depth_is_still_found(options):
    adata, rng = balanced(n_types=1), np.random.default_rng(0)
    is_treated = adata.obs["condition"] == "treated"
    log_depth = rng.normal(8 + is_treated, 0.5)
    adata.obs["total_counts"] = np.exp(log_depth)
    adata.obs["score"] = log_depth + rng.normal(0, 0.1, adata.n_obs)
    with pytest.warns(UserWarning, match="could explain 1 of 1"):
        row = compare(adata, **options).iloc[0]
    assert row["pvalue"] == 1
    assert row["depth_effect"] == pytest.approx(2 * row["difference"], rel=0.1)
    adata.obs["score"] += 3 * is_treated
    assert compare(adata, **options)["pvalue"].item() < 0.05


@pytest.mark.parametrize("run", [compare, decompose])
@pytest.mark.parametrize("spread", [0, 0.01])
def test_arms_that_were_each_thinned_to_one_depth_cannot_be_told_from_it(run, spread):
    adata = balanced(n_types=1, shift=2)
    depths = np.where(adata.obs["condition"] == "treated", 2000, 1000)
    adata.obs["total_counts"] = depths * np.random.default_rng(0).lognormal(0, spread, adata.n_obs)
    with pytest.warns(UserWarning, match="differ in depth"):
        assert run(adata)["pvalue"].iloc[0] > 0.5


def mixture(treated_share, shift):
    """Stem cells at 0.6 are 20% of the controls, and other cells are at 0.1. Donors differ a little."""
    donor, position = np.indices((6, 200)).reshape(2, -1)
    is_treated = donor >= 3
    is_stem = position < np.where(is_treated, 200 * treated_share, 40) + 4 * (donor % 3 - 1)
    score = np.where(is_stem, 0.6 + shift * is_treated, 0.1 + 0.002 * np.sin(donor))
    condition = np.where(is_treated, "treated", "control")
    return cells(score=score, donor=donor, condition=condition, type=np.where(is_stem, "stem", "other"))


@pytest.mark.parametrize(
    ("share", "shift", "expected"), [(0.4, 0, [0.1, 0]), (0.2, 0.2, [0, 0.04]), (0.4, -0.25, [0.075, -0.075])]
)
def test_the_parts_are_what_was_built_in(share, shift, expected):
    adata = mixture(share, shift)
    table = decompose(adata)
    parts = table.loc[["composition", "shift"]]
    assert parts["difference"].tolist() == pytest.approx(expected, abs=0.002)
    assert (parts["pvalue"] < 0.01).tolist() == [part != 0 for part in expected]
    assert parts["difference"].sum() == pytest.approx(table["difference"]["total"])
    levels = scp.get.decompose_potency(adata, table="levels")
    assert levels[["composition", "shift"]].sum().tolist() == pytest.approx(parts["difference"].tolist())
    assert levels["share_group"].tolist() == pytest.approx([1 - share, share])


def test_the_error_of_the_shift_is_the_jackknifes():
    rng = np.random.default_rng(0)
    donor = np.arange(4000) % 40
    kind = rng.random(4000) < rng.uniform(0.2, 0.4, 40)[donor] + 0.3 * (donor % 2)
    score = rng.normal(size=4000) + 2 * kind * (1 + donor % 2)
    obs = pd.DataFrame({"score": score, "donor": donor, "type": kind, "condition": np.where(donor % 2, "t", "control")})

    def shift(obs):
        units = obs.groupby(["condition", "type"])["score"]
        shares, means = units.size().unstack(), units.mean().unstack()
        return shares.div(shares.sum(axis=1), axis=0).mean() @ (means.loc["t"] - means.loc["control"])

    left_out = np.array([shift(obs[donor != each]) for each in range(40)]).reshape(20, 2)
    row = decompose(cells(**obs)).loc["shift"]
    assert row["difference"] == pytest.approx(shift(obs))
    error = (row["ci_high"] - row["difference"]) / stats.t.ppf(0.975, 38)
    assert error == pytest.approx(np.sqrt(19 * left_out.var(axis=0).sum()), rel=0.01)


def test_a_type_that_one_condition_lacks_is_composition():
    adata = mixture(0.4, 0)
    adata = adata[(adata.obs["type"] == "other") | (adata.obs["condition"] == "treated")].copy()
    table = decompose(adata)
    assert table["difference"].tolist() == pytest.approx([0.2, 0.2, 0], abs=0.005)
    assert table["difference"]["total"] == pytest.approx(compare(adata)["difference"].item())


def test_class_shares_are_tested_by_donor():
    adata = mixture(0.4, 0)
    adata.obs["potency"], adata.obs["potency_se"] = adata.obs["score"], 0.01
    adata.obs["potency_class"] = np.where(adata.obs["type"] == "stem", "multipotent", "differentiated")
    adata.obs["is_stem"] = adata.obs["type"] == "stem"
    decompose(adata, score=None)
    row = scp.get.decompose_potency(adata, table="classes").set_index("class").loc["multipotent"]
    assert (row["share_group"], row["share_reference"]) == pytest.approx((0.4, 0.2))
    assert_is_the_t_test(row, stats.ttest_ind(*donor_means(adata, "is_stem")))
    shares = scp.get.decompose_potency(adata, table="samples").query("`class` == 'multipotent'")["share"]
    assert shares.tolist() == pytest.approx([0.18, 0.2, 0.22, 0.38, 0.4, 0.42])
    decompose(adata)
    with pytest.raises(ValueError, match="class_key="):
        scp.pl.decompose_potency(adata, kind="classes")


def test_donors_that_agree_exactly_give_no_certainty():
    donor = np.arange(16) % 4
    score = np.arange(16) < np.where(donor < 2, 4, 8)
    row = compare(cells(score=1.0 * score, donor=donor, condition=np.where(donor < 2, "control", "treated"))).iloc[0]
    assert row["difference"] == pytest.approx(0.25)
    assert row["pvalue"] > 0.2


def test_a_constant_score_has_no_parts():
    adata = mixture(0.4, 0)
    adata.obs["score"] = 0.7
    assert decompose(adata)[["difference", "pvalue"]].to_numpy().tolist() == [[0, 1]] * 3


@pytest.mark.parametrize("paired", [False, True])
def test_the_forest_plot_shows_intervals_and_donors_by_type(paired):
    adata = balanced(paired=paired, shift=1)
    table = compare(adata, within="type")[::-1]
    ax = rendered(scp.pl.compare_potency(adata))
    intervals, _, *donors = ax.collections
    assert [label.get_text() for label in ax.get_yticklabels()] == ["t2", "t1", "t0"]
    np.testing.assert_allclose(np.array(intervals.get_segments())[:, :, 0], table[["ci_low", "ci_high"]])
    assert [len(points.get_offsets()) for points in donors] == [12] * (1 if paired else 2)
    np.testing.assert_allclose(donors[0].get_offsets()[:, 0].reshape(3, 4).mean(axis=1), table["difference"])


@pytest.mark.parametrize(
    ("options", "names", "brackets"),
    [
        ({"reference": "t1"}, ["t3", "t2", "t1", "t0"], {(0, 2), (1, 2), (2, 3)}),
        ({"reference": None, "order": ["t1", "t3", "t0"]}, ["t1", "t3", "t0"], {(0, 1), (0, 2), (1, 2)}),
        ({"reference": "rest"}, ["t3", "t2", "t1", "t0"], set()),
    ],
)
def test_violins_are_sorted_and_bracket_what_was_asked_for(options, names, brackets):
    adata = balanced(n_types=4)
    table = compare(adata, groupby="type", **options)
    ax = scp.pl.compare_potency(adata)
    assert [label.get_text() for label in ax.get_xticklabels()] == names
    assert {tuple(np.round(line.get_xdata())[[0, -1]]) for line in ax.lines[1:]} == brackets
    assert len(ax.texts) == len(table)


@pytest.mark.parametrize("storage", ["h5ad", "backed"])
def test_results_survive_saving(tmp_path, storage):
    adata = balanced(shift=1)
    adata.obs["class"] = np.where(adata.obs["score"] > 1, "$high^$", "low/er")
    tests, parts = compare(adata, within="type"), decompose(adata, class_key="class")
    again = reopened(adata, tmp_path, storage)
    pd.testing.assert_frame_equal(scp.get.compare_potency(again), tests, check_dtype=False)
    pd.testing.assert_frame_equal(
        scp.get.decompose_potency(again), parts.reset_index(), check_dtype=False, check_like=True
    )
    rendered(scp.pl.compare_potency(again))
    rendered(scp.pl.decompose_potency(again, kind="classes"))


def test_results_are_stale_once_the_types_change():
    adata = balanced()
    compare(adata, within="type")
    decompose(adata)
    adata.obs["type"] = np.roll(adata.obs["type"], 1)
    for getter in (scp.get.compare_potency, scp.get.decompose_potency):
        with pytest.raises(ValueError, match="'type' has changed"):
            getter(adata)
