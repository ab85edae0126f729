"""Read the input, whatever its format."""

import shutil
from collections.abc import Collection
from pathlib import Path

import anndata
import h5py
from anndata import AnnData

from .._text.files import COMPRESSED, format_suffix, naming_damage, open_bytes
from .._utils import Message, Remedy
from .read_10x import MATRIX_NAME, find_10x_files, read_10x_folder, read_10x_h5
from .read_table import read_table
from .stores import read_store
from .workspace import Workspace

_OTHER_FORMATS = {
    ".rds .rda .rdata .h5seurat .loom": "Convert it to .h5ad",
    ".xls .xlsx .ods": "Save the sheet as CSV",
    ".tar .tgz .zip": "Unpack it first",
}


def files_of(path: Path) -> list[Path]:
    """Return what must not be written to. A 10x folder may take the output, but a zarr store may not."""
    return list(find_10x_files(path)) if _is_10x_folder(path) else [path]


def read_input(
    path: Path,
    workspace: Workspace,
    *,
    genes_in: str | None = None,
    annotations: Collection[str] = (),
    decimal: str | None = None,
    min_detected: int | None = None,
) -> AnnData:
    """Return cells × genes, with any large matrix on disk."""
    suffix = format_suffix(path)
    for suffixes, remedy in _OTHER_FORMATS.items():
        if suffix in suffixes.split():
            raise ValueError(f"{path.name} is in a format that is not read. {remedy}.")
    with naming_damage(path, KeyError):
        if _is_10x_folder(path):
            return read_10x_folder(path, workspace, min_detected)
        if path.is_dir():
            import zarr

            root = zarr.open_group(path, mode="r")
        elif suffix in (".h5ad", ".h5", ".hdf5") or h5py.is_hdf5(path):
            root = workspace.open(_unpacked(path, workspace))
        else:
            _refuse_min_detected(min_detected)
            return read_table(path, workspace, genes_in=genes_in, annotations=annotations, decimal=decimal)
        if "obs" not in root:
            if path.is_dir():
                raise ValueError(f"{path} is a zarr store, but not of an AnnData. Name the folder that holds obs.")
            return read_10x_h5(root, workspace, min_detected)
        _refuse_min_detected(min_detected)
        if "mod" in root:
            raise ValueError(f"{path.name} holds several modalities. Save the RNA as an .h5ad of its own.")
        if isinstance(root["obs"], h5py.Dataset):  # From before anndata 0.7.
            return anndata.read_h5ad(root.filename)
        return read_store(root)


def _is_10x_folder(path: Path) -> bool:
    if path.is_dir():
        return not any((path / name).exists() for name in (".zgroup", "zarr.json"))
    return bool(MATRIX_NAME.fullmatch(path.name))


def _refuse_min_detected(min_detected: int | None) -> None:
    if min_detected is not None:
        raise ValueError(
            Message("Only 10x input is filtered. Any other keeps all its cells.", Remedy("Leave out {min_detected}."))
        )


def _unpacked(path: Path, workspace: Workspace) -> Path:
    if path.suffix.lower() not in COMPRESSED:
        return path
    unpacked = workspace.folder / path.stem
    with open_bytes(path) as source, unpacked.open("wb") as target:
        shutil.copyfileobj(source, target)
    return unpacked
