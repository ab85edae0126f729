import re

import anndata
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
import scanpy as sc
from scipy import sparse, stats

import scpotency as scp


def diagnose(adata, **options):
    scp.tl.potency_diagnostics(adata, **options)
    table = scp.get.potency_diagnostics(adata)
    return table.set_index("check"), " ".join(table.attrs["summary"])


@pytest.fixture
def scored(intestine):
    adata = intestine[::3].copy()
    scp.tl.potency(adata)
    return adata


def test_correlations_match_those_by_hand(scored):
    counts = scored.to_df()
    others = scp.tl.ccat(scp.tl.signalling_entropy(scp.tl.cell_cycle_scores(scored, copy=True), copy=True), copy=True)
    expected = {
        "depth": counts.sum(axis=1),
        "genes detected": (counts > 0).sum(axis=1),
        "mitochondrial share": counts.filter(regex="^mt-").sum(axis=1) / counts.sum(axis=1),
        "G1/S score": others.obs["g1s_score"],
        "G2/M score": others.obs["g2m_score"],
        "signalling_entropy": others.obs["signalling_entropy"],
        "ccat": others.obs["ccat"],
    }
    columns = list(scored.obs)
    table, summary = diagnose(scored)
    for check, values in expected.items():
        assert table["correlation"][check] == pytest.approx(scored.obs["potency"].corr(values, "spearman"), abs=1e-4)
    ribosomal = counts.filter(regex=r"^Rp[ls](\d+[ax]?|p\d|a)$").sum(axis=1) / counts.sum(axis=1)
    assert table["correlation"]["ribosomal share"] == pytest.approx(
        scored.obs["potency"].corr(ribosomal, "spearman"), abs=0.01
    )
    assert "agrees in direction" in summary
    assert "not checked for doublets" in summary
    assert list(scored.obs) == columns


def test_depth_is_found_again_after_normalising(scored):
    expected = diagnose(scored)[0]["correlation"]
    sc.pp.normalize_total(scored, target_sum=1e4)
    sc.pp.log1p(scored)
    np.testing.assert_allclose(diagnose(scored)[0]["correlation"], expected, atol=1e-3)


def test_flags_a_score_that_is_depth_and_not_one_that_is_noise(scored):
    scored.obs["mine"] = np.asarray(scored.X.sum(axis=1)).ravel()
    table, summary = diagnose(scored, score="mine")
    assert table["flagged"]["depth"]
    assert "is associated with depth (correlation 1.00)" in summary
    scored.obs["mine"] = np.random.default_rng(0).random(len(scored))
    table, summary = diagnose(scored, score="mine", batch_key="label")
    assert not table["flagged"].any()
    assert "little support" in summary


def test_batch_is_kruskal_wallis(scored):
    table, summary = diagnose(scored, batch_key="label")
    test = stats.kruskal(*(values for _, values in scored.obs.groupby("label", observed=True)["potency"]))
    assert table["correlation"]["batch"] ** 2 == pytest.approx((test.statistic - 6) / (len(scored) - 7))
    assert np.log(table["p_value"]["batch"]) == pytest.approx(np.log(test.pvalue))
    assert "is associated with batch" in summary


def test_says_when_scores_disagree(scored):
    scored.obs["backwards"] = -scored.obs["potency"]
    table, summary = diagnose(scored, score="backwards")
    assert table["flagged"][["potency", "signalling_entropy", "ccat"]].all()
    assert summary.startswith("Verdict: uncertain")
    assert "The scores disagree on direction" in summary


@pytest.mark.parametrize("name", ["embryo_deng", "embryo_yan"])
def test_on_embryos_only_the_score_that_runs_backwards_is_doubted(real_data, name):
    adata = real_data(name)
    scp.tl.signalling_entropy(adata)
    assert "disagree on direction" in diagnose(adata)[1]
    assert adata.uns["potency_diagnostics"]["verdict"] == "uncertain"
    scp.tl.potency(adata)
    assert "does not count against it" in diagnose(adata)[1]
    assert adata.uns["potency_diagnostics"]["verdict"] == "hierarchy"


@pytest.mark.parametrize("rich", [False, True])
@pytest.mark.parametrize("stored", ["calls", "scores", "both"])
def test_doublets_in_the_top_state(scored, rich, stored):
    scp.tl.potency_states(scored, score="potency", n_states=3)
    is_top = (scored.obs["potency_state"] == "PS1").to_numpy()
    is_doublet = np.isin(np.arange(len(scored)), np.flatnonzero(is_top == rich)[:12])
    if stored != "scores":
        scored.obs["predicted_doublet"] = is_doublet
    if stored != "calls":
        scored.obs["doublet_score"] = is_doublet + np.random.default_rng(0).random(len(scored)) / 2
    summary = diagnose(scored)[1]
    test = scored.uns["potency_diagnostics"]["doublets"]
    assert f"PS1 is {'' if rich else 'not '}rich in" in summary
    assert test["share_in_top"] == is_doublet[is_top].mean()
    fisher = stats.fisher_exact(pd.crosstab(is_top, is_doublet), alternative="greater")
    assert test["p_value"] == pytest.approx(fisher.pvalue)


