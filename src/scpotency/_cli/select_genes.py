"""`scpotency select-genes`."""

from functools import partial
from pathlib import Path
from typing import Any

import scanpy as sc
from anndata import AnnData

from .. import pp
from .._io.merge import add_results, put
from .._io.stores import layer_name, matrices_of, with_matrices
from .._io.workspace import is_stored
from .._io.write_h5ad import with_unique_names, write_h5ad
from .._io.write_table import write_table
from .inputs import require_column, started
from .lines import printable


def select_genes(
    sources: tuple[Path, ...], output: Path, table: Path | None, ffaves: bool, normalize: bool, **options: Any
) -> None:
    """Weigh and select genes by Entropy Sorting."""
    with started(sources, output, table, options) as (original, workspace, outputs):
        require_column(original, options["batch_key"], "--batch-key")
        options = {name: value for name, value in options.items() if value is not None}
        name = layer_name(options["layer"]) if "layer" in options else "X"
        chosen = {key: workspace.quick_to_read(matrix) for key, matrix in matrices_of(original).items() if key == name}
        if normalize:  # A matrix on disk is refused by ESFW, with its size.
            chosen = {key: matrix if is_stored(matrix) else _log_normalised(matrix) for key, matrix in chosen.items()}
        adata = with_matrices(original, chosen)
        if ffaves:
            shared = {"threshold", "layer", "batch_key", "min_cells", "n_jobs"}
            pp.ffaves(adata, **{key: value for key, value in options.items() if key in shared})
            for layer in ("ffaves", "ffaves_corrections"):
                put(original.layers, layer, adata.layers[layer])
            options |= {"layer": "ffaves", "threshold": None}
        pp.esfw(adata, **options)
        add_results(original, adata)
        original.var = with_unique_names(original.var, "gene")

        genes = original.var[["esfw_weight", "esfw_selected"]]
        genes = genes.sort_values("esfw_weight", ascending=False, kind="stable")
        selected = genes.index[genes["esfw_selected"]]
        outputs.write(output, partial(write_h5ad, original))
        if table:
            outputs.write(table, partial(write_table, genes, index_label="gene"))
        outputs.publish(printable(f"Selected {len(selected):,} genes: {', '.join([*selected[:10], '...'])}"))


def _log_normalised(counts: Any) -> Any:
    scratch = AnnData(counts.astype("float32"))
    sc.pp.normalize_total(scratch, target_sum=1e4)
    sc.pp.log1p(scratch)
    return scratch.X
