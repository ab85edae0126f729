"""Read R's data files."""

import bz2
import struct
import warnings
from pathlib import Path
from typing import Any

import numpy as np

from .._utils import progress

# A version 2 file with one object: magic, three versions, the flags of a list, a symbol and its name, and its length.
_OPENING = struct.Struct(">7s7i")
_CHUNK = 1 << 17


def read_object(path: Path) -> Any:
    """Return the one object in a file."""
    import rdata

    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Missing constructor")  # Such objects come as their plain slots.
        (value,) = rdata.read_rda(path).values()
    return value


def read_adjacency(path: Path) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return the labels of a square matrix of doubles, and the rows and columns of its non-zeros.

    The papers' matrices take up to 1.1 GB, so the values are scanned as they are decompressed. The files are pinned
    by their hashes, which fixes the layout.
    """
    import rdata

    with bz2.open(path) as file:
        opening = file.read(_OPENING.size)
        opening += file.read(_OPENING.unpack(opening)[-1] + 4)  # The object's name, and its flags.
        (size,) = struct.unpack(">i", file.read(4))
        starts = range(0, size, _CHUNK)
        found = [
            start + np.flatnonzero(np.frombuffer(file.read(8 * min(_CHUNK, size - start)), dtype=np.uint64) != 0)
            for start in progress(starts, total=len(starts), description=f"Converting {path.name}, once")
        ]
        without_values = rdata.parser.parse_data(opening + struct.pack(">i", 0) + file.read(), extension=".rda")
    labels = rdata.conversion.convert(without_values.object.value[0].attributes)["dimnames"][0]
    columns, rows = np.divmod(np.concatenate(found), len(labels))
    return labels, rows, columns
