"""The defaults of Entropy Sorting tell structure from sequencing depth and batch."""

import numpy as np
import pytest
import sorting_plainly as plainly
from anndata import AnnData, read_h5ad
from scipy import sparse
from sorting_data import simulate

import scpotency as scp

pytestmark = pytest.mark.filterwarnings("ignore:(FFAVES did not converge|Only .* genes have)")


def sequenced(folds, *, n_cells=600, n_genes=1500, spread=0.5, seed=0):
    """Counts from one profile at log-normal depths. Each of `folds` is (cells, genes, factor on their mean)."""
    rng = np.random.default_rng(seed)
    means = np.tile(rng.lognormal(-1, 1.2, n_genes), (n_cells, 1))
    for cells, genes, factor in folds:
        means[:, genes] = 0.02
        means[cells, genes] *= factor
    counts = rng.poisson(means * rng.lognormal(0, spread, (n_cells, 1)))
    return AnnData(sparse.csr_matrix(counts, dtype=np.float32))


def normalised(counts):
    return sparse.csr_matrix(counts.multiply(1e4 / counts.sum(axis=1)))


def best(adata, n_genes, **options):
    return np.flatnonzero(scp.pp.esfw(adata, n_top_genes=n_genes, copy=True, **options).var["esfw_selected"])


@pytest.mark.parametrize("spread", [0.2, 0.5, 1])
def test_depth_alone_is_no_structure(spread):
    adata = sequenced([], spread=spread)
    with pytest.warns(UserWarning, match="corrected nothing"):
        scp.pp.ffaves(adata)
    assert adata.layers["ffaves_corrections"].nnz == 0
    adata.layers["logs"] = normalised(adata.X).log1p()
    for options in ({}, {"layer": "logs"}, {"flavor": "binary"}, {"flavor": "continuous", "layer": "logs"}):
        with pytest.warns(UserWarning, match="no structure|selected none"):
            scp.pp.esfw(adata, **options)
        assert not adata.uns["esfw"]["has_structure"]


@pytest.mark.parametrize("seed", range(3))
def test_beside_depth_only_the_dropouts_of_a_type_are_filled(seed):
    adata = sequenced([(slice(150), slice(40), 75)], seed=seed)
    scp.pp.ffaves(adata)
    corrections = adata.layers["ffaves_corrections"].toarray()
    dropouts = adata.X[:150, :40].toarray() == 0
    assert np.count_nonzero(corrections[:, 40:]) < 0.001 * adata.X.nnz
    assert (corrections[:150, :40][dropouts] > 0).mean() > 0.7
    assert (corrections[150:, :40] > 0).mean() < 0.01
    assert (corrections[:150, :40] < 0).mean() < 0.01


def test_a_type_that_detects_more_genes_keeps_its_markers():
    adata = sequenced([(slice(300), slice(300), 150)], spread=0.05)
    detected = adata.X.getnnz(axis=1)
    assert detected[:300].min() > detected[300:].max()
    assert (best(adata, 300) < 300).mean() > 0.95


def test_a_large_module_does_not_crowd_out_a_small_one():
    adata = sequenced([(slice(150), slice(200), 100), (slice(150, 300), slice(200, 208), 100)])
    weights = scp.pp.esfw(adata, copy=True).var["esfw_weight"].to_numpy()
    assert np.median(weights[200:208]) > 0.8 * np.median(weights[:200])
    assert set(best(adata, 208)) == set(range(208))


def test_a_batch_is_neither_selected_nor_filled():
    adata = sequenced([(slice(150), slice(40), 75), (slice(None, None, 3), slice(40, 80), 75)])
    adata.obs["batch"] = np.arange(adata.n_obs) % 3
    assert set(best(adata, 80)) == set(range(80))
    weights = scp.pp.esfw(adata, batch_key="batch", copy=True).var["esfw_weight"].to_numpy()
    assert weights[40:80].max() < 0.05 * weights[:40].min()
    filled = [scp.pp.ffaves(adata, batch_key=key, copy=True).layers["ffaves_corrections"] for key in (None, "batch")]
    assert filled[0][:, 40:80].nnz > 1000
    assert filled[1][:, 40:80].nnz == 0
    assert filled[1][:, :40].nnz > 1000


