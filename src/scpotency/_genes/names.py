"""Take gene names apart, whatever the organism: genome prefix, Ensembl ID, and symbol or Entrez ID."""

import os
import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property, lru_cache

import numpy as np
import pandas as pd

from .._utils import some_positions
from ..datasets._gene_tables import gene_table

_ID = r"ENS[A-Z]{0,4}G(?:\d{11}|R\d{10})|FBGN\d{7}|WBGENE\d{8}"
_ANY_ID = re.compile(rf"({_ID})(?:\.\d+)?(?:_PAR_Y)?(?:-\d+$)?")
_ONLY_IDS = re.compile(r"(?:ENS[A-Z]{0,4}G[\dR]\d{10}(?:\.\d+)?\n)*+")
_GENOME = re.compile(
    r"(?:GRC[hmrz]\d+(?:\.p?\d+)?|hg(?:19|38)|mm(?:9|10|39)|rn[67]|danRer\d+)(?:[-_]20\d\d[-_]A)?(?:[-_.]premrna)?[-_.]+",
    re.IGNORECASE,
)
# Chromosome tags (Actb__chr5), the Entrez IDs of TCGA (ACTB|60) and DepMap (ACTB (60)), integers that became floats.
_TAIL = re.compile(r"(?:__chr[\w.]+|\|\d+| \(\d+\)|\.0)$", re.MULTILINE | re.IGNORECASE)
_STRING_TAXON = re.compile(r"^\d+\.(?=ENS[A-Z]*P\d|FBpp)", re.MULTILINE)
_PADDING = " \t\r\xa0\ufeff\"'"
_COPY_NUMBER = re.compile(r"(.+)[-._]\d{1,2}")

MINOR_SHARE = 0.05  # Fewer features than this from a second genome are a virus or transgenes, not a second organism.


@dataclass(frozen=True, eq=False)
class Names:
    """One identifier for each feature, taken apart. A part that is absent is empty text."""

    given: tuple[str, ...]
    ids: list[str]  # Ensembl gene IDs, upper-case, without version.
    words: list[str]  # What is left: a symbol, a number, or anything else.
    genomes: tuple[str, ...]  # The prefixes of whole genomes.

    @cached_property
    def keys(self) -> list[str]:
        """The words in upper case."""
        return "\n".join(self.words).upper().split("\n") if self.words else []

    @cached_property
    def key_set(self) -> frozenset[str]:
        return frozenset(self.keys) - {""}

    @cached_property
    def n_case_variants(self) -> int:
        """How many words differ from another by case alone."""
        return len(set(self.words) - {""}) - len(self.key_set)

    @cached_property
    def is_numeric(self) -> bool:
        """Whether most words are whole numbers."""
        return 2 * sum(map(str.isdecimal, self.key_set)) >= max(1, len(self.key_set))

    @cached_property
    def numbers(self) -> np.ndarray:
        """The words that could be Entrez IDs, else 0. Row numbers, and stray numbers among symbols, are none."""
        numbers = np.zeros(len(self.words), dtype=np.int64)
        if not any(map(str.isdecimal, self.words)):
            return numbers
        where = [i for i, word in enumerate(self.words) if word.isdecimal() and len(word) < 11]
        numbers[where] = [int(self.words[i]) for i in where]
        if where and _are_row_numbers(np.unique(numbers[where])):
            numbers[:] = 0
        elif not self.is_numeric:
            numbers[gene_table("human").rows_of(numbers) < 0] = 0
        return numbers


def as_text(values: pd.Index | pd.Series | Iterable) -> tuple[str, ...]:
    """Return identifiers of any type as text, empty where they are missing."""
    items = values.tolist() if isinstance(values, pd.Index | pd.Series | np.ndarray) else list(values)
    if set(map(type, items)) <= {str}:
        return tuple(items)
    return tuple("" if pd.isna(item) else _one_as_text(item) for item in items)


def _one_as_text(item: object) -> str:
    if isinstance(item, bytes):
        return item.decode()
    return str(int(item)) if isinstance(item, float) and item.is_integer() else str(item)


@lru_cache(maxsize=16)
def parse_names(given: tuple[str, ...]) -> Names:
    """Take names apart. Equal names give the same object, by which later steps cache their work."""
    if not given:
        return Names(given, [], [], ())
    words, text = list(given), "\n".join(given)
    if any(mark in text for mark in _PADDING) or text.count("\n") >= len(given):
        words = [name.replace("\n", " ").strip(_PADDING) for name in given]
        text = "\n".join(words)
    genomes = _genome_prefixes(words)
    if genomes:
        text = re.sub(f"(?m)^(?:{'|'.join(map(re.escape, genomes))})", "", text)
    if any(mark in text for mark in ("__", "|", "(", ".0")):
        text = _TAIL.sub("", text)
    if ".ENS" in text or ".FBpp" in text:
        text = _STRING_TAXON.sub("", text)
    words, upper = text.split("\n"), text.upper()
    ids = [""] * len(words)
    if _ONLY_IDS.fullmatch(upper + "\n"):
        ids, words = [name.partition(".")[0] for name in upper.split("\n")], ids
    elif any(start in upper for start in ("ENS", "FBGN", "WBGENE")):
        for i, key in enumerate(upper.split("\n")):
            match = _ANY_ID.search(key) if len(key) > 10 else None
            if match:
                beside_id = words[i][: match.start()] or words[i][match.end() :]
                ids[i], words[i] = match[1], beside_id.strip("_|:-.,; ()")
    if "ENSGR" in upper:  # Older GENCODE releases mark the Y chromosome's copy of a gene so.
        ids = [id_.replace("ENSGR", "ENSG0") for id_ in ids]
    return Names(given, ids, words, genomes)


def without_copy_number(key: str) -> str:
    """Return a name without the suffix that anndata (-1) or R (.1, _1) gives to a repeat; else empty text."""
    match = _COPY_NUMBER.fullmatch(key)
    return match[1] if match else ""


def _genome_prefixes(names: list[str]) -> tuple[str, ...]:
    """Find the prefixes that many names share, and after which genes follow."""
    sample = [names[i] for i in some_positions(len(names), 1000)]
    least = MINOR_SHARE * len(sample)
    known = Counter(match[0] for match in map(_GENOME.match, sample) if match)
    prefixes = [prefix for prefix, count in known.items() if count >= least]
    others = [name for name in sample if "_" in name and not _GENOME.match(name)]
    for head, count in Counter(name.partition("_")[0] for name in others).items():
        if count >= max(least, 3):
            group = [name for name in others if name.startswith(f"{head}_")]
            prefix = os.path.commonprefix(group).rpartition("_")[0] + "_"  # noqa: RUF071
            rests = [name.removeprefix(prefix).upper() for name in group]
            symbols = gene_table("human").lookup("symbol")
            if 5 * sum(rest in symbols or bool(_ANY_ID.match(rest)) for rest in rests) >= len(rests):
                prefixes.append(prefix)
    return tuple(sorted(prefixes, key=len, reverse=True))


def _are_row_numbers(numbers: np.ndarray) -> bool:
    """Recognise 0, 1, 2, ..., also after filtering. Entrez IDs are sparse, and nearly all of them are in use."""
    if numbers[0] == 0 and numbers[-1] < 100 * len(numbers):
        return True
    if len(numbers) > 3 and numbers[0] == 1 and numbers[-1] == len(numbers):
        return True
    dense = numbers[0] < 10_000 and numbers[-1] < min(100 * len(numbers), 100_000)
    return bool(dense and np.mean(gene_table("human").rows_of(numbers) >= 0) < 0.9)
