"""The options and the opening steps that `run` and `select-genes` share."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import fields
from functools import partial
from pathlib import Path
from typing import Any

import click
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

FILE = click.Path(exists=True, dir_okay=False, path_type=Path)
NEW_FILE = click.Path(path_type=Path)


def together(*decorators: Callable[[Any], Any]) -> Callable[[Any], Any]:
    """Apply click's decorators as if they were written in this order."""

    def decorate(command: Any) -> Any:
        for decorator in reversed(decorators):
            command = decorator(command)
        return command

    return decorate


def _ends_in_h5ad(_context: click.Context, _option: click.Parameter, path: Path) -> Path:
    if path.suffix.lower() != ".h5ad":
        raise click.BadParameter(f"{path} must end in .h5ad.")
    return path


files = together(
    click.argument(
        "sources", metavar="INPUT...", nargs=-1, required=True, type=click.Path(exists=True, path_type=Path)
    ),
    click.option(
        "-o", "--output", type=NEW_FILE, required=True, callback=_ends_in_h5ad, help="The input plus results, as .h5ad."
    ),
    click.option("-f", "--force", is_flag=True, help="Replace output files that exist."),
)
reading = together(
    click.option(
        "--metadata", type=FILE, help="A table of annotations, with a column that names the cells or samples."
    ),
    click.option("--genes-in", type=click.Choice(["rows", "columns"]), help="By default told from the names."),
    click.option(
        "--annotation",
        "annotations",
        metavar="NAME",
        multiple=True,
        help="Tables: a column or row of numbers that is not expression. May be repeated.",
    ),
    click.option(
        "--expression",
        metavar="NAME",
        multiple=True,
        help="Tables: a column or row that is expression, whatever its title. May be repeated.",
    ),
    click.option("--decimal", type=click.Choice([".", ","]), help="Tables: the decimal mark, where it is in doubt."),
    click.option("--min-detected", type=click.IntRange(0), metavar="N", help="Keep barcodes with so many genes."),
    click.option("--genome", metavar="NAME", help="Of two genomes, keep this one's genes and cells."),
    click.option("--add-unspliced", is_flag=True, help="Add unspliced counts to spliced and ambiguous, as for nuclei."),
)
resources = together(
    click.option(
        "--memory",
        type=click.FloatRange(0),
        default=0.5,
        show_default=True,
        metavar="GIB",
        help="A larger matrix stays on disk.",
    ),
    click.option("-j", "--n-jobs", type=int, metavar="N", help="Threads; by default all cores."),
    click.option("--seed", "rng", type=click.IntRange(0), default=0, metavar="N", help="Seed of random samples."),
)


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
