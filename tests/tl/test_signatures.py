"""Scores from gene sets, and the test of a signature, against their definitions."""

import anndata
import numpy as np
import pandas as pd
import pytest
import scanpy as sc
from gene_data import emptied, logs, simulated, symbols
from scipy import stats

import scpotency as scp

UP, DOWN = symbols(10), symbols(20)[10:]
SIGNATURE = {"up": UP, "down": DOWN}
SIGNS = pd.Series(np.repeat([1, -1], 10), UP + DOWN)


def scored(adata, signature=SIGNATURE, **options):
    return scp.tl.score_signature(adata, signature, copy=True, **options).obs["signature_score"]


def array(seed=0, n_samples=30, n_genes=200, missing=0.1):
    """Log ratios with gaps, and two probes for each of the first five genes."""
    rng = np.random.default_rng(seed)
    values = rng.normal(size=(n_samples, n_genes + 5)).round(1)
    values[rng.random(values.shape) < missing] = np.nan
    var = pd.DataFrame({"symbol": symbols(n_genes) + symbols(5)}).rename(index="probe_{}_at".format)
    obs = pd.DataFrame({"arm": np.where(np.arange(n_samples) % 2, "x", "y")}).rename(index=str)
    return anndata.AnnData(values, obs=obs, var=var)


def by_gene(frame, adata):
    return frame.T.groupby(adata.var["symbol"].to_numpy()).mean().T


def test_cell_cycle_is_the_mean_z_score():
    adata = simulated()
    adata.X = adata.X.multiply(np.arange(adata.n_vars) > 0).tocsr()
    scp.tl.cell_cycle_scores(adata, g1s_genes=UP, g2m_genes=DOWN + UP[-1:])
    z = (logs(adata) - logs(adata).mean()) / logs(adata).std()
    expected = np.column_stack([z[UP[1:]].mean(axis=1), z[DOWN + UP[-1:]].mean(axis=1)])
    np.testing.assert_allclose(scp.get.cell_cycle_scores(adata), expected, atol=1e-6)
    assert adata.uns["g1s_score"]["params"]["genes_matched"] == 9


def test_empty_cells_neither_get_nor_move_cell_cycle_scores():
    adata, options = emptied(simulated(), slice(0, 30)), {"g1s_genes": UP, "g2m_genes": DOWN, "copy": True}
    with pytest.warns(UserWarning, match="30 cells have no counts"):
        scores = scp.get.cell_cycle_scores(scp.tl.cell_cycle_scores(adata, **options))
    assert scores[:30].isna().all(axis=None)
    pd.testing.assert_frame_equal(
        scores[30:], scp.get.cell_cycle_scores(scp.tl.cell_cycle_scores(adata[30:], **options))
    )
    with pytest.warns(UserWarning, match="gene varies"):
        assert scp.tl.cell_cycle_scores(adata[-1], **options).obs["g1s_score"].isna().all()


def test_pluripotency_is_welchs_t():
    adata = simulated()
    scp.tl.pluripotency_score(adata, up_genes=UP, down_genes=DOWN + UP[:2])
    expected = stats.ttest_ind(logs(adata)[UP[2:]], logs(adata)[DOWN], axis=1, equal_var=False).statistic
    np.testing.assert_allclose(adata.obs["pluripotency_score"], expected, rtol=1e-5, atol=1e-5)


def test_pluripotency_tells_stem_cells(real_data):
    adata = real_data("esc_chu")
    scp.tl.pluripotency_score(adata)
    score, stem = adata.obs["pluripotency_score"], adata.obs["label"] == "hESC"
    assert score[stem].min() > score[~stem].median()


def test_default_genes_on_mouse(intestine):
    scp.tl.cell_cycle_scores(intestine)
    scp.tl.pluripotency_score(intestine)
    assert set(intestine.obs.groupby("label", observed=True).mean().idxmax()) == {"Crypt"}


@pytest.mark.parametrize("function", [scp.tl.cell_cycle_scores, scp.tl.pluripotency_score, scored])
def test_missing_genes_are_an_error(function):
    adata = simulated()
    adata.var_names = [f"feature_{number}x" for number in range(adata.n_vars)]
    with pytest.raises(ValueError, match=r"have 0 of the .* gene_symbols="):
        function(adata)
    assert not adata.uns


