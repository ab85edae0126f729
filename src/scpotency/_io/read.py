"""Read the inputs, whatever their formats."""

import shutil
import zipfile
from collections.abc import Mapping, Sequence
from pathlib import Path

import anndata
import h5py
from anndata import AnnData

from .._text.files import COMPRESSED, format_suffix, naming_damage, open_bytes, refuse_other_format
from .._utils import Message, Remedy, logger, warn
from .annotations import add_metadata
from .genomes import one_genome
from .matrix_folders import files_in, find_matrix_folder
from .options import ReadOptions
from .read_10x import read_10x_h5
from .read_count_files import is_count_file, read_count_files
from .read_long_table import long_layout, read_long_table
from .read_loom import is_loom, read_loom
from .read_mtx import read_mtx
from .read_table import read_table
from .sample_names import sample_names
from .samples import join_samples
from .stores import read_store
from .subset import without_empty_droplets
from .temporary import naming_full_disk
from .workspace import Workspace

_HDF5 = (".h5ad", ".h5", ".hdf5", ".loom")
_FROM_R = (".rds", ".qs", ".qs2", ".rda", ".rdata", ".h5seurat")
_LONG_TABLE, _DROPLETS, _CELLS = "long table", "droplets", "cells"  # What a format is known to hold.


def is_zarr(path: Path) -> bool:
    """Tell a zarr store from other folders."""
    return any((path / name).exists() for name in (".zgroup", "zarr.json"))


def read_inputs(
    paths: Sequence[Path] | Mapping[str, Path], workspace: Workspace, options: ReadOptions, metadata: Path | None = None
) -> AnnData:
    """Return cells × genes, with any large matrix on disk. Several inputs become samples."""
    if metadata:
        refuse_other_format(metadata)  # Before the long wait.
    adata = _read_all(paths, workspace, options)
    if metadata:
        add_metadata(adata, metadata, options.decimal)
    return adata


def _read_all(paths: Sequence[Path] | Mapping[str, Path], workspace: Workspace, options: ReadOptions) -> AnnData:
    files = list(paths.values() if isinstance(paths, Mapping) else paths)
    _refuse_repeats(files)
    if not isinstance(paths, Mapping):
        if len(files) == 1:
            return _read_one(files[0], workspace, options)[0]
        if all(path.is_file() and is_count_file(path) for path in files):
            return _finished(read_count_files(files, workspace, options), _CELLS, files[0], workspace, options)
        paths = dict(zip(sample_names(files), files, strict=True))

    samples, complete = {}, []
    limit = workspace.limit
    workspace.limit = limit / len(files)  # All are held until they are joined.
    for name, path in paths.items():
        try:
            samples[name], kind = _read_one(path, workspace, options)
        except ValueError as error:
            error.add_note(Message(f"This concerns {path}."))
            raise
        logger.info(f"The sample {name} has {samples[name].n_obs:,} cells.")
        complete += [name] * (kind != _LONG_TABLE)
    workspace.limit = limit
    return join_samples(samples, complete, workspace)


def _refuse_repeats(paths: list[Path]) -> None:
    seen = set()
    for path in paths:
        if path.resolve() in seen:
            raise ValueError(f"{path} is given twice. Name each input once.")
        seen.add(path.resolve())


def _read_one(path: Path, workspace: Workspace, options: ReadOptions) -> tuple[AnnData, str]:
    with naming_damage(path, KeyError, zipfile.BadZipFile):
        adata, kind = _read_format(path, workspace, options)
    return _finished(adata, kind, path, workspace, options), kind


def _finished(adata: AnnData, kind: str, path: Path, workspace: Workspace, options: ReadOptions) -> AnnData:
    if kind != _CELLS:
        adata = without_empty_droplets(adata, workspace, options.min_detected)
    elif options.min_detected is not None:
        cause = f"Only matrix folders, 10x files and long tables are filtered. {path.name} keeps all its cells."
        raise ValueError(Message(cause, Remedy("Leave out {min_detected}.")))
    return one_genome(adata, options.genome, workspace, path.name) if options.genome else adata


