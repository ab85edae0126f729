"""Read Cell Ranger's .h5 files in pieces. scanpy's reader holds the whole matrix."""

from collections.abc import Iterator
from pathlib import Path

import h5py
import numpy as np
import pandas as pd
from anndata import AnnData
from scipy import sparse

from .genomes import GENOME, ask_for_genome
from .options import ReadOptions
from .stores import values_of
from .workspace import Workspace, spans

_FEATURE_COLUMNS = {"id": "gene_ids", "feature_type": "feature_types"}  # As scanpy names them.


def read_10x_h5(file: h5py.File, workspace: Workspace, options: ReadOptions) -> AnnData:
    """Read the layout of Cell Ranger 3 and later, or the older one, which has a group for each genome."""
    groups = {
        name: group
        for name, group in file.items()
        if isinstance(group, h5py.Group) and {"barcodes", "indptr"} <= set(group)
    }
    name = Path(file.filename).name
    if not groups:
        raise ValueError(f"{name} is HDF5, but neither AnnData nor a 10x matrix nor loom. Convert it to .h5ad.")
    if len(groups) > 1 and options.genome not in groups:
        raise ValueError(ask_for_genome(name, list(groups), options.genome))
    if len(groups) > 1:
        return _side_by_side(groups, workspace)
    ((genome, group),) = groups.items()
    var = _features(group)
    if options.genome and "features" not in group:
        var[GENOME] = genome
    barcodes = pd.Index(values_of(group["barcodes"]), dtype=object)
    return AnnData(workspace.stack(_blocks(group, len(var))), obs=pd.DataFrame(index=barcodes), var=var)


def _features(group: h5py.Group) -> pd.DataFrame:
    if "features" in group:
        n_features = len(group["features/name"])
        columns = {key: item for key, item in group["features"].items() if getattr(item, "shape", ()) == (n_features,)}
    else:
        columns = {"name": group["gene_names"], "id": group["genes"]}
    values = {_FEATURE_COLUMNS.get(key, key): values_of(item) for key, item in columns.items() if key[0] != "_"}
    return pd.DataFrame(values).set_index("name").rename_axis(None)


def _blocks(group: h5py.Group, n_features: int) -> Iterator[sparse.csr_matrix]:
    indptr = group["indptr"][...]
    for start, stop in spans(indptr):
        entries = slice(indptr[start], indptr[stop])
        parts = group["data"][entries].astype(np.float32), group["indices"][entries]
        block = sparse.csr_matrix((*parts, indptr[start : stop + 1] - indptr[start]), (stop - start, n_features))
        block.check_format()
        yield block


def _side_by_side(groups: dict[str, h5py.Group], workspace: Workspace) -> AnnData:
    """Join the genomes, whose barcodes may differ, as later releases do: all are needed to tell each cell's own."""
    features = [_features(group).assign(**{GENOME: genome}) for genome, group in groups.items()]
    barcodes = [values_of(group["barcodes"]) for group in groups.values()]
    cells = pd.Index(np.concatenate(barcodes), dtype=object).unique()
    var = pd.concat(features)

    def pieces() -> Iterator[sparse.coo_matrix]:
        left = 0
        for group, own_features, own_barcodes in zip(groups.values(), features, barcodes, strict=True):
            rows = cells.get_indexer(own_barcodes)
            for block in map(sparse.coo_matrix, _blocks(group, len(own_features))):
                yield sparse.coo_matrix((block.data, (rows[block.row], block.col + left)), (len(cells), len(var)))
                rows = rows[block.shape[0] :]
            left += len(own_features)

    return AnnData(workspace.add_up(pieces()), obs=pd.DataFrame(index=cells), var=var)
