"""Map genes through a user's table of human orthologues."""

import re
from collections.abc import Mapping, Sequence
from os import PathLike
from pathlib import Path

import numpy as np
import pandas as pd

from .._text.tables import read_fields
from .._utils import Message, Remedy
from ..datasets._gene_tables import human_symbols
from .lookup import How, Matches, look_up
from .names import Names, as_text, parse_names
from .options import Orthologs
from .same_text import find_loosely

_HUMAN = re.compile("human|hsap|homo[ _]?sapiens|hgnc", re.IGNORECASE)
_TWO_COLUMNS = Remedy("Give {orthologs} a column of the data's genes and a column of their human orthologues.")


def match_orthologs(sources: Sequence[Names], orthologs: Orthologs) -> Matches:
    """Give each feature the one human gene that the table lists for it; of several, only that of the same name."""
    table = _as_table(orthologs)
    columns = [as_text(column) for _, column in table.items()]
    # Exports have many columns: use the one that finds most features, and the one that names most human genes.
    human = [i for i, name in enumerate(table.columns) if _HUMAN.search(str(name))]
    if len(human) == len(columns):
        human = []
    others = [i for i in range(len(columns)) if i not in human]
    factors = {i: pd.factorize(np.array(columns[i], dtype=object)) for i in others}
    found = {i: find_loosely(sources, parse_names(tuple(names))) for i, (_, names) in factors.items()}
    own = max(found, key=lambda i: (found[i] >= 0).sum())
    targets = (look_up(parse_names(columns[i]), "human") for i in human or others if i != own)
    entrez = max(targets, key=lambda matches: len(np.unique(matches.row))).entrez
    is_listed = found[own] >= 0
    if not is_listed.any() or (entrez < 0).all():
        missing = "human symbols, Ensembl or Entrez IDs" if is_listed.any() else "the data's genes"
        raise ValueError(Message(f"No column of the orthologue table holds {missing}.", _TWO_COLUMNS))

    codes, names = factors[own]
    target, how = _one_orthologue_each(codes, names, entrez)
    return Matches(
        row=np.full(len(is_listed), -1),
        entrez=np.where(is_listed, target[found[own]], -1),
        how=np.where(is_listed, how[found[own]], How.UNKNOWN).astype(np.int8),
    )


def _one_orthologue_each(codes: np.ndarray, names: np.ndarray, entrez: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return each name's human gene and `How`, from the name's code and the human gene in each row."""
    pairs = pd.DataFrame({"gene": codes, "entrez": entrez})[entrez >= 0].drop_duplicates()
    symbols = human_symbols(pairs.entrez.to_numpy())
    same_name = [name.upper() == symbol.upper() for name, symbol in zip(names[pairs.gene], symbols, strict=True)]
    clear = pairs[~pairs.gene.duplicated(keep=False) | np.array(same_name, dtype=bool)]
    target = np.full(len(names), -1)
    target[clear.gene] = clear.entrez
    how = np.full(len(names), How.NO_ORTHOLOGUE)
    how[pairs.gene] = How.AMBIGUOUS
    how[clear.gene] = How.ORTHOLOGUE_TABLE
    return target, how


def _as_table(orthologs: Orthologs) -> pd.DataFrame:
    if isinstance(orthologs, str | PathLike):
        fields = read_fields(Path(orthologs).expanduser())
        return fields.set_axis(fields.iloc[0], axis=1)  # A header, left in as a row, matches no gene.
    if isinstance(orthologs, Mapping):
        orthologs = pd.Series(list(orthologs.values()), index=list(orthologs), dtype=object).explode()
    if isinstance(orthologs, pd.Series):
        return pd.DataFrame({0: orthologs.index, 1: orthologs.to_numpy()})
    if not isinstance(orthologs, pd.DataFrame):
        raise TypeError("Give orthologs as a DataFrame, a file or a mapping, from the data's genes to human genes.")
    has_genes_in_columns = pd.api.types.is_integer_dtype(orthologs.index) and orthologs.shape[1] > 1
    table = orthologs if has_genes_in_columns else orthologs.reset_index(allow_duplicates=True)
    if table.shape[1] < 2 or table.empty:
        raise ValueError(Message("The orthologue table has no pair of genes.", _TWO_COLUMNS))
    return table