def test_scrublet_finds_planted_doublets(intestine):
    crypt, tip = (np.flatnonzero(intestine.obs["label"] == zone)[:20] for zone in ("Crypt", "V6"))
    singlets = intestine.X[::3]
    adata = anndata.AnnData(sparse.vstack([singlets, intestine.X[crypt] + intestine.X[tip]]), var=intestine.var)
    adata.obs["mine"] = np.r_[np.zeros(singlets.shape[0]), np.ones(20)]
    assert diagnose(adata, score="mine", run_scrublet=True)[0]["correlation"]["doublet score"] > 0.25
    assert adata.uns["potency_diagnostics"]["doublets"]["n_top"] == 20
    assert list(adata.obs) == ["mine"]


@pytest.mark.parametrize("container", ["backed", "dask"])
def test_out_of_core(scored, container, tmp_path):
    expected = diagnose(scored.copy())[0]["correlation"]
    if container == "backed":
        scored.write_h5ad(tmp_path / "a.h5ad")
        scored = anndata.read_h5ad(tmp_path / "a.h5ad", backed="r")
    else:
        scored.X = pytest.importorskip("dask.array").from_array(scored.X.toarray(), chunks=(100, -1))
    np.testing.assert_allclose(diagnose(scored)[0]["correlation"], expected, atol=1e-4)
    with pytest.raises(ValueError, match="in memory"):
        diagnose(scored, run_scrublet=True)


def test_unknown_genes_leave_the_other_checks(scored):
    scored.var = pd.DataFrame(index=[f"g{i}" for i in range(scored.n_vars)])
    table, summary = diagnose(scored)
    assert list(table.dropna().index) == ["depth", "genes detected"]
    assert "no comparison with cell cycle, signalling entropy and CCAT" in summary


def test_one_cell_constant_scores_and_empty_cells(scored):
    assert "cannot be checked" in diagnose(scored[:1].copy())[1]
    expected = diagnose(scored[1:].copy())[0]["correlation"]
    scored.X.data[: scored.X.indptr[1]] = 0
    scored.obs.loc[scored.obs_names[0], "potency"] = np.nan
    np.testing.assert_allclose(diagnose(scored)[0]["correlation"], expected, atol=1e-3)
    scored.obs["potency"] = 1.0
    assert "cannot be checked" in diagnose(scored)[1]


@pytest.mark.parametrize("form", ["h5ad", "zarr"])
def test_saved_results_can_be_read_and_drawn(scored, form, tmp_path):
    scored.obs["is doublet"] = np.arange(len(scored)) % 9 == 0
    table, summary = diagnose(scored, batch_key="label", doublet_key="is doublet")
    getattr(scored, f"write_{form}")(tmp_path / f"a.{form}")
    loaded = getattr(anndata, f"read_{form}")(tmp_path / f"a.{form}")
    assert " ".join(scp.get.potency_diagnostics(loaded).attrs["summary"]) == summary
    ax = plt.subplot()
    assert scp.pl.potency_diagnostics(loaded, ax=ax) is ax
    np.testing.assert_allclose([bar.get_width() for bar in ax.patches], table["correlation"])
    assert any("Doublets" in text.get_text() for text in ax.texts)


def test_errors_name_the_remedy(intestine):
    with pytest.raises(KeyError, match=r"no score\. Run scp\.tl\.potency first"):
        scp.tl.potency_root(intestine)
    with pytest.raises(KeyError, match=r"Run scp\.tl\.potency_diagnostics"):
        scp.pl.potency_diagnostics(intestine)
    intestine.obs["potency"] = np.arange(len(intestine))
    with pytest.raises(TypeError, match="True for doublets"):
        scp.tl.potency_diagnostics(intestine, doublet_key="label")
    assert "potency_diagnostics" not in intestine.uns


def test_the_log_is_the_summary_a_finding_to_a_line(scored, caplog):
    caplog.clear()
    scp.tl.potency_diagnostics(scored)
    assert caplog.messages == ["Using the score 'potency'.", *scored.uns["potency_diagnostics"]["summary"]]


def test_the_summary_has_no_python_in_it(scored):
    scp.tl.signalling_entropy(scored)
    summary = diagnose(scored, score="signalling_entropy", batch_key="label")[1]
    for finding in (
        "is associated with depth",
        "is associated with G1/S",
        "is associated with batch",
        "not checked for doublets",
    ):
        assert finding in summary
    assert not re.search(r"[=_\[]|\w\.[a-z]", summary)


def test_diagnostics_are_stale_once_a_column_that_they_read_changes(scored):
    scored.obs["doublet_score"] = np.linspace(0, 1, len(scored))
    diagnose(scored)
    scored.obs["doublet_score"] **= 2
    with pytest.raises(ValueError, match=r"Run scp\.tl\.potency_diagnostics again"):
        scp.pl.potency_diagnostics(scored)
