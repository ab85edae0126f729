"""Map a data set's features to human genes."""

import re
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache

import numpy as np
import pandas as pd

from .._matrix import is_gene
from .._utils import InPython, Message, Remedy, some_positions, warn
from ..datasets._gene_tables import gene_table
from ..datasets._organisms import ORGANISMS
from .lookup import How, Matches, look_up, no_matches
from .names import Names, as_text, parse_names
from .options import GeneOptions
from .organism import PASS_ORTHOLOGS, OrganismError, detect_organism, organism_name, refuse_mixture
from .orthologs import match_orthologs

UNKNOWN_ORGANISM = "unknown"
UNNAMED_ORGANISM = "custom"  # Its genes were read through the user's orthologues.

_ID_COLUMN = re.compile(
    r"(gene|feature|hgnc|mgi|external_?gene)?_?(symbols?|names?|short_?name|ids?)?"
    r"|(gene_?)?(ensembl|ensg|entrez|ncbi)_?(gene)?_?(ids?)?|accession"
)
_ENOUGH = 0.1  # The share of features that the usual places must identify, or else every column is tried.
_FEWEST_TRANSPOSED, _SAMPLED_NAMES = 100, 2000


@dataclass(frozen=True, eq=False)
class GeneMap:
    """What each feature stands for. The arrays are shared between calls, and read-only."""

    organism: str
    entrez: np.ndarray  # Human Entrez ID, or -1.
    row: np.ndarray  # The gene in the organism's own table, or -1.
    how: np.ndarray  # Values of `How`.
    sources: tuple[Names, ...]  # The lists of identifiers that were read.
    by_user_table: bool = False

    def __post_init__(self) -> None:
        for array in (self.entrez, self.row, self.how):
            array.flags.writeable = False

    @cached_property
    def symbols(self) -> np.ndarray:
        """A readable name for each feature: the data's own symbol, else the table's, else its identifier."""
        symbols = np.array(self.sources[0].given, dtype=object)
        if self.organism in ORGANISMS:
            current = gene_table(self.organism).symbols[self.row]
            symbols = np.where((self.row >= 0) & (current != ""), current, symbols)
            for names in reversed(self.sources):
                if (look_up(names, self.organism).how == How.SYMBOL).mean() >= _ENOUGH or any(names.ids):
                    readable = [bool(word) and not word.isdecimal() for word in names.words]
                    symbols = np.where(readable, np.array(names.words, dtype=object), symbols)
        symbols.flags.writeable = False
        return symbols


def map_genes(var: pd.DataFrame, options: GeneOptions) -> GeneMap:
    """Map each feature to a human Entrez ID. Caches go by the names themselves, never by the object that holds them."""
    organism = options.organism
    genes = is_gene(var)
    if options.orthologs is not None:
        sources = identifier_columns(var, options.gene_symbols, genes, anywhere=True)
        label = UNNAMED_ORGANISM if organism == "auto" else organism_name(organism) or str(organism)
        matches = match_orthologs(sources, options.orthologs)
        return replace(_gene_map(label, matches, sources, genes), by_user_table=True)

    chosen = None if organism == "auto" else organism_name(organism)
    if chosen is None and organism != "auto":
        cause = f"There is no gene table for the organism {organism!r}, only for {', '.join(ORGANISMS)}."
        raise ValueError(Message(cause, PASS_ORTHOLOGS))
    hint = chosen or organism_name(options.stated_organism)
    for anywhere in (False, True):
        sources = identifier_columns(var, options.gene_symbols, genes, anywhere=anywhere)
        gene_map, detected = _map_sources(sources, genes.tobytes(), chosen, hint)
        if (gene_map.entrez >= 0).sum() >= _ENOUGH * genes.sum():
            break
    else:
        _refuse_transposed(var.index, options.cell_names)
    if chosen and detected not in (None, chosen):
        cause = f"The genes look like {detected} genes, but are read as {chosen} genes."
        warn(Message(cause, Remedy("If that is not meant, leave out {organism}.")))
    elif options.stated_organism and not hint and gene_map.organism in ORGANISMS:
        cause = (
            f"The data state the organism {options.stated_organism!r}, which has no embedded table, so the genes "
            f"are read as {gene_map.organism} genes of the same names."
        )
        warn(Message(cause, PASS_ORTHOLOGS))
    return gene_map


