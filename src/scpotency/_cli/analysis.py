"""The steps of `scpotency run`."""

from collections.abc import Mapping
from typing import Any

from anndata import AnnData
from anndata.abc import CSCDataset

from .. import tl
from .._io.stores import layer_name, matrices_of, with_matrices
from .._io.workspace import Workspace, is_stored
from .._results import params_of
from .._utils import Message, message_of, warn
from .messages import logger
from .options import SCORES

_MATRIX = ("layer", "use_raw", "scale", "pseudocount", "n_jobs")
_GENES = ("organism", "gene_symbols", "orthologs")
_NETWORK = ("network", "min_genes")
_OWN_OPTIONS = {"signalling_entropy": (*_NETWORK, "target_sum"), "ccat": (*_NETWORK, "target_sum"), "potency": ()}


def analyse(original: AnnData, workspace: Workspace, options: Mapping[str, Any]) -> AnnData:
    """Return a new object with the scores, LandSCENT's results, the diagnostics and the genes that follow potency."""

    def given(*names: str) -> dict[str, Any]:
        return {name: options[name] for name in names if name in options}

    score = options["score"]
    named = layer_name(options["layer"]) if "layer" in options else "raw" if options.get("use_raw") else None
    # The first score tells which matrix is the one to bring near. Only CSC is too slow to wait for that.
    by_columns = {
        name: workspace.quick_to_read(matrix)
        for name, matrix in matrices_of(original).items()
        if isinstance(matrix, CSCDataset) and named in (name, None)
    }
    adata = with_matrices(original, by_columns)
    for key in SCORES:  # Whatever the input keeps under these names makes way, and is merged back later.
        adata.uns.pop(key, None)
    left_out, is_near = {}, False
    for name, own_options in _OWN_OPTIONS.items():
        try:
            getattr(tl, name)(adata, **given(*_MATRIX, *_GENES, "batch_key", *own_options))
        except ValueError as error:  # Not all genes and networks suit every score.
            if name == score or (name == "signalling_entropy" and given(*_NETWORK)):
                raise
            left_out[name] = message_of(error)
            continue
        if not is_near:
            adata, is_near = _bring_near(adata, params_of(adata, name, name)["matrix"], workspace), True
    for name, message in left_out.items():
        if name in original.uns:  # Nothing takes its place.
            adata.uns[name] = original.uns[name]
        warn(Message(f"{name} is left out. {message.cause}", *message.remedies))

    samples = given("sample_key")
    if "condition" in options:  # First, so that a fault of the design is found before the long steps.
        _compare_conditions(adata, options["condition"], options.get("groupby"), given("score", "reference") | samples)
    tl.landscent(adata, score=score, **given(*_MATRIX, "basis", "n_states", "rng"))
    diagnosing = given(*_MATRIX, *_GENES, *_NETWORK, "groupby", "batch_key", "run_scrublet", "rng")
    tl.potency_diagnostics(adata, score=score, **diagnosing)
    tl.rank_genes_potency(adata, score=score, **given(*_MATRIX, *_GENES, "target_sum", "network"), **samples)
    return adata


def _compare_conditions(adata: AnnData, condition: str, groupby: str | None, options: Mapping[str, Any]) -> None:
    within = None if groupby in (condition, options.get("sample_key")) else groupby
    tl.compare_potency(adata, condition, within=within, **options)
    if within is not None:
        tl.decompose_potency(adata, condition, within=within, **options)


def _bring_near(adata: AnnData, name: str, workspace: Workspace) -> AnnData:
    if name not in matrices_of(adata):  # It was joined from Seurat's split layers.
        return adata
    matrix = workspace.quick_to_read(matrices_of(adata)[name])
    if is_stored(matrix):
        logger.info("%s stays on disk, and is read in blocks.", name)
    return with_matrices(adata, {name: matrix})
