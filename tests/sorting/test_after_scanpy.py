"""Entropy Sorting after scanpy's usual steps, and on groups and genes that cannot be scored."""

import numpy as np
import pandas as pd
import pytest
import scanpy as sc
from sorting_data import simulate

import scpotency as scp

pytestmark = pytest.mark.filterwarnings("ignore:(FFAVES did not converge|Only .* genes have)")

KEPT = np.arange(89, 0, -2)


@pytest.fixture
def logged():
    adata = simulate(300)
    sc.pp.normalize_total(adata)
    sc.pp.log1p(adata)
    return adata


def scaled(logged, genes=KEPT, **options):
    adata = logged.copy()
    adata.raw = logged
    adata = adata[:, genes].copy()
    sc.pp.scale(adata, **options)
    return adata


def by_name(table):
    columns = [name for name in ("gene", "partner", "cell") if name in table]
    table = table.astype(dict.fromkeys(columns, str)).drop(columns="rank", errors="ignore")
    return table.sort_values(columns, ignore_index=True)


@pytest.mark.parametrize("zero_center", [True, False])
@pytest.mark.parametrize(
    ("function", "options"),
    [
        (scp.pp.esfw, {}),
        (scp.pp.esfw, {"flavor": "continuous"}),
        (scp.tl.entropy_sort_scores, {"n_partners": 3, "flavor": "continuous"}),
        (scp.tl.combinatorial_markers, {"groupby": "type", "n_markers": 1}),
        (scp.tl.rank_genes_entropy_sort, {"groupby": "type"}),
    ],
)
def test_scaled_data_are_read_from_raw(logged, function, options, zero_center):
    adata, table = scaled(logged, zero_center=zero_center), getattr(scp.get, function.__name__)
    function(adata, **options)
    is_of_all_genes = function is scp.tl.rank_genes_entropy_sort
    function(logged, mask_var=None if is_of_all_genes else logged.var_names.isin(adata.var_names), **options)
    pd.testing.assert_frame_equal(by_name(table(adata)), by_name(table(logged)))


def test_ffaves_and_what_follows_it_read_raw(logged):
    logged.obsm["X_near"] = np.random.default_rng(0).normal(size=(logged.n_obs, 3))
    adata = scaled(logged)
    for data, mask in ((adata, None), (logged, logged.var_names.isin(adata.var_names))):
        scp.pp.ffaves(data, mask_var=mask)
        scp.pp.ffaves_thresholds(data)
        scp.pp.ffaves_impute(data, use_rep="X_near")
        scp.pp.esfw(data, layer="ffaves", mask_var=mask)
    assert adata.uns["ffaves"]["params"]["use_raw"]
    assert adata.uns["ffaves_imputed"]["n_filled"] > 0
    np.testing.assert_allclose(adata.layers["ffaves_imputed"], logged.layers["ffaves_imputed"][:, KEPT], rtol=1e-5)
    for name in ("ffaves_threshold", "esfw_weight"):
        np.testing.assert_allclose(adata.var[name], logged.var[name].iloc[KEPT])


def test_markers_from_raw_take_a_mask_of_var_and_scanpys_plot(logged):
    adata = scaled(logged)
    scp.pp.esfw(adata, n_top_genes=10)
    scp.tl.rank_genes_entropy_sort(adata, "type", mask_var="esfw_selected")
    assert set(scp.get.rank_genes_entropy_sort(adata)["gene"]) == set(adata.var_names[adata.var["esfw_selected"]])
    scp.tl.rank_genes_entropy_sort(adata, "type")
    sc.pl.rank_genes_groups_dotplot(adata, key="rank_genes_entropy_sort", n_genes=5, dendrogram=False, show=False)


def test_a_selection_that_is_newer_than_raw_is_the_one_that_counts(logged):
    scp.pp.esfw(logged, n_top_genes=40)
    adata = scaled(logged, genes=slice(None))
    scp.pp.esfw(adata, n_top_genes=10)
    scp.tl.rank_genes_entropy_sort(adata, "type", mask_var="esfw_selected")
    assert set(scp.get.rank_genes_entropy_sort(adata)["gene"]) == set(adata.var_names[adata.var["esfw_selected"]])


def test_a_mask_with_names_follows_them(logged):
    mask = pd.Series(np.arange(logged.n_vars) % 3 == 0, logged.var_names)
    scp.tl.rank_genes_entropy_sort(logged, "type", mask_var=mask.sort_values())
    assert set(scp.get.rank_genes_entropy_sort(logged)["gene"]) == set(mask.index[mask])


def test_a_layer_of_counts_serves_and_renamed_genes_are_refused(logged):
    adata = simulate(300)
    expected = scp.pp.esfw(adata, copy=True).var["esfw_weight"]
    adata.layers["counts"] = adata.X.copy()
    sc.pp.scale(adata)
    scp.pp.esfw(adata)
    pd.testing.assert_series_equal(adata.var["esfw_weight"], expected)
    assert adata.uns["esfw"]["params"]["layer"] == "counts"
    adata = scaled(logged)
    adata.var_names = adata.var_names.str.upper()
    with pytest.raises(ValueError, match=r"cannot be matched.*raw\.to_adata"):
        scp.pp.esfw(adata)


def test_a_group_that_is_too_small_has_no_markers(logged):
    expected = scp.get.rank_genes_entropy_sort(scp.tl.rank_genes_entropy_sort(logged, "type", copy=True), group="1")
    logged.obs["type"] = logged.obs["type"].cat.add_categories("tiny")
    logged.obs.loc[logged.obs_names[logged.obs["type"] == "$5"][:4], "type"] = "tiny"
    with pytest.warns(UserWarning, match="Left out groups .*: tiny"):
        scp.tl.rank_genes_entropy_sort(logged, "type")
    assert "tiny" not in logged.uns["rank_genes_entropy_sort"]["names"].dtype.names
    pd.testing.assert_frame_equal(scp.get.rank_genes_entropy_sort(logged, group="1"), expected)


def test_only_genes_with_a_positive_score_are_drawn_as_markers(logged):
    logged.X[:, 5:] = 0
    scp.tl.rank_genes_entropy_sort(logged, "type")
    drawn = scp.pl.rank_genes_entropy_sort(logged, n_genes=10)
    assert {label.get_text() for label in drawn.get_yticklabels()} == set(logged.var_names[:5])


@pytest.mark.parametrize("n_partners", [None, 3])
def test_a_requested_gene_without_scores_is_named(logged, n_partners):
    logged.X[:, 2] = 1
    with pytest.warns(UserWarning, match="No scores for g2: .* raise threshold"):
        scp.tl.entropy_sort_scores(logged, genes=["g1", "g2", "g3"], n_partners=n_partners)
