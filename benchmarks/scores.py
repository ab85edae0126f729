"""The per-cell scores against plain SciPy and NumPy, in time per cell and in memory."""

import argparse
import logging
import sys
from functools import partial

import numpy as np
from _tools import best_time, extra_megabytes, resampled
from scipy import sparse

import scpotency as scp
from scpotency._genes.options import GeneOptions
from scpotency._matrix.options import MatrixOptions
from scpotency._network.on_network import read_on_network

BASELINE_CELLS = 2048


def by_node(counts, subnetwork):
    """Normalised values on the network's nodes. The baselines get this step for free."""
    columns = np.flatnonzero(subnetwork.node_of_column >= 0)
    shape = counts.shape[1], subnetwork.adjacency.shape[0]
    merge = sparse.csr_array((np.ones(len(columns)), (columns, subnetwork.node_of_column[columns])), shape=shape)
    return sparse.csr_array(counts.multiply(1e4 / counts.sum(axis=1, dtype=np.float64)) @ merge)


def entropy_in_scipy(values, adjacency):
    rates = []
    for top in range(0, values.shape[0], 32):
        x = np.log2(values[top : top + 32].T.toarray(order="C") + 1.1)
        s = adjacency @ x
        mass = x * s
        rates.append((mass * np.log(s / x)).sum(axis=0) / mass.sum(axis=0))
    return np.concatenate(rates)


def ccat_in_numpy(values, degree):
    centred = degree - degree.mean()
    correlations = []
    for top in range(0, values.shape[0], 32):
        x = np.log2(values[top : top + 32].toarray() + 1)
        x -= x.mean(axis=1, keepdims=True)
        correlations.append(x @ centred / np.sqrt(np.einsum("ij,ij->i", x, x) * (centred @ centred)))
    return np.concatenate(correlations)


def compare(adata, name, network):
    matched = read_on_network(adata, network, 0, MatrixOptions(), GeneOptions()).network
    first = adata.X[:BASELINE_CELLS]
    baselines = {
        "signalling_entropy": partial(
            entropy_in_scipy, by_node(first, matched.component), matched.component.adjacency.astype(np.float64)
        ),
        "ccat": partial(ccat_in_numpy, by_node(first, matched.shared), matched.shared.full_degree.astype(float)),
    }
    for score, baseline in baselines.items():
        ours = partial(getattr(scp.tl, score), adata, network=network)
        memory = extra_megabytes(partial(ours, n_jobs=2))
        divisor = adata.uns[score]["params"].get("max_entropy_rate", 1)
        np.testing.assert_allclose(adata.obs[score][:BASELINE_CELLS], baseline() / divisor, atol=2e-6)
        plain = best_time(baseline) / first.shape[0] * 1e6
        one, two = (best_time(partial(ours, n_jobs=n)) / adata.n_obs * 1e6 for n in (1, 2))
        figures = f"{plain:.0f} | {one:.1f} | {plain / one:.1f} | {one / two:.2f} | {memory:.0f}"
        print(f"| `{score}` | {name} | {network} | {figures} |", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cells", type=int, default=100_000)
    cells = parser.parse_args().cells
    logging.getLogger("scpotency").setLevel(logging.WARNING)
    print("| Score | Cells | Network | Baseline, µs a cell | Ours | Times faster | Gain from two threads | Extra MB |")
    print("|---|---|---|--:|--:|--:|--:|--:|")
    for name in ("pbmc_zheng", "cardio_gong"):
        adata = resampled(name, cells)
        for network in ("consensus", "pc2012"):
            compare(adata, name, network)
        reading = best_time(
            lambda adata=adata: read_on_network(adata, "consensus", 0, MatrixOptions(), GeneOptions()).network.component
        )
        print(f"Choosing the matrix and matching genes for {name}: {reading:.3f} s", file=sys.stderr)


if __name__ == "__main__":
    main()