def _read_format(path: Path, workspace: Workspace, options: ReadOptions) -> tuple[AnnData, str]:
    suffix = format_suffix(path)
    if path.is_dir():
        return (_read_zarr(path), _CELLS) if is_zarr(path) else _read_folder(path, workspace, options)
    if not path.is_file():  # A pipe can be read only once.
        path = _unpacked(path, workspace)
        suffix = format_suffix(path)
    if suffix == ".mtx":
        return read_mtx(path, workspace, options), _DROPLETS
    if suffix == ".zip" and (folder := _unzipped_matrix(path, workspace)):
        return _read_folder(folder, workspace, options)
    if suffix in _FROM_R:
        refuse_other_format(path, "Convert it to .h5ad.")
    if suffix in _HDF5 or h5py.is_hdf5(path):
        return _read_hdf5(_unpacked(path, workspace), workspace, options)
    if layout := long_layout(path, options):
        return read_long_table(path, layout, workspace, options), _LONG_TABLE
    return read_table(path, workspace, options), _CELLS


def _read_folder(path: Path, workspace: Workspace, options: ReadOptions) -> tuple[AnnData, str]:
    if folder := find_matrix_folder(path):
        if folder != path:
            logger.info("The matrix is in %s.", folder.relative_to(path))
        return read_mtx(folder, workspace, options), _DROPLETS
    files = files_in(path)
    count_files = list(filter(is_count_file, files))
    if len(count_files) < 2:
        raise ValueError(
            f"{path} has no .mtx file, and no file of counts for each cell. "
            "Name a matrix folder, a zarr store, or the files themselves."
        )
    suffixes = set(map(format_suffix, count_files))
    if others := [file.name for file in files if format_suffix(file) in suffixes and file not in count_files]:
        warn(f"Files that are no lists of genes and counts are left out: {', '.join(others[:10])}.")
    return read_count_files(count_files, workspace, options), _CELLS


def _read_zarr(path: Path) -> AnnData:
    import zarr

    root = zarr.open_group(path, mode="r")
    if "obs" not in root:
        raise ValueError(f"{path} is a zarr store, but not of an AnnData. Name the folder that holds obs.")
    _refuse_modalities(root, path)
    return read_store(root)


def _read_hdf5(path: Path, workspace: Workspace, options: ReadOptions) -> tuple[AnnData, str]:
    file = workspace.open(path)
    if is_loom(file):
        return read_loom(file, workspace), _CELLS
    if "obs" not in file:
        return read_10x_h5(file, workspace, options), _DROPLETS
    _refuse_modalities(file, path)
    is_before_0_7 = isinstance(file["obs"], h5py.Dataset)
    return anndata.read_h5ad(path) if is_before_0_7 else read_store(file), _CELLS


def _refuse_modalities(root: Mapping[str, object], path: Path) -> None:
    if "mod" in root:
        raise ValueError(f"{path.name} holds several modalities. Save the RNA as an .h5ad of its own.")


def _unpacked(path: Path, workspace: Workspace) -> Path:
    is_compressed = path.suffix.lower() in COMPRESSED
    if path.is_file() and not is_compressed:
        return path
    unpacked = workspace.new_folder() / (path.stem if is_compressed else path.name)
    with open_bytes(path) as source, naming_full_disk(workspace.folder.parent), unpacked.open("wb") as target:
        shutil.copyfileobj(source, target)
    return unpacked


def _unzipped_matrix(path: Path, workspace: Workspace) -> Path | None:
    """Unpack an archive of a matrix folder, which is what BD's pipeline writes."""
    if not zipfile.is_zipfile(path):
        return None
    with zipfile.ZipFile(path) as archive:
        if not any(format_suffix(Path(name)) == ".mtx" for name in archive.namelist()):
            return None
        folder = workspace.new_folder()
        with naming_full_disk(workspace.folder.parent):
            archive.extractall(folder)
    return folder
