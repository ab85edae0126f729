"""Principal components against the singular value decomposition."""

import numpy as np
import pytest
from scipy import sparse
from threadpoolctl import threadpool_limits

from scpotency._core.geometry.components import most_variable, principal_components


def sample(n_cells, n_genes):
    rng = np.random.default_rng(0)
    rates = np.exp(rng.normal(size=(n_cells, 5)) * [0.5, 0.4, 0.3, 0.25, 0.2] @ rng.normal(size=(5, n_genes)) - 1)
    return sparse.csr_array(np.log2(1 + rng.poisson(rates)).astype(np.float32))


@pytest.mark.parametrize("shape", [(200, 40), (40, 200), (600, 450), (450, 600)])
def test_match_the_svd_in_any_order_of_cells_and_on_any_threads(shape):
    cells = sample(*shape)
    centred = cells.toarray() - cells.toarray().mean(axis=0, dtype=np.float64)
    loadings = np.linalg.svd(centred, full_matrices=False).Vh[:5].T
    loadings *= np.sign(loadings[np.abs(loadings).argmax(axis=0), range(5)])

    fitted = principal_components(cells, 5)
    np.testing.assert_allclose(fitted.loadings, loadings, atol=1e-4)
    np.testing.assert_allclose(fitted.project(cells[:7]), centred[:7] @ loadings, atol=1e-3)
    np.testing.assert_allclose(principal_components(cells[::-1], 5).loadings, loadings, atol=1e-4)
    with threadpool_limits(3):
        np.testing.assert_array_equal(principal_components(cells, 5).loadings, fitted.loadings)


@pytest.mark.parametrize(("n_distinct", "copies", "n_genes"), [(1, 1, 9), (1, 500, 450), (3, 2, 9), (3, 150, 500)])
def test_components_without_variance_are_zero(n_distinct, copies, n_genes):
    cells = sparse.vstack([sample(n_distinct, n_genes)] * copies, format="csr")
    lengths = np.linalg.norm(principal_components(cells, 5).loadings, axis=0)
    np.testing.assert_allclose(lengths, np.arange(len(lengths)) < n_distinct - 1, atol=1e-5)


@pytest.mark.parametrize("shape", [(31, 900), (900, 31), (400, 300)])
def test_many_components_of_noise_span_what_the_svd_does(shape):
    cells = sparse.random_array(shape, density=0.2, format="csr", rng=0, dtype=np.float32)
    centred = cells.toarray() - cells.toarray().mean(axis=0, dtype=np.float64)
    left, lengths, _ = np.linalg.svd(centred, full_matrices=False)
    exact = (left * lengths)[:, :30]
    placed = principal_components(cells, 30).project(cells)
    np.testing.assert_allclose(placed * np.sign((placed * exact).sum(axis=0)), exact, atol=2e-3)


def test_cells_that_share_no_gene_get_all_their_components():
    cells = sparse.eye_array(60, format="csr")
    np.testing.assert_allclose(np.linalg.norm(principal_components(cells, 30).project(cells), axis=0), 1, atol=1e-5)


def test_most_variable_genes():
    cells = sample(100, 30)
    assert set(most_variable(cells, 4)) == set(np.argsort(cells.toarray().var(axis=0))[-4:])
