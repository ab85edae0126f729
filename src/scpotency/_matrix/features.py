"""Tell genes from antibodies, guides, peaks, spike-ins and control probes."""

import re
from functools import lru_cache

import numpy as np
import pandas as pd

_TYPE_COLUMNS = {"feature_types", "feature_type", "feature_biotype", "modality"}
_NAME_COLUMN = re.compile(r"_index|(gene|feature)?_?(name|symbol|id)?s?")
_GENE_TYPE = re.compile(r"gene[ _]expression|gex", re.IGNORECASE)
_OTHER_TYPE = re.compile(
    r".*(antibod|antigen|crispr|guide|peak|atac|multiplex|hashtag|spike|control|codeword|protein[ _]expression).*"
    r"|ab|adt|hto|cmo|prot|protein|[s]?grna|custom|synthetic",
    re.IGNORECASE,
)
# These run once over all upper-case names, a line each. Beginning with a literal makes a search fast.
_OTHER_NAMES = [
    re.compile(pattern, re.MULTILINE)
    for pattern in (
        r"\n(?:SIRV\d|RNA[-_]SPIKE"
        r"|(?:CHR\w+?|\d\d?|[XY]|(?:GL|KI|JH)[\d.]+)[-:_]\d+[-_]\d{3,}$"  # Peaks.
        r"|(?:ADT|HTO|CITE|SGRNA|GRNA)[-_:]|HASHTAG"
        r"|NEGCONTROL|NEGPRB|BLANK[-_]\d|(?:UNASSIGNED|DEPRECATED)CODEWORD"
        r"|X?_*(?:NO_FEATURE|TOO_LOW_AQUAL|NOT_ALIGNED|ALIGNMENT_NOT_UNIQUE|_AMBIGUOUS)$"  # HTSeq's totals.
        r"|N_(?:UNMAPPED|MULTIMAPPING|NOFEATURE|AMBIGUOUS)$)",  # STAR's.
        r"ERCC[-_.]\d{5}",  # ERCC1 is a gene.
        r"TOTALSEQ",
        r"ADT(?<=[-_.]ADT)$",
        r"\|PABO$",
    )
]


def is_gene(var: pd.DataFrame) -> np.ndarray:
    """Return which features are genes, by their stated type and by their names."""
    genes = _named_like_genes(tuple(var.index.tolist())).copy()
    numbered = len(var) and str(var.index[0]).isdecimal()
    for label, column in var.items():
        name = re.sub(r"-\d+$", "", str(label).lower()).replace(".", "_")  # Concatenation leaves feature_types-0.
        if name in _TYPE_COLUMNS or name == "type":  # Bioconductor's Type, but the word may mean anything.
            codes, types = pd.factorize(column)
            kinds = [str(kind).strip() for kind in types]
            is_gene_type = np.array(_gene_types(kinds, only_10x=name == "type"), dtype=bool)
            genes &= ~np.isin(codes, np.flatnonzero(~is_gene_type))  # A feature without a type may be a gene.
        elif numbered and _NAME_COLUMN.fullmatch(name):
            genes &= _named_like_genes(tuple(column.tolist()))
    return genes


def _gene_types(types: list[str], *, only_10x: bool) -> list[bool]:
    # 10x names one type as genes. Other sources list biotypes in the same column, nearly all of which are genes.
    stated = [bool(_GENE_TYPE.fullmatch(kind)) for kind in types]
    if any(stated):
        return [gene or kind.lower() in ("", "nan") for gene, kind in zip(stated, types, strict=True)]
    return [only_10x or not _OTHER_TYPE.fullmatch(kind) for kind in types]


@lru_cache(maxsize=8)
def _named_like_genes(names: tuple) -> np.ndarray:
    lines = [str(name).upper() for name in names]
    text = "\n" + "\n".join(lines)
    hits = [match.start() for pattern in _OTHER_NAMES for match in pattern.finditer(text)]
    genes = np.ones(len(names), dtype=bool)
    if hits:
        genes[np.searchsorted(np.cumsum([len(line) + 1 for line in lines]), hits, side="right")] = False
    return genes
