"""Read a user's network: an edge table or file, or a labelled adjacency matrix."""

import re
from collections.abc import Collection, Hashable, Iterable, Sequence
from os import PathLike
from pathlib import Path
from typing import NamedTuple, Protocol, TypeAlias, runtime_checkable

import numpy as np
import pandas as pd
from anndata import AnnData
from scipy import sparse

from .._genes import as_text
from .._text.files import format_suffix, read_lines
from .._text.tables import MISSING, read_fields
from .._utils import warn
from ..datasets._networks import NETWORKS, Network

_MISSING = sorted(MISSING | {"None"})
_END_PAIRS = [("source", "target"), ("from", "to"), ("bait", "prey"), ("tf", "target"), ("ligand", "receptor")]
_END_STEM = re.compile("gene|prot|node|symbol|entrez|ensembl|interactor|participant|item|name|id|^v?$")
_SAMPLE = 1000


@runtime_checkable
class _Graph(Protocol):
    """A networkx graph."""

    def edges(self, *, data: str, default: int) -> Iterable[tuple[Hashable, Hashable, float]]: ...

    def adjacency(self) -> object: ...


_Matrix: TypeAlias = np.ndarray | sparse.sparray | sparse.spmatrix
_Genes: TypeAlias = Collection[str | int] | pd.Index | pd.Series | np.ndarray
_NetworkObject: TypeAlias = (
    pd.DataFrame | AnnData | np.ndarray | tuple[_Matrix, _Genes] | Collection[Sequence[str | float]] | _Graph
)
NetworkInput: TypeAlias = str | PathLike[str] | _NetworkObject


class _Edges(NamedTuple):
    first: np.ndarray
    second: np.ndarray
    weighted: bool


def read_network(network: NetworkInput) -> tuple[str, Network]:
    """Return a label for the provenance, and the graph without direction, repeats, self-loops or weights."""
    label = "custom"
    if isinstance(network, str | PathLike):
        path = Path(network).expanduser()
        if not path.is_file():
            raise FileNotFoundError(
                f"The network {str(network)!r} is neither a file nor one of: {', '.join(NETWORKS)}."
            )
        label, edges = path.name, _from_file(path)
    else:
        edges = _from_object(network)

    names, ends = _numbered(edges)
    is_named = (names != "")[ends]
    n_loose = np.count_nonzero(is_named[0] != is_named[1])
    ends = ends.compress((ends[0] != ends[1]) & is_named[0] & is_named[1], axis=1)
    if not ends.size:
        raise ValueError("The network has no edge between two different genes. Give one pair of genes in each row.")
    if n_loose:
        warn(f"{n_loose:,} of the network's edges lack one of their genes, and are left out.")
    if edges.weighted:
        warn("The network's weights are not used: every listed edge counts as 1. Remove weak edges beforehand.")
    used = np.bincount(ends.ravel(), minlength=len(names)) > 0
    position = used.cumsum(dtype=np.int32) - 1
    return label, Network.from_edges(names[used], *position[ends])


def _numbered(edges: _Edges) -> tuple[np.ndarray, np.ndarray]:
    """Return the sorted names, with empty text for a missing one, and two rows of the ends' places among them."""
    first_codes, first_values = pd.factorize(edges.first)
    second_codes, second_values = pd.factorize(edges.second)
    # None and NaN have the code -1, so each end's codes are counted from a None that comes before its values.
    values = [None, *first_values.tolist(), None, *second_values.tolist()]
    names = np.array([name.strip() for name in as_text(values)], dtype=object)
    names[np.isin(names, _MISSING)] = ""
    places, names = pd.factorize(names, sort=True)
    first_places, second_places = np.split(places.astype(np.int32), [len(first_values) + 1])
    return names, np.stack([first_places[first_codes + 1], second_places[second_codes + 1]])


def _from_object(network: _NetworkObject) -> _Edges:
    if isinstance(network, AnnData):
        return _from_matrix(network.X, network.obs_names, network.var_names)
    if isinstance(network, tuple) and len(network) == 2 and getattr(network[0], "ndim", 0) == 2:
        return _from_matrix(network[0], network[1], network[1])
    if isinstance(network, pd.DataFrame):
        return _from_frame(network)
    if isinstance(network, _Graph):
        return _from_frame(pd.DataFrame(list(network.edges(data="weight", default=1))))
    if isinstance(network, list | tuple | set):
        return _from_frame(pd.DataFrame(list(network)))
    if isinstance(network, np.ndarray) and network.ndim == 2:
        return _from_frame(pd.DataFrame(network))
    raise TypeError(
        f"network is a {type(network).__name__}. Give a network's name, a file, a DataFrame of edges, "
        "or a matrix with its gene names: a labelled DataFrame, or the pair (matrix, names)."
    )


