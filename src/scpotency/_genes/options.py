"""The options that say how to recognise genes."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from os import PathLike
from typing import Any, Self, TypeAlias

import pandas as pd
from anndata import AnnData

from .organism import stated_organism

_HumanGenes: TypeAlias = str | int | Iterable[str | int] | None
Orthologs: TypeAlias = (
    str | PathLike[str] | pd.DataFrame | pd.Series | Mapping[str, _HumanGenes] | Mapping[int, _HumanGenes]
)


@dataclass(frozen=True, eq=False)
class GeneOptions:
    """The public arguments of the same names, and what the object itself tells."""

    organism: str = "auto"
    gene_symbols: str | None = None
    orthologs: Orthologs | None = None
    stated_organism: str | None = None
    cell_names: pd.Index | None = None

    @classmethod
    def of(cls, adata: AnnData, organism: str, gene_symbols: str | None, orthologs: Orthologs | None) -> Self:
        if not isinstance(adata, AnnData):  # The reader refuses it.
            return cls(organism, gene_symbols, orthologs)
        return cls(organism, gene_symbols, orthologs, stated_organism(adata), adata.obs_names)

    @property
    def arguments(self) -> dict[str, Any]:
        """The `{genes}` arguments, for a function that calls another public one."""
        return {"organism": self.organism, "gene_symbols": self.gene_symbols, "orthologs": self.orthologs}
