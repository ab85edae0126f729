"""The neighbour search and the diffusion map, against their definitions."""

import numpy as np
import pytest
from scipy import linalg, sparse
from scipy.spatial.distance import cdist

from scpotency._core.geometry.diffusion import diffusion_map
from scpotency._core.geometry.links import connected_parts, symmetric
from scpotency._core.geometry.nearest import nearest


@pytest.mark.parametrize(("n_queries", "n_points", "count"), [(1, 1, 1), (17, 7, 7), (1030, 4101, 12), (40, 2049, 1)])
def test_the_nearest_come_in_order_and_ties_go_to_the_first(n_queries, n_points, count):
    rng = np.random.default_rng(n_points)
    queries, points = (rng.integers(9, size=(size, 3)).astype(float) for size in (n_queries, n_points))
    expected = np.argsort(cdist(queries, points, "sqeuclidean"), axis=1, kind="stable")[:, :count]
    np.testing.assert_array_equal(nearest(queries, points, count, n_jobs=2), expected)


def test_a_single_uneven_link_or_stored_zero_is_mended():
    graph = sparse.random_array((300, 300), density=0.05, format="csr", rng=0, dtype=np.float32)
    even = symmetric(graph)
    np.testing.assert_array_equal(even.toarray(), np.maximum(graph.toarray(), graph.toarray().T))
    assert symmetric(even) is even

    uneven = even.copy()
    uneven.data[100] *= np.float32(0.999999)
    np.testing.assert_array_equal(symmetric(uneven).toarray(), even.toarray())
    assert symmetric(even * 0).nnz == 0


def transitions(weights):
    kernel = weights / np.outer(weights.sum(axis=1), weights.sum(axis=1))
    return kernel / np.sqrt(np.outer(kernel.sum(axis=1), kernel.sum(axis=1)))


def test_the_slow_components_of_a_long_chain_are_exact():
    size = 600
    weights = np.random.default_rng(0).uniform(0.5, 1, (5, size))
    one_way = sparse.dia_array((weights, np.arange(1, 6)), shape=(size, size))
    graph = sparse.csr_array(one_way + one_way.T)
    vectors, values = diffusion_map(graph, 10)

    exact_values, exact_vectors = linalg.eigh(transitions(graph.toarray()))
    assert exact_values[-2] > 0.9998
    np.testing.assert_allclose(values, exact_values[:-11:-1], atol=1e-7, rtol=0)
    np.testing.assert_allclose(np.abs((vectors * exact_vectors[:, :-11:-1]).sum(axis=0)), 1, atol=1e-5)


@pytest.mark.parametrize("size", [4, 5, 9, 30, 150])
@pytest.mark.parametrize("shape", ["clique with loops", "star", "outlier", "faint"])
def test_the_diffusion_map_of_an_unusual_graph_is_exact(shape, size):
    points = np.random.default_rng(size).random((size, 3))
    weights = np.exp(-3 * cdist(points, points))
    if shape == "clique with loops":  # As Seurat links a group of no more cells than neighbours.
        weights[:] = 1
    elif shape == "star":
        weights[1:, 1:] = 0
    elif shape == "outlier":
        weights[0] = weights[:, 0] = np.append(0, 1e-42 * weights[0, 1:])
    else:
        weights *= 1e-60
    vectors, values = diffusion_map(sparse.csr_array(weights), 10)

    exact = transitions(weights)
    magnitudes = np.sort(np.abs(linalg.eigvalsh(exact)))[-min(10, size - 1) :]
    np.testing.assert_allclose(np.sort(np.abs(values)), magnitudes, atol=1e-5)
    np.testing.assert_allclose(exact @ vectors, vectors * values, atol=1e-5)
    np.testing.assert_allclose(vectors.T @ vectors, np.eye(len(values)), atol=1e-5)


def test_parts_are_joined_by_links_of_either_direction_and_not_by_stored_zeros():
    graph = sparse.csr_array(([1.0, 1, 1, 0], ([5, 1, 4, 2], [0, 4, 3, 3])), shape=(6, 6))
    np.testing.assert_array_equal(connected_parts(graph), [0, 1, 2, 1, 1, 0])
