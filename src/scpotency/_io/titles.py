"""Tell the columns and rows of a table that are annotations from the samples that are named like one."""

import re
from collections.abc import Collection, Mapping

import numpy as np
import pandas as pd

from .._text.numbers import decimal_mark, plain_number
from .._text.tables import MISSING

_COORDINATES = ("start", "end", "stop", "position")
_TOTALS = ("total", "count", "counts")
_OF_SAMPLES = ("sample", "cell", "donor", "patient", "batch", "plate", "replicate", "condition", "stage", "day", "time")
_DOUBTFUL = (*_COORDINATES, *_TOTALS, *_OF_SAMPLES, "point", "age", "ref", "tx")
_LOCUS = re.compile(r"chr|chrom|chromosome|chromosome[ ._]name|seqnames?|scaffold|contig|strand", re.IGNORECASE)
# A name made of these words alone labels an annotation, even one that holds numbers.
_ANNOTATION = re.compile(
    rf"(?:(?:{'|'.join(_DOUBTFUL)}|gene|feature|transcript|exon|entrez|ensembl|ncbi|hgnc|probe|symbol|name|id|index"
    r"|description|chr|chrom|chromosome|strand|length|width|size|effective|barcode|cluster|clusters|seurat|leiden"
    r"|louvain|label|group|type|n_?counts?|n_?genes?|n_?features?|n_?umis?|_rna|percent[._]mito?|percent[._]mt"
    r"|(?:umap|t-?sne)_\d|unnamed: 0)[ ._]?)+",
    re.IGNORECASE,
)
_ROUNDING = 0.01  # Of a total, and the values that it adds.
_FAR_LARGER = 100


def is_annotation(title: str) -> bool:
    """Tell a title that is usual for an annotation."""
    return len(title) < 40 and bool(_ANNOTATION.fullmatch(title.lstrip("# ")))


def may_be_sample(title: str) -> bool:
    """Tell those among them that samples have too, such as END for endothelium."""
    return title.lower() in _DOUBTFUL


def samples_among(
    candidates: Mapping[str, np.ndarray], titles: Collection[str], totals: np.ndarray, n_samples: int
) -> list[str]:
    """Return the candidates that nothing shows to be annotations.

    `candidates` and `totals`, the sums over the `n_samples` certain samples, have a value for each of some genes.
    """
    numeric = {title: values for title, values in candidates.items() if np.isfinite(values).mean() > 0.5}
    has_loci = any(_LOCUS.fullmatch(title.lstrip("# ")) for title in titles) or _has_intervals(numeric)
    usual_value = max(1, totals.mean() / n_samples) if n_samples else np.inf

    def is_shown(title: str, values: np.ndarray) -> bool:
        if title.lower() in _COORDINATES:
            return has_loci or bool(np.nanmedian(values) > _FAR_LARGER * usual_value and (values != 0).mean() > 0.95)
        return title.lower() in _TOTALS and n_samples > 1 and _is_total(values, totals)

    return [title for title, values in numeric.items() if not is_shown(title, values)]


def rough_numbers(texts: np.ndarray) -> np.ndarray:
    """Return an array of text as numbers, with NaN for any other text. It serves as evidence only."""
    codes, spellings = pd.factorize(texts.ravel())
    mark = decimal_mark(spellings) or "."
    plain = ["" if text in MISSING else plain_number(text, mark) for text in spellings]
    numbers = pd.to_numeric(pd.Series(plain, dtype=object), errors="coerce").to_numpy(float)
    return numbers[codes].reshape(texts.shape)


def _has_intervals(candidates: Mapping[str, np.ndarray]) -> bool:
    """Tell a start and an end from two samples, of which neither is the larger in every gene."""
    columns = {title.lower(): values for title, values in candidates.items()}
    start, end = columns.get("start"), columns.get("end", columns.get("stop"))
    if start is None or end is None:
        return False
    return not (end < start).any() and (end > start).mean() > 0.9


def _is_total(values: np.ndarray, totals: np.ndarray) -> bool:
    """Tell a total, which may be of more samples than the table still has, but not of fewer."""
    return not (values < totals * (1 - _ROUNDING) - _ROUNDING).any()
