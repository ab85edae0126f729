"""The format of the embedded resources: named integer arrays and lists of text in a zip file."""

import io
import zipfile
from collections.abc import Mapping
from pathlib import Path
from typing import IO

import numpy as np
from scipy import sparse

RESOURCES = Path(__file__).with_name("resources")


class Pack:
    """A packed file, whose members are decoded on request."""

    def __init__(self, path: Path) -> None:
        self._zip = zipfile.ZipFile(io.BytesIO(path.read_bytes()))

    def text(self, name: str) -> str:
        """Return a list of text as it is stored, one item a line."""
        return self._zip.read(f"{name}.txt").decode()

    def lines(self, name: str) -> list[str]:
        return self.text(name).split("\n")

    def integers(self, name: str) -> np.ndarray:
        """Return an array of non-negative integers as int32."""
        planes = np.load(io.BytesIO(self._zip.read(f"{name}.npy")))
        values = planes[-1].astype(np.int32)
        for plane in planes[-2::-1]:
            values <<= 8
            values |= plane
        return values

    def pattern(self) -> tuple[np.ndarray, np.ndarray]:
        """Return the `indices` and `indptr` that `pattern_members` stored."""
        lengths = self.integers("row_lengths")
        indptr = np.concatenate([[0], lengths.cumsum()]).astype(np.int32)
        gaps = self.integers("gaps")
        # Taking each row's sum off the next row's first gap restarts the running sum there.
        starts = indptr[:-1][lengths > 0]
        gaps[starts[1:]] -= np.add.reduceat(gaps, starts, dtype=np.int32)[:-1]
        return gaps.cumsum(dtype=np.int32), indptr


def embedded(name: str) -> Pack:
    """Open a resource that ships with the package."""
    return Pack(RESOURCES / f"{name}.zip")


def pattern_members(matrix: sparse.csr_array) -> dict[str, np.ndarray]:
    """Describe where a matrix with sorted indices has entries. Gaps between columns compress better than columns."""
    lengths = np.diff(matrix.indptr)
    starts = matrix.indptr[:-1][lengths > 0]
    gaps = np.diff(matrix.indices, prepend=0)
    gaps[starts] = matrix.indices[starts]
    return {"row_lengths": lengths, "gaps": gaps}


def write_pack(target: Path | IO[bytes], members: Mapping[str, np.ndarray | list[str]], *, level: int = 9) -> None:
    """Write a packed file. It holds no dates, so equal members give equal bytes."""
    with zipfile.ZipFile(target, "w") as archive:
        for name, values in members.items():
            if isinstance(values, list):
                entry, content = f"{name}.txt", "\n".join(values).encode()
            else:
                entry, content = f"{name}.npy", _byte_planes(values)
            archive.writestr(zipfile.ZipInfo(entry), content, zipfile.ZIP_DEFLATED, level)


def _byte_planes(values: np.ndarray) -> bytes:
    """Put all lowest bytes first, then the next: the high ones are nearly constant and compress well."""
    n_bytes = max(1, -(-int(values.max(initial=0)).bit_length() // 8))
    buffer = io.BytesIO()
    np.save(buffer, np.ascontiguousarray(values.astype("<u4").view(np.uint8).reshape(-1, 4).T[:n_bytes]))
    return buffer.getvalue()
