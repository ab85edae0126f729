"""The options and the opening steps that `run` and `select-genes` share."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import click
from anndata import AnnData

from .._io.annotations import add_metadata
from .._io.read import files_of, read_input
from .._io.workspace import Workspace
from .._io.write_h5ad import with_unique_names
from .messages import logger
from .outputs import Outputs

FILE = click.Path(exists=True, dir_okay=False, path_type=Path)
NEW_FILE = click.Path(path_type=Path)

_READING = ("genes_in", "annotations", "decimal", "min_detected")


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
    click.argument("source", metavar="INPUT", type=click.Path(exists=True, path_type=Path)),
    click.option(
        "-o", "--output", type=NEW_FILE, required=True, callback=_ends_in_h5ad, help="The input plus results, as .h5ad."
    ),
    click.option("-f", "--force", is_flag=True, help="Replace output files that exist."),
)
reading = together(
    click.option("--metadata", type=FILE, help="A table of cell annotations, with a column of the cells' names."),
    click.option("--genes-in", type=click.Choice(["rows", "columns"]), help="Tables: by default told from the names."),
    click.option(
        "--annotation",
        "annotations",
        metavar="NAME",
        multiple=True,
        help="Tables: a column or row of numbers that is not expression. May be repeated.",
    ),
    click.option("--decimal", type=click.Choice([".", ","]), help="Tables: the decimal mark, where it is in doubt."),
    click.option("--min-detected", type=click.IntRange(0), metavar="N", help="10x: keep barcodes with so many genes."),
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
    source: Path, paths: list[Path | None], options: dict[str, Any]
) -> Iterator[tuple[AnnData, Workspace, Outputs]]:
    """Check the outputs, then read the input. Takes its own options out of `options`."""
    named = [Path(options[name]) for name in ("metadata", "network", "orthologs") if options.get(name)]
    inputs = [*files_of(source), *filter(Path.is_file, named)]
    with Outputs(paths, existing="replace" if options.pop("force") else "refuse", inputs=inputs) as outputs:
        workspace = Workspace(outputs.scratch_folder(), options.pop("memory") * 2**30, outputs)
        decimal = options["decimal"]
        adata = read_input(source, workspace, **{name: options.pop(name) for name in _READING})
        logger.info(f"Read {adata.n_obs:,} cells × {adata.n_vars:,} features from {source}.")
        metadata = options.pop("metadata")
        if metadata:
            add_metadata(adata, metadata, decimal)
        adata.obs = with_unique_names(adata.obs, "cell")
        yield adata, workspace, outputs


def require_column(adata: AnnData, column: str | None, flag: str) -> None:
    """Refuse a misspelt column before the work, not after it."""
    if column is not None and column not in adata.obs.columns:
        known = ", ".join(map(str, adata.obs.columns))
        raise ValueError(
            f"{flag} {column!r} is no column of the cells. Add it with --metadata"
            + (f", or choose one of: {known}." if known else ".")
        )
