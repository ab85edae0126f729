"""Absolute potency for a step that follows any score: the stored one, or else computed and not stored."""

import warnings
from ast import literal_eval

import numpy as np
from anndata import AnnData

from .._core.scores.hierarchy import PotencyRange
from .._genes import GeneOptions
from .._matrix import MatrixOptions
from .._results import is_absolute, params_of, score_kind
from .._utils import loaded, message_of
from .on_model import read_on_model
from .similar_cells import smoothed_potency


class NoScaleError(ValueError):
    """These cells cannot be placed on the absolute scale. The message is a clause that follows "because"."""


def absolute_key(adata: AnnData, score: str) -> str | None:
    """Return the column of absolute potency that a score is, or is the smoothed form of."""
    key = score.removesuffix("_smoothed")
    is_whole = {f"{key}_se", f"{key}_smoothed"} <= set(adata.obs.columns)
    return key if is_whole and is_absolute(adata, key) else None


def stored_potency(adata: AnnData, score: str) -> PotencyRange | None:
    """Return the stored absolute potency, which is the score's own if it has one."""
    key = absolute_key(adata, score) or absolute_key(adata, "potency")
    if key is None:
        return None
    if params_of(adata, key, "potency") and (withheld := loaded(adata.uns[key].get("classes_withheld"))):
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
    except (KeyError, ValueError) as problem:
        cause = message_of(problem).cause.split(". ")[0].rstrip(".")
        raise NoScaleError(f"potency cannot be computed ({cause})") from None
    if withheld := data.why_uncalibrated():
        raise NoScaleError(withheld)
    scores, keys = data.score()
    smoothed = smoothed_potency(data, scores, keys, None, None, n_steps=1)
    return PotencyRange.of(scores.potency, scores.standard_errors, smoothed)


def options_of_score(adata: AnnData, score: str) -> tuple[MatrixOptions, GeneOptions]:
    """Return the options that read the data as one of our scores did."""
    params = params_of(adata, score, str(score_kind(adata, score)))
    genes = GeneOptions.of(adata, str(params.get("organism", "auto")), None, None)
    if "matrix" not in params:
        return MatrixOptions(target_sum=None), genes
    name = str(params["matrix"])
    layer = literal_eval(name.removeprefix("layers"))[0] if name.startswith("layers[") else None
    return MatrixOptions(layer, name == "raw", params["scale"], params.get("pseudocount", 1), None), genes
