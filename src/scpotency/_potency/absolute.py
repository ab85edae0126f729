"""Absolute potency for a step that follows any score: the stored one, or else computed and not stored."""

import warnings
from contextlib import suppress
from dataclasses import replace

import numpy as np
from anndata import AnnData

from .._core.scores.hierarchy import PotencyRange
from .._genes import UNNAMED_ORGANISM, GeneOptions
from .._matrix import MatrixOptions, matrix_arguments
from .._results import is_absolute, params_of, score_kind, unsmoothed
from .._utils import loaded, message_of
from .on_model import read_on_model
from .similar_cells import smoothed_potency


class NoScaleError(ValueError):
    """These cells cannot be placed on the absolute scale. The message is a clause that follows "because"."""


def absolute_key(adata: AnnData, score: str) -> str | None:
    """Return the column of absolute potency that a score is, or is the smoothed form of."""
    key = unsmoothed(adata, score)
    is_whole = {f"{key}_se", f"{key}_smoothed"} <= set(adata.obs.columns)
    return key if is_whole and is_absolute(adata, key) else None


def stored_potency(adata: AnnData, score: str) -> PotencyRange | None:
    """Return the stored absolute potency, which is the score's own if it has one."""
    key = absolute_key(adata, score) or absolute_key(adata, "potency")
    if key is None:
        return None
    if not params_of(adata, key, "potency"):  # `ad.concat` drops the record, but not the classes.
        if f"{key}_class" not in adata.obs.columns:
            raise NoScaleError("their potency has no classes, as when the scale does not fit the organism or the genes")
    elif withheld := loaded(adata.uns[key].get("classes_withheld")):
        raise NoScaleError(withheld)
    return potency_range(adata, key)


def potency_range(adata: AnnData, key: str) -> PotencyRange:
    """Read the columns that `tl.potency` wrote under a key."""
    columns = (adata.obs[name] for name in (key, f"{key}_se", f"{key}_smoothed"))
    return PotencyRange.of(*(np.asarray(column, dtype=np.float64) for column in columns))


def computed_potency(
    adata: AnnData, matrix_options: MatrixOptions, gene_options: GeneOptions, n_jobs: int | None
) -> PotencyRange:
    """Score the cells as `tl.potency` would, in silence: the user did not ask for it."""
    try:
        with warnings.catch_warnings(action="ignore", category=UserWarning):
            data = read_on_model(adata, matrix_options, gene_options, n_jobs)
        withheld = data.why_uncalibrated()
        if not withheld:
            scores, keys = data.score()  # A few bad values come to light only once every cell is read.
    except (KeyError, ValueError) as problem:
        cause = message_of(problem).cause.split(". ")[0].rstrip(".")
        raise NoScaleError(f"potency cannot be computed ({cause})") from None
    if withheld:
        raise NoScaleError(withheld)
    smoothed = smoothed_potency(data, scores, keys, None, None, n_steps=1)
    return PotencyRange.of(scores.potency, scores.standard_errors, smoothed)


def potency_beside(adata: AnnData, score: str, matrix_options: MatrixOptions, n_jobs: int | None) -> PotencyRange:
    """Compute potency from the matrix that a score read, if that is known. It may since have been logged or cut."""
    params = params_of(adata, score, str(score_kind(adata, score)))
    organism = str(params.get("organism", UNNAMED_ORGANISM))
    genes = GeneOptions.of(adata, "auto" if organism == UNNAMED_ORGANISM else organism, None, None)
    reading = replace(matrix_options, target_sum=None)
    if "matrix" not in params:
        return computed_potency(adata, reading, genes, n_jobs)
    same_matrix = replace(MatrixOptions(target_sum=None), **matrix_arguments(str(params["matrix"])))
    for options in (same_matrix, reading):
        with suppress(NoScaleError):
            return computed_potency(adata, options, genes, n_jobs)
    # The values do not show their scale, so the user will have stated it.
    as_stated = replace(same_matrix, scale=params["scale"], pseudocount=params.get("pseudocount", 1))
    return computed_potency(adata, as_stated, genes, n_jobs)
