"""Find the members of gene sets among a data set's features."""

from collections.abc import Iterable, Mapping
from os import PathLike
from pathlib import Path

import numpy as np
import pandas as pd

from .._text.files import read_lines
from ..datasets._gene_sets import COLLECTIONS, entrez_sets
from .link import link_names
from .mapping import map_genes
from .names import as_text
from .options import GeneOptions

GeneSets = str | PathLike[str] | Mapping[str, Iterable[str | int]]


def match_gene_sets(var: pd.DataFrame, gene_sets: GeneSets, options: GeneOptions) -> dict[str, np.ndarray]:
    """Return each set's columns, ascending. A set of which the data have no gene gets an empty array."""
    embedded = entrez_sets(gene_sets) if isinstance(gene_sets, str) else {}
    if embedded:
        return _columns(map_genes(var, options).entrez, embedded)

    if isinstance(gene_sets, str | PathLike):
        gene_sets = _read_gmt(Path(gene_sets).expanduser())
    if not isinstance(gene_sets, Mapping) or not gene_sets:
        raise TypeError("Give gene sets as the name of embedded ones, a GMT file, or a mapping of names to genes.")
    members = {str(name): as_text([genes] if isinstance(genes, str) else genes) for name, genes in gene_sets.items()}
    codes, names = pd.factorize(np.array([gene for genes in members.values() for gene in genes], dtype=object))
    link = link_names(var, tuple(names), options)
    set_ends = np.cumsum([len(genes) for genes in members.values()])
    parts = np.split(link.of_name[codes], set_ends[:-1])
    return _columns(link.of_feature, dict(zip(members, parts, strict=True)))


def sets_as_table(var: pd.DataFrame, sets: Mapping[str, np.ndarray]) -> pd.DataFrame:
    """Return a row for each member of each set, by its name in `var`, for a record."""
    names = np.repeat(list(sets), [len(columns) for columns in sets.values()])
    genes = var.index.astype(str).to_numpy(dtype=object)[np.concatenate(list(sets.values()))]
    return pd.DataFrame({"gene_set": pd.Categorical(names), "gene": pd.Categorical(genes)})


def sets_in_table(var: pd.DataFrame, table: pd.DataFrame) -> list[np.ndarray]:
    """Return the columns that the sets of `sets_as_table` have in `var`, whose genes may since have been cut."""
    gene_of_column = table["gene"].cat.categories.get_indexer(var.index.astype(str))
    codes = table["gene"].cat.codes.groupby(table["gene_set"], observed=True)
    sets = _columns(gene_of_column, {str(name): members.to_numpy() for name, members in codes})
    return [columns for columns in sets.values() if len(columns)]


def _columns(gene_of_column: np.ndarray, sets: Mapping[str, np.ndarray]) -> dict[str, np.ndarray]:
    order = np.argsort(gene_of_column, kind="stable")
    ordered = gene_of_column[order]
    columns = {}
    for name, members in sets.items():
        genes = np.unique(members)
        starts = np.searchsorted(ordered, genes)
        counts = np.searchsorted(ordered, genes, side="right") - starts
        # A gene may have several columns: list the places from each start on.
        earlier = counts.cumsum() - counts
        places = np.repeat(starts - earlier, counts) + np.arange(counts.sum())
        columns[name] = np.sort(order[places])
    return columns


def _read_gmt(path: Path) -> dict[str, list[str]]:
    if not path.is_file():
        raise FileNotFoundError(
            f"{str(path)!r} is neither a GMT file nor the name of embedded gene sets ({', '.join(COLLECTIONS)}, "
            "or one set in them)."
        )
    sets: dict[str, list[str]] = {}
    for number, line in enumerate(read_lines(path), 1):
        name, *fields = (field.strip().strip('"') for field in line.split("\t"))
        if not name and not any(fields):
            continue
        if not fields or name in sets:
            problem = f"repeats the set {name!r}" if fields else "has no tabs"
            raise ValueError(
                f"Line {number} of {path.name} {problem}. A GMT file has one line for each set: "
                "its name, a description and its genes, separated by tabs."
            )
        sets[name] = [gene for gene in fields[1:] if gene]
    if not sets:
        raise ValueError(f"{path.name} is empty. A GMT file has one line for each gene set.")
    return sets
