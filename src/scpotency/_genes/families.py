"""Families of genes that their symbols reveal."""

import re
from collections.abc import Iterable
from contextlib import suppress
from functools import cache

import numpy as np
import pandas as pd

from ..datasets._gene_tables import gene_table
from .mapping import map_genes
from .options import GeneOptions
from .organism import OrganismError

RIBOSOMAL = r"RP[LS]\d+[AXY]?\d?L?\d?|RPLP\d|RPSA|FAU"
MITOCHONDRIAL = r"MT-.*"


def family_columns(var: pd.DataFrame, family: str, options: GeneOptions) -> np.ndarray:
    """Mark the features whose own symbol, or that of their human orthologue, fits the family."""
    found = _fits(var.index, family)
    with suppress(OrganismError):  # Without a table, the names themselves are all there is.
        genes = map_genes(var, options)
        found |= _fits(genes.symbols, family) | np.isin(genes.entrez, human_members(family))
    return found


@cache
def human_members(family: str) -> np.ndarray:
    """Return the Entrez IDs of the family."""
    table = gene_table("human")
    return table.entrez[_fits(table.symbols, family) & (table.entrez > 0)]


def _fits(names: Iterable[object], family: str) -> np.ndarray:
    fits = re.compile(family, re.IGNORECASE).fullmatch
    return np.array([fits(str(name)) is not None for name in names], dtype=bool)
