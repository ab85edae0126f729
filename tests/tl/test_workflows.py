"""SCENT and LandSCENT from end to end."""

import warnings
from functools import cache

import anndata
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from scipy.stats import spearmanr
from scored import rendered
from sklearn.metrics import adjusted_rand_score
from trajectories import bifurcation, cell_types, noise

import scpotency as scp
from scpotency._cells import space
from scpotency.tl import _workflows

SINGLE_CELL_SETS = [
    "cardio_gong",
    "cellxgene_liver_b",
    "cortex_camp",
    "embryo_deng",
    "embryo_yan",
    "esc_chu",
    "esc_mef_islam",
    "intestine_grun",
    "marrow_grun",
    "myoblast_trapnell",
    "pbmc_zheng",
]
PLOTS = {
    "scent": ["scent", "random_matrix_genes", "coexpression_clusters"],
    "landscent": ["landscent", "coexpression_clusters", "potency_pseudotime"],
}
both_workflows = pytest.mark.parametrize("workflow", ["scent", "landscent"])


def run(workflow, adata, **options):
    """Run a workflow, and return what it warned of."""
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        getattr(scp.tl, workflow)(adata, **options)
    assert not [warning.message for warning in caught if warning.category is RuntimeWarning]
    return " ".join(str(warning.message) for warning in caught)


def reloaded(workflow, adata, path):
    """Save and read back, checking the tables on the way."""
    if path.suffix == ".zarr":
        adata.write_zarr(path)
    else:
        adata.write_h5ad(path)
    back = anndata.read_zarr(path) if path.suffix == ".zarr" else anndata.read_h5ad(path)
    for name in (workflow, "landmarks", "landmark_graph" if workflow == "scent" else "potency_root"):
        table = getattr(scp.get, name)
        assert table(back).to_csv() == table(adata).to_csv()
    return back


@pytest.mark.parametrize("tissue", ["intestine", "pancreas"])
def test_known_lineages(tissue, request):
    if tissue == "intestine":
        adata = request.getfixturevalue("intestine")
        stage, progenitors = adata.obs["label"].cat.codes, ["Crypt"]
    else:
        adata = request.getfixturevalue("real_data")("pancreas_bastidas")
        adata.obsm["X_umap"] = np.random.default_rng(0).normal(size=(adata.n_obs, 2))  # Spares the t-SNE.
        stage, progenitors = -adata.obs["potency_rank"].fillna(5), ["Ductal", "Ngn3 low EP"]
    for score in ("potency", "signalling_entropy"):
        run("landscent", adata, score=score)
        assert adata.uns["potency_state"]["params"]["score"] == score
        assert adata.obs["label"].iloc[adata.uns["iroot"]] in progenitors
        assert spearmanr(adata.obs["dpt_pseudotime"], stage).statistic > 0.9

    run("scent", adata, n_clusters=range(2, 10), threshold=0.1)
    edges = scp.get.landmark_graph(adata)
    mean_stage = stage.groupby(adata.obs["landmark"], observed=True).mean()
    assert len(edges) >= 2
    assert (mean_stage[edges["source"]].to_numpy() < mean_stage[edges["target"]].to_numpy()).all()


def test_the_landmark_graph_forks_at_a_bifurcation():
    adata = bifurcation()
    run("scent", adata, score="score", n_states=4, n_clusters=range(2, 10), threshold=0.1)
    branch = adata.obs.groupby("landmark", observed=True)["branch"].agg(lambda labels: labels.mode()[0])
    edges = scp.get.landmark_graph(adata)
    steps = set(zip(branch[edges["source"]], branch[edges["target"]], strict=True))
    assert {("trunk", "A"), ("trunk", "B")} <= steps
    assert not {("A", "trunk"), ("B", "trunk")} & steps


@pytest.mark.parametrize("name", SINGLE_CELL_SETS)
def test_real_data_under_defaults(name, real_data):
    whole = real_data(name)
    # The whole sets run in benchmarks/workflows.py --every-set.
    adata = whole[np.random.default_rng(0).permutation(whole.n_obs)[:40]].copy()
    before = adata.X.copy()
    if name == "cortex_camp":  # It has no ribosomal genes.
        with pytest.raises(ValueError, match=r"ribosomal.*tl\.potency"):
            run("scent", adata, score="signalling_entropy")
        with pytest.warns(UserWarning, match="ribosomal.*uses potency instead"):
            scp.tl.landscent(adata)
        assert adata.uns["landscent"]["params"]["score"] == "potency"
    for workflow in ("scent", "landscent"):
        run(workflow, adata)
        assert getattr(scp.get, workflow)(adata)[["score", "state", "cluster"]].notna().all(axis=None)
    if name == "cellxgene_liver_b":  # Mature B cells alone.
        assert "dpt_pseudotime" not in adata.obs
    else:
        assert adata.obs["dpt_pseudotime"].max() == 1
    assert (before != adata.X).nnz == 0


