"""What depth is allowed to explain, against what downsampling really does to the scores."""

import numpy as np
import pandas as pd
import pytest
import scanpy as sc
from anndata import AnnData
from scipy import special
from scored import cells, reopened

import scpotency as scp
from scpotency._core.scores.noise_bias import noise_bias
from scpotency._core.stats.depth import levelling_effects
from scpotency._core.stats.estimates import Estimate

pytestmark = pytest.mark.filterwarnings("ignore:The groups differ in depth")

DESIGN = {"groupby": "condition", "reference": "control", "within": "type"}


def compare(adata, **options):
    scp.tl.compare_potency(adata, **DESIGN | options)
    return scp.get.compare_potency(adata)


def decompose(adata, **options):
    scp.tl.decompose_potency(adata, **DESIGN | options)
    return scp.get.decompose_potency(adata).set_index("part")


def design(n_cells):
    """Eight donors with equally many cells of two types."""
    donor, kind, _ = np.indices((8, 2, n_cells // 16)).reshape(3, -1)
    return cells(donor=donor, condition=np.where(donor < 4, "control", "treated"), type=np.where(kind, "b", "a"))


def noisy_potency(stemness, error, rng):
    """The model for tissue cells, written out: the score, and its standard error."""

    def curve(stemness):
        potency = 5 / 6 * special.expit(stemness)
        return np.minimum(potency, 0.25 + potency / 2)

    seen = rng.normal(stemness, error)
    return curve(seen), (curve(seen + error) - curve(seen - error)) / 2


@pytest.mark.parametrize("stemness", [-2.5, -1.5, 0.8, 1.5])
def test_the_bias_of_potency_is_that_of_simulated_noise(stemness):
    rng = np.random.default_rng(0)
    truth = rng.normal(stemness, 0.3, 100_000)
    potency, errors = noisy_potency(truth, 0.6, rng)
    expected = potency.mean() - noisy_potency(truth, 0, rng)[0].mean()
    assert noise_bias(potency, errors).mean() == pytest.approx(expected, rel=0.2)


def test_the_bias_of_potency_is_finite_and_needs_noise():
    potency = np.array([0, 0.3, 2 / 3, 5 / 6, 1, 7, -1])
    assert noise_bias(potency, 0 * potency) == pytest.approx(0)
    assert noise_bias(potency, np.nan * potency) == pytest.approx(0)
    assert np.abs(noise_bias(potency, np.full(7, 5.0))).max() < 0.3


def test_noisier_stem_cells_are_not_found_less_potent():
    adata, rng = design(16_000), np.random.default_rng(0)
    errors = np.where(adata.obs["condition"] == "treated", 0.7, 0.5)
    adata.obs["potency"], adata.obs["potency_se"] = noisy_potency(rng.normal(1.4, 0.2, adata.n_obs), errors, rng)
    assert (compare(adata, depth_key=False)["pvalue"] < 0.01).all()
    assert (compare(adata)["pvalue"] > 0.05).all()
    assert decompose(adata)["pvalue"]["shift"] > 0.05


@pytest.mark.parametrize("n_stem_cells", [0, 200])
def test_class_shares_allow_for_smoothing_that_draws_noisy_cells_together(n_stem_cells):
    adata, rng = design(16_000), np.random.default_rng(0)
    is_treated = adata.obs["condition"] == "treated"
    errors = np.where(is_treated, 0.7, 0.5)
    stemness = rng.normal(-1.8, 0.3, adata.n_obs) + 4 * is_treated * (np.arange(adata.n_obs) % 1000 < n_stem_cells)
    potency, adata.obs["potency_se"] = noisy_potency(stemness, errors, rng)
    # This moves about 2% of the cells to another class, as in real blood cells. The allowance would not cover 6%.
    smoothed = np.where(stemness > 0, potency, 0.125 + (potency - 0.125) * np.where(is_treated, 0.27, 0.45))
    adata.obs["potency"] = potency
    adata.obs["potency_class"] = np.select(
        [smoothed > 0.5, smoothed > 1 / 6], ["multipotent", "unipotent"], "differentiated"
    )

    def found(**options):
        decompose(adata, **options)
        return set(scp.get.decompose_potency(adata, table="classes").query("pvalue < 0.05")["class"])

    assert "unipotent" in found(depth_key=False)
    assert "multipotent" in found() if n_stem_cells else not found()


@pytest.fixture
def halved(intestine):
    """The same cells in both arms. Treated ones keep half their counts in type "a", and a quarter in "b"."""
    rng, obs = np.random.default_rng(0), design(640).obs
    crypt, villus = (np.flatnonzero(intestine.obs["label"] == label) for label in ("Crypt", "V3"))
    rows = np.hstack([rng.choice(crypt, (4, 40)), rng.choice(villus, (4, 40))])
    adata = AnnData(intestine.X[np.tile(rows.ravel(), 2)], obs=obs, var=intestine.var)
    kept = np.where(obs["condition"] == "control", 1, np.where(obs["type"] == "a", 0.5, 0.25))
    adata.X.data = rng.binomial(adata.X.data.astype(int), np.repeat(kept, np.diff(adata.X.indptr))).astype(np.float32)
    adata.X.eliminate_zeros()
    return adata


@pytest.mark.parametrize("score", ["signalling_entropy", "ccat", "expression_entropy"])
def test_the_effect_is_what_downsampling_does(halved, score):
    getattr(scp.tl, score)(halved)
    for options in ({}, {"sample_key": False}, {"reference": "treated"}):
        table = compare(halved, **options)
        np.testing.assert_allclose(table["depth_effect"], table["difference"], rtol=0.06)
        assert (table["pvalue"] > 0.05).all()
        assert scp.get.compare_potency(halved, table="interaction")["pvalue"].item() > 0.05
    shift = decompose(halved).loc["shift"]
    assert shift["depth_effect"] == pytest.approx(shift["difference"], rel=0.05)


def test_each_pair_of_groups_is_brought_to_its_own_depth(halved):
    scp.tl.expression_entropy(halved)
    halved.obs["group"] = halved.obs["condition"].astype(str) + " " + halved.obs["type"].astype(str)
    table = compare(halved, groupby="group", within=None, reference=None, sample_key=False)
    same_cells = table[table["group"].str[-1] == table["reference"].str[-1]]
    assert len(same_cells) == 2
    np.testing.assert_allclose(same_cells["depth_effect"], same_cells["difference"], rtol=0.06)


def test_the_effect_does_not_depend_on_how_the_counts_are_kept(halved, tmp_path):
    scp.tl.expression_entropy(halved)
    expected = compare(halved)["depth_effect"]
    logged, scaled = halved.copy(), halved.copy()
    sc.pp.normalize_total(logged)
    sc.pp.log1p(logged)
    scaled.raw = logged
    scaled.X = -scaled.X
    reordered = halved[np.random.default_rng(0).permutation(halved.n_obs)].copy()
    reordered.obs["total_counts"] = 1000  # Left from before the counts changed.
    for adata in (logged, scaled, reordered, reopened(halved, tmp_path, "backed")):
        np.testing.assert_allclose(compare(adata)["depth_effect"], expected, rtol=0.01)


def test_a_sample_of_the_cells_is_enough(halved, monkeypatch):
    monkeypatch.setattr("scpotency._core.scores.downsampling._ALL_CELLS", 120)
    scp.tl.expression_entropy(halved)
    table = compare(halved)
    np.testing.assert_allclose(table["depth_effect"], table["difference"], rtol=0.15)
    assert (table["pvalue"] > 0.05).all()


def test_without_the_counts_that_gave_the_score_the_slope_is_used(halved):
    scp.tl.expression_entropy(halved)
    halved.obs["total_counts"] = np.ravel(halved.X.sum(axis=1))
    halved.obs["own"] = halved.obs["expression_entropy"]
    expected = compare(halved, score="own")
    for adata in (AnnData(obs=halved.obs), halved[:, :2000].copy()):
        pd.testing.assert_frame_equal(compare(adata), expected)


@pytest.mark.parametrize("options", [{}, {"sample_key": False}])
@pytest.mark.parametrize("shift", [0, 3])
def test_a_rough_bound_on_depth_neither_makes_nor_hides_a_large_interaction(options, shift):
    adata, rng = design(1600), np.random.default_rng(0)
    is_treated, is_a = adata.obs["condition"] == "treated", adata.obs["type"] == "a"
    log_depth = rng.normal(8 + is_treated, 0.5)
    adata.obs["total_counts"] = np.exp(log_depth)
    adata.obs["own"] = rng.normal(np.where(is_a, 1, 0.5) * log_depth, 0.1) + shift * is_treated * is_a
    compare(adata, score="own", **options)
    assert (scp.get.compare_potency(adata, table="interaction")["pvalue"].item() < 0.05) == bool(shift)


def test_levelling_effects_leave_the_least_spread():
    rng = np.random.default_rng(0)
    for _ in range(20):
        differences, bounds, variances = *rng.normal(size=(2, 4)), rng.uniform(0.1, 1, 4)
        effects = levelling_effects(list(map(Estimate, differences, variances)), list(bounds))
        left = differences - np.vstack([effects, rng.random((500, 4)) * bounds])
        spreads = (left - np.average(left, axis=1, weights=1 / variances)[:, None]) ** 2 @ (1 / variances)
        assert spreads[0] <= spreads.min() + 1e-9
        assert np.all(np.abs(effects / bounds - 0.5) <= 0.5 + 1e-9)
