"""Name samples after their files."""

import re
from collections.abc import Sequence
from os.path import abspath
from pathlib import Path
from typing import Any

from .._text.files import bare_name

SAMPLE = "sample"

# What pipelines call their files and folders, whichever the sample.
_USUAL_ENDING = re.compile(
    r"(?:^|[._-])(?:(?:sample_)?(?:filtered|raw)_(?:feature|gene)_bc_matri(?:x|ces)(?:_h5)?|(?:count_)?matrix"
    r"|solo\.out|quants_mat|cells_x_genes|(?:dge|counts)_(?:un)?filtered)$",
    re.IGNORECASE,
)
_USUAL_FOLDERS = {"outs", "count", "filtered", "raw", "Gene", "GeneFull", "alevin", "af_quant"}


def sample_names(paths: Sequence[Path]) -> list[str]:
    """Use the last part of the paths that tells them apart, or as many parts as it takes."""
    whole = [Path(abspath(path)) for path in paths]
    parts = [_telling_parts(path) for path in whole]
    depths = range(1, min(map(len, parts)) + 1)
    choices = [[own[-depth] for own in parts] for depth in depths]
    choices += [["_".join(own[-depth:]) for own in parts] for depth in depths]
    choices += [
        ["_".join(path.parts[-depth:]) for path in whole]
        for depth in range(1, 1 + max(len(path.parts) for path in whole))
    ]
    return next(names for names in choices if len(set(names)) == len(names))


def in_sample(sample: Any, cells: Any) -> Any:
    """Name cells whose barcodes other samples have too, as Seurat does."""
    return sample + "_" + cells


def _telling_parts(path: Path) -> list[str]:
    last = path.name.removesuffix(".zarr") if path.is_dir() else bare_name(path)
    parts = [_USUAL_ENDING.sub("", part) for part in (*path.parent.parts[1:], last)]
    return [part for part in parts if part and part not in _USUAL_FOLDERS]
