"""Read numbers with a decimal point or comma, and never guess what 1,234 means."""

import re
from dataclasses import dataclass
from itertools import compress

import numpy as np

from .tables import MISSING, Line, TextTable

SHORT_TEXT = "S28"  # Room for a float64 written in full.

_NUMBER = re.compile(r"[-+−]?[.,]?\d[\d.,'’ \xa0\u202f]*(?:[eE][-+]?\d+)?")
_GROUPED = {mark: re.compile(rf"[-+]?[1-9]\d{{0,2}}(?:[{mark}'’ \xa0\u202f]\d{{3}})+(?![\d{mark}])") for mark in ".,"}
_OTHER = {".": ",", ",": "."}


def is_number(text: str) -> bool:
    """Tell what is meant as a number, in any locale."""
    return bool(_NUMBER.fullmatch(text))


@dataclass(frozen=True)
class Numbers:
    """How a table spells its numbers."""

    file: str
    names: list[str]  # Of the columns with values.
    decimal: str
    is_certain: bool  # Only then may the other mark be taken to group thousands.

    @classmethod
    def of(cls, table: TextTable, lines: list[Line], is_value: np.ndarray, stated: str | None) -> "Numbers":
        """Settle the decimal mark from the first lines: it is the one that cannot be grouping thousands."""
        names = list(compress(table.header, is_value))
        if stated:
            return cls(table.name, names, stated, is_certain=True)
        doubtful = None
        for line in lines:
            for text in dict.fromkeys(compress(table.fields(line), is_value)):
                mark = max(".,", key=text.rfind)
                if mark in text and is_number(text):
                    if not _GROUPED[mark].fullmatch(text):
                        return cls(table.name, names, mark, is_certain=True)
                    if mark == "," or table.separator == ";":
                        doubtful = doubtful or (line.number, text)
        if doubtful:
            raise ValueError(_ambiguous(table.name, *doubtful))
        return cls(table.name, names, ".", is_certain=False)

    def convert(self, texts: np.ndarray) -> np.ndarray:
        """Return the values of an array of `SHORT_TEXT`, or raise if any needs a closer look."""
        beginnings = texts.view(np.uint32)[:, :: texts.itemsize // 4]
        zeros = np.array([b"0", f"0{self.decimal}0".encode()], "S4").view(np.uint32)
        filled = (beginnings != zeros[0]) & (beginnings != zeros[1])  # Converting is slow, and most values are zero.
        chosen = texts[filled]
        letters = chosen.view(np.uint8)
        if letters[texts.itemsize - 1 :: texts.itemsize].any() or (letters == ord(_OTHER[self.decimal])).any():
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
        if is_number(text) and not self.is_certain:
            raise ValueError(_ambiguous(self.file, line, text))
        raise ValueError(
            f"{place} has {text[:40]!r}, which is no number. Correct it, or name labels with --annotation."
        )

    def _value(self, text: str) -> float:
        other = _OTHER[self.decimal]
        if (self.is_certain or other not in text) and (grouped := _GROUPED[other].match(text)):
            text = re.sub(r"[^-\d]", "", grouped[0]) + text[grouped.end() :]
        if other in text or not is_number(text):
            return np.nan
        try:
            return float(text.replace(",", ".").replace("−", "-"))
        except ValueError:
            return np.nan


def _ambiguous(file: str, line: int, text: str) -> str:
    return (
        f"Line {line} of {file} has {text!r}, whose mark may be decimal or group thousands. Pass --decimal '.' or ','."
    )