def _refuse_transposed(features: pd.Index, cell_names: pd.Index | None) -> None:
    """Raise if the cells bear the names of genes. It is asked only where the features do not."""
    if cell_names is None or len(cell_names) < _FEWEST_TRANSPOSED:
        return
    sample = pd.DataFrame(index=cell_names[some_positions(len(cell_names), _SAMPLED_NAMES)])
    with suppress(OrganismError):
        entrez = map_genes(sample, GeneOptions()).entrez
        if len(np.unique(entrez[entrez >= 0])) > 2 * _ENOUGH * len(entrez):
            cause = (
                f"The data seem to be transposed: their rows are named like genes ({cell_names[0]!r}, ...) and their "
                f"columns are not ({features[0]!r}, ...). The rows must be the cells."
            )
            raise ValueError(Message(cause, InPython("Pass adata.T, or set adata = adata.T first.")))


def count_matches(report: pd.DataFrame) -> pd.DataFrame:
    """Count the features of each kind of `match`, and those of them that are `in_network`."""
    by_match = report.groupby("match", observed=True)["in_network"]
    return by_match.agg(n_features="size", n_in_network="sum").reset_index()


def unmapped(sources: tuple[Names, ...], genes: np.ndarray) -> GeneMap:
    """Return the map of features that no table knows."""
    return _gene_map(UNKNOWN_ORGANISM, no_matches(len(genes)), sources, genes)


def identifier_columns(
    var: pd.DataFrame, gene_symbols: str | None, genes: np.ndarray, *, anywhere: bool
) -> tuple[Names, ...]:
    """Return the lists of identifiers to read, the most trusted first, with empty names for what is not a gene."""
    if gene_symbols is not None:
        if gene_symbols not in var.columns:
            known = ", ".join(map(str, var.columns)) or "none"
            cause = f"{gene_symbols!r} is not a column of the gene annotations, which have: {known}."
            raise KeyError(Message(cause, Remedy("Check {gene_symbols}.")))
        lists = [var[gene_symbols]]
    else:
        # What pp.map_genes wrote must not change a later mapping.
        reports = tuple(str(name).removesuffix("in_network") for name in var if str(name).endswith("_in_network"))
        columns = [(str(name), column) for name, column in var.items() if not str(name).startswith(reports)]
        lists = [var.index, *(column for name, column in columns if _may_identify(name, column, anywhere))]
    texts = [as_text(values) for values in lists]
    if not genes.all():
        texts = [tuple(np.where(genes, np.array(text, dtype=object), "")) for text in texts]
    return tuple(parse_names(text) for text in dict.fromkeys(texts))


def _may_identify(name: str, column: pd.Series, anywhere: bool) -> bool:
    name = re.sub(r"[-. ]", "_", re.sub(r"-\d+$", "", name.lower()))  # Concatenation leaves gene_ids-0.
    usual = bool(_ID_COLUMN.fullmatch(name))
    if pd.api.types.is_numeric_dtype(column):  # Counts of cells would pass for Entrez IDs.
        named = bool(re.search("entrez|ncbi|^gene_?ids?$", name)) and not pd.api.types.is_bool_dtype(column)
        return named and (anywhere or usual)
    return usual or (anywhere and 2 * column.astype(str).nunique() > column.count())


@lru_cache(maxsize=8)
def _map_sources(
    sources: tuple[Names, ...], gene_mask: bytes, chosen: str | None, hint: str | None
) -> tuple[GeneMap, str | None]:
    genes = np.frombuffer(gene_mask, dtype=bool)
    for names in sources:
        refuse_mixture(names)
    try:
        detected = detect_organism(sources, hint)
    except OrganismError:
        if chosen is None:
            raise
        detected = None
    organism = chosen or detected
    if organism is None:
        return unmapped(sources, genes), None
    return _gene_map(organism, _surest([look_up(names, organism) for names in sources]), sources, genes), detected


def _surest(candidates: list[Matches]) -> Matches:
    """Take each feature's surest match among its identifiers."""
    best = candidates[0]
    for other in candidates[1:]:
        both = (best.entrez >= 0) & (other.entrez >= 0)
        differ = (best.entrez != other.entrez)[both].sum()
        if differ > 0.5 * both.sum() and both.sum() >= max(10, _ENOUGH * (other.entrez >= 0).sum()):
            continue  # The column is about other genes: stale, or out of order.
        best = Matches(*(np.where(other.how < best.how, new, old) for new, old in zip(other, best, strict=True)))
    return best


def _gene_map(organism: str, matches: Matches, sources: tuple[Names, ...], genes: np.ndarray) -> GeneMap:
    row, entrez, how = (array.copy() for array in matches)
    for way in (How.HUMAN_GENE_OF_THE_SAME_NAME, How.HUMAN_ALIAS):  # These yield to any surer claim on the gene.
        borrowed = np.flatnonzero(how == way)
        claimed = borrowed[np.isin(entrez[borrowed], entrez[how < way])]
        entrez[claimed], how[claimed] = -1, How.AMBIGUOUS
    how[~genes] = How.NOT_A_GENE
    return GeneMap(organism, entrez, row, how, sources)