def _from_frame(frame: pd.DataFrame) -> _Edges:
    if frame.shape[1] == len(frame) + 1 > 3 and as_text(frame.iloc[:, 0]) == as_text(frame.columns[1:]):
        frame = frame.set_index(frame.columns[0])
    numeric = all(map(pd.api.types.is_numeric_dtype, set(frame.dtypes)))
    if numeric and isinstance(frame.columns, pd.RangeIndex):
        if frame.shape[0] == frame.shape[1] > 3:
            raise ValueError("The adjacency matrix has no gene names. Pass the pair (matrix, names).")
    elif numeric and _has_genes_on_both_sides(frame):
        is_sparse = all(isinstance(dtype, pd.SparseDtype) and dtype.fill_value == 0 for dtype in set(frame.dtypes))
        return _from_matrix(frame.sparse.to_coo() if is_sparse else frame.to_numpy(), frame.index, frame.columns)
    return _from_table(frame)


def _has_genes_on_both_sides(frame: pd.DataFrame) -> bool:
    """Tell a labelled matrix from a table of Entrez IDs, whose rows and columns may share the labels 0, 1, 2."""
    shared = set(as_text(frame.columns)).intersection(as_text(frame.index))
    square = frame.shape[0] == frame.shape[1]
    return any(square or len(label) > 2 or not label.isdecimal() for label in shared)


def _from_matrix(matrix: _Matrix, row_genes: _Genes, column_genes: _Genes) -> _Edges:
    rows, columns = (np.array(as_text(genes), dtype=object) for genes in (row_genes, column_genes))
    if matrix.shape != (len(rows), len(columns)):
        raise ValueError(f"The adjacency matrix has shape {matrix.shape}, but {len(rows):,} names. Give one a row.")
    entries = sparse.coo_array(matrix.astype(float) if matrix.dtype == object else matrix)
    edge = (entries.data != 0) & ~np.isnan(entries.data) & (rows[entries.row] != columns[entries.col])
    return _Edges(rows[entries.row[edge]], columns[entries.col[edge]], len(np.unique(entries.data[edge])) > 1)


def _from_table(table: pd.DataFrame) -> _Edges:
    if table.shape[1] < 2:
        raise ValueError("An edge table needs two columns of genes, with one edge in each row.")
    head = table.head(_SAMPLE)
    numbers = {i: _as_numbers(head.iloc[:, i]) for i in range(table.shape[1])}
    counters = [i for i, values in numbers.items() if table.shape[1] > 2 and _counts_rows(table.columns[i], values)]
    candidates = {i: values for i, values in numbers.items() if i not in counters[:1]}
    ends = _named_ends(list(table.columns)) or _likely_ends(head, candidates)
    others = [numbers[i] for i in numbers if i not in (*ends, *counters) and not _is_id_column(table.columns[i])]
    weighted = any(values is not None and values.nunique() > 1 for values in others)
    first, second = (table.iloc[:, i].to_numpy() for i in ends)
    return _Edges(first, second, weighted)


def _as_numbers(column: pd.Series) -> pd.Series | None:
    """Return a column's numbers, or None if it holds text."""
    text = pd.Series(as_text(column), dtype=object).str.strip().str.replace(",", ".")
    numbers = pd.to_numeric(text[~text.isin(_MISSING)], errors="coerce")
    return numbers.dropna() if numbers.notna().sum() >= 0.9 * len(numbers) else None


def _counts_rows(name: object, values: pd.Series | None) -> bool:
    if str(name) in ("", "Unnamed: 0", "index"):
        return True
    return values is not None and len(values) > 2 and values.iloc[0] in (0, 1) and (np.diff(values) == 1).all()


def _is_id_column(name: object) -> bool:
    return bool(re.search(r"entrez|(\b|_)ids?(\b|_)", str(name).lower()))


