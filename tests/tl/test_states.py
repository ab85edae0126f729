import anndata
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from scipy import stats
from scored import STORAGES, cells, rendered, reopened

import scpotency as scp
from scpotency._results.writing import store


def states_of(values, name="score", **options):
    adata = cells(**{name: values})
    scp.tl.potency_states(adata, score=name, **options)
    return adata


def sizes(adata):
    return adata.obs["potency_state"].value_counts(sort=False).tolist()


def normal_quantiles(count, mean, sd):
    return stats.norm.ppf((np.arange(count) + 0.5) / count, mean, sd)


def three_clumps(times=1):
    return np.concatenate(
        [normal_quantiles(times * n, *rest) for n, *rest in [(300, 0, 1), (150, 3, 0.5), (50, 6, 0.8)]]
    )


def two_clumps(low=0, high=8, sd=1):
    return np.concatenate([normal_quantiles(60, low, sd), normal_quantiles(40, high, sd)])


# The figures from mclust are printed by scripts/oracles/states.R.
def test_mixtures_match_mclust():
    adata = states_of(three_clumps(), max_states=3)
    bic = [-2214.025380, -2187.319735, -2147.156232, -2199.748951, -2069.317790]
    np.testing.assert_allclose(scp.get.potency_states(adata, table="bic")["bic"], bic, atol=1e-3)
    table = scp.get.potency_states(adata)
    assert sizes(adata) == list(table["n_cells"]) == [49, 155, 296]
    np.testing.assert_allclose(table["weight"], [0.099598, 0.300952, 0.599449], atol=1e-4)
    np.testing.assert_allclose(table["mean"], [6.004132, 2.999933, -0.001400], atol=1e-4)
    np.testing.assert_allclose(table["sd"], [0.790666, 0.503909, 0.997589], atol=1e-4)


def test_the_chu_cells_have_the_states_of_r_scent(shared):
    reference = pd.read_csv(shared("reference/chu_scent.tsv"), sep="\t")
    adata = states_of(reference["sr_pc2012"], "signalling_entropy")
    assert list(adata.obs["potency_state"]) == [f"PS{state}" for state in reference["state_pc2012"]]
    assert scp.get.potency_states(adata, table="bic").query("chosen")["bic"].item() == pytest.approx(73.094008)


def test_the_breast_cells_match_converged_mclust(shared):
    adata = states_of(pd.read_csv(shared("reference/breast_ind4.tsv"), sep="\t")["sr"], "signalling_entropy")
    assert sizes(adata) == [163, 2008, 1302]
    bic = [450.818024, 487.493035, 479.587678, 491.137570, 477.362686]
    np.testing.assert_allclose(scp.get.potency_states(adata, table="bic")["bic"][:5], bic, atol=0.02)


def test_the_binned_fit_has_the_likelihood_of_the_values():
    values = three_clumps(times=200)
    adata = states_of(values, n_states=3)
    table = scp.get.potency_states(adata)
    densities = table["weight"].to_numpy() * stats.norm.pdf(values[:, None], table["mean"], table["sd"])
    chosen = scp.get.potency_states(adata, table="bic").query("chosen")
    assert chosen["log_likelihood"].item() == pytest.approx(np.log(densities.sum(axis=1)).sum(), abs=0.05)
    np.testing.assert_allclose(table[["weight", "mean", "sd"]], [[0.1, 6, 0.8], [0.3, 3, 0.5], [0.6, 0, 1]], atol=1e-3)
    inner = (values > 1) & (values < 3.9)
    posterior = densities / densities.sum(axis=1, keepdims=True)
    np.testing.assert_allclose(adata.obsm["potency_state_probabilities"][inner], posterior[inner], atol=2e-3)


@pytest.mark.parametrize("seed", range(8))
def test_states_are_intervals_whatever_the_order_and_units(seed):
    rng = np.random.default_rng(seed)
    values = np.concatenate([rng.normal(rng.uniform(0, 6), rng.uniform(0.1, 3), 80) for _ in range(3)])
    adata = states_of(values, max_states=3)
    codes = adata.obs["potency_state"].cat.codes.to_numpy()
    assert (np.diff(codes[np.argsort(values)]) <= 0).all()
    probabilities = adata.obsm["potency_state_probabilities"]
    np.testing.assert_allclose(probabilities.sum(axis=1), 1, atol=1e-6)
    np.testing.assert_array_equal(probabilities.argmax(axis=1), codes)
    other = states_of(1e3 + 1e-3 * values[::-1], max_states=3)
    np.testing.assert_array_equal(other.obs["potency_state"].cat.codes[::-1], codes)


