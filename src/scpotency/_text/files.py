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


def format_suffix(path: Path) -> str:
    """Return `".csv"` for both a.CSV and a.csv.gz."""
    unpacked = path.stem if path.suffix.lower() in COMPRESSED else path.name
    return Path(unpacked).suffix.lower()


def open_bytes(path: Path) -> IO[bytes]:
    """Open a file for its unpacked bytes."""
    return COMPRESSED.get(path.suffix.lower(), open)(path, "rb")


@contextmanager
def open_text(path: Path, errors: Literal["strict", "replace"] = "strict") -> Iterator[IO[str]]:
    """Open UTF-8 text. `"replace"` suits files of which only the gene identifiers are used, as those are ASCII."""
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
