"""Genes along potency or pseudotime."""

import anndata
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from scipy import sparse
from trajectories import bifurcation

import scpotency as scp
from scpotency._core.stats.local_regression import N_STEPS, local_linear


@pytest.fixture
def fork():
    adata = bifurcation(300, 20)
    adata.obs["time"] = (adata.obs["time"] / 2).round(2).clip(0, 1)  # On the grid, so that binning changes nothing.
    is_a, is_b = (adata.obs["branch"] == name for name in "AB")
    adata.obsm["fates"] = pd.DataFrame({"to A": 0.5 + 0.4 * is_a - 0.4 * is_b, "to B": 0.5 - 0.4 * is_a + 0.4 * is_b})
    return adata


@pytest.mark.parametrize(
    ("options", "group"), [({}, "all"), ({"groupby": "branch"}, "B"), ({"fates": "fates"}, "to B")]
)
def test_a_curve_is_the_weighted_regression_of_statsmodels(fork, options, group):
    table = scp.get.gene_trends(fork, ["gene7", "gene2"], score="time", **options)
    counts, time = fork.X.toarray().astype(float), fork.obs["time"].to_numpy()
    logs = np.log2(1e4 * counts[:, 7] / counts.sum(axis=1) + 1)
    weights = {"all": 1, "B": fork.obs["branch"] == "B", "to B": fork.obsm["fates"]["to B"]}[group]
    for row in table[(table["gene"] == "gene7") & (table["group"] == group)].iloc[[110, 150, 190]].itertuples():
        kernel = np.exp(-(((time - row.position) / 0.08) ** 2) / 2)
        fit = sm.WLS(logs, sm.add_constant(time - row.position), weights=np.asarray(kernel * weights)).fit(
            cov_type="HC0"
        )
        assert row.mean == pytest.approx(fit.params[0], rel=1e-5)
        assert row.ci_high - row.mean == pytest.approx(1.96 * fit.bse[0], rel=0.1)  # Its residuals are the line's.


def test_the_band_covers_a_true_line_whose_noise_grows():
    rng = np.random.default_rng(0)
    steps = rng.integers(N_STEPS, size=800)
    values = steps[:, None] / 50 + rng.normal(size=(800, 300)) * (0.2 + steps[:, None] / 100)
    mean, error = local_linear(steps, sparse.csr_array(values), np.ones(800), 0.08)
    is_covered = np.abs(mean - np.arange(N_STEPS)[:, None] / 50) < 1.96 * error
    assert is_covered[5:-5].mean() == pytest.approx(0.95, abs=0.015)


def test_no_curve_crosses_a_gap_or_leaves_its_group(fork):
    fork.obs.loc[fork.obs["time"].between(0.6, 0.9), "time"] = np.nan
    drawn = scp.get.gene_trends(fork, "gene0", score="time", groupby="branch", bandwidth=0.03).dropna()
    assert drawn["position"][drawn["group"] == "trunk"].max() == pytest.approx(0.5, abs=0.011)
    assert not drawn["position"].between(0.68, 0.82).any()


def test_known_markers_rise_and_fall_from_left_to_right(intestine):
    scp.tl.potency(intestine)
    with pytest.warns(UserWarning, match="Nonesuch"):
        crypt, villus = scp.pl.gene_trends(intestine, ["OLFM4", "Nonesuch", "Alpi"], show=False)
    assert crypt.xaxis_inverted()
    by_potency = [np.ma.masked_invalid(panel.lines[0].get_ydata()).compressed() for panel in (crypt, villus)]
    assert by_potency[0][-1] > by_potency[0][0] + 0.3
    assert by_potency[1][-1] < by_potency[1][0] - 1
    intestine.obs["zone"] = intestine.obs["label"].cat.codes
    for score in ("potency", "zone"):
        (panel,) = scp.pl.gene_trends(intestine, ["Ada", "Olfm4", "Reg1"], score=score, kind="heatmap", show=False)
        assert [tick.get_text() for tick in panel.get_yticklabels()] == ["Olfm4", "Reg1", "Ada"]
        assert panel.xaxis_inverted() == (score == "potency")


def test_saved_fates_keep_their_names_and_a_backed_matrix_is_read(fork, tmp_path):
    expected = scp.get.gene_trends(fork, "gene3", score="time", fates="fates")
    fork.obsm["lineages_fwd"] = fork.obsm["fates"].to_numpy()
    fork.obs["term_states_fwd"] = pd.Categorical(["to A", "to B"] * 150)
    fork.write_h5ad(tmp_path / "cells.h5ad")
    backed = anndata.read_h5ad(tmp_path / "cells.h5ad", backed="r")
    pd.testing.assert_frame_equal(scp.get.gene_trends(backed, "gene3", score="time", fates="lineages_fwd"), expected)
    _, ax = plt.subplots()
    assert scp.pl.gene_trends(backed, "gene3", score="time", fates="lineages_fwd", ax=ax) == [ax]
    assert [text.get_text() for text in ax.get_legend().texts] == ["to A", "to B"]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"genes": ["Nonesuch"]}, "have none of"),
        ({"genes": []}, "have none of"),
        ({"score": "flat"}, "have the same value"),
        ({"fates": "lineages_fwd"}, "not in adata.obsm"),
        ({"fates": "X_pca"}, "no probabilities"),
        ({"fates": "fates", "groupby": "branch"}, "Leave out"),
        ({"bandwidth": 0}, "bandwidth is 0"),
        ({"kind": "bars"}, "Choose from"),
        ({"ax": []}, "one for each"),
    ],
)
def test_bad_arguments_are_named_before_there_is_a_figure(fork, options, message):
    fork.obs["flat"], fork.obsm["X_pca"] = 1.0, np.full((300, 2), -3.0)
    with pytest.raises((KeyError, ValueError), match=message):
        scp.pl.gene_trends(fork, **{"genes": "gene0", "score": "time", **options})
    assert not plt.get_fignums()
