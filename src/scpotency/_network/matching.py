"""Restrict a network to the genes that a data set measures."""

import re
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from .._core.scores.walk import Walk
from .._genes import GeneMap, GeneOptions, link_names, map_genes
from .._matrix import is_gene
from .._utils import InPython, Message, Remedy, warn
from ..datasets._networks import NETWORKS, Network, named_network
from .edges import NetworkInput, read_network


@dataclass(frozen=True, eq=False)
class Subnetwork:
    """Some nodes of a network, and the data's columns that measure them. Shared between calls: never write to it."""

    network: Network
    nodes: np.ndarray  # Positions in the whole network, ascending.
    node_of_column: np.ndarray  # int32 positions in `nodes`, -1 outside. Several columns may share a node.

    @classmethod
    def of(cls, network: Network, node_of_column: np.ndarray) -> "Subnetwork":
        """Keep the nodes, given as positions in the whole network, that some column measures."""
        is_measured = np.zeros(len(network.ids), dtype=bool)
        is_measured[node_of_column[node_of_column >= 0]] = True
        position = is_measured.cumsum(dtype=np.int32) - np.int32(1)
        return cls(network, np.flatnonzero(is_measured), np.where(node_of_column < 0, -1, position[node_of_column]))

    def in_whole_network(self, is_kept: np.ndarray) -> np.ndarray:
        """Return each column's position in the whole network, or -1 where it is not kept."""
        return np.where(is_kept, self.nodes[self.node_of_column], -1)

    @cached_property
    def upper(self) -> sparse.csr_array:
        """Each edge once."""
        return self.network.upper[self.nodes][:, self.nodes]

    @cached_property
    def adjacency(self) -> sparse.csr_array:
        """Symmetric, float64 zeros and ones, with sorted int32 indices and an empty diagonal."""
        both = self.upper + self.upper.T
        return sparse.csr_array((np.ones(both.nnz), both.indices, both.indptr), shape=both.shape)

    @cached_property
    def walk(self) -> Walk:
        """Prepared for signalling entropy. The nodes must be connected."""
        return Walk(self.adjacency, self.node_of_column)

    @property
    def ids(self) -> np.ndarray:
        """Human Entrez IDs, or the names in a user's network."""
        return self.network.ids[self.nodes]

    @property
    def full_degree(self) -> np.ndarray:
        return self.network.degree[self.nodes]


@dataclass(frozen=True)
class MatchedNetwork:
    """A network as one data set sees it."""

    shared: Subnetwork
    provenance: dict[str, Any]

    @property
    def component(self) -> Subnetwork:
        """The largest connected component of the shared genes."""
        return _largest_component(self.shared)

    def without(self, is_left_out: np.ndarray) -> "MatchedNetwork":
        """Return the network as the other columns see it."""
        is_kept = (self.shared.node_of_column >= 0) & ~is_left_out
        shared = _shared(self.shared.network, self.shared.in_whole_network(is_kept).astype(np.int32).tobytes())
        return MatchedNetwork(shared, self.provenance | {"genes_matched": len(shared.nodes)})


def require_enough_genes(var: pd.DataFrame, matched: MatchedNetwork, min_genes: int, n_left_out: int) -> None:
    """Refuse data that share too few genes with the network."""
    n_nodes, n_shared = len(matched.shared.network.ids), len(matched.shared.nodes)
    is_small = n_nodes < min_genes and _is_users(matched.shared.network)
    required = 2 if is_small else max(min_genes, 2)
    if n_shared < required:
        raise ValueError(_too_few_in_all(n_shared, required) if n_left_out else _too_few(var, matched, required))
    if is_small and n_shared < n_nodes / 2:
        warn(f"The data have only {n_shared:,} of the network's {n_nodes:,} genes.")


def place_on_network(var: pd.DataFrame, network: NetworkInput, options: GeneOptions) -> tuple[MatchedNetwork, GeneMap]:
    """Find the shared genes, however few."""
    if isinstance(network, str) and network in NETWORKS:
        genes = map_genes(var, options)
        label, graph = network, named_network(network)
        digest = graph.digest
        position = np.searchsorted(graph.ids, genes.entrez).clip(max=len(graph.ids) - 1)
        node_of_column = np.where(graph.ids[position] == genes.entrez, position, -1)
    else:
        label, graph = read_network(network)
        digest = graph.digest
        node_of_column, node_of_name, genes = link_names(var, tuple(graph.ids), options)
        if (node_of_name != np.arange(len(graph.ids))).any():
            edges = graph.upper.tocoo()
            graph = Network.from_edges(graph.ids, node_of_name[edges.row], node_of_name[edges.col])
    shared = _shared(graph, node_of_column.astype(np.int32).tobytes())
    provenance = {
        "network": label,
        "network_hash": digest,
        "organism": genes.organism,
        "genes_matched": len(shared.nodes),
    }
    return MatchedNetwork(shared, provenance), genes


def _is_users(network: Network) -> bool:
    return network.ids.dtype == object


@lru_cache(maxsize=4)
def _shared(network: Network, node_of_column: bytes) -> Subnetwork:
    return Subnetwork.of(network, np.frombuffer(node_of_column, dtype=np.int32))


@lru_cache(maxsize=4)
def _largest_component(shared: Subnetwork) -> Subnetwork:
    if not shared.upper.nnz:
        raise ValueError(
            f"The network has no edge between any of the {len(shared.nodes):,} genes that it shares with the data. "
            "Pass a network that covers the measured genes."
        )
    _, labels = connected_components(shared.upper, directed=False)
    in_largest = labels == np.bincount(labels).argmax()
    is_kept = (shared.node_of_column >= 0) & in_largest[shared.node_of_column]
    return Subnetwork.of(shared.network, shared.in_whole_network(is_kept))


def _too_few_in_all(n_shared: int, required: int) -> Message:
    cause = (
        f"The data were joined from sets with different genes. Only {n_shared:,} genes of the network are measured "
        f"in all cells, and {required:,} are needed."
    )
    return Message(cause, "Score each data set by itself.", Remedy("To score so few genes, lower {min_genes}."))


def _too_few(var: pd.DataFrame, matched: MatchedNetwork, required: int) -> Message:
    graph, n_shared = matched.shared.network, len(matched.shared.nodes)
    label, organism = matched.provenance["network"], matched.provenance["organism"]
    names = var.index[is_gene(var)]
    if not len(names):
        return Message("None of the features is a gene: they are peaks, antibodies or the like. Use gene expression.")
    examples = ", ".join(repr(str(name)) for name in names[:3])
    cause = (
        f"Only {n_shared:,} of the data's {len(names):,} genes ({examples}, ...; organism: {organism}) are in the "
        f"network {label!r}, and {required:,} are needed."
    )
    remedies: list[str | Remedy]
    if _is_users(graph):
        nodes = ", ".join(map(repr, graph.ids[:3]))
        remedies = [f"The network has names such as {nodes}. Use identifiers that the data also have."]
        if re.match(r"\d+\.\D", graph.ids[0]):
            remedies.append("Or put STRING's protein.info file beside its links file.")
    else:
        identifiers = Remedy(
            "If a column of the gene annotations holds symbols, Ensembl or Entrez IDs, name it with {gene_symbols}; "
            "for another organism pass {organism} or {orthologs}."
        )
        remedy = identifiers if 10 * n_shared < len(names) else "Use all measured genes, not only the variable ones."
        remedies = [remedy, InPython("scp.pp.map_genes shows what matched.")]
    if n_shared >= 2:
        remedies.append(Remedy("To score so few, lower {min_genes}."))
    return Message(cause, *remedies)
