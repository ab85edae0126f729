"""Kinds and fingerprints, on results that are no more than a record."""

import anndata
import numpy as np
import pandas as pd
import pytest

from scpotency._results.fingerprints import cells_fingerprint
from scpotency._results.records import StaleResultError, obs_column, stored
from scpotency._results.scores import resolve_score, score_kind
from scpotency._results.writing import store


def analysed(seed=0, n_cells=3000):
    """A score, states made from it, a summary of the states, and a result made from the summary."""
    rng = np.random.default_rng(seed)
    obs = pd.DataFrame({"label": rng.choice(["a", "b", None], n_cells)}, index=[f"{seed}-{i}" for i in range(n_cells)])
    adata = anndata.AnnData(obs=obs)
    store(adata, "ccat", "ccat", {}, obs={"ccat": rng.random(n_cells)})
    states = pd.Categorical(np.where(adata.obs["ccat"] > 0.5, "PS1", "PS2"))
    store(adata, "potency_state", "potency_states", {"score": "ccat"}, columns=["ccat"], obs={"potency_state": states})
    store(adata, "ranking", "rank_genes_potency", {"n": 3}, {"t": np.arange(3)}, columns=["potency_state", "label"])
    store(adata, "sets", "enrichment", {}, sources=["ranking"])
    return adata


def states(adata):
    return obs_column(adata, "potency_state", argument="state_key")


def test_a_result_of_another_kind_is_neither_read_nor_replaced():
    adata = analysed()
    with pytest.raises(ValueError, match=r"result of scp\.tl\.enrichment\. Run scp\.tl\.landmarks"):
        stored(adata, "sets", "landmarks")
    with pytest.raises(ValueError, match="another key_added"):
        store(adata, "ccat", "compare_potency", {}, obs={"new": np.zeros(adata.n_obs)})
    assert "new" not in adata.obs
    assert stored(adata, "ccat", "ccat")["kind"] == "ccat"


@pytest.mark.parametrize("change", ["reorder", "rename cells", "single precision", "h5ad", "zarr", "lazy"])
def test_what_changes_no_value_leaves_results_current(change, tmp_path):
    adata = analysed()
    if change == "reorder":
        adata = adata[::-1].copy()
    elif change == "rename cells":
        adata.obs_names = "sample_" + adata.obs_names
    elif change == "single precision":
        adata.obs["ccat"] = adata.obs["ccat"].astype(np.float32)
    elif change == "h5ad":
        adata.write_h5ad(tmp_path / "a.h5ad")
        adata = anndata.read_h5ad(tmp_path / "a.h5ad")
    else:
        adata.write_zarr(tmp_path / "a.zarr")
        adata = (anndata.read_zarr if change == "zarr" else anndata.experimental.read_lazy)(tmp_path / "a.zarr")
    assert stored(adata, "sets", "enrichment")["kind"] == "enrichment"
    assert len(states(adata)) == 3000


@pytest.mark.parametrize("seed", range(10))
def test_any_subset_keeps_its_states_until_it_is_rescored(seed):
    rng = np.random.default_rng(seed)
    subset = analysed()[rng.choice(3000, rng.integers(10, 2999), replace=False)].copy()
    assert len(states(subset)) == subset.n_obs
    with pytest.raises(StaleResultError, match=f"from 3,000 to {subset.n_obs:,}"):
        stored(subset, "ranking", "rank_genes_potency")
    subset.obs["ccat"] += 1e-3
    with pytest.raises(StaleResultError, match="'ccat' has changed"):
        states(subset)


@pytest.mark.parametrize("uns_merge", [None, "same", "first"])
def test_joined_analyses_keep_their_states(uns_merge):
    joined = anndata.concat([analysed(0, 1000), analysed(1, 8000)], uns_merge=uns_merge)
    assert len(states(joined)) == 9000
    assert resolve_score(joined, None) == "ccat"
    with pytest.raises((KeyError, ValueError), match=r"scp\.tl\.rank_genes_potency"):
        stored(joined, "ranking", "rank_genes_potency")


@pytest.mark.parametrize("names", ["own", "shared", "suffixed"])
@pytest.mark.parametrize("part", [slice(50, None), slice(50)])
def test_joined_subsets_keep_their_states_until_they_are_rescored(names, part):
    x, y = analysed(0), analysed(1)
    if names == "shared":
        y.obs_names = [f"0-{i}" if i % 20 == 0 else name for i, name in enumerate(y.obs_names)]
    joined = anndata.concat([x[50:], y[part]], uns_merge="first", index_unique="-" if names == "suffixed" else None)
    assert list(states(joined)) == [*x.obs["potency_state"][50:], *y.obs["potency_state"][part]]
    with pytest.raises(StaleResultError, match="the cells have"):
        stored(joined, "ranking", "rank_genes_potency")
    joined.obs["ccat"] += 1e-3
    with pytest.raises(StaleResultError, match="'ccat' has changed"):
        states(joined)


@pytest.mark.filterwarnings("ignore:Observation names")
def test_a_resample_of_the_same_size_keeps_its_states_and_not_its_summaries():
    resample = analysed()[np.random.default_rng(0).choice(3000, 3000)].copy()
    assert list(states(resample) == "PS1") == list(resample.obs["ccat"] > 0.5)
    with pytest.raises(StaleResultError, match="the cells have changed"):
        stored(resample, "ranking", "rank_genes_potency")


