"""Entropy Sorting against the outputs of the authors' programs, and the paper's figures."""

import numpy as np
import pytest
from anndata import AnnData
from scipy.stats import spearmanr
from sorting_scores import paper_scores, precision_at, silhouettes

import scpotency as scp


@pytest.fixture(scope="module", params=["synthetic", "myoblast"])
def reference(request, shared):
    return dict(np.load(shared(f"reference/entropy-sorting/{request.param}.npz")))


@pytest.fixture
def adata(reference):
    data = AnnData(reference["X"].copy(), obs={"group": reference["group"], "label": reference["labels"]})
    data.var["threshold"] = reference.get("binarise_at", 0)
    return data


def agreement(ours, theirs):
    np.testing.assert_array_equal(np.isnan(ours), np.isnan(theirs))
    return spearmanr(ours, theirs, nan_policy="omit").statistic


def block(adata, name, genes):
    return np.triu(adata.varp[f"entropy_sort_{name}"][genes][:, genes].toarray())


def test_every_mask_of_ffaves(adata, reference):
    scp.pp.ffaves(adata, threshold="threshold", original=True, keep_cycles=True)
    np.testing.assert_array_equal(adata.layers["ffaves"].toarray(), reference["compat_corrected"])
    assert len(scp.get.ffaves(adata)) == len(reference["compat_P"])
    for name, flag in {"P": 2, "F": 4, "R": 8, "I": 16}.items():
        for cycle, mask in enumerate(reference[f"compat_{name}"], start=1):
            assert np.array_equal(adata.layers[f"ffaves_cycle_{cycle}"].toarray() & flag > 0, mask), (name, cycle)
    scp.pp.ffaves_thresholds(adata)
    np.testing.assert_array_equal(adata.var["ffaves_threshold"], reference["compat_thresholds"])
    np.testing.assert_array_equal(adata.X, reference["X"])


@pytest.mark.parametrize("mode", ["compat", "default"])
def test_binary_weights(reference, mode):
    adata, expected = AnnData(reference[f"{mode}_corrected"]), reference[f"{mode}_esfw_nothin"]
    options = {"flavor": "binary", "mask_var": ~np.isnan(expected) if mode == "compat" else None}
    scp.pp.esfw(adata, dropout=0, **options)
    np.testing.assert_allclose(adata.var["esfw_weight"], expected, rtol=0, atol=1e-7)
    if (seeds := reference.get(f"{mode}_esfw_seeds")) is not None:
        scp.pp.esfw(adata, **options)
        assert agreement(adata.var["esfw_weight"], seeds[0]) > agreement(*seeds[:2]) - 0.005


def test_weights_of_uncorrected_states(adata, reference):
    expected = reference["compat_esfw_uncorrected"]
    options = {"flavor": "binary", "threshold": "threshold", "mask_var": ~np.isnan(expected), "copy": True}
    ours, again = (scp.pp.esfw(adata, rng=seed, **options).var["esfw_weight"] for seed in (0, 1))
    assert agreement(ours, expected) > agreement(ours, again) - 0.005 > 0.92


def test_binary_scores(adata, reference):
    genes = reference["ess_genes"]
    adata.layers["corrected"] = reference["compat_corrected"]
    scp.tl.entropy_sort_scores(adata, genes=adata.var_names[genes], layer="corrected")
    np.testing.assert_allclose(block(adata, "ess", genes), reference["ess_compat_corrected"], rtol=0, atol=5e-6)
    scp.tl.entropy_sort_scores(adata, genes=adata.var_names[genes], threshold="threshold")
    np.testing.assert_allclose(block(adata, "ess", genes), reference["ess_raw"], rtol=0, atol=5e-6)
    table = scp.get.entropy_sort_scores(adata)
    rows, columns = np.sort([np.searchsorted(genes, table[name].astype(int)) for name in ("gene", "partner")], axis=0)
    sorting = reference["ess_raw"][rows, columns] != 0
    expected = reference["sw_raw"][rows, columns]
    np.testing.assert_allclose(table["sort_weight"][sorting], expected[sorting], rtol=0, atol=5e-6)


def test_binary_markers(adata, reference):
    scp.tl.rank_genes_entropy_sort(adata, "group", threshold="threshold", original=True)
    scores = scp.get.rank_genes_entropy_sort(adata, group=True).set_index("gene")["ess"][adata.var_names]
    np.testing.assert_allclose(scores, reference["compat_markers"], rtol=0, atol=5e-6)


