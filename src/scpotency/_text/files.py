"""Open files, compressed or not, and name what is wrong with one that cannot be read."""

import bz2
import gzip
import lzma
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any, Literal

COMPRESSED: dict[str, Callable[..., Any]] = {".gz": gzip.open, ".bz2": bz2.open, ".xz": lzma.open}

_AS_CSV = "Save the table as CSV."
_OTHER_FORMATS = {  # The format's name, and the way from it to a text table.
    ".xls .xlsx .xlsm .xlsb": ("an Excel workbook", "Save the sheet as CSV."),
    ".ods": ("an OpenDocument workbook", "Save the sheet as CSV."),
    ".numbers": ("a Numbers workbook", "Export the sheet as CSV."),
    ".rds .qs .qs2": ("a saved R object", "In R, save the table with write.csv()."),
    ".rda .rdata": ("a saved R workspace", "In R, save the table with write.csv()."),
    ".h5seurat": ("an h5Seurat file", "In R, save the table with write.csv()."),
    ".h5ad .h5 .hdf5 .loom": ("an HDF5 file", _AS_CSV),
    ".parquet .feather": ("an Arrow table", _AS_CSV),
    ".pkl .pickle": ("a Python pickle", _AS_CSV),
    ".tar .tgz .zip": ("an archive", "Unpack it first."),
}


def format_suffix(path: Path) -> str:
    """Return `".csv"` for both a.CSV and a.csv.gz."""
    unpacked = path.stem if path.suffix.lower() in COMPRESSED else path.name
    return Path(unpacked).suffix.lower()


def bare_name(path: Path) -> str:
    """Return `"a"` for both a.csv and a.csv.gz."""
    unpacked = path.stem if path.suffix.lower() in COMPRESSED else path.name
    return Path(unpacked).stem


def refuse_other_format(path: Path, remedy: str | None = None) -> None:
    """Name the format of a file that is given as text, and is none."""
    for suffixes, (name, to_table) in _OTHER_FORMATS.items():
        if format_suffix(path) in suffixes.split():
            raise ValueError(f"{path.name} is {name}, which is not read here. {remedy or to_table}")


def open_bytes(path: Path) -> IO[bytes]:
    """Open a file for its unpacked bytes."""
    return COMPRESSED.get(path.suffix.lower(), open)(path, "rb")


@contextmanager
def open_text(path: Path, errors: Literal["strict", "replace"] = "strict") -> Iterator[IO[str]]:
    """Open UTF-8 text. `"replace"` suits files of which only the gene identifiers are used, as those are ASCII."""
    refuse_other_format(path)
    opener = COMPRESSED.get(path.suffix.lower(), open)
    with naming_damage(path), opener(path, "rt", encoding="utf-8-sig", errors=errors) as file:
        yield file


def read_lines(path: Path) -> list[str]:
    """Return the lines of a file that is no table, such as GMT or SIF. Comments become empty lines."""
    with open_text(path, "replace") as file:
        text = file.read()
    refuse_binary(text, path.name)
    return ["" if line.startswith("#") else line for line in text.rstrip("\x1a").split("\n")]


def refuse_binary(text: str, name: str) -> None:
    """Refuse spreadsheets and UTF-16, which may decode without an error."""
    if "\0" in text:
        raise ValueError(_not_text(name))


@contextmanager
def naming_damage(path: Path, *other_signs: type[Exception]) -> Iterator[None]:
    """Turn the errors of decoders into one that names the file."""
    signs: tuple[type[Exception], ...] = (EOFError, zlib.error, lzma.LZMAError, OSError, *other_signs)
    try:
        yield
    except UnicodeDecodeError as error:
        raise ValueError(_not_text(path.name)) from error
    except signs as error:
        if getattr(error, "errno", None):  # The disk's fault, or a matter of permissions.
            raise
        raise ValueError(f"{path.name} is cut short, damaged or misnamed ({error}). Get it again.") from error


def _not_text(name: str) -> str:
    return f"{name} is not UTF-8 text. Save it as UTF-8 CSV or TSV."
