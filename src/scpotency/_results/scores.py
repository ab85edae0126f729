"""Choose the score that an analysis follows, and read it."""

import numpy as np
import pandas as pd
from anndata import AnnData

from .._utils import InPython, Message, logger, warn
from .kinds import SCORES
from .records import is_rewritten, kind_of, obs_column, params_of

STATE_KEY = "potency_state"

_FOLLOW_A_SCORE = ("potency_states", "landmarks", "potency_root")


def resolve_score(adata: AnnData, score: str | None, *, state_key: str = STATE_KEY, default: str | None = None) -> str:
    """Return `score` or, for `None`, the score of the stored states, else `potency`, else the only score present.

    Among several others, the papers' own is taken, so that `tl.ccat` beside it changes no analysis.
    `state_key` names the states, landmarks or root that the caller builds on, whose score comes first.
    `default` is for a caller that computes a score where there is none.
    """
    if score is None:
        score = _default_score(adata, state_key, default)
        logger.info("Using the score %r.", score)
    if kind_of(adata, score) == "potency" and "model" not in params_of(adata, score, "potency"):
        cause = f"The column {score!r} is the relative score of scpotency 0.1: only its order has a meaning."
        warn(Message(cause, InPython("Run scp.tl.potency again for the absolute scale.")))
    return score


def resolve_state_score(adata: AnnData, score: str | None, state_key: str, *, assume: str | None = None) -> str:
    """Return the score for a step that builds on states or landmarks, which must not be paired with a guess.

    `assume` is taken among several scores if the states have lost their record.
    """
    if score is None and state_key in adata.obs.columns:
        followed, present = _followed_scores(adata, state_key), _present_scores(adata)
        if followed and followed[0] not in adata.obs.columns:
            raise KeyError(f"{state_key!r} follows {followed[0]!r}, which adata.obs has lost. Name one with score=.")
        if not followed and len(present) > 1 and assume not in present:
            raise ValueError(f"{state_key!r} may follow any of the scores {', '.join(present)}. Name one with score=.")
    return resolve_score(adata, score, state_key=state_key)


def _followed_scores(adata: AnnData, state_key: str) -> list[str]:
    earlier = [params_of(adata, key, kind).get("score") for key in (state_key, STATE_KEY) for kind in _FOLLOW_A_SCORE]
    return [str(name) for name in earlier if name is not None]


def _present_scores(adata: AnnData) -> list[str]:
    return [str(name) for name in adata.obs.columns if score_kind(adata, name)]


def _default_score(adata: AnnData, state_key: str, default: str | None) -> str:
    followed = [name for name in _followed_scores(adata, state_key) if name in adata.obs.columns]
    present = _present_scores(adata)
    preferred = [name for name in ("potency", "signalling_entropy") if name in present]
    if followed or preferred:
        return [*followed, *preferred][0]
    if len(present) > 1:
        raise ValueError(f"adata.obs has several scores: {', '.join(present)}. Choose one with score=.")
    if present:
        return present[0]
    if default is None:
        raise KeyError("adata.obs has no score. Run scp.tl.potency first, or name a column of numbers with score=.")
    return default


def score_kind(adata: AnnData, column: str) -> str | None:
    """Tell which of our scores a column holds: by its record or, as `ad.concat` drops that, by its name."""
    kind = kind_of(adata, column)
    if kind in SCORES and is_rewritten(adata, column):
        kind = None
    if kind is None and column in SCORES and pd.api.types.is_numeric_dtype(adata.obs.dtypes.get(column)):
        return column
    return kind if kind in SCORES else None


def is_absolute(adata: AnnData, column: str) -> bool:
    """Tell potency on the learnt scale from format 1's relative score, or the user's values, under the same name."""
    if column not in adata.obs.columns or score_kind(adata, column) != "potency":
        return False
    if kind_of(adata, column) is None:
        return f"{column}_se" in adata.obs.columns
    return "model" in params_of(adata, column, "potency") and not is_rewritten(adata, column)


def unsmoothed(adata: AnnData, column: str) -> str:
    """Return the column of absolute potency that this one is the smoothed form of, or else the column itself."""
    key = column.removesuffix("_smoothed")
    return key if is_absolute(adata, key) else column


def score_values(adata: AnnData, score: str) -> np.ndarray:
    """Return a numeric column of `obs` as float64, NaN where a cell has no score."""
    column = obs_column(adata, score, argument="score")
    if not pd.api.types.is_numeric_dtype(column):
        raise TypeError(f"adata.obs[{score!r}] holds {column.dtype}. Pass a column of numbers as score=.")
    values = column.to_numpy(dtype=np.float64, na_value=np.nan, copy=True)
    if np.isinf(values).any():
        raise ValueError(f"adata.obs[{score!r}] has infinite values. Set them to NaN to leave those cells out.")
    if np.isnan(values).all():
        raise ValueError(f"No cell has a value in the column {score!r}. Compute the score on cells with counts.")
    return values