def _named_ends(header: Sequence[object]) -> tuple[int, int] | None:
    """Find the two columns whose names say that they are an edge's ends: source and target, gene1 and gene2."""
    names = [str(name).lower().strip(" #") for name in header]
    for first, second in _END_PAIRS:
        if first in names and second in names:
            return names.index(first), names.index(second)
    for i, name in enumerate(names):
        stem, partner = name[:-1], {"1": "2", "a": "b"}.get(name[-1:])
        if partner and name != "1" and stem + partner in names and _END_STEM.search(stem):
            return i, names.index(stem + partner)
    return None


def _likely_ends(head: pd.DataFrame, numbers: dict[int, pd.Series | None]) -> tuple[int, int]:
    """Take the first two columns of one kind, names or whole numbers, passing over a column of relations."""
    text = [i for i, values in numbers.items() if values is None]
    whole = [i for i, values in numbers.items() if values is not None and len(values) and (values % 1 == 0).all()]
    kinds = [kind for kind in (text, whole) if len(kind) > 1]
    columns = min(kinds) if kinds else sorted(text + whole)
    if len(columns) < 2:
        raise ValueError("The edge table has no two columns of genes. Name them 'source' and 'target'.")
    if len(columns) > 2:
        first, second, third = (set(head.iloc[:, i]) for i in columns[:3])
        if first.isdisjoint(second) and (not first.isdisjoint(third) or len(second) == 1 < len(third)):
            return columns[0], columns[2]
    return columns[0], columns[1]


def _from_file(path: Path) -> _Edges:
    if format_suffix(path) == ".sif":
        return _from_sif(path)
    fields = read_fields(path)
    top = fields.head(_SAMPLE)
    if fields.shape[1] == len(fields) > 3 and set(top.iloc[0, 1:]) == set(fields.iloc[1:, 0]):
        values = fields.iloc[1:, 1:].apply(pd.to_numeric, errors="coerce").to_numpy()
        return _from_matrix(values, fields.iloc[1:, 0], fields.iloc[0, 1:])
    header = _header_row(top)
    if header is not None:
        fields = fields.iloc[header + 1 :].set_axis(top.iloc[header], axis=1)
    return _with_string_names(_from_table(fields), path)


def _header_row(top: pd.DataFrame) -> int | None:
    """Find a row that names the ends, or has text above numbers. Any other header is an edge that matches no gene."""
    for i in range(min(10, len(top) - 1)):
        row = top.iloc[i].tolist()
        ends = _named_ends(row)
        # Toy networks do have genes called A and B, or gene1 and gene2; they come up again, or their like does.
        if ends and not any(_recurs(row[end], top.iloc[i + 1 :, list(ends)]) for end in ends):
            return i
    for column in top.columns:
        if len(top) > 1 and _as_numbers(top[column].iloc[:1]) is None and _as_numbers(top[column].iloc[1:]) is not None:
            return 0
    return None


def _recurs(name: str, below: pd.DataFrame) -> bool:
    if name in below.to_numpy():
        return True
    pattern = re.compile(re.escape(name[:-1]) + (r"\d+" if name[-1].isdecimal() else "[A-Za-z]"))
    return 2 * sum(bool(pattern.fullmatch(value)) for value in below.to_numpy().ravel()) > below.size


def _from_sif(path: Path) -> _Edges:
    """Read Cytoscape's lines of a source, a relation and its targets. Only without tabs do spaces separate."""
    lines = read_lines(path)
    separator = "\t" if any("\t" in line for line in lines) else None
    rows = ([field.strip('" ') for field in line.split(separator)] for line in lines)
    pairs = [(row[0], target) for row in rows for target in row[2:] if target]
    if not pairs:
        raise ValueError(f"{path.name} has no edges. Each line of a SIF file holds a gene, a relation and more genes.")
    first, second = np.array(pairs, dtype=object).T
    return _Edges(first, second, False)


def _with_string_names(edges: _Edges, path: Path) -> _Edges:
    """Replace STRING's protein IDs by gene names, if its protein.info file lies beside the links."""
    match = re.fullmatch(r"(\d+)\.protein\.(?:physical\.)?links.*", path.name)
    info = sorted(path.parent.glob(f"{match[1]}.protein.info.*")) if match else []
    if not info:
        return edges
    names = read_fields(info[-1]).drop_duplicates(0).set_index(0)[1]
    first, second = (pd.Series(end).map(names).fillna(pd.Series(end)).to_numpy() for end in edges[:2])
    return _Edges(first, second, edges.weighted)
