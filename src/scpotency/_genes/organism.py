"""Tell the organism from the names of its genes."""

from collections import Counter
from collections.abc import Sequence
from functools import lru_cache

import numpy as np
from anndata import AnnData

from .._utils.lazy import in_memory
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
        if isinstance(value := adata.uns.get(key), str):
            return organism_name(value) or value
        if key in adata.obs.columns and len(values := in_memory(adata.obs[[key]])[key].dropna().unique()) == 1:
            return organism_name(values[0]) or str(values[0])
    return None


def detect_organism(sources: Sequence[Names], hint: str | None = None) -> str | None:
    """Return the organism of one list of genes, named in one or more ways. The hint settles what the names do not."""
    for names in sources:
        if organism := _by_ensembl_ids(names) or _by_entrez_ids(names):
            return organism
    for names in sources:
        if organism := _by_symbols(names, hint):
            return organism
    return None


@lru_cache(maxsize=16)
def refuse_mixture(names: Names) -> None:
    """Raise if the genes come from several genomes, whose namesakes would otherwise be added up."""
    if len(names.genomes) > 1:
        found, example = f"the prefixes {' and '.join(sorted(names.genomes))}", min(names.genomes)
    elif len(prefixes := _id_prefixes(names)) > 1:
        found, example = f"the IDs {' and '.join(prefixes)}", prefixes[0]
    elif names.n_cased_twins > max(10, 2 * MINOR_SHARE * len(names.key_set)):
        raise OrganismError(
            "The genes seem to come from two organisms: many symbols occur in two cases, such as ACTB and Actb. "
            "Score each organism by itself, keeping only its cells and its genes."
        )
    else:
        return
    raise OrganismError(
        f"The genes come from more than one genome ({found}). Score each organism by itself, keeping only its cells "
        f"and its genes, for example adata[its_cells, adata.var_names.str.startswith({example!r})]."
    )


def _id_prefixes(names: Names) -> list[str]:
    counts = Counter(id_.rstrip("0123456789") for id_ in names.ids[:: max(1, len(names.ids) // 2000)])
    least = MINOR_SHARE * counts.total()
    return [prefix for prefix, count in counts.most_common() if prefix and count >= least]


def _by_ensembl_ids(names: Names) -> str | None:
    prefixes = _id_prefixes(names)
    if prefixes and prefixes[0] not in _BY_PREFIX:
        raise OrganismError(
            f"The gene IDs ({prefixes[0]}...) are of an organism without an embedded table. Pass orthologs=, a table "
            "of its genes and their human orthologues, or organism='human' to match its symbols to human ones by name."
        )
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
    sample = [word for word in names.words[:: max(1, len(keys) // 500)] if word]
    if hint is None and 2 * sum(word[0].isupper() and word[1:].islower() for word in sample) > len(sample):
        hint = "mouse"

    best = max(votes, key=lambda name: (votes[name], name == hint))
    if votes[best] >= min(3, 0.1 * len(keys)) and votes[best] > len(keys.intersection(renamed_symbols(best))):
        return best
    if hint in votes and n_human and votes[hint] >= len(keys.intersection(renamed_symbols(hint))):
        return hint
    older = (human.lookup(kind) for kind in ("previous", "alias"))
    return "human" if n_human or any(not lookup.keys().isdisjoint(keys) for lookup in older) else None