def test_the_top_cell_is_in_a_narrow_top_state():
    adata = states_of(np.concatenate([normal_quantiles(300, 0, 2), normal_quantiles(100, 3, 0.1)]), n_states=2)
    assert adata.obs["score"].max() > 5
    assert adata.obs["potency_state"][adata.obs["score"].idxmax()] == "PS1"


@pytest.mark.parametrize(
    ("values", "expected"),
    [
        ([1.0, 2.0], [2]),
        (normal_quantiles(500, 0, 1), [500]),
        (normal_quantiles(5000, 0, 1).round(), [5000]),
        ([0, 1] * 50, [50, 50]),
        (np.append(two_clumps(), 1e12), [41, 60]),
        (np.append(two_clumps(), [-300, -200, 500]), [41, 62]),
        (np.append(two_clumps(), [np.nan] * 3), [40, 60]),
    ],
)
def test_ties_outliers_and_missing_scores(values, expected):
    adata = states_of(values)
    assert sizes(adata) == expected
    missing = adata.obs["score"].isna()
    assert adata.obs["potency_state"].isna().equals(missing)
    np.testing.assert_array_equal(np.isnan(adata.obsm["potency_state_probabilities"]).all(axis=1), missing)
    rendered(scp.pl.potency_states(adata))


@pytest.mark.parametrize("values", [[0.7], [0.7] * 30, [0.7] * 30 + [np.nan]])
def test_a_constant_score_has_one_state(values):
    with pytest.warns(UserWarning, match="one state"):
        adata = states_of(values, "signalling_entropy")
    assert list(adata.obs["potency_state"].cat.categories) == ["PS1"]
    scp.tl.potency_heterogeneity(adata)
    assert scp.get.potency_heterogeneity(adata)["heterogeneity"].item() == 0
    rendered(scp.pl.potency_states(adata))


def test_entropies_of_zero_and_one_join_the_end_states():
    adata = states_of(np.append(two_clumps(0.7, 0.9, 0.01), [0, 1]), "signalling_entropy")
    assert sizes(adata) == [41, 61]


@pytest.mark.parametrize(
    ("name", "method", "expected"),
    [
        ("signalling_entropy", None, lambda s: np.log2(s / (1 - s))),
        ("mine", "signalling_entropy", lambda s: np.log2(s / (1 - s))),
        ("signalling_entropy", "ccat", lambda s: np.log2((1 + s) / (1 - s))),
        ("mine", None, lambda s: s),
    ],
)
def test_the_transform_follows_what_the_score_is(name, method, expected):
    values = normal_quantiles(50, 0.7, 0.02)
    adata = cells(**{name: values})
    if method:
        store(adata, name, method, {})
    scp.tl.potency_states(adata, score=name, n_states=1)
    assert scp.get.potency_states(adata)["mean"].item() == pytest.approx(expected(values).mean())


def test_a_real_score_under_another_key(intestine):
    scp.tl.ccat(intestine, key_added="proxy")
    result = scp.tl.potency_states(intestine, score="proxy", key_added="tier", n_states=3, copy=True)
    assert "tier" not in intestine.obs
    assert result.uns["tier"]["params"]["transform"] == "fisher"
    assert len(set(result.uns["tier_colors"])) == 3
    assert result.obs["tier"][result.obs["label"] == "Crypt"].mode().item() == "PS1"


@pytest.mark.parametrize(
    ("values", "options", "message"),
    [
        ([0.5, 1.5], {}, "transform='none'"),
        ([0.5, np.inf], {}, "infinite"),
        ([np.nan, np.nan], {}, "No cell"),
        ([0.5, 0.6], {"n_states": 3}, "too few distinct"),
        ([0.5, 0.6], {"max_states": 0}, "whole number"),
        ([0.5, 0.6], {"transform": "log"}, "Choose"),
        ([0.5, 0.6], {"key_added": "signalling_entropy"}, "overwrite"),
    ],
)
def test_bad_input_changes_nothing(values, options, message):
    adata = cells(signalling_entropy=values)
    with pytest.raises(ValueError, match=message):
        scp.tl.potency_states(adata, **options)
    assert (list(adata.obs), list(adata.obsm), list(adata.uns)) == (["signalling_entropy"], [], [])


