"""What users do to an analysed object: name, merge, delete and write over its columns."""

import anndata
import numpy as np
import pandas as pd
import pytest
import scanpy as sc

import scpotency as scp
from scpotency._io.merge import add_results

CLUSTERS = "coexpression_cluster"


@pytest.fixture(scope="module")
def analysed():
    adata = scp.datasets.intestine()[::2].copy()
    scp.tl.landscent(adata, n_states=3)
    scp.tl.landmark_graph(adata)
    return adata


@pytest.fixture
def adata(analysed):
    return analysed.copy()


def name(adata, column):
    adata.obs[column] = adata.obs[column].cat.rename_categories(lambda old: f"my {old.lower()}")


@pytest.mark.parametrize("in_subset", [False, True])
@pytest.mark.parametrize(
    ("column", "field"), [(CLUSTERS, "cluster"), ("potency_state", "state"), ("landmark", "landmark")]
)
def test_renamed_labels_are_shown_under_their_new_names(adata, column, field, in_subset):
    if in_subset:
        adata = adata[(adata.obs[CLUSTERS] != "C2") | (adata.obs_names == adata.uns["potency_root"]["cell"])].copy()
    expected = scp.get.landmarks(adata)
    name(adata, column)
    expected[field] = "my " + expected[field].str.lower()
    pd.testing.assert_frame_equal(scp.get.landmarks(adata), expected)
    scp.tl.compare_potency(adata, groupby="landmark", depth_key=False)
    assert list(scp.get.compare_potency(adata, table="groups")["n_cells"]) == list(expected["n_cells"])
    assert all(ax.has_data() for ax in scp.pl.landscent(adata, show=False))


def test_the_graph_and_the_fit_show_the_new_names(adata):
    nodes, states = scp.get.landmark_graph(adata, table="nodes"), scp.get.potency_states(adata)
    name(adata, CLUSTERS)
    name(adata, "potency_state")
    names = ["my ps1", "my ps2", "my ps3"]
    assert list(scp.get.landmark_graph(adata, table="nodes")["cluster"]) == list("my " + nodes["cluster"].str.lower())
    assert [text.get_text() for text in scp.pl.landmark_graph(adata, show=False).get_legend().texts] == names
    pd.testing.assert_frame_equal(scp.get.potency_states(adata), states.assign(state=names))
    assert list(scp.get.potency_states(adata, table="cells")) == ["state", *names]


def test_renamed_clusters_keep_their_medoids(adata):
    scp.tl.coexpression_clusters(adata, n_clusters=2)
    before = scp.get.coexpression_clusters(adata)
    name(adata, CLUSTERS)
    pd.testing.assert_frame_equal(scp.get.coexpression_clusters(adata), before.assign(cluster=["my c1", "my c2"]))


@pytest.mark.parametrize("cells", [slice(None), slice(None, None, 2)])
@pytest.mark.parametrize("edit", [lambda labels: labels.replace("C2", "C1"), lambda labels: np.roll(labels, 1)])
def test_regrouped_cells_are_noticed_and_their_column_is_named(adata, cells, edit):
    adata = adata[cells].copy()
    adata.obs[CLUSTERS] = edit(adata.obs[CLUSTERS].astype(str))
    with pytest.raises(ValueError, match=f"the column '{CLUSTERS}' has changed"):
        scp.get.landmarks(adata)


def test_merged_states_are_counted_anew(adata):
    first, second, third = scp.get.potency_states(adata)["n_cells"]
    adata.obs["potency_state"] = adata.obs["potency_state"].astype(str).replace("PS3", "PS2")
    assert list(scp.get.potency_states(adata)["n_cells"]) == [first, second + third, 0]


def test_states_are_never_paired_with_a_guess_at_their_score(adata):
    scp.tl.ccat(adata)
    scp.tl.potency_states(adata, score="ccat")
    joined = anndata.concat([adata[:100], adata[100:]])
    with pytest.raises(ValueError, match=r"any of the scores signalling_entropy, ccat\. Name one with score="):
        scp.tl.landmarks(joined)
    del joined.obs["signalling_entropy"], adata.obs["ccat"]
    assert scp.pl.potency_landscape(joined, show=False).has_data()
    for step in (scp.tl.landmarks, scp.pl.potency_landscape):
        with pytest.raises(KeyError, match=r"follows 'ccat'.* score="):
            step(adata)
    scp.tl.potency_states(adata)
    assert adata.uns["potency_state"]["params"]["score"] == "signalling_entropy"


def test_scanpys_pseudotime_is_the_users_own(adata):
    adata.uns["iroot"] = int(adata.obs["dpt_pseudotime"].argmax())
    sc.tl.dpt(adata)
    with pytest.raises(ValueError, match=r"'dpt_pseudotime' has changed.* scp\.tl\.landscent again"):
        scp.get.landscent(adata)
    scp.tl.potency_root(adata, method="max")
    np.testing.assert_array_equal(scp.get.potency_pseudotime(adata)["pseudotime"], adata.obs["dpt_pseudotime"])
    scp.tl.rank_genes_potency(adata, score="dpt_pseudotime")
    assert scp.get.rank_genes_potency(adata)["significant"].any()


def test_columns_outlive_the_genes_that_they_were_made_from(adata):
    scp.tl.coexpression_clusters(adata, n_clusters=2)
    scp.tl.rank_genes_potency(adata)
    scp.tl.potency_signature(adata)
    scp.tl.score_signature(adata, key_added="s1")
    scp.tl.potency_signature(adata, n_genes=10)
    subset = adata[:200].copy()
    scp.pp.random_matrix_genes(subset)
    scp.tl.compare_potency(subset, CLUSTERS, score="s1")
    means = subset.obs.groupby(CLUSTERS, observed=True)["s1"].mean()
    np.testing.assert_allclose(scp.get.compare_potency(subset, table="groups")["mean"], means)


@pytest.mark.filterwarnings("ignore:The input's own")
def test_results_that_made_way_stay_readable_after_each_run(adata):
    earlier = []
    for _ in range(2):
        earlier.insert(0, adata.copy())
        rerun = adata.copy()
        rerun.obs["signalling_entropy"] -= 1e-6  # The states stay the same, and must still be kept with their record.
        scp.tl.potency_states(rerun, n_states=3)
        scp.tl.landmarks(rerun)
        add_results(adata, rerun)
    for prefix, then in zip(("previous_", "previous_previous_"), earlier, strict=True):
        for table in ("states", "cells"):
            kept = scp.get.potency_states(adata, key=f"{prefix}potency_state", table=table)
            pd.testing.assert_frame_equal(kept, scp.get.potency_states(then, table=table), check_exact=True)
        pd.testing.assert_frame_equal(scp.get.landmarks(adata, key=f"{prefix}landmark"), scp.get.landmarks(then))
