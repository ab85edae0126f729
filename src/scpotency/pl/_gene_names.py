"""The names under which plots show genes."""

from collections.abc import Iterable

from anndata import AnnData

from .._utils import in_memory
from ._common import as_text


def gene_labels(adata: AnnData, genes: Iterable[str], gene_symbols: str | None) -> list[str]:
    """Return each gene's entry in a column of `var`, or its own name where it has none."""
    if gene_symbols is not None and gene_symbols not in adata.var.columns:
        raise KeyError(f"gene_symbols={gene_symbols!r} is not a column of adata.var. Pass another, or leave it out.")
    symbols = {} if gene_symbols is None else in_memory(adata.var)[gene_symbols].dropna().to_dict()
    return [as_text(symbols.get(gene, gene)) for gene in genes]