def degenerate(case):
    adata, options = cell_types([30, 30]), {}
    if case == "twenty cells":
        adata = bifurcation(20)
    elif case == "one state":
        adata.obs["score"] = 0.5
    elif case == "copies of one cell":
        adata = anndata.AnnData(adata.X[[0] * 60], adata.obs, adata.var)
    elif case == "no structure":
        adata = noise()
    elif case == "no landmark":
        options = {"min_fraction": 0.9}
    elif case == "one landmark":
        adata.obs["score"], adata.obs["all"], options = 0.5, "a/b", {"groupby": "all"}
    elif case == "missing scores":
        adata.obs.loc[adata.obs_names[::3], "score"] = np.nan
    elif case == "empty cells":
        adata.X = sparse.csr_matrix(adata.X.toarray() * (np.arange(60) >= 3)[:, None])
    return adata, options


@both_workflows
@pytest.mark.parametrize(
    ("case", "scent_says", "landscent_says"),
    [
        ("twenty cells", None, "does not connect 6 of 20"),
        ("one state", "one state", "have the same value"),
        ("copies of one cell", "one cluster", "one cluster"),
        ("no structure", "stands out from noise", "one cluster"),
        ("no landmark", "graph is empty", "no landmark"),
        ("one landmark", "one landmark, so the graph has no edge", "one state"),
        ("missing scores", "no partial correlation above 0.1", "does not connect 30 of 60"),
        ("empty cells", "3 cells express none", "does not connect 33 of 60"),
    ],
)
def test_degenerate_data_finishes_says_so_and_can_be_drawn(workflow, case, scent_says, landscent_says, tmp_path):
    adata, options = degenerate(case)
    if workflow == "scent" and case in ("twenty cells", "missing scores", "empty cells"):
        options |= {"n_clusters": range(2, 10), "threshold": 0.1}  # These say what the paper's settings find.
    expected = scent_says if workflow == "scent" else landscent_says
    said = run(workflow, adata, score="score", **options)
    assert said == "" if expected is None else expected in said
    cells = getattr(scp.get, workflow)(adata)
    assert (cells["state"].isna() == adata.obs["score"].isna()).all()
    assert cells["landmark"].isna().all() == (case == "no landmark")
    back = reloaded(workflow, adata, tmp_path / "cells.h5ad")
    for name in PLOTS[workflow]:
        if not (name == "coexpression_clusters" and "groupby" in options):
            for ax in np.ravel(rendered(getattr(scp.pl, name)(back, show=False))):
                is_excused = case == "no landmark" and [text.get_text() for text in ax.texts] == ["No landmarks"]
                assert ax.has_data() or is_excused


@both_workflows
def test_results_survive_zarr_and_labels_stay_text(workflow, tmp_path):
    adata = cell_types([30, 30, 30])
    adata.obs["mine"] = pd.Categorical(np.array(["T/NK", r"$\bad$", "_B"])[adata.obs["kind"]])
    run(workflow, adata, score="score", groupby="mine")
    back = reloaded(workflow, adata, tmp_path / "cells.zarr")
    assert list(back.obs["landmark"].cat.categories) == ["PS1-T/NK", r"PS2-$\bad$", "PS3-_B"]
    getattr(scp.pl, workflow)(back, show=False)[0].figure.savefig(tmp_path / "figure.png", dpi=30)


@both_workflows
def test_the_users_work_is_reused_and_never_changed(workflow):
    adata = bifurcation(120)
    scp.tl.potency_pseudotime(adata, score="score", n_neighbors=12, key_added="mine")
    adata.obsm["X_pca"] = adata.obsm.pop("X_landscent_pca")
    adata.obsm["X_umap"] = adata.obsm["X_pca"][:, :2]
    adata.obs["coexpression_cluster"] = adata.obs["branch"]
    adata.obs["potency"] = adata.obs["score"]
    before = adata.copy()
    assert "which ignores network" in run(workflow, adata, score="potency", network="string")
    assert set(adata.obsm) - set(before.obsm) == {"potency_state_probabilities"}
    for key, value in before.obsm.items():
        np.testing.assert_array_equal(adata.obsm[key], value)
    assert all((adata.obsp[key] != graph).nnz == 0 for key, graph in before.obsp.items())
    assert adata.uns["neighbors"] == before.uns["neighbors"]
    pd.testing.assert_frame_equal(adata.obs[before.obs.columns], before.obs)
    assert set(scp.get.landmarks(adata)["cluster"]) == {"trunk", "A", "B"}
    if workflow == "landscent":
        np.testing.assert_allclose(adata.obs["dpt_pseudotime"], adata.obs["mine_pseudotime"])


