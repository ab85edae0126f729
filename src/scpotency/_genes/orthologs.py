"""Map genes through a user's table of human orthologues."""

import re
from collections.abc import Mapping, Sequence
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from .._text.table_file import read_fields
from ..datasets._gene_tables import human_symbols
from .lookup import How, Matches, look_up
from .names import Names, as_text, parse_names
from .same_text import find_loosely

_HUMAN = re.compile("human|hsap|homo[ _]?sapiens|hgnc", re.IGNORECASE)


def match_orthologs(sources: Sequence[Names], orthologs: Any) -> Matches:
    """Give each feature the one human gene that the table lists for it; of several, only its namesake."""
    table = _as_table(orthologs)
    columns = [as_text(column) for _, column in table.items()]
    # Exports have many columns: use the one that finds most features, and the one that names most human genes.
    human = [i for i, name in enumerate(table.columns) if _HUMAN.search(str(name))]
    if len(human) == len(columns):
        human = []
    factors = {i: pd.factorize(np.array(column, dtype=object)) for i, column in enumerate(columns) if i not in human}
    found = {i: find_loosely(sources, parse_names(tuple(names))) for i, (_, names) in factors.items()}
    own = max(found, key=lambda i: (found[i] >= 0).sum())
    targets = (look_up(parse_names(columns[i]), "human") for i in human or range(len(columns)) if i != own)
    entrez = max(targets, key=lambda matches: len(np.unique(matches.row))).entrez
    if (found[own] < 0).all() or (entrez < 0).all():
        missing = "the data's genes" if (found[own] < 0).all() else "human symbols, Ensembl or Entrez IDs"
        raise ValueError(
            f"No column of orthologs holds {missing}. Give one column with the identifiers in adata.var, "
            "and one with the human orthologues."
        )

    codes, names = factors[own]
    pairs = pd.DataFrame({"gene": codes, "entrez": entrez})[entrez >= 0].drop_duplicates()
    namesake = [
        str(a).upper() == b.upper()
        for a, b in zip(names[pairs.gene], human_symbols(pairs.entrez.to_numpy()), strict=True)
    ]
    clear = pairs[~pairs.gene.duplicated(keep=False) | np.array(namesake, dtype=bool)]
    target, how = np.full(len(names) + 1, -1), np.full(len(names) + 1, How.NO_ORTHOLOGUE, dtype=np.int8)
    how[pairs.gene], how[-1] = How.AMBIGUOUS, How.UNKNOWN
    target[clear.gene], how[clear.gene] = clear.entrez, How.ORTHOLOGUE_TABLE
    return Matches(np.full(len(found[own]), -1), target[found[own]], how[found[own]])


def _as_table(orthologs: Any) -> pd.DataFrame:
    if isinstance(orthologs, str | PathLike):
        fields = read_fields(Path(orthologs).expanduser())
        return fields.set_axis(fields.iloc[0], axis=1)  # A header, left in as a row, matches no gene.
    if isinstance(orthologs, Mapping):
        orthologs = pd.Series(list(orthologs.values()), index=list(orthologs), dtype=object).explode()
    if isinstance(orthologs, pd.Series):
        return pd.DataFrame({0: orthologs.index, 1: orthologs.to_numpy()})
    if not isinstance(orthologs, pd.DataFrame):
        raise TypeError("Give orthologs as a DataFrame, a file or a mapping, from the data's genes to human genes.")
    table = (
        orthologs
        if pd.api.types.is_integer_dtype(orthologs.index) and orthologs.shape[1] > 1
        else orthologs.reset_index(allow_duplicates=True)
    )
    if table.shape[1] < 2 or table.empty:
        raise ValueError("orthologs needs a column of the data's genes and a column of their human orthologues.")
    return table