def test_a_summary_outlives_a_change_of_type_but_not_of_names():
    adata = analysed()
    adata.obs["day"] = np.arange(3000) % 3
    store(adata, "days", "compare_potency", {}, columns=["ccat", "day"])
    for dtype in (str, "category", int):
        adata.obs["day"] = adata.obs["day"].astype(dtype)
        assert stored(adata, "days", "compare_potency")["cells"]["n_cells"] == 3000
    adata.obs["day"] += 1
    with pytest.raises(StaleResultError, match="the column 'day' has changed"):
        stored(adata, "days", "compare_potency")


def test_a_score_keeps_its_kind_when_masked_but_not_when_rewritten():
    adata = analysed()
    store(adata, "mine", "ccat", {}, obs={"mine": np.linspace(0, 1, 3000)})
    adata.obs["mine"] = adata.obs["mine"].where(adata.obs["mine"] > 0.6)
    assert score_kind(adata, "mine") == score_kind(adata[::7], "mine") == "ccat"
    adata.obs["mine"] *= 100
    assert score_kind(adata, "mine") is None


def test_states_that_the_user_wrote_are_never_out_of_date():
    adata = analysed()
    adata.obs["ccat"] = np.random.default_rng(5).random(3000)
    adata.obs["potency_state"] = pd.qcut(adata.obs["ccat"], 3, labels=["low", "mid", "high"])
    assert list(states(adata).value_counts()) == [1000] * 3


@pytest.mark.parametrize("key", ["neighbors", "umap", "rank_genes_groups", "my_graph"])
def test_what_is_scanpys_is_not_replaced(key):
    adata = analysed()
    adata.uns["my_graph"] = {"connectivities_key": "my_graph_connectivities"}
    with pytest.raises(ValueError, match=f"overwrite '{key}', which is scanpy's"):
        store(adata, key, "compare_potency", {})
    store(adata, "rank_genes_groups", "rank_genes_entropy_sort", {})


def test_the_warning_about_a_view_points_at_the_caller():
    adata = analysed()
    view = adata[:100]
    with pytest.warns(anndata.ImplicitModificationWarning) as caught:
        store(view, "mine", "ccat", {}, obs={"mine": np.zeros(100)})
    assert [warning.filename for warning in caught] == [__file__]
    assert "mine" in view.obs
    assert "mine" not in {*adata.obs, *adata.uns}


def test_rescoring_after_a_join_is_noticed():
    joined = anndata.concat([analysed(0, 1000), analysed(1, 8000)], uns_merge="first")
    joined.obs["ccat"] += 1e-3
    with pytest.raises(StaleResultError):
        states(joined)


def test_values_shuffled_among_the_cells_are_noticed():
    adata = analysed()
    adata.obs["ccat"] = adata.obs["ccat"].to_numpy()[::-1]
    with pytest.raises(StaleResultError, match="'ccat' has changed"):
        states(adata)


def test_the_error_names_every_call_to_repeat_in_order():
    adata = analysed()
    adata.obs.loc["0-7", "ccat"] = np.nan
    calls = "Run scp.tl.potency_states, then scp.tl.rank_genes_potency, then scp.tl.enrichment again."
    with pytest.raises(StaleResultError, match=calls):
        stored(adata, "sets", "enrichment")


def test_a_source_that_is_computed_again_matters_only_if_it_differs():
    adata = analysed()
    store(adata, "ranking", "rank_genes_potency", {"n": 3}, {"t": np.arange(3)}, columns=["potency_state", "label"])
    assert stored(adata, "sets", "enrichment")["sources"] == ["ranking"]
    store(adata, "ranking", "rank_genes_potency", {"n": 3}, {"t": -np.arange(3)}, columns=["potency_state", "label"])
    with pytest.raises(StaleResultError, match=r"Run scp\.tl\.enrichment again"):
        stored(adata, "sets", "enrichment")


def test_the_checksum_is_the_one_that_stored_files_hold():
    """SplitMix64's finaliser over the float's bits plus one, a label's CRC-32 or its group's size, in integers."""

    def mix(x):
        x = (x ^ x >> 30) * 0xBF58476D1CE4E5B9 % 2**64
        x = (x ^ x >> 27) * 0x94D049BB133111EB % 2**64
        return x ^ x >> 31

    columns = {"score": pd.Series([1.0]), "label": pd.Series(["a"])}
    for per_cell, label in ((False, 0xE8B7BE43), (True, 1)):
        checksums = cells_fingerprint(pd.Index(["cell"]), columns, "score", per_cell=per_cell)["checksums"]
        assert [int(checksum, 16) for checksum in checksums] == [mix(0x3F800000 + 1), mix(label)]


def test_the_default_score_is_that_of_the_states_then_potency_then_the_only_one(caplog):
    adata = analysed()
    adata.obs["potency"] = 0.5
    assert resolve_score(adata, None) == "ccat"
    assert "'ccat'" in caplog.text
    del adata.uns["potency_state"]
    assert resolve_score(adata, None) == "potency"
    adata.obs["potency"] = "high"  # The user's own labels.
    assert resolve_score(adata, None) == "ccat"
    store(adata, "mine", "signalling_entropy", {}, obs={"mine": np.zeros(adata.n_obs)})
    with pytest.raises(ValueError, match="several scores: ccat, mine"):
        resolve_score(adata, None)
    adata.obs["signalling_entropy"] = 0.5
    assert resolve_score(adata, None) == "signalling_entropy"
    with pytest.raises(KeyError, match=r"Run scp\.tl\.potency first"):
        resolve_score(anndata.AnnData(obs=adata.obs[["label"]]), None)
