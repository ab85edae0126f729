"""Tell genes from antibodies, guides, peaks, spike-ins and control probes."""

import re
from functools import lru_cache

import numpy as np
import pandas as pd

_TYPE_COLUMNS = {"feature_types", "feature_type", "feature_biotype", "modality"}
_GENE_TYPE = re.compile(r"gene[ _]expression|gex", re.IGNORECASE)
_OTHER_TYPE = re.compile(
    r".*(antibod|antigen|crispr|guide|peak|atac|multiplex|hashtag|spike|control|codeword|protein[ _]expression).*"
    r"|ab|adt|hto|cmo|prot|protein|[s]?grna|custom|synthetic",
    re.IGNORECASE,
)
_OTHER_NAME = re.compile(
    r"(?:[a-z0-9]+_+)?ERCC[-_.]\d{5}|SIRV\d|RNA[-_]SPIKE"  # Spike-ins; ERCC1 is a gene.
    r"|(?:chr\w+?|\d\d?|[XY]|(?:GL|KI|JH)[\d.]+)[-:_]\d+[-_]\d+$"  # Peaks.
    r"|(?:ADT|HTO|CITE|sgRNA|gRNA)[-_:]|Hashtag|.*?(?:TotalSeq|[-_.]ADT$|\|pAbO$)"
    r"|NegControl|NegPrb|BLANK[-_]\d|(?:Unassigned|Deprecated)Codeword"
    r"|X?_*(?:no_feature|too_low_aQual|not_aligned|alignment_not_unique)$|X?__ambiguous$"  # HTSeq's tallies.
    r"|N_(?:unmapped|multimapping|noFeature|ambiguous)$",  # STAR's.
    re.IGNORECASE,
)


def is_gene(var: pd.DataFrame) -> np.ndarray:
    """Return which features are genes, by their stated type and by their names."""
    genes = _named_like_genes(tuple(var.index.tolist())).copy()
    for column in var.columns:
        if str(column).lower() in _TYPE_COLUMNS:
            codes, types = pd.factorize(var[column])
            genes &= np.array([*_gene_types([str(kind).strip() for kind in types]), True])[codes]
    return genes


def _gene_types(types: list[str]) -> list[bool]:
    # 10x names one type as genes. Other sources list biotypes in the same column, nearly all of which are genes.
    stated = [bool(_GENE_TYPE.fullmatch(kind)) for kind in types]
    if any(stated):
        return [gene or kind.lower() in ("", "nan") for gene, kind in zip(stated, types, strict=True)]
    return [not _OTHER_TYPE.fullmatch(kind) for kind in types]


@lru_cache(maxsize=4)
def _named_like_genes(names: tuple) -> np.ndarray:
    return np.array([match is None for match in map(_OTHER_NAME.match, map(str, names))], dtype=bool)
