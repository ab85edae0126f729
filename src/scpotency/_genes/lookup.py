"""Look names up in an organism's gene table."""

import re
from enum import IntEnum
from functools import lru_cache
from itertools import repeat
from typing import NamedTuple

import numpy as np

from ..datasets._gene_tables import AMBIGUOUS, gene_table
from ..datasets._organisms import ORGANISMS
from .dates import symbol_of_date
from .names import Names, without_copy_number


class How(IntEnum):
    """How a feature was matched, from the surest way down, and then why it was not."""

    ENSEMBL_ID = 0
    ENTREZ_ID = 1
    SYMBOL = 2
    ORTHOLOGUE_TABLE = 3
    PREVIOUS_SYMBOL = 4
    ALIAS = 5
    REPAIRED_NAME = 6
    DATE = 7
    HUMAN_GENE_OF_THE_SAME_NAME = 8
    HUMAN_ALIAS = 9
    NO_ORTHOLOGUE = 10
    AMBIGUOUS = 11
    UNKNOWN = 12
    NOT_A_GENE = 13

    @property
    def label(self) -> str:
        words = self.name.lower().replace("_", " ")
        return words.capitalize().replace(" id", " ID") if self <= How.ENTREZ_ID else words


class Matches(NamedTuple):
    """What each name stands for."""

    row: np.ndarray  # In the organism's own table, or -1.
    entrez: np.ndarray  # Human, or -1.
    how: np.ndarray


def no_matches(n: int) -> Matches:
    return Matches(np.full(n, -1), np.full(n, -1), np.full(n, How.UNKNOWN, dtype=np.int8))


@lru_cache(maxsize=16)
def look_up(names: Names, organism: str) -> Matches:
    """Find each name's gene and its human orthologue. The result is shared, so never write to it."""
    table = gene_table(organism)
    row, entrez, how = no_matches(len(names.ids))

    def settle(where: np.ndarray, rows: np.ndarray, way: How) -> None:
        row[where[rows >= 0]], how[where[rows >= 0]] = rows[rows >= 0], way
        how[where[rows == AMBIGUOUS]] = How.AMBIGUOUS

    def search(kind: str, keys: list[str], way: How) -> None:
        where = np.flatnonzero(how == How.UNKNOWN)
        settle(where, _rows(table.lookup(kind), [keys[i] for i in where.tolist()]), way)

    if any(names.ids):
        search("ensembl", names.ids, How.ENSEMBL_ID)
    if names.numbers.any():
        where = np.flatnonzero(how == How.UNKNOWN)
        settle(where, table.rows_of(names.numbers[where]), How.ENTREZ_ID)
        if organism == "human":  # A retired ID may still be a node of an older network.
            retired = (names.numbers > 0) & (how == How.UNKNOWN)
            entrez[retired], how[retired] = names.numbers[retired], How.ENTREZ_ID
    if names.key_set and (how == How.UNKNOWN).any():
        search("symbol", names.keys, How.SYMBOL)
        where = np.flatnonzero(how == How.AMBIGUOUS)
        if len(where):
            settle(where, _rows(table.by_exact_symbol, [names.words[i] for i in where]), How.SYMBOL)
        if not ORGANISMS[organism].id_prefix:
            search("ensembl", names.keys, How.ENSEMBL_ID)
        left = [i for i in np.flatnonzero(how == How.UNKNOWN).tolist() if names.keys[i]]
        if left:
            speller = _Speller(organism, names)
            row[left], entrez[left], how[left] = np.array([speller.find(names.keys[i]) for i in left]).T

    entrez[row >= 0] = table.human[row[row >= 0]]
    how[entrez == 0] = How.NO_ORTHOLOGUE
    entrez[entrez == 0] = -1
    return Matches(row, entrez, how)


def _rows(lookup: dict[str, int], keys: list[str]) -> np.ndarray:
    return np.fromiter(map(lookup.get, keys, repeat(-1)), dtype=np.int64, count=len(keys))


_Match = tuple[int, int, int]
_UNKNOWN: _Match = -1, -1, How.UNKNOWN.value
_AMBIGUOUS: _Match = -1, -1, How.AMBIGUOUS.value
_NO_NAME = re.compile(r"NAN?(?:[-._]\d+)?")  # Missing values as text, which are also old names of XK and SCN11A.


class _Speller:
    """Finds the names that are not a current symbol as they stand."""

    def __init__(self, organism: str, names: Names) -> None:
        self._present = names.key_set
        self._serial_dates = not names.is_numeric
        self._is_human = organism == "human"
        human = gene_table("human").lookup
        self._lookups = [(gene_table(organism).lookup("symbol"), How.SYMBOL.value)]
        if self._is_human:
            self._lookups += [(human("previous"), How.PREVIOUS_SYMBOL.value), (human("alias"), How.ALIAS.value)]
        elif ORGANISMS[organism].mammal:
            self._lookups += [(human(kind), How.HUMAN_GENE_OF_THE_SAME_NAME.value) for kind in ("symbol", "previous")]
            self._lookups += [(human("alias"), How.HUMAN_ALIAS.value)]

    def find(self, key: str) -> _Match:
        if key[0] == "N" and _NO_NAME.fullmatch(key):
            return _UNKNOWN
        if key.isalnum() and key[0] != "X" and not (key.isdecimal() and self._serial_dates):  # Nothing to repair.
            return self._as_written(key, aliases=True)
        symbol = symbol_of_date(key, self._present)
        base = without_copy_number(key)
        if symbol is None and base and (self._serial_dates or not base.isdecimal()):
            symbol = symbol_of_date(base, self._present)
        if symbol is not None and not key[0].isalpha():
            return self._respelled([symbol], How.DATE, aliases=True) if symbol else _AMBIGUOUS
        # Beside PC, the name PC-1 is its repeat and not the alias of ENPP1.
        match = self._respelled([base], How.REPAIRED_NAME, aliases=False) if base in self._present else _UNKNOWN
        if match == _UNKNOWN:
            match = self._as_written(key, aliases=True)
        if match != _UNKNOWN:
            return match
        if symbol is not None:
            return self._respelled([symbol], How.DATE, aliases=True) if symbol else _AMBIGUOUS
        if base.isdecimal() and base in self._present and self._is_human:
            return -1, int(base), How.REPAIRED_NAME.value
        spellings = []
        if "." in key or "_" in key:  # R's make.names turns dashes into dots.
            spellings.append(key.replace(".", "-").replace("_", "-"))
        if key[0] == "X" and key[1:2].isdecimal():  # It also puts an X before a digit.
            spellings.append(key[1:])
        if base:
            spellings += [base, base.replace(".", "-")]
        return self._respelled(spellings, How.REPAIRED_NAME, aliases=base in self._present)

    def _respelled(self, spellings: list[str], way: How, *, aliases: bool) -> _Match:
        for spelling in spellings:
            row, entrez, how = self._as_written(spelling, aliases=aliases)
            if how != _UNKNOWN[2]:
                return row, entrez, max(how, way.value)
        return _UNKNOWN

    def _as_written(self, key: str, *, aliases: bool) -> _Match:
        lookups = self._lookups if aliases or len(self._lookups) == 1 else self._lookups[:-1]  # Aliases come last.
        for lookup, how in lookups:
            row = lookup.get(key)
            if row == AMBIGUOUS:
                return _AMBIGUOUS
            if row is not None:
                is_borrowed = how >= How.HUMAN_GENE_OF_THE_SAME_NAME
                return (-1, gene_table("human").entrez[row], how) if is_borrowed else (row, -1, how)
        return _UNKNOWN
