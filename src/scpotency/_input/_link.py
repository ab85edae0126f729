"""Link a data set's features to a list of genes, such as a network's nodes, in whatever identifiers each has."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from ..datasets._gene_tables import gene_table
from ..datasets._organisms import ORGANISMS
from ._genes import GeneMap, identifier_columns, is_gene, map_genes
from ._lookup import Matches, look_up
from ._names import Names, parse_names
from ._organism import OrganismError, detect_organism
from ._same_text import find_exactly, find_loosely


class Link(NamedTuple):
    """Both sides as positions in the list of names: equal positions mean the same gene."""

    of_feature: np.ndarray  # -1 where the list lacks the feature.
    of_name: np.ndarray  # A name's own position, or that of another name for the same gene.
    genes: GeneMap | None  # None where the data's organism has no table.


def link_names(
    var: pd.DataFrame,
    given: tuple[str, ...],
    *,
    organism: str,
    gene_symbols: str | None,
    orthologs: Any,
    stated_organism: str | None,
) -> Link:
    """Match by the data's own names first, then through the organism's table, or through human orthologues."""
    names = parse_names(given)
    sources = identifier_columns(var, gene_symbols, is_gene(var), anywhere=True)
    try:
        genes = map_genes(
            var, organism=organism, gene_symbols=gene_symbols, orthologs=orthologs, stated_organism=stated_organism
        )
    except OrganismError:
        mixed = any(len(source.genomes) > 1 for source in sources)
        of_feature = (find_exactly if mixed else find_loosely)(sources, names)
        if (of_feature < 0).all():
            raise
        return Link(of_feature, _merge_unused(of_feature, _text_identity(names)), None)

    theirs = _organism_of(names, genes.organism)
    if theirs is None:
        of_feature = find_loosely(sources, names)
        return Link(of_feature, _merge_unused(of_feature, _text_identity(names)), genes)

    matches = look_up(names, theirs)
    if theirs == genes.organism and orthologs is None:
        ours, identity = (
            _own_identity(Matches(genes.row, genes.entrez, genes.how), theirs),
            _own_identity(matches, theirs),
        )
        of_feature = find_exactly(sources, names)
        loose = find_loosely(sources, names)
        # What the table knows beats a likeness of text: NKX2-1 is no repeat of NKX2.
        of_feature = np.where((of_feature < 0) & (ours < 0), loose, of_feature)
    else:
        ours, identity = genes.entrez, matches.entrez
        of_feature, loose = find_exactly(sources, names), np.full(len(ours), -1)
        if orthologs is not None:
            loose = find_loosely(sources, names)
    of_name = _merge_unused(of_feature, identity)
    first = pd.Series(of_name, index=identity)[identity >= 0]
    by_identity = first[~first.index.duplicated()].reindex(ours, fill_value=-1).to_numpy()
    of_feature = np.where(of_feature < 0, by_identity, of_feature)
    if theirs == genes.organism:
        of_feature = np.where((of_feature < 0) & (loose >= 0), of_name[loose], of_feature)
    return Link(of_feature, of_name, genes)


def _organism_of(names: Names, hint: str) -> str | None:
    try:
        return detect_organism([names], hint if hint in ORGANISMS else "human")
    except OrganismError:
        return None


def _own_identity(matches: Matches, organism: str) -> np.ndarray:
    """Number the genes within their organism, so that paralogues with one human orthologue stay apart."""
    if organism == "human":
        return matches.entrez
    # A retired symbol that borrowed a human gene stands for that gene's only orthologue.
    human = pd.Series(gene_table(organism).human).drop_duplicates(keep=False)
    borrowed = pd.Series(human.index, index=human.to_numpy()).reindex(matches.entrez, fill_value=-1).to_numpy()
    return np.where(matches.row >= 0, matches.row, borrowed)


def _text_identity(names: Names) -> np.ndarray:
    return pd.factorize(np.array([id_ or key for id_, key in zip(names.ids, names.keys, strict=True)], dtype=object))[0]


def _merge_unused(of_feature: np.ndarray, identity: np.ndarray) -> np.ndarray:
    """Let a name that no feature bears stand for the same gene's other name; names that features bear stay apart."""
    position = np.arange(len(identity))
    used = np.isin(position, of_feature)
    order = np.argsort(~used, kind="stable")
    _, first, group = np.unique(identity[order], return_index=True, return_inverse=True)
    leader = np.empty_like(position)
    leader[order] = order[first][group]
    return np.where(used | (identity < 0), position, leader)
