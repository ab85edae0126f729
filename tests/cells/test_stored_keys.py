"""Components, embeddings and diffusion maps are found under the keys of scanpy 1, scanpy 2 and R."""

import numpy as np
import pytest
import scanpy as sc
from trajectories import bifurcation

import scpotency as scp
from scpotency._cells import diffusion, read_embedding

SPELLINGS = {
    "scanpy 2 and Seurat": {"X_pca": "pca", "X_umap": "umap", "X_diffmap": "diffmap"},
    "Bioconductor": {"X_pca": "PCA", "X_umap": "UMAP", "X_diffmap": "diffmap"},
}


@pytest.fixture(scope="module")
def embedded():
    adata = bifurcation(200, 100)
    adata.obsm["X_pca"] = sc.pp.pca(np.log1p(adata.X.toarray()), n_comps=8)
    adata.obsm["X_umap"] = adata.obsm["X_pca"][:, :2] * 2
    scp.tl.potency_pseudotime(adata, score="score")
    plain = bifurcation(200, 100)
    plain.obsm = adata.obsm.copy()
    plain.uns["diffmap_evals"] = adata.uns["diffmap_evals"]
    return plain


def respelt(adata, keys):
    adata = adata.copy()
    adata.obsm = {keys[key]: values for key, values in adata.obsm.items()}
    adata.uns["diffmap"] = {"evals": adata.uns.pop("diffmap_evals")}
    return adata


@pytest.mark.parametrize("keys", SPELLINGS.values(), ids=SPELLINGS)
def test_a_workflow_uses_what_is_stored_and_adds_nothing_beside_it(embedded, keys, monkeypatch):
    monkeypatch.setattr(diffusion, "diffusion_map", None)  # The stored one must serve.
    expected, adata = embedded.copy(), respelt(embedded, keys)
    for each in expected, adata:
        scp.tl.landscent(each, score="score")
    assert set(adata.obsm) == {*keys.values(), "potency_state_probabilities"}
    assert adata.uns["neighbors"]["params"]["use_rep"] == keys["X_pca"]
    assert adata.obs.equals(expected.obs)


@pytest.mark.parametrize("keys", SPELLINGS.values(), ids=SPELLINGS)
@pytest.mark.parametrize(("basis", "first_axis"), [("X_umap", "UMAP 1"), ("pca", "PC 1"), ("X_diffmap", "DC 1")])
def test_any_spelling_names_the_same_coordinates(embedded, keys, basis, first_axis):
    points, names = read_embedding(respelt(embedded, keys), basis)
    np.testing.assert_array_equal(points, read_embedding(embedded, basis)[0])
    assert names[0] == first_axis


def test_the_exact_key_wins_then_scanpys(embedded):
    adata = embedded.copy()
    adata.obsm = {"UMAP": adata.obsm["X_umap"] + 1, **adata.obsm, "graph_fa": adata.obsm["X_umap"]}
    np.testing.assert_array_equal(read_embedding(adata, "UMAP")[0].T, adata.obsm["UMAP"])
    np.testing.assert_array_equal(read_embedding(adata, None)[0].T, adata.obsm["X_umap"])
    assert read_embedding(adata, "draw_graph_fa")[1] == ["FA 1", "FA 2"]


@pytest.mark.skipif(not hasattr(sc, "Preset"), reason="needs scanpy 1.13")
def test_the_preset_of_scanpy_2(monkeypatch):
    # The preset asks for packages that none of these steps use.
    monkeypatch.setattr("scanpy._settings.presets._missing_scanpy2_deps", list)
    adata = bifurcation(200, 100)
    with sc.settings.preset.override(sc.Preset.ScanpyV2Preview):
        adata.obsm["pca"] = sc.pp.pca(np.log1p(adata.X.toarray()), n_comps=8)
        adata.obsm["umap"] = adata.obsm["pca"][:, :2]
        sc.pp.neighbors(adata)
        sc.tl.diffmap(adata)
        scp.tl.landscent(adata, score="score")
        scp.tl.potency_pseudotime(adata, score="score", n_branchings=1)
        scp.tl.gene_modules(adata, mask_var=None, n_modules=2)
    assert set(adata.obsm) == {"pca", "umap", "diffmap", "potency_state_probabilities"}
    assert adata.var["gene_module"].nunique() == 2