@both_workflows
@pytest.mark.parametrize("view", [False, True])
def test_an_interrupted_workflow_leaves_nothing(workflow, view, monkeypatch):
    def interrupt(*args, **kwargs):
        raise KeyboardInterrupt

    monkeypatch.setattr(_workflows, "landmarks", interrupt)
    adata = cell_types([15, 15])[:28] if view else cell_types([15, 15])
    with pytest.raises(KeyboardInterrupt):
        run(workflow, adata, score="score")
    assert list(adata.obs) == ["kind", "score"]
    assert not any([adata.uns, adata.obsm, adata.obsp, len(adata.var.columns)])


@both_workflows
def test_a_copy_is_the_same_on_any_number_of_threads(workflow):
    adata = bifurcation(80)
    one, two = (getattr(scp.tl, workflow)(adata, score="score", n_jobs=n_jobs, copy=True) for n_jobs in (1, 2))
    pd.testing.assert_frame_equal(one.obs, two.obs, check_exact=True)
    assert not adata.uns


@cache
def from_sparse_counts(workflow):
    adata = scp.datasets.intestine()[::8].copy()
    run(workflow, adata)
    return adata


@both_workflows
@pytest.mark.parametrize("container", ["backed", "lazy", "dense", "logged", "raw"])
def test_any_container_gives_the_same_result(workflow, container, intestine, tmp_path):
    adata, other = from_sparse_counts(workflow), intestine[::8].copy()
    other.write_h5ad(path := tmp_path / "cells.h5ad")
    if container == "backed":
        other = anndata.read_h5ad(path, backed="r")
    elif container == "lazy":
        pytest.importorskip("dask")
        pytest.importorskip("xarray")
        other = anndata.experimental.read_lazy(path)
    elif container == "dense":
        other.X = other.X.toarray()
    elif container == "logged":
        other.X = other.X.astype(np.float32).log1p()
    else:
        other.raw = other
        other = other[:, :500].copy()
    run(workflow, other)
    expected, found = (getattr(scp.get, workflow)(cells) for cells in (adata, other))
    assert found["landmark"].astype(str).tolist() == expected["landmark"].astype(str).tolist()
    if workflow == "scent":
        pd.testing.assert_frame_equal(scp.get.landmark_graph(other), scp.get.landmark_graph(adata), atol=1e-4)
    else:
        np.testing.assert_allclose(found["pseudotime"], expected["pseudotime"], atol=1e-3)
    if container == "lazy":
        assert all(ax.has_data() for ax in getattr(scp.pl, workflow)(other, show=False))


def test_cells_outside_the_samples_join_their_own_type(monkeypatch):
    monkeypatch.setattr(space, "_FITTED_CELLS", 100)
    monkeypatch.setattr(space, "EMBEDDED_CELLS", 120)
    adata = cell_types([300, 200, 100])
    scp.tl.coexpression_clusters(adata, method="hdbscan", max_cells=120, min_cluster_size=60)
    assert adjusted_rand_score(adata.obs["coexpression_cluster"], adata.obs["kind"]) == 1


def test_a_graph_whose_landmarks_were_replaced_says_so():
    adata = cell_types([30, 30, 8])
    run("scent", adata, score="score")
    scp.tl.landmarks(adata, min_fraction=0.2)
    with pytest.raises(ValueError, match=r"Run scp\.tl\.landmark_graph again"):
        scp.get.landmark_graph(adata)


@both_workflows
def test_an_unknown_score_is_named(workflow):
    with pytest.raises(KeyError, match="no column 'stemness'"):
        run(workflow, noise(), score="stemness")