def test_signature_has_the_significant_up_genes_and_as_many_down():
    adata = simulated(n_cells=300, n_genes=400)
    scp.tl.rank_genes_potency(adata)
    scp.tl.potency_signature(adata)
    assert scp.get.potency_signature(adata).set_index("gene")["sign"].to_dict() == SIGNS.to_dict()
    scp.tl.potency_signature(adata, n_genes=3)
    ranking = scp.get.rank_genes_potency(adata).set_index("gene")["pvalue"]
    expected = [*ranking[UP].nsmallest(3).index, *ranking[DOWN].nsmallest(3).index]
    assert list(scp.get.potency_signature(adata)["gene"]) == expected


def test_scores_of_counts_and_of_their_logs():
    adata = simulated()
    expected = logs(adata)[SIGNS.index].corrwith(SIGNS, axis=1)
    np.testing.assert_allclose(scored(adata), expected, atol=1e-6)
    np.testing.assert_allclose(scored(adata, SIGNS.rename_axis("gene").reset_index(name="sign")), expected, atol=1e-6)
    np.testing.assert_allclose(scored(adata, UP), logs(adata)[UP].mean(axis=1), atol=1e-5)
    np.testing.assert_array_equal(scored(adata, method="mean"), scored(adata, UP))
    adata.layers["counts"] = adata.X.copy()
    sc.pp.normalize_total(adata)
    sc.pp.log1p(adata)
    adata.X = sc.pp.scale(adata.X.toarray())
    np.testing.assert_allclose(scored(adata), expected, atol=1e-6)


@pytest.mark.parametrize(("shift", "scale"), [(0, "auto"), (0, "log10"), (8, "auto"), (100, "as_is")])
def test_arrays_skip_gaps_and_average_probes(shift, scale):
    adata = array()
    adata.X += shift
    genes = by_gene(adata.to_df(), adata)
    np.testing.assert_allclose(scored(adata, scale=scale), genes[SIGNS.index].corrwith(SIGNS, axis=1), atol=1e-9)
    np.testing.assert_allclose(scored(adata, UP, scale=scale), genes[UP].mean(axis=1), atol=1e-9)


def test_linear_values_with_gaps_and_infinite_logs_are_refused():
    adata = array()
    adata.X[0, 0] = -np.inf
    with pytest.raises(ValueError, match="infinite"):
        scored(adata)
    adata.X = 100 * np.exp(adata.X)
    with pytest.raises(ValueError, match="missing values"):
        scored(adata)


def test_samples_without_values_get_nan():
    adata = array()
    adata.X[0], adata.X[1] = np.nan, 0.3
    with pytest.warns(UserWarning, match="2 of 30 samples"):
        assert list(np.flatnonzero(scored(adata).isna())) == [0, 1]


def test_a_mouse_signature_scores_human_data(intestine, tmp_path):
    scp.tl.ccat(intestine)
    scp.tl.rank_genes_potency(intestine, score="ccat")
    scp.tl.potency_signature(intestine, n_genes=40)
    entrez = scp.get.rank_genes_potency(intestine).query("entrez > 0").drop_duplicates("entrez", keep=False)
    human = intestine[:, entrez["gene"]].copy()
    human = anndata.AnnData(human.X, obs=human.obs, var=pd.DataFrame(index=entrez["entrez"].astype(str).to_numpy()))
    scp.get.potency_signature(intestine).to_csv(tmp_path / "signature.csv")
    np.testing.assert_array_equal(scored(human, intestine), scored(human, pd.read_csv(tmp_path / "signature.csv")))
    assert scored(human, intestine).corr(scored(intestine, None)) > 0.99


@pytest.mark.parametrize(
    ("signature", "options", "message"),
    [
        ({"high": UP}, {}, 'the keys "up" and "down"'),
        (pd.DataFrame({"gene": UP, "sign": 2}), {}, "1 for up"),
        (UP, {"method": "correlation"}, "needs down genes"),
        (UP, {"method": "sum"}, "Choose from: 'auto'"),
    ],
)
def test_bad_signatures(signature, options, message):
    with pytest.raises(ValueError, match=message):
        scored(simulated(), signature, **options)


