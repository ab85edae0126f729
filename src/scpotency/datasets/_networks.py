"""Protein interaction networks: two embedded, and the papers' two, which are converted on first use."""

import hashlib
import os
import tempfile
from contextlib import suppress
from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path

import numpy as np
import pandas as pd
from scipy import sparse

from .._utils import check_choice
from ._download import REGISTRY, cache_folder, download
from ._packing import Pack, embedded, pattern_members, write_pack
from ._r_files import read_adjacency

EMBEDDED_NETWORKS = ("consensus", "string")
PAPERS_NETWORKS = {"pc2012": "net13Jun12.rda", "pc2016": "net17Jan16.rda"}
NETWORKS = (*EMBEDDED_NETWORKS, *PAPERS_NETWORKS)


@dataclass(frozen=True, eq=False)
class Network:
    """An undirected graph without loops or weights."""

    ids: np.ndarray  # Sorted: human Entrez IDs, or a user's names.
    upper: sparse.csr_array  # Each edge once, above the diagonal, with sorted indices.

    @classmethod
    def from_edges(cls, ids: np.ndarray, first: np.ndarray, second: np.ndarray) -> "Network":
        """Build from positions in `ids`, dropping direction, repeats and self-loops."""
        distinct = first != second
        ends = (
            np.minimum(first, second)[distinct].astype(np.int32),
            np.maximum(first, second)[distinct].astype(np.int32),
        )
        return cls(ids, sparse.coo_array((np.ones(len(ends[0]), dtype=bool), ends), shape=(len(ids),) * 2).tocsr())

    @cached_property
    def degree(self) -> np.ndarray:
        return np.diff(self.upper.indptr) + np.bincount(self.upper.indices, minlength=len(self.ids))

    @cached_property
    def digest(self) -> str:
        """A hash of the nodes and edges, whatever form and order they came in."""
        digest = hashlib.sha256("\n".join(map(str, self.ids.tolist())).encode())
        digest.update(self.upper.indptr.astype("<i4").tobytes())
        digest.update(self.upper.indices.astype("<i4").tobytes())
        return digest.hexdigest()[:16]


def ppi_network(name: str = "consensus") -> pd.DataFrame:
    """Load a human protein interaction network.

    Parameters
    ----------
    name
        `"consensus"` (STRING, and the edges that BioGRID and IntAct agree on) and `"string"` are embedded.
        `"pc2012"` and `"pc2016"`, the Pathway Commons networks of the SCENT papers, are downloaded on first use.

    Returns
    -------
    One row for each undirected edge, with human Entrez IDs in `entrez_a` and `entrez_b`.
    The table, or a part of it, can be passed to the scores as `network`.

    Examples
    --------
    >>> import scpotency as scp
    >>> scp.datasets.ppi_network("string").shape
    (156186, 2)
    """
    network = named_network(name)
    edges = network.upper.tocoo()
    return pd.DataFrame({"entrez_a": network.ids[edges.row], "entrez_b": network.ids[edges.col]})


def named_network(name: str) -> Network:
    check_choice("name", name, NETWORKS)
    return _embedded_network(name) if name in EMBEDDED_NETWORKS else _papers_network(name, cache_folder())


def network_members(network: Network) -> dict[str, np.ndarray]:
    """Return what a packed network holds."""
    return {"ids": network.ids, **pattern_members(network.upper)}


def _unpack(pack: Pack) -> Network:
    ids = pack.integers("ids").astype(np.int64)
    indices, indptr = pack.pattern()
    return Network(ids, sparse.csr_array((np.ones(len(indices), dtype=bool), indices, indptr), shape=(len(ids),) * 2))


@cache
def _embedded_network(name: str) -> Network:
    return _unpack(embedded(f"network_{name}"))


@cache
def _papers_network(name: str, folder: Path) -> Network:
    return converted_network(name, folder)


def converted_network(name: str, folder: Path) -> Network:
    """Read a paper's network from the cache folder, converting it first if need be."""
    source = PAPERS_NETWORKS[name]
    converted = folder / f"{name}-{REGISTRY[source].sha256[:12]}.zip"
    with suppress(Exception):  # Absent, or damaged in any way (zip checks its sums): convert again.
        return _unpack(Pack(converted))
    labels, rows, columns = read_adjacency(download(source))
    ids, position = np.unique(labels.astype(np.int64), return_inverse=True)
    network = Network.from_edges(ids, position[rows], position[columns])
    # A read-only cache still works, at the price of converting in every process.
    with suppress(OSError), tempfile.TemporaryDirectory(dir=folder) as scratch:
        write_pack(Path(scratch, converted.name), network_members(network), level=1)
        os.replace(Path(scratch, converted.name), converted)
    return network
