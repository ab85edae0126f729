"""`scpotency run`."""

from functools import partial
from pathlib import Path
from typing import Any, get_args, get_type_hints

import click

from .. import get, tl
from .._io.merge import add_results
from .._io.sample_names import sample_names
from .._io.write_h5ad import with_unique_names, write_h5ad
from .._io.write_table import write_table
from .._results import embedding_name, stored_key
from .._utils import in_memory
from .analysis import SCORES, analyse
from .messages import plain_spoken
from .options import FILE, NEW_FILE, files, reading, require_column, resources, started
from .summary import as_lines, by_group

_CLUSTERS = "coexpression_cluster"
_TABLE_COLUMNS = (
    *SCORES,
    "potency_state",
    _CLUSTERS,
    "dpt_pseudotime",
    "potency_se",
    "potency_smoothed",
    "potency_class",
)


def _target_sum(text: str) -> float | str:
    try:
        return text if text in ("max", "median", "none") else float(text)
    except ValueError:
        raise ValueError(f"{text!r} is not a number, max, median or none.") from None


@click.command()
@files
@click.option("--report", type=NEW_FILE, help="A self-contained HTML report.")
@click.option("--table", type=NEW_FILE, help="A CSV with a row for each cell.")
@click.option("--groupby", metavar="COLUMN", help="The cells' groups; by default the clusters found.")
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
    type=click.Choice(get_args(get_type_hints(tl.potency)["scale"])),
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
@plain_spoken
def run(
    sources: tuple[Path, ...],
    output: Path,
    report: Path | None,
    table: Path | None,
    groupby: str | None,
    **options: Any,
) -> None:
    """Compute the scores, states, embedding and root.

    INPUT is an .h5ad, a zarr store, a loom or 10x .h5 file, a matrix folder, a folder of HTSeq files, or a table, wide
    or long. It is never changed. Several inputs become the samples of one analysis.
    """
    with started(sources, output, table, options, report=report) as (original, workspace, outputs):
        require_column(original, groupby, "--groupby")
        require_column(original, options["batch_key"], "--batch-key")
        basis = options["basis"]
        if basis is not None and embedding_name(basis) != "tsne" and stored_key(original, basis) is None:
            raise ValueError(f"--basis {basis} is not among the embeddings: {', '.join(original.obsm) or 'none'}.")
        options = {name: value for name, value in options.items() if value is not None}
        if options.get("target_sum") == "none":
            options["target_sum"] = None
        adata = analyse(original, workspace, options)
        groups = original.obs[groupby].copy() if groupby else adata.obs[_CLUSTERS]  # A result may take its name.
        add_results(original, adata)
        original.var = with_unique_names(original.var, "gene")

        score = options["score"]
        summary = by_group(in_memory(adata.obs), score, groups)
        outputs.write(output, partial(write_h5ad, original))
        if table:
            results = [name for name in _TABLE_COLUMNS if name in adata.obs]
            cells = in_memory(adata.obs)[results].assign(root=get.landscent(adata)["is_root"].array)
            if groupby:
                cells.insert(0, f"previous_{groupby}" if groupby in cells else groupby, groups)
            outputs.write(table, partial(write_table, cells, index_label="cell"))
        if report:
            from .report import render

            notes = click.get_current_context().obj.warnings
            names = ", ".join(sample_names(sources)) if len(sources) > 1 else sources[0].resolve().name
            page = render(adata, names, groups, summary, options, notes)
            outputs.write(report, lambda path: path.write_text(page, encoding="utf-8", errors="replace"))
        outputs.publish(f"\n{as_lines(summary, groupby=str(groups.name), score=score)}\n")
