"""Every gene and signature result streams, survives saving and can be drawn, also when nothing is found."""

import warnings

import anndata
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest

import scpotency as scp
from scpotency._matrix import containers

STEPS = {
    "cell_cycle_scores": {},
    "pluripotency_score": {},
    "rank_genes_potency": {"covariates": ["g1s_score", "g2m_score"]},
    "enrichment": {"method": "rank", "n_draws": 100},
    "potency_signature": {"n_genes": 20},
    "score_signature": {},
    "signature_test": {"groupby": "zone", "n_draws": 100},
    "signature_survival": {"score": "signalling_entropy"},
    "local_entropy": {"genes": ["Myc", "Apoa1"]},
    "rank_genes_entropy": {"groupby": "zone"},
}


def run(adata, steps=STEPS):
    for name, options in steps.items():
        getattr(scp.tl, name)(adata, **options)
    return adata


def assert_same_tables(adata, expected):
    for name in STEPS:
        found, wanted = (getattr(scp.get, name)(each) for each in (adata, expected))
        if "gene" in found:  # Rounding may swap genes of equal t.
            found, wanted = (table.set_index("gene").sort_index() for table in (found, wanted))
        numbers = wanted.select_dtypes(["number", "bool"]).columns
        np.testing.assert_allclose(
            found[numbers].astype(float), wanted[numbers].astype(float), 1e-6, 1e-9, err_msg=name
        )


@pytest.fixture(scope="module")
def cells():
    adata = scp.datasets.intestine()[::5].copy()
    adata.X = adata.X.astype(np.float32)
    scp.tl.signalling_entropy(adata)
    zone = pd.Categorical(np.where(adata.obs["label"] == "Crypt", "$crypt/{0}$", "villus"))
    adata.obs = adata.obs.assign(zone=zone, time=np.arange(adata.n_obs) % 17, event=np.arange(adata.n_obs) % 3 > 0)
    adata.obs.loc[adata.obs_names[:3], "signalling_entropy"] = np.nan
    return adata


@pytest.fixture(scope="module")
def analysed(cells):
    with pytest.warns(UserWarning, match="3 samples lack"):
        return run(cells.copy())


@pytest.mark.filterwarnings("ignore:3 samples lack")
@pytest.mark.parametrize("container", ["backed", "lazy", "dask", "dense"])
def test_streams(cells, analysed, container, tmp_path, monkeypatch):
    monkeypatch.setattr(containers, "BLOCK_VALUES", 2**16)
    adata = cells.copy()
    if container == "dense":
        adata.X = adata.X.toarray()
    elif container == "dask":
        adata.X = pytest.importorskip("dask.array").from_array(adata.X, chunks=(50, -1), asarray=False)
    else:
        adata.write_h5ad(path := tmp_path / "cells.h5ad")
        if container == "lazy":
            pytest.importorskip("xarray")
        adata = anndata.read_h5ad(path, backed="r") if container == "backed" else anndata.experimental.read_lazy(path)
    assert_same_tables(run(adata), analysed)


@pytest.mark.parametrize("layout", ["h5ad", "zarr"])
def test_survives_saving(analysed, layout, tmp_path):
    getattr(analysed.copy(), f"write_{layout}")(path := tmp_path / f"cells.{layout}")
    adata = getattr(anndata, f"read_{layout}")(path)
    assert_same_tables(adata, analysed)
    assert_same_tables(run(adata, {name: STEPS[name] for name in list(STEPS)[3:7]}), analysed)
    for name in STEPS:
        assert getattr(scp.pl, name)(adata).has_data()
        plt.close()


def test_plots_show_the_stored_numbers(analysed):
    genes = scp.get.rank_genes_potency(analysed)
    volcano = scp.pl.rank_genes_potency(analysed, x="t", n_labels=2)
    factors = genes.query("significant and transcription_factor")
    np.testing.assert_allclose(volcano.collections[3].get_offsets(), np.c_[factors["t"], -np.log10(factors["pvalue"])])
    _, down, up, _ = scp.pl.rank_genes_potency(analysed).collections
    slopes = genes["coefficient"][genes["significant"]] * analysed.obs["signalling_entropy"].std()
    np.testing.assert_allclose(up.get_offsets()[:, 0], slopes[slopes > 0])
    np.testing.assert_allclose(down.get_offsets()[:, 0], slopes[slopes < 0])
    assert (up.get_facecolor() != down.get_facecolor()).any()
    assert genes["symbol"][0] in [text.get_text() for text in volcano.texts]

    top = scp.get.enrichment(analysed).iloc[0]
    walk = scp.pl.enrichment(analysed, gene_set=top["gene_set"]).lines[10].get_ydata()
    assert walk[np.abs(walk).argmax()] == pytest.approx(top["score"])

    means = scp.get.local_entropy(analysed).groupby(analysed.obs["zone"], observed=True).mean().T
    np.testing.assert_allclose(scp.pl.local_entropy(analysed, groupby="zone").images[0].get_array(), means, 1e-5)

    lowest = scp.get.signature_survival(analysed, table="curves").query("quantile == 1")
    np.testing.assert_array_equal(scp.pl.signature_survival(analysed).lines[0].get_ydata()[1:], lowest["survival"])