@pytest.mark.parametrize("shape", [(64, 257), (255, 70), (256, 60), (120, 600), (9001, 24)], ids=str)
@pytest.mark.parametrize("batch_key", [None, "batch"])
def test_adjusted_weights_follow_their_definition(shape, batch_key):
    adata = simulate(*shape, seed=shape[0])
    adata.obs["batch"] = np.arange(adata.n_obs) % 3 == 0
    batches = batch_key and adata.obs["batch"]
    logs = np.log2(1 + 1e4 * adata.X.astype(float) / adata.X.sum(axis=1, keepdims=True))
    scp.pp.esfw(adata, batch_key=batch_key)
    np.testing.assert_allclose(adata.var["esfw_weight"], plainly.adjusted_weights(logs, batches=batches), rtol=1e-4)

    scp.pp.ffaves(adata, batch_key=batch_key, max_cycles=3)
    corrected = plainly.ffaves(adata.X > 0, batches=batches, max_cycles=3)[-1]
    np.testing.assert_array_equal(adata.layers["ffaves"].toarray(), corrected)
    scp.pp.esfw(adata, layer="ffaves", batch_key=batch_key)
    n_gained = corrected.sum(axis=0) - (adata.X > 0).sum(axis=0)
    expected = plainly.adjusted_weights(logs, batches=batches, n_gained=n_gained)
    np.testing.assert_allclose(adata.var["esfw_weight"], expected, rtol=1e-4)


@pytest.mark.parametrize("floor", [0, 5], ids=["with zeros", "without"])
def test_values_below_the_threshold_of_ffaves_count_as_they_are(floor):
    adata, threshold = simulate(300), floor + 1.5
    adata.X = (adata.X + floor) * np.random.default_rng(0).uniform(0.98, 1.02, adata.shape).astype(np.float32)
    logs, on = np.log2(1 + 1e4 * adata.X.astype(float) / adata.X.sum(axis=1, keepdims=True)), threshold < adata.X
    adata.X *= 100  # Plainly no logarithms.
    scp.pp.ffaves(adata, threshold=100 * threshold)
    scp.pp.esfw(adata, layer="ffaves")
    n_gained = adata.layers["ffaves"].toarray().sum(axis=0) - on.sum(axis=0)
    assert (n_gained > 5).sum() > 10
    assert (adata.var["esfw_weight"][n_gained > 5] > 0).all()
    expected = plainly.adjusted_weights(logs, n_gained=n_gained, on=on)
    np.testing.assert_allclose(adata.var["esfw_weight"], expected, rtol=1e-3)


def test_weights_depend_on_neither_the_scale_nor_the_order():
    adata, rng = sequenced([(slice(150), slice(40), 75)], n_genes=400), np.random.default_rng(0)
    expected = scp.pp.esfw(adata, copy=True).var["esfw_weight"]
    shuffled = scp.pp.esfw(adata[rng.permutation(adata.n_obs), rng.permutation(adata.n_vars)], copy=True)
    np.testing.assert_allclose(shuffled.var["esfw_weight"][adata.var_names], expected, rtol=1e-6)
    for values in (normalised(adata.X), normalised(adata.X).log1p(), adata.X.log1p()):
        np.testing.assert_allclose(scp.pp.esfw(AnnData(values), copy=True).var["esfw_weight"], expected, rtol=1e-3)


def test_one_value_too_large_for_a_logarithm_makes_the_matrix_linear():
    adata = simulate(3000, 40)
    adata.X *= np.random.default_rng(0).random(adata.shape, np.float32)
    adata.X[7, 3] = 500
    logs = np.log2(1 + 1e4 * adata.X.astype(float) / adata.X.sum(axis=1, keepdims=True))
    scp.pp.esfw(adata)
    np.testing.assert_allclose(adata.var["esfw_weight"], plainly.adjusted_weights(logs), rtol=1e-3)


@pytest.mark.filterwarnings("ignore:Variable names are not unique")
def test_ffaves_converges_on_deep_embryo_cells(shared):
    adata = read_h5ad(shared("data/embryo_deng.h5ad"))[:, ::3].copy()
    scp.pp.ffaves(adata)
    assert adata.uns["ffaves"]["converged"]
    assert 0 < adata.layers["ffaves_corrections"].nnz < 0.05 * adata.X.nnz
