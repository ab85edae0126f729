"""The embedded tables of genes: their names, and their human orthologues."""

from functools import cache, cached_property

import numpy as np

from ._organisms import ORGANISMS
from ._packing import embedded

AMBIGUOUS = -2


class GeneTable:
    """One organism's genes, a row each. Look-ups go from an upper-case name to a row, or to `AMBIGUOUS`."""

    def __init__(self, organism: str) -> None:
        self.organism = organism
        self._pack = embedded(f"genes_{organism}")
        self._lookups: dict[str, dict[str, int]] = {}

    @cached_property
    def symbols(self) -> np.ndarray:
        """Each gene's current symbol, or empty text."""
        return np.array(self._pack.lines("symbol"), dtype=object)

    @cached_property
    def entrez(self) -> np.ndarray:
        """Each gene's own Entrez ID, or 0."""
        return self._pack.integers("entrez")

    @cached_property
    def human(self) -> np.ndarray:
        """The Entrez ID of each gene's best human orthologue, or 0."""
        return self.entrez if self.organism == "human" else self._pack.integers("human")

    def lookup(self, kind: str) -> dict[str, int]:
        """Return the rows by "symbol" or "ensembl", and for human genes also by "previous" or "alias"."""
        if kind not in self._lookups:
            names = self._pack.text(kind).upper().split("\n")
            rows = range(len(names)) if kind == "symbol" else self._pack.integers(f"{kind}_row").tolist()
            found = dict(zip(names, rows, strict=True))
            found.update(dict.fromkeys(self._pack.lines(f"{kind}_ambiguous"), AMBIGUOUS))
            found.pop("", None)
            self._lookups[kind] = found
        return self._lookups[kind]

    @cached_property
    def by_exact_symbol(self) -> dict[str, int]:
        """The rows of symbols that differ from another gene's by case alone, such as the fly's dl and Dl."""
        return {self.symbols[row]: row for row in self._pack.integers("cased_row").tolist()}

    def rows_of(self, entrez: np.ndarray) -> np.ndarray:
        """Return the row of each Entrez ID, -1 where the table lacks it."""
        order = self._entrez_order
        rows = order[np.searchsorted(self.entrez[order], entrez).clip(max=len(order) - 1)]
        return np.where((self.entrez[rows] == entrez) & (entrez > 0), rows, -1)

    @cached_property
    def _entrez_order(self) -> np.ndarray:
        return np.argsort(self.entrez, kind="stable")


@cache
def gene_table(organism: str) -> GeneTable:
    return GeneTable(organism)


@cache
def species_specific_symbols() -> dict[str, list[str]]:
    """Return each organism's upper-case symbols that no human gene has or had."""
    pack = embedded("species_specific_symbols")
    return {name: pack.lines(name) for name in ORGANISMS if name != "human"}


def renamed_symbols(organism: str) -> list[str]:
    """Return the upper-case human symbols whose orthologues in an organism go by other names."""
    return embedded("species_specific_symbols").lines(f"human_not_{organism}")


def human_symbols(entrez: np.ndarray) -> np.ndarray:
    """Return the current symbols of human Entrez IDs, and a retired ID as text."""
    table = gene_table("human")
    rows = table.rows_of(entrez)
    symbols = table.symbols[rows]
    symbols[rows < 0] = entrez[rows < 0].astype(str)
    return symbols
