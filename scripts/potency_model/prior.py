"""What is expected of the weights before any label is seen, as square roots of their covariance."""

from functools import cache

import numpy as np
import pandas as pd
from genes import genes_with_orthologue, human_genes, model_genes, shared_folder
from scipy import sparse, stats

import scpotency as scp

RARE_GENE_FLOOR = 0.1  # Of the median gene's mean feature.
# What each kind of annotation adds to the variance of a score, where single genes add 1.
SIGNATURE_VARIANCE = 0.1
HOUSEKEEPING_VARIANCE = 0.3
_HISTONES_AND_POLYMERASES = r"(H1-|H2A|H2B|H3-|H3C|H4C).*|POLR[123][A-M]|POL[ADE]\d?"
_WALK_ON = 0.7
_WALK_STEPS = 40


def single_genes(centred: np.ndarray, mean: np.ndarray, importance: np.ndarray) -> sparse.csr_array:
    """Scale each gene by its counting noise, so that the ridge penalty is the noise of the score."""
    scales = (mean + RARE_GENE_FLOOR * np.median(mean)) ** -0.5
    scales /= np.sqrt(importance @ centred**2 @ scales**2)
    return sparse.diags_array(scales, format="csr")


def with_annotations(alone: sparse.csr_array, centred: np.ndarray, importance: np.ndarray) -> sparse.csr_array:
    """Also let genes move together, which carries over to lineages that training has not met."""
    parts = [alone]
    for annotations, variance in ((_signatures(), SIGNATURE_VARIANCE), (_housekeeping(), HOUSEKEEPING_VARIANCE)):
        together = alone @ (annotations - annotations.mean(axis=0)).astype(np.float32)
        together *= np.sqrt(variance / (importance @ (centred @ together) ** 2).sum())
        parts.append(sparse.csr_array(together))
    return sparse.hstack(parts, format="csr")


@cache
def _signatures() -> np.ndarray:
    signatures = scp.datasets.gene_sets("stemness", entrez=True).values()
    return np.column_stack([model_genes().astype(str).isin(genes) for genes in signatures])


@cache
def _housekeeping() -> np.ndarray:
    """Mark the ancient genes, and those close in the network to the keeping and reading of the genome."""
    ranks = (stats.rankdata(_closeness()) - 0.5) / len(model_genes())
    is_ancient = [model_genes().isin(genes_with_orthologue(organism)) for organism in ("yeast", "fly")]
    return np.column_stack([4 * ranks**3, *is_ancient])


def _closeness() -> np.ndarray:
    """Return the chance that a short random walk from each gene stops on a histone or a polymerase."""
    table = human_genes()
    edges = pd.read_csv(shared_folder() / "resources" / "net_consensus.tsv.gz", sep="\t")
    ends = np.array([table.index.get_indexer(edges[column]) for column in edges.columns[:2]])
    ends = ends[:, (ends >= 0).all(axis=0)]
    one_way = sparse.csr_array((np.ones(ends.shape[1]), ends), (len(table), len(table)))
    adjacency = one_way + one_way.T
    steps = _WALK_ON / np.maximum(adjacency.sum(axis=1), 1)
    stop_here = (1 - _WALK_ON) * table["symbol"].str.fullmatch(_HISTONES_AND_POLYMERASES).to_numpy()
    chance = stop_here
    for _ in range(_WALK_STEPS):
        chance = stop_here + steps * (adjacency @ chance)
    return chance[table.index.get_indexer(model_genes())]
