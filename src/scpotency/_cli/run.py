"""`scpotency run`."""

from functools import partial
from pathlib import Path
from typing import Any

import click
import pandas as pd
from anndata import AnnData

from .. import get
from .._io.merge import add_results
from .._io.sample_names import sample_names
from .._io.write_h5ad import with_unique_names, write_h5ad
from .._io.write_table import write_table
from .._results import embedding_name, params_of, stored_key
from .._utils import in_memory
from .analysis import analyse
from .inputs import require_column, started
from .messages import logger
from .options import SCORES
from .summary import as_lines, by_group, condition_lines, evident_cell_types

_CLUSTERS = "coexpression_cluster"
_TABLE_COLUMNS = (
    *SCORES,
    "potency_state",
    _CLUSTERS,
    "dpt_pseudotime",
    "dpt_lineage",
    "potency_se",
    "potency_smoothed",
    "potency_class",
)


def run(
    sources: tuple[Path, ...],
    output: Path,
    report: Path | None,
    table: Path | None,
    no_sample: bool,
    **options: Any,
) -> None:
    """Compute the scores, states, embedding and root."""
    warnings = click.get_current_context().obj.warnings
    with started(sources, output, table, options, report=report) as (original, workspace, outputs):
        options = _settled(original, options) | ({"sample_key": False} if no_sample else {})
        adata = analyse(original, workspace, options)
        cautions = list(warnings)
        samples = params_of(adata, "rank_genes_potency", "rank_genes_potency").get("sample_key")
        named = [options.get("groupby"), options.get("condition"), samples]
        annotations = in_memory(original.obs)[list(dict.fromkeys(filter(None, named)))]  # A result may take a name.
        groups = annotations[options["groupby"]] if "groupby" in options else adata.obs[_CLUSTERS]
        add_results(original, adata)
        original.var = with_unique_names(original.var, "gene")

        summary = by_group(in_memory(adata.obs), options["score"], groups)
        outputs.write(output, partial(write_h5ad, original))
        if table:
            outputs.write(table, partial(write_table, _cell_table(adata, annotations), index_label="cell"))
        if report:
            from .report import render

            names = ", ".join(sample_names(sources)) if len(sources) > 1 else sources[0].resolve().name
            page = render(adata, names, groups, summary, options, cautions=cautions, notes=warnings[len(cautions) :])
            outputs.write(report, lambda path: path.write_text(page, encoding="utf-8", errors="replace"))
        tables = [as_lines(summary, groupby=str(groups.name), score=options["score"])]
        if "condition" in options:
            tables.append(condition_lines(get.compare_potency(adata)))
        outputs.publish("".join(f"\n{lines}\n" for lines in tables))


def _settled(adata: AnnData, options: dict[str, Any]) -> dict[str, Any]:
    """Check the options against the input, drop those not given, and look for cell types."""
    for name, flag in click.get_current_context().obj.flags.items():
        if name in ("groupby", "condition", "sample_key", "batch_key"):
            require_column(adata, options[name], flag)
    basis = options["basis"]
    if basis is not None and embedding_name(basis) != "tsne" and stored_key(adata, basis) is None:
        raise ValueError(f"--basis {basis} is not among the embeddings: {', '.join(adata.obsm) or 'none'}.")
    options = {name: value for name, value in options.items() if value is not None}
    if options.get("target_sum") == "none":
        options["target_sum"] = None
    evident = None if "groupby" in options else evident_cell_types(in_memory(adata.obs))
    if evident:
        logger.info("The groups come from the column %r. Name another with --groupby.", evident)
        options["groupby"] = evident
    return options | {"is_groupby_guessed": evident is not None}


def _cell_table(adata: AnnData, annotations: pd.DataFrame) -> pd.DataFrame:
    is_root = get.landscent(adata)["is_root"]
    # Without a root, any pseudotime is the input's own.
    results = [name for name in _TABLE_COLUMNS if name in adata.obs and (is_root.any() or not name.startswith("dpt_"))]
    cells = in_memory(adata.obs)[results].assign(root=is_root.array)
    annotations = annotations.rename(columns=lambda name: f"previous_{name}" if name in cells else name)
    return pd.concat([annotations, cells], axis=1)
