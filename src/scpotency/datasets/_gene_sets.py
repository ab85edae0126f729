"""The embedded gene sets."""

from functools import cache

import numpy as np

from ._gene_tables import human_symbols
from ._packing import embedded

COLLECTIONS = ("hallmark", "stemness", "cell_cycle", "transcription_factors")


def gene_sets(name: str = "hallmark", *, entrez: bool = False) -> dict[str, list[str]]:
    """Load embedded sets of human genes.

    Parameters
    ----------
    name
        `"hallmark"` (MSigDB's 50), `"stemness"` (18 stem-cell signatures from MSigDB), `"cell_cycle"` (`"G1/S"` and
        `"G2/M"`), `"transcription_factors"`, or the name of one set among these, such as `"BENPORATH_ES_1"`.
    entrez
        Give Entrez IDs, as text, in place of current symbols.

    Returns
    -------
    The genes of each set, by the set's name.

    Examples
    --------
    >>> import scpotency as scp
    >>> list(scp.datasets.gene_sets("cell_cycle"))
    ['G1/S', 'G2/M']
    """
    sets = entrez_sets(name)
    if not sets:
        raise ValueError(f"There are no gene sets {name!r}. Choose one of {', '.join(COLLECTIONS)}, or a set in them.")
    return {key: (ids.astype(str) if entrez else human_symbols(ids)).tolist() for key, ids in sets.items()}


def entrez_sets(name: str) -> dict[str, np.ndarray]:
    """Return a collection or a single set as human Entrez IDs; nothing if there is none of that name."""
    return {key: ids for collection, key, ids in _all_sets() if name in (collection, key)}


@cache
def _all_sets() -> list[tuple[str, str, np.ndarray]]:
    pack = embedded("gene_sets")
    members = np.split(pack.integers("entrez").astype(np.int64), pack.integers("size").cumsum()[:-1])
    return list(zip(pack.lines("collection"), pack.lines("name"), members, strict=True))
