"""Fill the cache ahead of use."""

from collections.abc import Iterable
from pathlib import Path

from ._download import cache_folder, download
from ._examples import EXAMPLE_FILES
from ._networks import EMBEDDED_NETWORKS, PAPERS_NETWORKS, converted_network

_FILES = {**{name: (file,) for name, file in PAPERS_NETWORKS.items()}, **EXAMPLE_FILES}
_EMBEDDED = (*EMBEDDED_NETWORKS, "intestine")


def fetch(names: str | Iterable[str] | None = None) -> list[Path]:
    """Download networks and data sets into the cache, so that they work offline.

    The cache is the folder in the environment variable `SCPOTENCY_DATA_DIR`, or else the user's cache folder.
    It can be copied to another machine. Files that are there and intact are not downloaded again.

    Parameters
    ----------
    names
        Any of `"pc2012"`, `"pc2016"`, `"esc_chu"`, `"breast_potency"` and `"pbmc_sorted"`; by default all (7.6 MB).
        Names of embedded resources need nothing, and are passed over.

    Returns
    -------
    The paths of their files in the cache.

    Examples
    --------
    >>> import scpotency as scp
    >>> [path.name for path in scp.datasets.fetch("pc2012")]  # doctest: +SKIP
    ['net13Jun12.rda']
    """
    chosen = list(_FILES) if names is None else [names] if isinstance(names, str) else list(dict.fromkeys(names))
    if unknown := [name for name in chosen if name not in _FILES and name not in _EMBEDDED]:
        raise ValueError(f"There is nothing to fetch called {unknown[0]!r}. Choose from: {', '.join(_FILES)}.")
    paths = [download(file) for name in chosen for file in _FILES.get(name, ())]
    for name in chosen:
        if name in PAPERS_NETWORKS:
            converted_network(name, cache_folder())
    return paths
