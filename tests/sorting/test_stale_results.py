"""Results of Entropy Sorting after a step is repeated, and in subsets."""

import anndata
import numpy as np
import pandas as pd
import pytest
from sorting_data import simulate

import scpotency as scp

pytestmark = pytest.mark.filterwarnings("ignore:(FFAVES did not converge|No two genes|Only .* genes have)")


@pytest.fixture
def adata():
    adata = simulate()
    scp.pp.ffaves(adata, max_cycles=3, keep_cycles=True)
    scp.pp.ffaves_thresholds(adata)
    scp.pp.ffaves_impute(adata)
    scp.pp.esfw(adata, layer="ffaves", n_top_genes=30)
    scp.tl.entropy_sort_scores(adata, layer="ffaves", genes=adata.var_names[:10])
    scp.tl.rank_genes_entropy_sort(adata, "type", layer="ffaves")
    scp.tl.combinatorial_markers(adata, "type", layer="ffaves_imputed", n_markers=4)
    return adata


MARKERS = "rank_genes_entropy_sort", "combinatorial_markers"
DERIVED = "ffaves_impute", "ffaves_thresholds", "esfw", "entropy_sort_scores", *MARKERS


def assert_stale(adata, *names):
    for name in names:
        for module in (scp.get, scp.pl):
            with pytest.raises(ValueError, match=rf"scp\.(pp|tl)\.{name} again"):
                getattr(module, name)(adata)


def test_a_second_ffaves_outdates_what_was_made_from_the_first(adata):
    tables = {name: getattr(scp.get, name)(adata) for name in DERIVED}
    scp.pp.ffaves(adata, threshold=2)
    assert_stale(adata, *DERIVED)
    with pytest.raises(ValueError, match="ffaves_impute again"):
        scp.pp.esfw(adata, layer="ffaves_imputed")
    scp.pp.ffaves(adata, max_cycles=3, keep_cycles=True)  # The first run once more.
    for name, table in tables.items():
        pd.testing.assert_frame_equal(getattr(scp.get, name)(adata), table)


def test_runs_with_the_same_counts_in_other_cells_differ(adata):
    table = scp.get.ffaves(adata)
    adata.X = adata.X[::-1].copy()
    scp.pp.ffaves(adata, max_cycles=3, keep_cycles=True)
    pd.testing.assert_frame_equal(scp.get.ffaves(adata), table)
    assert_stale(adata, "ffaves_impute")


def test_imputing_other_values_outdates_what_was_made_from_the_old_ones(adata):
    adata.X = np.log1p(adata.X)
    scp.pp.ffaves_impute(adata)
    assert_stale(adata, "combinatorial_markers")


def test_cycles_of_an_earlier_run_are_removed_and_never_read(adata):
    leftover = adata.layers.pop("ffaves_cycle_1")
    scp.pp.ffaves(adata, threshold=2)
    assert not [name for name in adata.layers if "cycle" in str(name)]
    adata.layers["ffaves_cycle_1"] = leftover
    with pytest.raises(KeyError, match="keep_cycles=True"):
        scp.get.ffaves_corrections(adata, cycle=1)


@pytest.mark.parametrize(
    "options", [{"threshold": "ffaves_threshold_cutoff"}, {"layer": "ffaves_imputed"}, {"mask_var": "esfw_selected"}]
)
def test_ffaves_may_build_on_its_own_results(adata, options):
    scp.pp.ffaves(adata, max_cycles=3, **options)
    scp.pp.ffaves_thresholds(adata)
    scp.pp.ffaves_impute(adata)
    scp.pp.esfw(adata, layer="ffaves", mask_var="esfw_selected")
    assert len(scp.get.ffaves_impute(adata)) == (adata.layers["ffaves_corrections"] > 0).sum()
    assert len(scp.get.ffaves(adata)) == 3
    assert len(scp.get.esfw(adata)) == 30


