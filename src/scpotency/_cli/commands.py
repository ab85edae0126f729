"""The commands, their options and their help. Only a command that is to run imports its module, and with it scanpy."""

import gc
from importlib import import_module
from pathlib import Path
from typing import Any

import click

from .lines import report_error
from .options import FILE, NEW_FILE, SCALES, SCORES, files, reading, resources, speaking


def _carry_out(name: str, /, *, quiet: bool, debug: bool, **options: Any) -> None:
    """Call the function `name` of the module `name`."""
    from .._io.temporary import cleaning_up_on_signals
    from .._utils import one_blas_thread
    from .messages import plain_spoken

    command = getattr(import_module(f".{name}", __package__), name)
    if not gc.isenabled():  # `__main__` has paused it. Imports make much to search, and nothing to collect.
        gc.freeze()
        gc.enable()
    # The work runs on threads of our own. Those of BLAS would only spin beside them, whatever --n-jobs says.
    with cleaning_up_on_signals(report_error), plain_spoken(quiet=quiet, debug=debug), one_blas_thread():
        command(**options)


def _target_sum(text: str) -> float | str:
    try:
        return text if text in ("max", "median", "none") else float(text)
    except ValueError:
        raise click.BadParameter(f"{text!r} is not a number, max, median or none.") from None


@click.command()
@click.option(
    "-o",
    "--output",
    type=click.Path(file_okay=False, path_type=Path),
    default="scpotency-demo",
    show_default=True,
    help="Folder for the results.",
)
@speaking
def demo(**options: Any) -> None:
    """Score the embedded mouse intestine cells, and draw their landscape."""
    _carry_out("demo", **options)


@click.command()
@files
@click.option("--report", type=NEW_FILE, help="A self-contained HTML report.")
@click.option("--table", type=NEW_FILE, help="A CSV with a row for each cell.")
@click.option(
    "--groupby", metavar="COLUMN", help="The cells' groups; by default an evident column of cell types, or clusters."
)
@click.option("--condition", metavar="COLUMN", help="Conditions, to compare within each group.")
@click.option("--reference", metavar="LABEL", help="The condition that the others are compared with.")
@click.option("--sample", "sample_key", metavar="COLUMN", help="Donors or samples; by default an evident column.")
@click.option("--no-sample", is_flag=True, help="Take cells as the replicates.")
@click.option(
    "--score",
    type=click.Choice(SCORES),
    default="potency",
    show_default=True,
    help="The score that states, root and genes follow.",
)
@click.option("--batch-key", metavar="COLUMN", help="Batches, which the diagnostics check.")
@click.option("--run-scrublet", is_flag=True, help="Check the top state for doublets.")
@click.option("--n-states", type=click.IntRange(1), metavar="N", help="By default chosen by BIC.")
@click.option("--basis", metavar="NAME", help="The embedding; by default the input's UMAP or t-SNE, or a new t-SNE.")
@click.option("--network", metavar="NAME|FILE", help="consensus (default), string, pc2012, pc2016 or an edge list.")
@click.option("--min-genes", type=click.IntRange(0), metavar="N", help="Least genes shared with it.  [default: 5000]")
@click.option("--layer", metavar="NAME", help="The layer to read; by default X, or the counts if X does not suit.")
@click.option("--use-raw/--no-use-raw", default=None, help="Read raw, or X.")
@click.option(
    "--scale",
    type=click.Choice(SCALES),
    help="The values' scale; by default told from them.",
)
@click.option("--pseudocount", type=float, help="What was added before that logarithm.  [default: 1]")
@click.option(
    "--target-sum", type=_target_sum, metavar="N|max|median|none", help="Each cell's total.  [default: 10000]"
)
@click.option("--organism", metavar="NAME", help="By default told from the genes.")
@click.option("--gene-symbols", metavar="COLUMN", help="The gene annotation that holds identifiers.")
@click.option("--orthologs", type=FILE, help="A table from your genes to human genes, for any other organism.")
@reading
@resources
@speaking
def run(**options: Any) -> None:
    """Compute the scores, states, embedding and root.

    INPUT is an .h5ad, a zarr store, a loom or 10x .h5 file, a matrix folder, a folder of HTSeq files, or a table, wide
    or long. It is never changed. Several inputs become the samples of one analysis.
    """
    if options["no_sample"] and options["sample_key"]:
        raise click.UsageError("Pass only one of --sample and --no-sample.")
    if options["reference"] and not options["condition"]:
        raise click.UsageError("--reference names a label of --condition. Pass both.")
    _carry_out("run", **options)


@click.command("select-genes")
@files
@click.option("--table", type=NEW_FILE, help="A CSV of the genes, the best first.")
@click.option("-n", "--n-top-genes", type=click.IntRange(1), metavar="N", help="By default up to 2,000.")
@click.option(
    "--flavor",
    type=click.Choice(["adjusted", "binary", "continuous", "cesfw"]),
    help="By default adjusted, for depth and batch. Continuous and cesfw need the matrix in memory.",
)
@click.option("--ffaves", is_flag=True, help="Correct the on/off states first.")
@click.option("--threshold", type=float, help="A gene is on above this; implies --flavor binary.  [default: 0]")
@click.option("--normalize", is_flag=True, help="Continuous and cesfw, on counts: weigh log1p of counts per 10,000.")
@click.option("--min-cells", type=click.IntRange(1), metavar="N", help="Leave out genes in fewer cells.")
@click.option("--batch-key", metavar="COLUMN", help="Give genes no weight for following a batch.")
@click.option("--layer", metavar="NAME", help="The layer to read instead of X.")
@reading
@resources
@speaking
def select_genes(**options: Any) -> None:
    """Weigh and select genes by Entropy Sorting.

    INPUT is as for `run`. No gene is dropped: var["esfw_selected"] marks the selection.
    """
    if options["threshold"] is not None:
        if options["flavor"] not in (None, "binary"):
            raise click.UsageError("--threshold concerns on/off states, which only --flavor binary weighs.")
        options["flavor"] = "binary"
    if options["ffaves"] and options["flavor"] in ("continuous", "cesfw"):
        raise click.UsageError("--ffaves corrects on/off states, which only --flavor adjusted or binary reads.")
    if options["normalize"] and options["flavor"] == "binary":
        raise click.UsageError("--normalize has no bearing on on/off states. Leave it out.")
    _carry_out("select_genes", **options)


@click.command()
@click.argument("names", nargs=-1)
@speaking
def fetch(**options: Any) -> None:
    """Fill the cache for machines that are offline.

    NAMES are any of pc2012, pc2016, esc_chu, breast_potency and pbmc_sorted; by default all. The cache is the folder
    in SCPOTENCY_DATA_DIR, or else your user's cache folder. Copy it to the other machine and point the variable at it.
    """
    _carry_out("fetch", **options)


COMMANDS = [demo, run, select_genes, fetch]
