"""The opening steps that `run` and `select-genes` share."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import fields
from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd
from anndata import AnnData

from .._io.options import ReadOptions
from .._io.read import is_zarr, read_inputs
from .._io.workspace import Workspace
from .._io.write_h5ad import refuse_unwritable, with_unique_names
from .._io.write_table import write_table
from .._text.files import refuse_other_format
from .messages import logger
from .outputs import Outputs


@contextmanager
def started(
    sources: Sequence[Path], output: Path, table: Path | None, options: dict[str, Any], *, report: Path | None = None
) -> Iterator[tuple[AnnData, Workspace, Outputs]]:
    """Check the outputs, read the input, and see that it can be saved. Takes its own options out of `options`."""
    named = [Path(options[name]) for name in ("metadata", "network", "orthologs") if options.get(name)]
    tables = list(filter(Path.is_file, named))
    for path in tables:
        refuse_other_format(path)
    # Any folder but a zarr store may take the output.
    inputs = [*tables, *(source for source in sources if source.is_file() or is_zarr(source))]
    read_options = ReadOptions(**{field.name: options.pop(field.name) for field in fields(ReadOptions)})
    with Outputs(
        [output, report, table], existing="replace" if options.pop("force") else "refuse", inputs=inputs
    ) as outputs:
        if table:  # Its name may ask for a compression that is not installed.
            outputs.write(table, partial(write_table, pd.DataFrame(), index_label="name"))
        workspace = Workspace(outputs.scratch_folder(), options.pop("memory") * 2**30, outputs)
        adata = read_inputs(sources, workspace, read_options, options.pop("metadata"))
        outputs.spare(workspace.inputs)
        origin = sources[0] if len(sources) == 1 else f"{len(sources):,} inputs"
        logger.info(f"Read {adata.n_obs:,} cells × {adata.n_vars:,} features from {origin}.")
        adata.obs = with_unique_names(adata.obs, "cell")
        refuse_unwritable(adata, workspace.folder)
        yield adata, workspace, outputs


def require_column(adata: AnnData, column: str | None, flag: str) -> None:
    """Refuse a misspelt column before the work, not after it."""
    if column is not None and column not in adata.obs.columns:
        known = ", ".join(map(str, adata.obs.columns))
        raise ValueError(
            f"{flag} {column!r} is no column of the cells. Add it with --metadata"
            + (f", or choose one of: {known}." if known else ".")
        )
