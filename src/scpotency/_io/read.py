"""Read the input, whatever its format, and the annotations of its cells."""

import lzma
import re
import shutil
import zlib
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from pathlib import Path

import anndata
import h5py
import pandas as pd
from anndata import AnnData

from .._text.tables import COMPRESSED, add_column, find_table, open_file, typed
from .._utils.log import logger, warn
from .merge import put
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
    suffix = Path(path.stem if path.suffix.lower() in COMPRESSED else path.name).suffix.lower()
    for suffixes, remedy in _OTHER_FORMATS.items():
        if suffix in suffixes.split():
            raise ValueError(f"{path.name} is in a format that is not read. {remedy}.")
    with _naming_damage(path):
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


def add_metadata(adata: AnnData, path: Path) -> None:
    """Join a table to the cells, on the column that holds most of their names."""
    with _naming_damage(path), open_file(path) as file:
        text = find_table(file, path.name)
        fields = pd.DataFrame(map(text.fields, text.lines()), columns=range(len(text.header)), dtype=object)
    cells = pd.Series(adata.obs_names, dtype=object)
    dotted_cells, some = cells.map(_as_r_name), fields[:: len(fields) // 10_000 + 1]
    names = fields.pop(max(fields, key=lambda column: dotted_cells.isin(some[column].map(_as_r_name)).sum()))
    if not cells.isin(names).all():
        dotted = names.map(_as_r_name)
        if dotted.is_unique and dotted_cells.isin(dotted).sum() > cells.isin(names).sum():
            cells, names = dotted_cells, dotted
    used = names.isin(cells)
    if not used.any():
        raise ValueError(f"No column of {path.name} holds the cells' names, such as {adata.obs_names[0]!r}. Add one.")
    if (repeats := names[used][names[used].duplicated()]).size:
        raise ValueError(f"{path.name} has several rows for the cell {repeats.iloc[0]!r}. Keep one.")
    if missing := (~cells.isin(names)).sum():
        warn(f"{missing:,} of {adata.n_obs:,} cells are not in {path.name}.")
    joined, added = fields[used].set_axis(names[used]).reindex(cells, fill_value=""), pd.DataFrame()
    for column, values in joined.items():
        if any(values):
            add_column(added, text.header[column], typed(values.to_numpy()))  # type: ignore[call-overload]
    for title, values in added.items():
        put(adata.obs, str(title), values)
    logger.info("Added from %s: %s.", path.name, ", ".join(added.columns))


def _as_r_name(name: str) -> str:
    """Undo the difference that R makes to a header: dots for dashes, and an X before a digit."""
    return re.sub(r"^X(?=\d)", "", re.sub(r"\W", ".", name))


def _is_10x_folder(path: Path) -> bool:
    if path.is_dir():
        return not any((path / name).exists() for name in (".zgroup", "zarr.json"))
    return bool(MATRIX_NAME.fullmatch(path.name))


def _refuse_min_detected(min_detected: int | None) -> None:
    if min_detected is not None:
        raise ValueError("--min-detected is for 10x input. Any other keeps all its cells.")


def _unpacked(path: Path, workspace: Workspace) -> Path:
    if path.suffix.lower() not in COMPRESSED:
        return path
    unpacked = workspace.folder / path.stem
    with open_file(path, "rb") as source, unpacked.open("wb") as target:
        shutil.copyfileobj(source, target)
    return unpacked


@contextmanager
def _naming_damage(path: Path) -> Iterator[None]:
    try:
        yield
    except UnicodeDecodeError as error:
        raise ValueError(f"{path.name} is not UTF-8 text. Save it as UTF-8 CSV or TSV.") from error
    except (EOFError, zlib.error, lzma.LZMAError, KeyError, OSError) as error:
        if getattr(error, "errno", None):  # The disk's fault, or a matter of permissions.
            raise
        raise ValueError(f"{path.name} is cut short, damaged or misnamed ({error}). Get it again.") from error
