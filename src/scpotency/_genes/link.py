"""Link a data set's features to a list of genes, such as a network's nodes, in whatever identifiers each has."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from .._matrix import is_gene
from ..datasets._gene_tables import gene_table
from ..datasets._organisms import ORGANISMS
from .lookup import Matches, look_up
from .mapping import GeneMap, identifier_columns, map_genes, unmapped
from .names import Names, parse_names
from .options import GeneOptions
from .organism import OrganismError, detect_organism
from .same_text import find_exactly, find_loosely


class Link(NamedTuple):
    """Both sides as positions in the list of names: equal positions mean the same gene."""

    of_feature: np.ndarray  # -1 where the list lacks the feature.
    of_name: np.ndarray  # A name's own position, or that of another name for the same gene.
    genes: GeneMap


def link_names(var: pd.DataFrame, given: tuple[str, ...], options: GeneOptions) -> Link:
    """Match by the data's own names first, then through the organism's table, or through human orthologues."""
    names = parse_names(given)
    columns = identifier_columns(var, options.gene_symbols, is_gene(var), anywhere=True)
    try:
        genes = map_genes(var, options)
    except OrganismError:
        # The data's own names need no table. Of mixed genomes, only the exact name says which is meant.
        is_mixed = any(len(column.genomes) > 1 or column.n_case_variants for column in columns)
        link = _by_text(columns, names, unmapped(columns, is_gene(var)), exact=is_mixed)
        if (link.of_feature < 0).all():
            raise
        return link
    # Identifiers that no table knows, such as those of proteins, may be in any column.
    others = [_by_text([column], names, genes) for column in columns if column not in genes.sources]
    links = [_by_gene(names, genes), *others]
    return max(links, key=lambda link: len(np.unique(link.of_feature[link.of_feature >= 0])))


def _by_text(columns: Sequence[Names], names: Names, genes: GeneMap, *, exact: bool = False) -> Link:
    if exact:
        return Link(find_exactly(columns, names), np.arange(len(names.given)), genes)
    of_feature = find_loosely(columns, names)
    return Link(of_feature, _merge_unused(of_feature, _text_identity(names)), genes)


def _text_identity(names: Names) -> np.ndarray:
    return pd.factorize(np.array([id_ or key for id_, key in zip(names.ids, names.keys, strict=True)], dtype=object))[0]


def _by_gene(names: Names, genes: GeneMap) -> Link:
    try:
        theirs = detect_organism([names], genes.organism if genes.organism in ORGANISMS else "human")
    except OrganismError:
        theirs = None
    if theirs is None or (genes.entrez < 0).all():
        return _by_text(genes.sources, names, genes)

    matches = look_up(names, theirs)
    same_table = theirs == genes.organism and not genes.by_user_table
    if same_table:
        ours = _own_identity(Matches(genes.row, genes.entrez, genes.how), theirs)
        identity = _own_identity(matches, theirs)
    else:
        ours, identity = genes.entrez, matches.entrez
    of_feature = find_exactly(genes.sources, names)
    of_name = _merge_unused(of_feature, np.where(identity >= 0, identity, -1 - _text_identity(names)))
    first = pd.Series(of_name, index=identity)[identity >= 0]
    by_identity = first[~first.index.duplicated()].reindex(ours, fill_value=-1).to_numpy()
    of_feature = np.where(of_feature < 0, by_identity, of_feature)
    if same_table or genes.by_user_table:
        # A likeness of text counts only where a table does not know better: NKX2-1 is no repeat of NKX2.
        loose = find_loosely(genes.sources, names)
        unknown = (ours < 0) | (identity[loose] < 0)
        of_feature = np.where((of_feature < 0) & (loose >= 0) & unknown, of_name[loose], of_feature)
    return Link(of_feature, of_name, genes)


def _own_identity(matches: Matches, organism: str) -> np.ndarray:
    """Tell genes apart within their organism, so that paralogues with one human orthologue are not merged."""
    if organism == "human":
        return matches.entrez
    # A retired symbol that borrowed a human gene stands for that gene's only orthologue.
    human = pd.Series(gene_table(organism).human).drop_duplicates(keep=False)
    borrowed = pd.Series(human.index, index=human.to_numpy()).reindex(matches.entrez, fill_value=-1).to_numpy()
    return np.where(matches.row >= 0, matches.row, borrowed)


def _merge_unused(of_feature: np.ndarray, identity: np.ndarray) -> np.ndarray:
    """Let a name that no feature bears stand for the same gene's other name; names that features bear stay apart."""
    position = np.arange(len(identity))
    used = np.isin(position, of_feature)
    order = np.argsort(~used, kind="stable")
    _, first, group = np.unique(identity[order], return_index=True, return_inverse=True)
    leader = np.empty_like(position)
    leader[order] = order[first][group]
    return np.where(used, position, leader)
