"""Read numbers with a decimal point or comma, and never guess what 1,234 means."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import compress

import numpy as np
import pandas as pd

from .._utils import Message, Remedy
from .tables import MISSING, Line, TextTable

SHORT_TEXT = "S28"  # Room for a float64 written in full.

_NUMBER = re.compile(r"[-+−]?[.,]?\d[\d.,'’ \xa0\u202f]*(?:[eE][-+]?\d+)?")
_GROUPED = {mark: re.compile(rf"[-+]?[1-9]\d{{0,2}}(?:[{mark}'’ \xa0\u202f]\d{{3}})+(?![\d{mark}])") for mark in ".,"}
_OTHER = {".": ",", ",": "."}


def is_number(text: str) -> bool:
    """Tell what is meant as a number, in any locale."""
    return bool(_NUMBER.fullmatch(text))


def decimal_mark(texts: Iterable[str]) -> str | None:
    """Return the decimal mark, if a number shows it: a mark that cannot be grouping thousands."""
    for text in texts:
        mark = max(".,", key=text.rfind)
        if mark in text and is_number(text) and not _GROUPED[mark].fullmatch(text):
            return mark
    return None


def is_doubtful(text: str, separator: str) -> bool:
    """Tell 1,234, and also 1.234 among semicolons, which are usual where points group thousands."""
    marks = ",." if separator == ";" else ","
    return any(mark in text and _GROUPED[mark].fullmatch(text) for mark in marks)


def plain_number(text: str, decimal: str | None) -> str:
    """Spell a number as Python does, or return empty text. Thousands are grouped only by a known mark."""
    other = _OTHER[decimal or "."]
    text = text.replace("−", "-")
    grouped = _GROUPED[other].match(text)
    if grouped and (decimal or other not in text):
        text = re.sub(r"[^-\d]", "", grouped[0]) + text[grouped.end() :]
    return "" if other in text else text.replace(",", ".")


def ambiguous(place: str, text: str) -> Message:
    """Ask for the decimal mark."""
    cause = f"{place} has {text!r}, whose mark may be decimal or group thousands."
    return Message(cause, Remedy("Give the decimal mark, '.' or ',', with {decimal}."))


@dataclass(frozen=True)
class Numbers:
    """How a table spells its numbers."""

    file: str
    names: list[str]  # Of the columns with values.
    decimal: str | None  # If no value shows it, a point is decimal, and a comma is refused.

    @classmethod
    def of(cls, table: TextTable, lines: list[Line], is_value: np.ndarray, stated: str | None) -> "Numbers":
        """Settle the decimal mark from the first lines."""
        names = list(compress(table.header, is_value))
        if stated:
            return cls(table.name, names, stated)
        doubts, has_counts = [], False
        for line in lines:
            spellings = dict.fromkeys(compress(table.fields(line), is_value))
            texts = [text for text in spellings if not text.isdecimal()]
            has_counts = has_counts or any(text.isdecimal() and len(text) == 3 for text in spellings)
            if mark := decimal_mark(texts):
                return cls(table.name, names, mark)
            doubts += [(line.number, text) for text in texts if is_doubtful(text, ";")][:1]
        if not has_counts:  # Among counts such as 707, 1.234 is in doubt whatever the separator.
            doubts = [(number, text) for number, text in doubts if is_doubtful(text, table.separator)]
        if doubts:
            number, text = doubts[0]
            raise ValueError(ambiguous(f"Line {number} of {table.name}", text))
        return cls(table.name, names, None)

    def convert(self, texts: np.ndarray) -> np.ndarray:
        """Return the values of an array of `SHORT_TEXT`, or raise if any needs a closer look."""
        decimal = self.decimal or "."
        beginnings = texts.view(np.uint32)[:, :: texts.itemsize // 4]
        zeros = np.array([b"0", f"0{decimal}0".encode()], "S4").view(np.uint32)
        filled = (beginnings != zeros[0]) & (beginnings != zeros[1])  # Converting is slow, and most values are zero.
        chosen = texts[filled]
        letters = chosen.view(np.uint8)
        if letters[texts.itemsize - 1 :: texts.itemsize].any() or (letters == ord(_OTHER[decimal])).any():
            raise ValueError("A value is cut off, or has its thousands grouped.")
        letters[letters == ord(",")] = ord(".")
        values = np.zeros(texts.shape, np.float32)
        values[filled] = chosen.astype(np.float32)
        if not np.isfinite(values).all():
            raise ValueError("A value is not finite.")
        return values

    def parse(self, texts: list[str], line: int) -> np.ndarray:
        """Return a line's values, or say which is no number."""
        values = {text: self._value(text) for text in set(texts)}
        row = np.array(list(map(values.get, texts)), dtype=np.float32)
        if np.isfinite(row).all():
            return row
        column = int(np.isfinite(row).argmin())
        text, place = texts[column], f"Line {line} of {self.file}, column {self.names[column]!r},"
        if text in MISSING:
            raise ValueError(f"{place} has no value ({text!r}). Write 0 where nothing was detected, or remove the row.")
        if is_number(text) and not self.decimal:
            raise ValueError(ambiguous(f"Line {line} of {self.file}", text))
        cause = f"{place} has {text[:40]!r}, which is no number. Correct it."
        raise ValueError(Message(cause, Remedy("If it is a label, name its row or column with {annotations}.")))

    def column(self, texts: pd.Series) -> np.ndarray:
        """Return the values of categories of text that are indexed by their lines, or say which is no number."""
        spellings, codes = texts.cat.categories.to_numpy(), texts.cat.codes.to_numpy()
        try:
            return self.convert(spellings.astype(SHORT_TEXT)[None])[0, codes]
        except ValueError:
            values = np.array([self._value(text) for text in spellings], dtype=np.float32)[codes]
        for row in np.flatnonzero(~np.isfinite(values))[:1]:
            self.parse([texts.iloc[row]], texts.index[row])
        return values

    def _value(self, text: str) -> float:
        try:
            return float(plain_number(text, self.decimal)) if is_number(text) else np.nan
        except ValueError:
            return np.nan
