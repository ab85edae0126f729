"""Find a data set's features in a list of names by their text alone, with no gene table."""

from collections.abc import Callable, Sequence
from itertools import repeat

import numpy as np

from .names import Names, without_copy_number


def find_exactly(sources: Sequence[Names], names: Names) -> np.ndarray:
    """Return each feature's position in `names`, or -1."""
    return _find(sources, names, [lambda some: some.given])


def find_loosely(sources: Sequence[Names], names: Names) -> np.ndarray:
    """Like `find_exactly`, but then ignore prefixes, versions, case and the suffixes of repeats."""
    found = _find(sources, names, [lambda some: some.given, lambda some: some.ids, lambda some: some.keys])
    for source in sources:
        first = dict(zip(source.keys, found.tolist(), strict=True))
        for feature in np.flatnonzero(found < 0).tolist():
            base = without_copy_number(source.keys[feature])
            if base:
                found[feature] = first.get(base, -1)
    return found


def _find(sources: Sequence[Names], names: Names, parts: list[Callable[[Names], Sequence[str]]]) -> np.ndarray:
    found = np.full(len(sources[0].given), -1)
    # Numbered features are not a list's Entrez IDs, unless numbers are all that they have and cover the whole list.
    if _numbered(sources[0], names) and (len(sources) > 1 or not names.key_set <= sources[0].key_set):
        sources = sources[1:]
    for part in parts:
        position = dict(zip(reversed(part(names)), reversed(range(len(names.given))), strict=True))
        position.pop("", None)
        for source in sources:
            hits = np.fromiter(map(position.get, part(source), repeat(-1)), dtype=np.int64, count=len(found))
            found = np.where(found < 0, hits, found)
    return found


def _numbered(source: Names, names: Names) -> bool:
    return bool(names.numbers.any()) and source.is_numeric and not source.numbers.any()
