"""Our t-SNE against its definition and scikit-learn's."""

import numpy as np
import pytest
from scipy import sparse
from scipy.optimize import approx_fprime
from scipy.spatial.distance import pdist, squareform
from sklearn.manifold import TSNE

from scpotency._core.geometry.tsne import affinities, forces, tsne


@pytest.fixture
def points():
    rng = np.random.default_rng(0)
    return (rng.normal(size=(5, 8))[rng.integers(5, size=200)] * 3 + rng.normal(size=(200, 8))).astype(np.float32)


def divergence(joint, places):
    kernel = squareform(1 / (1 + pdist(places, "sqeuclidean")))
    is_pair = joint > 0
    return np.sum(joint[is_pair] * np.log(joint[is_pair] / (kernel / kernel.sum())[is_pair]))


def test_forces_are_the_gradient_of_the_divergence(points):
    joint = affinities(points[:30])
    places = np.random.default_rng(1).normal(size=(2, 30)).astype(np.float32)
    pulls, pushes, total = forces(sparse.triu(joint, format="csr"), places)
    slope = approx_fprime(places.ravel().astype(float), lambda x: divergence(joint.toarray(), x.reshape(2, -1).T), 1e-6)
    np.testing.assert_allclose(4 * (pulls - pushes / total).ravel(), slope, atol=1e-5)


def test_the_map_is_as_faithful_as_scikit_learns(points):
    theirs = TSNE(max_iter=500, angle=0, random_state=0).fit(points)
    joint = affinities(points).toarray()
    assert divergence(joint, theirs.embedding_) == pytest.approx(theirs.kl_divergence_, rel=0.01)
    assert divergence(joint, tsne(points, np.arange(200), n_jobs=1)) < 1.1 * theirs.kl_divergence_
