"""A matrix's genes, with the user's options for recognising them."""

from collections.abc import Collection
from functools import cached_property

import numpy as np
import pandas as pd

from .._utils import Message, Remedy
from .gene_sets import GeneSets, match_gene_sets
from .mapping import UNKNOWN_ORGANISM, GeneMap, map_genes
from .options import GeneOptions
from .organism import OrganismError


class GeneNames:
    """Name genes and find sets of them. Work that needs no identifiers goes on where they are unknown."""

    def __init__(self, var: pd.DataFrame, options: GeneOptions, is_left_out: np.ndarray | None = None) -> None:
        """Columns that are left out belong to no set."""
        self.var = var
        self._options = options
        self.is_left_out = np.zeros(len(var), dtype=bool) if is_left_out is None else is_left_out

    @cached_property
    def mapped(self) -> GeneMap | None:
        """What each column stands for, unless the organism is unknown."""
        try:
            return map_genes(self.var, self._options)
        except OrganismError:
            return None

    @property
    def organism_found(self) -> str:
        return self.mapped.organism if self.mapped else UNKNOWN_ORGANISM

    @property
    def entrez(self) -> np.ndarray:
        """Each column's human Entrez ID, or -1."""
        return self.mapped.entrez if self.mapped else np.full(len(self.var), -1)

    @property
    def identity(self) -> np.ndarray:
        """A number that is equal for the columns of one gene, such as the probes of an array."""
        return np.where(self.entrez >= 0, self.entrez, -1 - np.arange(len(self.var)))

    def table(self) -> pd.DataFrame:
        """Return each column's name in `var`, readable symbol and human Entrez ID."""
        names = self.var.index.astype(str).to_numpy(dtype=object)
        return pd.DataFrame(
            {"gene": names, "symbol": self.mapped.symbols if self.mapped else names, "entrez": self.entrez}
        )

    def match(self, gene_sets: GeneSets) -> dict[str, np.ndarray]:
        """Return each set's columns."""
        sets = match_gene_sets(self.var, gene_sets, self._options)
        return {name: columns[~self.is_left_out[columns]] for name, columns in sets.items()}

    def columns(self, genes: str | Collection[str | int]) -> np.ndarray:
        """Return the columns of a list of genes, or of the embedded sets of that name."""
        if not isinstance(genes, str) and not len(genes):
            return np.empty(0, np.intp)
        return np.unique(np.concatenate(list(self.match(genes if isinstance(genes, str) else {"": genes}).values())))

    def too_few(self, what: str, found: int, needed: int) -> ValueError:
        """Return the error for a gene set that the data lack."""
        examples = ", ".join(repr(str(name)) for name in self.var.index[:3])
        cause = (
            f"The data ({examples}, ...; organism: {self.organism_found}) have {found} of the {what}, and need at "
            f"least {needed}."
        )
        remedy = Remedy("Use all measured genes, or pass {gene_symbols}, {organism} or {orthologs}.")
        return ValueError(Message(cause, remedy))
