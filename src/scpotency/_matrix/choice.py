"""Choose the matrix that holds expression, and settle its scale."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd
from anndata import AnnData
from scipy import sparse

from .._utils import Message, Remedy, in_memory, message_of
from .blocks import describe_bad_value
from .containers import sample_rows
from .features import is_gene
from .scale import Scale, UnreadableError, infer_scale
from .source import NAME_ANOTHER_MATRIX, Source, has_layer, select_matrix

_COUNT_LAYERS = ("counts", "raw_counts", "count")
_VARIABLE_FLAG = re.compile(r"highly_variable_genes|.*[._]variable")  # Of scVelo, scanpy and Seurat.
_FILLED_IN = 1.5


@dataclass(frozen=True)
class Choice:
    """A matrix that can be read as expression."""

    source: Source
    scale: Scale
    is_gene: np.ndarray
    sample: sparse.csr_array  # Of `sample_rows`, with all columns.
    detected: float  # Genes in an average cell.


def choose_matrix(adata: AnnData, *, layer: str | None, use_raw: bool | None, stated: Scale | None) -> Choice:
    """Take the first candidate that shows counts, or failing that the first that can be read and is not imputed."""
    readable, problems = [], []
    for source in _candidates(adata, layer, use_raw):
        try:
            choice = _inspect(adata, source, stated, named=layer is not None or bool(use_raw) or source.name == "X")
        except UnreadableError as problem:
            problems.append(message_of(problem))
            continue
        # Counts that were cleaned of ambient RNA are not whole, and only their layer's name shows them.
        in_count_layer = source.name.startswith("layers") and choice.scale.base is None
        if choice.scale.from_counts or in_count_layer or stated is not None:
            return choice
        readable.append(choice)
        if source.name == "raw":  # What follows it has fewer genes.
            break
    if readable:
        first, last = readable[0], readable[-1]
        filled_in = first.detected > _FILLED_IN * last.detected and len(last.is_gene) >= len(first.is_gene)
        return last if filled_in else first
    remedies = {str(remedy): remedy for problem in problems for remedy in problem.remedies}
    names_an_option = any(isinstance(remedy, Remedy) for remedy in remedies.values())
    causes = " ".join(problem.cause for problem in problems)
    raise ValueError(Message(causes, *remedies.values(), *(() if names_an_option else NAME_ANOTHER_MATRIX)))


def refuse_variable_genes(source: Source) -> None:
    """Raise if the matrix was cut down to variable genes: a score of the whole cell would be wrong."""
    if _all_variable(source.var):
        cause = f"{source.name} was cut to {len(source.var):,} highly variable genes, and the score needs all genes."
        anyway = Remedy("To score these genes anyway, pass {use_raw} or {layer}.", use_raw=False)
        raise ValueError(Message(cause, "Score before selecting genes, or keep the full matrix in raw.", anyway))


def _all_variable(var: pd.DataFrame) -> bool:
    flags = (column for name, column in var.items() if _VARIABLE_FLAG.fullmatch(str(name)))
    return any(column.isin([True, "True", "TRUE"]).all() for column in flags)


def _candidates(adata: AnnData, layer: str | None, use_raw: bool | None) -> Iterator[Source]:
    if layer is not None or use_raw is not None or not isinstance(adata, AnnData):
        yield select_matrix(adata, layer=layer, use_raw=use_raw)
        return
    raw_first = adata.raw is not None and _raw_is_fuller(adata)
    if raw_first:
        yield select_matrix(adata, use_raw=True)
    layers = [name for name in _COUNT_LAYERS if has_layer(adata, name)]
    try:
        yield select_matrix(adata)
    except ValueError:
        if adata.raw is None and not layers:
            raise
    yield from (select_matrix(adata, layer=name) for name in layers)
    if adata.raw is not None and not raw_first:
        yield select_matrix(adata, use_raw=True)


def _raw_is_fuller(adata: AnnData) -> bool:
    """Tell whether `X` has lost genes: by selection, or by CELLxGENE's zeroing of filtered ones."""
    if "feature_is_filtered" in adata.var.columns or "schema_version" in adata.uns:
        return True
    return adata.n_vars < adata.raw.shape[1] * (1 if _all_variable(in_memory(adata.var)) else 0.6)


def _recorded_base(adata: AnnData) -> float | None:
    recorded = adata.uns.get("log1p")
    if not isinstance(recorded, Mapping):
        return None
    base = recorded.get("base", np.e)
    return float(base) if np.size(base) and base else np.e  # None may come back from R as an empty array.


def _inspect(adata: AnnData, source: Source, stated: Scale | None, *, named: bool) -> Choice:
    genes = is_gene(source.var)
    if not genes.any():
        raise UnreadableError(Message(f"{source.name} has no gene expression features.", "Use the RNA counts."))
    rows = sample_rows(source.matrix)
    sample = rows if genes.all() else rows[:, genes]
    lowest = -np.inf if stated is not None and stated.pseudocount < 1 else 0
    for bad in (sample.data < lowest, ~np.isfinite(sample.data)):
        if bad.any():
            raise UnreadableError(describe_bad_value(source.name, sample.data[bad][0]))
    detected = sample.nnz / sample.shape[0]
    if stated is not None and named:
        return Choice(source, stated, genes, rows, detected)

    marked = source.name == "X" and {"mean", "std"} <= set(source.var.columns)
    try:
        scale = infer_scale(sample, source.name, recorded_base=_recorded_base(adata), marked_scaled=marked)
    except UnreadableError:
        if stated is None:
            raise
        scale = stated
    if stated is not None and scale.base != stated.base:  # The user was describing another matrix.
        cause = f"{source.name} is {scale.name}, not {stated.name} as stated."
        raise UnreadableError(Message(cause, Remedy("To use it, leave out {scale}.")))
    return Choice(source, stated or scale, genes, rows, detected)