@pytest.mark.parametrize("name", ["score_signature", "pluripotency_score", "local_entropy"])
def test_labels_stay_text_on_the_users_axes(analysed, name):
    _, ax = plt.subplots()
    assert getattr(scp.pl, name)(analysed, groupby="zone", ax=ax) is ax
    labels = ax.get_legend().get_texts() if ax.get_legend() else ax.get_xticklabels()
    assert labels[0].get_text() == r"\$crypt/{0}\$"


@pytest.mark.parametrize(("score", "first"), [("time", "None of the"), ("constant", "No gene could be tested")])
def test_finding_nothing_finishes_and_says_so(cells, score, first, tmp_path):
    adata = cells.copy()
    adata.obs["constant"] = 1.0
    steps = {"rank_genes_potency": {"score": score}, "enrichment": {}, "potency_signature": {}, "score_signature": {}}
    steps |= {"signature_test": {"groupby": "zone"}}
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        run(adata, steps)
    assert [warning.category for warning in caught] == [UserWarning] * len(steps)
    assert first in str(caught[0].message)
    adata.write_h5ad(tmp_path / "nothing.h5ad")
    adata = anndata.read_h5ad(tmp_path / "nothing.h5ad")
    assert scp.get.potency_signature(adata).empty
    assert adata.obs["signature_score"].isna().all()
    assert np.isnan(scp.get.signature_test(adata)["pvalue"][0])
    for name in steps:
        getattr(scp.pl, name)(adata).figure.canvas.draw()


@pytest.mark.parametrize("name", STEPS)
def test_results_that_are_missing_name_their_function(cells, name):
    for namespace in (scp.get, scp.pl):
        with pytest.raises(KeyError, match=f"scp.tl.{name}"):
            getattr(namespace, name)(cells)


@pytest.mark.parametrize("name", STEPS)
def test_a_result_of_another_kind_is_refused(analysed, name):
    key = ["signalling_entropy"] * 2 if name == "cell_cycle_scores" else "signalling_entropy"
    for namespace in (scp.get, scp.pl):
        with pytest.raises(ValueError, match=f"a result of scp.tl.signalling_entropy. Run scp.tl.{name} first"):
            getattr(namespace, name)(analysed, key=key)


@pytest.mark.parametrize("name", STEPS)
def test_a_subset_keeps_what_is_about_cells_or_genes_and_refuses_summaries(analysed, name):
    subset, expected = analysed[:50].copy(), getattr(scp.get, name)(analysed)
    if name.startswith(("rank_genes", "enrichment", "signature_")):
        with pytest.raises(ValueError, match=f"out of date.* scp.tl.{name} again"):
            getattr(scp.pl, name)(subset)
    else:
        pd.testing.assert_frame_equal(getattr(scp.get, name)(subset), expected[:50])
        assert getattr(scp.pl, name)(subset).has_data()


@pytest.mark.parametrize("name", ["cell_cycle_scores", "pluripotency_score", "score_signature"])
def test_scores_of_cells_survive_concat(analysed, name):
    joined = anndata.concat([analysed[:50], analysed[50:]])
    pd.testing.assert_frame_equal(getattr(scp.get, name)(joined), getattr(scp.get, name)(analysed))
    assert getattr(scp.pl, name)(joined).has_data()


def test_neither_cell_cycle_score_is_written_if_one_is_refused(cells):
    adata = cells.copy()
    with pytest.raises(ValueError, match="Choose another key_added"):
        scp.tl.cell_cycle_scores(adata, key_added=("g1s_score", "signalling_entropy"))
    assert "g1s_score" not in {*adata.obs, *adata.uns}