def test_modules_are_of_the_current_selection(adata, monkeypatch):
    monkeypatch.setattr("scpotency.tl._gene_modules.embed_genes", lambda ess, *_: ess[:, :2])  # UMAP compiles slowly.
    for mask in ("esfw_selected", adata.var["esfw_selected"]):
        scp.pp.esfw(adata, layer="ffaves", n_top_genes=30)
        scp.tl.gene_modules(adata, mask_var=mask, n_modules=2)
        assert len(scp.get.gene_modules(adata)) == 30
        scp.pp.esfw(adata, layer="ffaves", n_top_genes=20)
        assert_stale(adata, "gene_modules")
    scp.pp.ffaves(adata, threshold=2)
    with pytest.raises(ValueError, match=r"scp\.pp\.esfw again"):
        scp.tl.gene_modules(adata, n_modules=2)


def test_thresholds_are_compared_with_the_run_that_they_came_from(adata):
    scp.pp.ffaves(adata, threshold=2, key_added="strict")
    scp.pp.ffaves_thresholds(adata, ffaves_key="strict")
    assert set(scp.get.ffaves_thresholds(adata)["used"]) == {2}
    with pytest.raises(ValueError, match="made from 'strict'"):
        scp.get.ffaves_thresholds(adata, ffaves_key="ffaves")


def test_results_without_records_are_read_until_ffaves_runs_again(adata):
    joined = anndata.concat([adata[:70], adata[70:]], merge="same")
    for table in (scp.get.ffaves_corrections, scp.get.ffaves_impute, scp.get.ffaves_thresholds):
        pd.testing.assert_frame_equal(table(joined), table(adata))
    scp.pp.ffaves(joined, threshold=2)
    assert_stale(joined, "ffaves_impute", "ffaves_thresholds")


def test_results_of_format_1_are_outdated_by_a_new_run(adata):
    del adata.uns["ffaves_threshold"]
    for record in adata.uns.values():
        for field in ("kind", "fingerprint", "cells", "sources", "source_fingerprints", "checksum", "total"):
            record.pop(field, None)
    assert all(len(getattr(scp.get, name)(adata)) for name in DERIVED)
    scp.pp.ffaves(adata, threshold=2)
    assert_stale(adata, *DERIVED)


@pytest.mark.parametrize("axis", ["cells", "genes"])
def test_a_subset_has_its_own_rows_and_no_summary_of_the_whole(adata, axis):
    part = (adata[::2] if axis == "cells" else adata[:, ::2]).copy()
    kept = {"cell": part.obs_names, "gene": part.var_names, "partner": part.var_names}
    for name in ("ffaves_corrections", "ffaves_impute", "ffaves_thresholds", "esfw", "entropy_sort_scores"):
        whole, ours = (getattr(scp.get, name)(data).drop(columns="rank", errors="ignore") for data in (adata, part))
        for column in whole.columns.intersection(list(kept)):
            whole = whole[whole[column].isin(kept[column])]
        assert len(ours)
        assert ours.to_csv(index=False) == whole.to_csv(index=False)
    assert_stale(part, "ffaves", *(MARKERS if axis == "cells" else ()))


def test_markers_that_are_gone_are_not_drawn(adata):
    markers = list(scp.get.combinatorial_markers(adata)["gene"])
    ax = scp.pl.combinatorial_markers(adata[:, adata.var_names != markers[0]])
    assert {label.get_text() for label in ax.get_yticklabels()} == set(markers[1:])
    with pytest.raises(ValueError, match="combinatorial_markers again"):
        scp.pl.combinatorial_markers(adata[:, ~adata.var_names.isin(markers)])


def test_new_labels_outdate_markers_and_weights_within_batches(adata):
    scp.pp.esfw(adata, batch_key="type", flavor="binary")
    adata.obs.loc[adata.obs_names[:10], "type"] = "1"
    assert_stale(adata, "esfw", *MARKERS)


def test_one_kind_is_neither_read_nor_overwritten_as_another(adata):
    with pytest.raises(ValueError, match=r"a result of scp\.pp\.ffaves\b"):
        scp.get.esfw(adata, key="ffaves")
    with pytest.raises(ValueError, match="another key_added"):
        scp.pp.ffaves_impute(adata, key_added="ffaves")
    assert adata.layers["ffaves"].max() == 1
