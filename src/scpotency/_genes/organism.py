"""Tell the organism from the names of its genes."""

from collections import Counter
from collections.abc import Sequence
from functools import lru_cache
from itertools import chain

import numpy as np
from anndata import AnnData

from .._utils import InPython, Message, OnCommandLine, Remedy, in_memory, some_positions
from ..datasets._gene_tables import gene_table, renamed_symbols, species_specific_symbols
from ..datasets._organisms import ORGANISMS
from .names import MINOR_SHARE, Names

_OTHER_NAMES = {
    "cow": "cattle",
    "rhesus": "macaque",
    "chimp": "chimpanzee",
    "frog": "xenopus",
    "drosophila": "fly",
    "canis familiaris": "dog",
}
_BY_PREFIX = {organism.id_prefix: name for name, organism in ORGANISMS.items()}
PASS_ORTHOLOGS = Remedy("Pass {orthologs}, a table of its genes and their human orthologues.")


class OrganismError(ValueError):
    """The genes are not those of one organism that has a table."""


def organism_name(text: object) -> str | None:
    """Return our name for an organism given by its common name, Latin name or NCBI taxon."""
    key = str(text).strip().lower().replace("_", " ").removeprefix("ncbitaxon:")
    for name, organism in ORGANISMS.items():
        genus, *_, species = organism.latin.lower().split()
        spellings = name.replace("_", " "), organism.latin.lower(), genus[0] + species, f"{genus[0]}. {species}"
        if key in spellings or key == str(organism.taxon):
            return name
    return _OTHER_NAMES.get(key)


def stated_organism(adata: AnnData) -> str | None:
    """Return the organism that the object states, where CELLxGENE puts it: in `uns`, or formerly in `obs`."""
    for key in ("organism_ontology_term_id", "organism"):
        stated = adata.uns.get(key)
        if not isinstance(stated, str) and key in adata.obs.columns:
            values = in_memory(adata.obs[[key]])[key].dropna().unique()
            stated = str(values[0]) if len(values) == 1 else None
        if isinstance(stated, str):
            return organism_name(stated) or stated
    return None


def detect_organism(sources: Sequence[Names], hint: str | None = None) -> str | None:
    """Return the organism of one list of genes, named in one or more ways. The hint settles what the names do not."""
    by_ids = (_by_ensembl_ids(names) or _by_entrez_ids(names) for names in sources)
    by_symbols = (_by_symbols(names, hint) for names in sources)
    return next(filter(None, chain(by_ids, by_symbols)), None)


@lru_cache(maxsize=16)
def refuse_mixture(names: Names) -> None:
    """Raise if the genes come from several genomes, whose genes of the same name would otherwise be added up."""
    remedy = "Score each organism by itself, keeping only its cells and its genes."
    for kind, prefixes in {"prefixes": sorted(names.genomes), "IDs": _id_prefixes(names)}.items():
        if len(prefixes) > 1:
            cause = f"The genes come from more than one genome (the {kind} {' and '.join(prefixes)})."
            example = InPython(f"For example: adata[its_cells, adata.var_names.str.startswith({prefixes[0]!r})].")
            raise OrganismError(Message(cause, remedy, example, OnCommandLine("Choose one with {genome}.")))
    if names.n_case_variants > max(10, 2 * MINOR_SHARE * len(names.key_set)):
        cause = (
            "Many symbols occur in two cases, such as ACTB and Actb: data sets that spell them differently were "
            "joined, or the genes come from two organisms."
        )
        respell = "For one organism, put each data set's gene names in upper case, and join them again."
        example = InPython("For example: part.var_names = part.var_names.str.upper(); part.var_names_make_unique().")
        raise OrganismError(Message(cause, respell, example, "For two, score each organism by itself."))


def _id_prefixes(names: Names) -> list[str]:
    counts = Counter(names.ids[i].rstrip("0123456789") for i in some_positions(len(names.ids), 2000))
    least = MINOR_SHARE * counts.total()
    return [prefix for prefix, count in counts.most_common() if prefix and count >= least]


def _by_ensembl_ids(names: Names) -> str | None:
    prefixes = _id_prefixes(names)
    if prefixes and prefixes[0] not in _BY_PREFIX:
        cause = f"The gene IDs ({prefixes[0]}...) are of an organism without an embedded table."
        by_name = Remedy("Or pass {organism} to match its symbols to human ones by name.", organism="human")
        raise OrganismError(Message(cause, PASS_ORTHOLOGS, by_name))
    return _BY_PREFIX[prefixes[0]] if prefixes else None


@lru_cache(maxsize=16)
def _by_entrez_ids(names: Names) -> str | None:
    numbers = names.numbers[names.numbers > 0]
    if not len(numbers) or not names.is_numeric:
        return None
    # An Entrez ID belongs to one organism, but the tables of the others hold only genes with an orthologue.
    shares = {}
    for name in ORGANISMS:
        shares[name] = np.isin(numbers, gene_table(name).entrez).mean()
        if shares[name] > 0.5:
            break
    best = max(shares, key=shares.__getitem__)
    return best if shares[best] >= 0.1 else None


@lru_cache(maxsize=16)
def _by_symbols(names: Names, hint: str | None) -> str | None:
    """Let symbols that only one side uses vote: Trp53 for the mouse, TP53 for humans. Case only breaks ties."""
    keys = names.key_set
    if not keys or names.is_numeric:
        return None
    votes = {name: len(keys.intersection(symbols)) for name, symbols in species_specific_symbols().items()}
    human = gene_table("human")
    n_human = len(human.lookup("symbol").keys() & keys)
    if n_human < len(keys) / 4:
        for name in ("yeast", "fission_yeast"):  # Their systematic names have no prefix to tell them by.
            votes[name] += len(gene_table(name).lookup("ensembl").keys() & keys)
    sample = [names.words[i] for i in some_positions(len(names.words), 500) if names.words[i]]
    if hint is None and 2 * sum(word[0].isupper() and word[1:].islower() for word in sample) > len(sample):
        hint = "mouse"

    best = max(votes, key=lambda name: (votes[name], name == hint))
    if votes[best] >= min(3, 0.1 * len(keys)) and votes[best] > len(keys.intersection(renamed_symbols(best))):
        return best
    if hint in votes and n_human and votes[hint] >= len(keys.intersection(renamed_symbols(hint))):
        return hint
    older = (human.lookup(kind) for kind in ("previous", "alias"))
    return "human" if n_human or any(not lookup.keys().isdisjoint(keys) for lookup in older) else None
