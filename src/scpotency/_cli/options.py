"""The options that commands share."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

# Written out, as help must not wait for the library. The report has no place for expression entropy.
SCORES = ("potency", "signalling_entropy", "ccat")
SCALES = ("auto", "linear", "log1p", "log2", "log10")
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
speaking = together(
    click.option("-q", "--quiet", is_flag=True, help="Leave out the log of steps."),
    click.option("--debug", is_flag=True, help="Show the traceback of an error."),
)