def test_a_mostly_missing_signature_is_reported():
    with pytest.warns(UserWarning, match="only 60 of the signature's 200"):
        scored(simulated(), symbols(200))


def outcome(adata, signature=SIGNATURE, **options):
    scp.tl.signature_test(adata, signature, **options)
    return scp.get.signature_test(adata).iloc[0]


def test_statistics_of_an_array():
    adata = array()
    values, inside = adata.to_df(), adata.obs["arm"] == "y"
    row = outcome(adata, groupby="arm", group="y", alternative="two-sided")
    t = stats.ttest_ind(values[inside], values[~inside], nan_policy="omit").statistic
    t = by_gene(pd.DataFrame([t]), adata).iloc[0]
    assert row["mean_t"] == pytest.approx((t * SIGNS).mean())
    assert row["null_sd"] == pytest.approx(t.std() / np.sqrt(20), rel=0.05)
    assert list(row[["n_up", "n_down", "n_background"]]) == [10, 10, 200]
    means = (by_gene(values, adata) * SIGNS).mean(axis=1)
    np.testing.assert_allclose(row[["t_samples", "pvalue_samples"]], stats.ttest_ind(means[inside], means[~inside]))


def test_planted_signature_beats_all_random_sets():
    adata = simulated()
    assert outcome(adata, groupby="potency_state", n_draws=999)["pvalue"] == 0.001
    assert outcome(adata, score="signalling_entropy", alternative="less", n_draws=999)["pvalue"] == 1
    assert outcome(adata, n_draws=999).equals(outcome(adata, score="signalling_entropy", n_draws=999))
    for options in ({"groupby": "potency_state", "score": "cycle"}, {"group": "PS1"}):
        with pytest.raises(ValueError, match="either groupby="):
            outcome(adata, **options)


def test_null_p_values_are_uniform_and_the_second_survives_coexpression():
    rng, independent, coexpressed = np.random.default_rng(0), [], []
    adata = array(n_genes=100)
    for _ in range(80):
        adata.X = rng.normal(size=adata.shape)
        independent.append(outcome(adata, groupby="arm", n_draws=200, scale="as_is", rng=rng))
        adata.X[:, :10] += 3 * rng.normal(size=(adata.n_obs, 1))
        coexpressed.append(outcome(adata, groupby="arm", n_draws=200, scale="as_is", rng=rng))
    independent, coexpressed = pd.DataFrame(independent), pd.DataFrame(coexpressed)
    for p in (independent["pvalue_genes"], independent["pvalue_samples"], coexpressed["pvalue_samples"]):
        assert stats.kstest(p, "uniform").pvalue > 0.01
    assert (coexpressed["pvalue_genes"] < 0.05).mean() > 0.12
    assert coexpressed["pvalue"].equals(coexpressed[["pvalue_genes", "pvalue_samples"]].max(axis=1))


@pytest.mark.parametrize("format_1", [False, True])
def test_a_signature_outlives_its_cells_and_its_ranking(format_1):
    adata = simulated(n_cells=300, n_genes=400)
    scp.tl.rank_genes_potency(adata)
    scp.tl.potency_signature(adata)
    if format_1:
        for field in ("kind", "fingerprint", "cells"):
            del adata.uns["potency_signature"][field]
    expected = scored(adata)[:100]
    subset = adata[:100].copy()
    np.testing.assert_allclose(scored(subset, None), expected)
    scp.tl.rank_genes_potency(subset, covariates="cycle")
    np.testing.assert_allclose(scored(adata[:100], subset), expected)


def test_a_new_signature_outdates_its_test_but_not_the_cells_scores():
    adata = simulated()
    scp.tl.rank_genes_potency(adata)
    scp.tl.potency_signature(adata)
    scp.tl.score_signature(adata)
    scp.tl.signature_test(adata, n_draws=9)
    scores = scp.get.score_signature(adata)
    scp.tl.potency_signature(adata, n_genes=3)
    assert scp.get.score_signature(adata).equals(scores)
    with pytest.raises(ValueError, match=r"Run scp\.tl\.signature_test again"):
        scp.get.signature_test(adata)
