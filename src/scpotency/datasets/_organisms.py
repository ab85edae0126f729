"""The organisms that have an embedded gene table."""

from typing import NamedTuple


class Organism(NamedTuple):
    """An organism and the marks by which data name it."""

    name: str
    latin: str
    taxon: int
    id_prefix: str  # Of its Ensembl gene IDs; the yeasts' IDs have none.
    mammal: bool


# Where the evidence is equal, the earlier one wins.
ORGANISMS = {
    organism.name: organism
    for organism in [
        Organism("human", "Homo sapiens", 9606, "ENSG", True),
        Organism("mouse", "Mus musculus", 10090, "ENSMUSG", True),
        Organism("rat", "Rattus norvegicus", 10116, "ENSRNOG", True),
        Organism("zebrafish", "Danio rerio", 7955, "ENSDARG", False),
        Organism("macaque", "Macaca mulatta", 9544, "ENSMMUG", True),
        Organism("pig", "Sus scrofa", 9823, "ENSSSCG", True),
        Organism("cattle", "Bos taurus", 9913, "ENSBTAG", True),
        Organism("chicken", "Gallus gallus", 9031, "ENSGALG", False),
        Organism("chimpanzee", "Pan troglodytes", 9598, "ENSPTRG", True),
        Organism("dog", "Canis lupus familiaris", 9615, "ENSCAFG", True),
        Organism("cat", "Felis catus", 9685, "ENSFCAG", True),
        Organism("horse", "Equus caballus", 9796, "ENSECAG", True),
        Organism("opossum", "Monodelphis domestica", 13616, "ENSMODG", True),
        Organism("platypus", "Ornithorhynchus anatinus", 9258, "ENSOANG", True),
        Organism("xenopus", "Xenopus tropicalis", 8364, "ENSXETG", False),
        Organism("anole", "Anolis carolinensis", 28377, "ENSACAG", False),
        Organism("fly", "Drosophila melanogaster", 7227, "FBGN", False),
        Organism("worm", "Caenorhabditis elegans", 6239, "WBGENE", False),
        Organism("yeast", "Saccharomyces cerevisiae", 4932, "", False),
        Organism("fission_yeast", "Schizosaccharomyces pombe", 284812, "", False),
    ]
}

# Mammals without an embedded table, which are read through a user's own orthologues.
_COMMON_MAMMALS = {"mammal", "baboon", "bat", "ferret", "goat", "guinea pig", "hamster", "marmoset", "rabbit", "sheep"}
_MAMMAL_GENERA = {"callithrix", "capra", "cavia", "macaca", "mesocricetus", "mustela", "oryctolagus", "ovis", "papio"}


def is_mammal(name: str) -> bool | None:
    """Tell whether an organism is a mammal; `None` if the name does not say."""
    if name in ORGANISMS:
        return ORGANISMS[name].mammal
    spelled = name.strip().lower().replace("_", " ")
    genus = spelled.partition(" ")[0]
    return True if spelled in _COMMON_MAMMALS or genus in _MAMMAL_GENERA else None