def test_a_workflow_whose_results_were_replaced_says_so():
    adata = bifurcation(60)
    adata.obsm["X_umap"] = adata.obs[["time", "score"]].to_numpy()
    run("scent", adata, score="score")
    run("landscent", adata, score="score", groupby="branch", n_states=3)
    for view in (scp.get.scent, scp.pl.scent):
        with pytest.raises(ValueError, match=r"Run scp\.tl\.scent again"):
            view(adata)
    assert not plt.get_fignums()
    with warnings.catch_warnings(action="error"):
        panels = scp.pl.landscent(adata, show=False)
    landscape, root = (next(dots for dots in panels[i].collections if dots.get_array() is not None) for i in (1, 3))
    np.testing.assert_array_equal(landscape.to_rgba(adata.obs["score"]), root.to_rgba(adata.obs["score"]))

    run("scent", adata)
    for view in (scp.get.landscent, scp.pl.landscent):
        with pytest.raises(ValueError, match=r"Run scp\.tl\.landscent again"):
            view(adata)
    assert scp.get.scent(adata)["cluster"].equals(adata.obs["coexpression_cluster"])
    scp.tl.landmark_graph(adata, landmarks="branch")
    with pytest.raises(ValueError, match=r"Run scp\.tl\.landmark_graph again"):
        scp.pl.scent(adata)


def test_saved_landmarks_can_be_read_lazily(tmp_path):
    pytest.importorskip("dask")
    pytest.importorskip("xarray")
    adata = bifurcation(60)
    run("scent", adata, score="score", groupby="branch")
    adata.write_h5ad(tmp_path / "cells.h5ad")
    lazy = anndata.experimental.read_lazy(tmp_path / "cells.h5ad")
    with warnings.catch_warnings(action="error", category=UserWarning):
        assert len(scp.get.scent(lazy)) == 60
        assert scp.pl.landmark_graph(lazy, show=False).get_legend().get_title().get_text() == "State"
    scp.tl.landmark_graph(lazy)
    assert scp.get.landmark_graph(lazy, table="nodes").to_csv() == scp.get.landmark_graph(adata, table="nodes").to_csv()


def embedded_bifurcation():
    adata = bifurcation(90)
    adata.obsm["X_umap"] = np.column_stack([adata.obs["time"], 3 * adata.obs["branch"].cat.codes])
    return adata


def test_every_step_follows_the_score_of_the_states(intestine):
    adata = intestine[::8].copy()
    scp.tl.potency(adata)
    scp.tl.ccat(adata)
    for named, expected in ((None, "potency"), ("ccat", "ccat")):
        scp.tl.potency_states(adata, score=named)
        scp.tl.landmarks(adata, groupby="label")
        scp.tl.landmark_graph(adata, landmarks="label")
        scp.tl.potency_root(adata)
        scp.tl.potency_pseudotime(adata)
        keys = ["potency_state", "landmark", "landmark_graph", "potency_root", "dpt_pseudotime"]
        assert {adata.uns[key]["params"]["score"] for key in keys} == {expected}
    assert scp.pl.potency_landscape(adata).figure.axes[-1].get_ylabel() == "CCAT"
    run("landscent", adata)
    assert scp.get.landscent(adata)["score"].equals(adata.obs["ccat"])
    assert "signalling_entropy" not in adata.obs


@pytest.mark.parametrize("order", [("scent", "landscent"), ("scent", "landscent", "scent")])
def test_both_workflows_keep_their_results_in_one_object(order, tmp_path):
    cells = scp.tl.potency(scp.datasets.intestine()[::3], copy=True)
    adata = cells.copy()
    for workflow in order:
        run(workflow, adata)
    adata.write_h5ad(tmp_path / "a.h5ad")
    adata = anndata.read_h5ad(tmp_path / "a.h5ad")
    alone = {workflow: getattr(scp.tl, workflow)(cells, copy=True) for workflow in ("scent", "landscent")}
    assert not alone["scent"].obs["landmark"].equals(alone["landscent"].obs["landmark"])
    for workflow, expected in alone.items():
        assert getattr(scp.get, workflow)(adata).to_csv() == getattr(scp.get, workflow)(expected).to_csv()
        getattr(scp.pl, workflow)(adata, show=False)
    assert scp.get.landmarks(adata).to_csv() == scp.get.landmarks(alone[order[-1]]).to_csv()
    edges = scp.get.landmark_graph(adata)
    assert edges.to_csv() == scp.get.landmark_graph(alone["scent"]).to_csv()
    assert list(edges.columns[:5]) == ["source", "target", "score_drop", "effect_size", "connectivity"]