def test_heterogeneity_is_the_normalised_shannon_index():
    adata = cells(
        potency_state=["PS1", "PS2", "PS3", "PS1", "PS1", "PS2", "PS3", "PS3", "PS3", None, "PS1"],
        time=[0, 0, 0, 12, 12, 2, 2, 2, 2, 2, np.nan],
    )
    scp.tl.potency_heterogeneity(adata, groupby="time")
    table = scp.get.potency_heterogeneity(adata)
    assert list(table["n_cells"]) == [3, 4, 2]
    np.testing.assert_allclose(table["heterogeneity"], [1, stats.entropy([1, 3], base=3), 0])
    np.testing.assert_allclose(table["PS3"], [1 / 3, 3 / 4, 0])
    index, shares = scp.pl.potency_heterogeneity(adata)
    np.testing.assert_allclose([bar.get_height() for bar in index.patches], table["heterogeneity"])
    assert [text.get_text() for text in shares.get_legend().get_texts()] == ["PS1", "PS2", "PS3"]


def test_a_subset_keeps_the_states_of_the_fit():
    adata = states_of(three_clumps(), n_states=3)
    subset = adata[adata.obs["potency_state"] != "PS1"].copy()
    scp.tl.potency_heterogeneity(subset)
    assert scp.get.potency_heterogeneity(subset)["heterogeneity"].item() == pytest.approx(
        stats.entropy([155, 296], base=3)
    )
    assert list(subset.uns["potency_heterogeneity"]["colors"]) == list(adata.uns["potency_state_colors"])
    assert list(scp.get.potency_states(subset, table="cells")) == ["state", "PS1", "PS2", "PS3"]


@pytest.mark.parametrize("storage", ["h5ad", "zarr", *STORAGES])
def test_results_survive_saving_and_can_be_computed_from_disk(tmp_path, storage):
    adata = cells(score=np.append(two_clumps(), np.nan), group=["a/b", "$x^$"] * 50 + ["a/b"])
    scp.tl.potency_states(adata, score="score")
    scp.tl.potency_heterogeneity(adata, groupby="group")
    again = reopened(adata, tmp_path, storage)
    for _ in range(2):
        for get in (scp.get.potency_states, scp.get.potency_heterogeneity):
            pd.testing.assert_frame_equal(get(again), get(adata), check_dtype=False)
        assert scp.get.potency_states(again, table="cells")["state"].value_counts()["PS1"] == 40
        mixture, _ = rendered(scp.pl.potency_states(again))
        assert sum((step.get_data().values - step.get_data().baseline).sum() for step in mixture.patches) == 100
        rendered(scp.pl.potency_heterogeneity(again))
        scp.tl.potency_states(again, score="score")
        scp.tl.potency_heterogeneity(again, groupby="group")


def test_a_subset_counts_its_own_cells():
    adata = states_of(np.append(three_clumps(), 1e6), n_states=3)
    subset = adata[adata.obs["potency_state"] != "PS1"][::2].copy()
    table = scp.get.potency_states(subset)
    by_state = subset.obs.groupby("potency_state", observed=True)["score"]
    assert list(table["n_cells"]) == [0, *by_state.size()]
    np.testing.assert_allclose(table["mean_score"], [np.nan, *by_state.mean()])
    assert table["sd"].equals(scp.get.potency_states(adata)["sd"])
    titles = [scp.pl.potency_states(part)[0].get_legend().get_title().get_text() for part in (adata, subset)]
    assert titles == ["Outliers not drawn: 1", ""]


def test_joined_objects_keep_each_cells_state():
    adata = states_of(two_clumps())
    joined = anndata.concat([adata[:50], adata[50:]])
    assert scp.get.potency_states(joined, table="cells").equals(scp.get.potency_states(adata, table="cells"))


@pytest.mark.parametrize(
    "view",
    [
        scp.get.potency_states,
        scp.pl.potency_states,
        scp.get.potency_heterogeneity,
        scp.pl.potency_heterogeneity,
        scp.get.potency_landscape,
        scp.pl.potency_landscape,
    ],
)
def test_old_states_are_not_shown_with_new_scores(view):
    adata = states_of(two_clumps())
    adata.obsm["X_umap"] = np.random.default_rng(0).normal(size=(100, 2))
    scp.tl.potency_heterogeneity(adata)
    adata.obs["score"] *= -1
    with pytest.raises(ValueError, match=r"Run scp\.tl\.potency_states"):
        view(adata)
    assert not plt.get_fignums()
    scp.tl.potency_states(adata)
    scp.tl.potency_heterogeneity(adata)
    view(adata)
    assert sizes(adata) == [60, 40]