@pytest.mark.parametrize(("flavor", "program"), [("continuous", "esfs"), ("cesfw", "cesfw")])
def test_continuous_scores(adata, reference, flavor, program):
    genes = reference["cont_genes"]
    scp.tl.entropy_sort_scores(adata, genes=adata.var_names[genes], flavor=flavor)
    np.testing.assert_allclose(adata.var["entropy_sort_mass"].iloc[genes], reference["esfs_mass"][genes], atol=1e-5)
    ess, expected = block(adata, "ess", genes), reference[f"{program}_ess"]
    np.testing.assert_allclose(abs(ess), abs(expected), rtol=0, atol=2e-5)
    assert (abs(ess - expected) > 2e-5).sum() <= 3
    errors = abs(block(adata, "ep", genes) - reference[f"{program}_ep"])[np.triu_indices(len(genes), 1)]
    assert (errors < 1e-5).mean() >= 0.999


def test_continuous_weights(adata, reference):
    scp.pp.esfw(adata, flavor="continuous")
    assert agreement(adata.var["esfw_weight"], reference["esfs_weights"]) >= 0.9999


def test_continuous_markers_and_their_unions(adata, reference):
    kept = reference["esfs_kept"]
    scp.tl.rank_genes_entropy_sort(adata, "label", flavor="continuous")
    table = scp.get.rank_genes_entropy_sort(adata).astype({"group": int, "gene": int})
    ess, ep = (table.pivot(index="group", columns="gene", values=name).to_numpy()[:, kept] for name in ("ess", "ep"))
    np.testing.assert_allclose(ess, reference["esfs_label_ess"][:, kept], rtol=0, atol=2e-5)
    assert (abs(ep - reference["esfs_label_ep"][:, kept]) < 1e-5).mean() >= 0.999
    scp.tl.combinatorial_markers(adata, "label")
    np.testing.assert_allclose(adata.var["combinatorial_markers_ess"].iloc[kept], reference["ccf_ess"][kept], atol=2e-5)


def test_our_scoring_gives_the_originals_figures(shared):
    from scipy.sparse import csr_matrix

    reference = np.load(shared("reference/entropy-sorting/synthetic.npz"))
    adata = AnnData(reference["B"], layers={name: csr_matrix(reference[name]) for name in ("truth", "leak")})
    adata.obs["single"], adata.var["structured"] = np.arange(1200) < 1000, np.arange(1519) < 969
    scp.pp.ffaves(adata, original=True, keep_cycles=True)
    assert list(paper_scores(adata).values()) == pytest.approx([94.2, 82.4, 64.9, 63.5], abs=0.06)
    plain = scp.get.ffaves_accuracy(adata, mask_obs="single", mask_var="structured").query("cycle == 7")
    np.testing.assert_allclose(plain[["precision", "recall"]], [[0.943, 0.816], [0.506, 0.765]], atol=6e-4)


@pytest.mark.parametrize("seed", range(4))
def test_the_default_weights_find_the_structured_genes(seed):
    adata = scp.datasets.entropy_sorting_synthetic(rng=seed)
    scp.pp.ffaves(adata, threshold="threshold")
    for layer in (None, "ffaves"):
        scp.pp.esfw(adata, layer=layer)
        assert precision_at(0.97, adata.var["esfw_weight"], adata.var["structured"]) >= 0.95


@pytest.mark.parametrize("seed", [1, 2])
def test_the_papers_figures_on_fresh_draws(seed):
    adata = scp.datasets.entropy_sorting_synthetic(rng=seed)
    scp.pp.ffaves(adata, threshold="threshold", keep_cycles=True)
    scores = paper_scores(adata)
    assert scores["FN precision"] > 93.5
    assert scores["FN recall"] > 79.2
    assert scores["FP precision"] > 90
    assert scores["FP recall"] > 61.4
    assert adata.layers["ffaves_corrections"][:, (adata.var["kind"] == "noise").to_numpy()].nnz == 0
    for options in ({"layer": "ffaves"}, {"threshold": "threshold"}):
        scp.pp.esfw(adata, flavor="binary", **options)
        assert precision_at(0.97, adata.var["esfw_weight"], adata.var["structured"]) >= 0.99

    scp.pp.ffaves_impute(adata)
    before, after, truth = (silhouettes(adata, layer) for layer in (None, "ffaves_imputed", "complete"))
    assert abs(after["type"] - truth["type"]) < abs(before["type"] - truth["type"])
    assert after["batch"] < before["batch"] / 2
