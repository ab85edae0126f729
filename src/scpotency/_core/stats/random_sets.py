"""Gene sets against random sets of the same size: mean statistics, and running-sum enrichment scores."""

from collections.abc import Callable

import numpy as np

from ..._utils.threads import thread_map
from ..jit import kernel

_GENES_PER_BATCH = 500_000


def random_means(
    statistics: np.ndarray, signs: np.ndarray, n_draws: int, rng: np.random.Generator, n_jobs: int | None
) -> np.ndarray:
    """Return the mean of sign × statistic for random sets of as many genes as there are `signs`."""

    def means(sets: np.ndarray) -> np.ndarray:
        return (statistics[sets] * signs).mean(axis=1)

    return _over_random_sets(means, len(statistics), len(signs), n_draws, rng, n_jobs)


def random_enrichment(
    weights: np.ndarray, sizes: np.ndarray, n_draws: int, rng: np.random.Generator, n_jobs: int | None
) -> np.ndarray:
    """Return enrichment scores of random sets, draws × sizes, for ranked genes. `sizes` must increase."""

    def scores(sets: np.ndarray) -> np.ndarray:
        order = np.argsort(sets, axis=1).astype(np.int32)
        return _nested_scores(np.take_along_axis(sets, order, axis=1), order, weights, sizes)

    return _over_random_sets(scores, len(weights), sizes[-1], n_draws, rng, n_jobs)


def running_sum(weights: np.ndarray, ranks: np.ndarray) -> np.ndarray:
    """Return the walk down the ranked genes, which rises at the set's `ranks` and falls elsewhere."""
    steps = np.full(len(weights), -1 / (len(weights) - len(ranks)))
    steps[ranks] = weights[ranks] / weights[ranks].sum()
    return np.cumsum(steps)


@kernel
def enrichment_score(weights: np.ndarray, ranks: np.ndarray) -> tuple[float, int]:
    """Return the running sum's furthest point from zero, and at which of the sorted `ranks` it lies."""
    total = 0.0
    for rank in ranks:
        total += weights[np.uint32(rank)]
    rise, fall = 1 / total, 1 / (len(weights) - len(ranks))
    risen, high, low, high_at, low_at = 0.0, 0.0, 0.0, 0, 0
    for hit in range(len(ranks)):
        fallen = (ranks[hit] - hit) * fall
        if risen - fallen < low:
            low, low_at = risen - fallen, hit
        risen += weights[np.uint32(ranks[hit])] * rise
        if risen - fallen > high:
            high, high_at = risen - fallen, hit
    return (high, high_at) if high >= -low else (low, low_at)


def _over_random_sets(
    function: Callable[[np.ndarray], np.ndarray],
    n_genes: int,
    size: int,
    n_draws: int,
    rng: np.random.Generator,
    n_jobs: int | None,
) -> np.ndarray:
    step = max(1, _GENES_PER_BATCH // size)
    counts = [min(step, n_draws - start) for start in range(0, n_draws, step)]

    def batch(task: tuple[int, np.random.Generator]) -> np.ndarray:
        count, generator = task
        return function(_draw(generator.random((count, size)), n_genes))

    tasks = list(zip(counts, rng.spawn(len(counts)), strict=True))
    return np.concatenate(list(thread_map(batch, tasks, n_jobs=n_jobs, description="Random gene sets")))


@kernel
def _draw(uniform: np.ndarray, n_genes: int) -> np.ndarray:
    """Sample each row without replacement, by the first steps of a Fisher–Yates shuffle."""
    genes = np.arange(n_genes)
    sets = np.empty(uniform.shape, np.int32)
    for row in range(uniform.shape[0]):
        for i in range(uniform.shape[1]):
            j = i + int(uniform[row, i] * (n_genes - i))
            genes[i], genes[j] = genes[j], genes[i]
            sets[row, i] = genes[i]
    return sets


@kernel
def _nested_scores(ranks: np.ndarray, order: np.ndarray, weights: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    """Score each sorted row at every size. The genes drawn first are a random set too, so one sort serves all."""
    scores = np.empty((len(ranks), len(sizes)))
    for row in range(len(ranks)):
        members, drawn_at = ranks[row], order[row]
        count = len(members)
        for column in range(len(sizes) - 1, -1, -1):
            size, kept = sizes[column], np.uint64(0)
            for i in range(count):
                turn = drawn_at[i]
                members[kept], drawn_at[kept] = members[i], turn
                kept += np.uint64(turn < size)
            count = size
            scores[row, column] = enrichment_score(weights, members[:count])[0]
    return scores