@both_workflows
@pytest.mark.parametrize("change", ["rescore", "subset", "concat"])
def test_a_rerun_gives_what_a_first_run_would(workflow, change):
    adata = embedded_bifurcation()
    adata.obsm["X_pca"] = adata.obsm["X_umap"] * [1, 0]
    fresh = adata.copy()
    for first in ("landscent", "scent"):
        run(first, adata, score="score")

    def changed(cells):
        if change == "rescore":
            cells.obs["score"] *= -1
            return cells
        return cells[::2].copy() if change == "subset" else anndata.concat([cells[:30], cells[50:]])

    adata, fresh = changed(adata), changed(fresh)
    if change == "rescore":
        with pytest.raises(ValueError, match=rf"Run scp\.tl\.{workflow} again"):
            getattr(scp.get, workflow)(adata)
    for cells in (adata, fresh):
        run(workflow, cells, score="score")
    pd.testing.assert_frame_equal(getattr(scp.get, workflow)(adata), getattr(scp.get, workflow)(fresh), atol=1e-5)


def test_scent_can_be_rerun_on_a_subset_with_its_own_clusters():
    adata = embedded_bifurcation()
    run("scent", adata, score="score")
    subset = adata[::2].copy()
    run("scent", subset, groupby="coexpression_cluster")
    assert list(scp.get.scent(subset)["cluster"]) == list(adata.obs["coexpression_cluster"][::2])


@both_workflows
def test_a_subset_keeps_each_cells_results_and_counts_them_anew(workflow):
    adata = embedded_bifurcation()
    run(workflow, adata, score="score")
    kept = np.flatnonzero(adata.obs["time"] < 1.2)
    subset = adata[kept].copy()
    assert getattr(scp.get, workflow)(subset).to_csv() == getattr(scp.get, workflow)(adata).iloc[kept].to_csv()
    by_landmark = subset.obs.groupby("landmark", observed=True)["score"]
    landmarks = scp.get.landmarks(subset).set_index("landmark")
    assert landmarks["n_cells"].to_dict() == by_landmark.size().to_dict()
    assert landmarks["mean_score"].to_dict() == pytest.approx(by_landmark.mean().to_dict())
    clusters = scp.get.coexpression_clusters(subset).set_index("cluster")
    assert clusters["n_cells"].to_dict() == subset.obs["coexpression_cluster"].value_counts().to_dict()
    if workflow == "scent":
        with pytest.raises(ValueError, match=r"Run scp\.tl\.landmark_graph again"):
            scp.pl.scent(subset)
        scp.tl.landmark_graph(subset)
    counted = getattr(scp.pl, workflow)(subset)[0 if workflow == "scent" else 2]
    assert counted.images[0].get_array().sum() == len(kept)


def test_joined_objects_keep_what_needs_no_record():
    adata = embedded_bifurcation()
    adata.obs["potency"] = adata.obs["score"]
    run("landscent", adata, n_branchings=1)
    joined = anndata.concat([adata[:40], adata[40:]])
    assert scp.get.potency_pseudotime(joined).to_csv() == scp.get.potency_pseudotime(adata).to_csv()
    tables = [scp.get.coexpression_clusters(cells).set_index("cluster").to_dict() for cells in (joined, adata)]
    assert tables[0] == tables[1]
    for plot in (scp.pl.potency_pseudotime, scp.pl.coexpression_clusters):
        assert len(plot(joined).collections[0].get_offsets()) == 90
    counts = scp.pl.landmarks(joined, groupby="branch").images[0].get_array()
    assert counts.sum() == adata.obs["landmark"].notna().sum()


def test_a_result_is_neither_read_nor_replaced_as_another_kind():
    adata = embedded_bifurcation()
    run("scent", adata, score="score")
    graphs = set(adata.obsp)
    with pytest.raises(ValueError, match=r"result of scp\.tl\.landmarks"):
        scp.get.coexpression_clusters(adata, key="landmark")
    for step in (scp.tl.potency_states, scp.tl.potency_root, scp.pp.recipe_landscent):
        with pytest.raises(ValueError, match="another key_added"):
            step(adata, key_added="landmark")
    assert adata.shape == (90, 300)
    assert set(adata.obsp) == graphs


def test_a_users_column_is_not_taken_for_landmarks_that_are_set_aside(intestine):
    adata = intestine[::3].copy()
    adata.obs["scent_landmark"] = "mine"
    scp.tl.potency(adata)
    scp.tl.scent(adata)
    scp.tl.landscent(adata)
    assert (adata.obs["scent_landmark"] == "mine").all()
