"""What comparisons between conditions warn of."""

import pandas as pd

from .._obs import Groups
from .._utils import Message, Remedy, warn

_NOTABLE_SHARE = 0.5  # Of a difference.


def warn_of_single_samples(samples: Groups) -> None:
    cause = (
        f"The column {samples.column!r} has too few samples in these groups to tell a difference between groups from "
        "one between samples, so there are no p-values or intervals."
    )
    warn(Message(cause, Remedy("For p-values that describe these cells alone, pass {sample_key}.", sample_key=False)))


def warn_of_depth(table: pd.DataFrame, score: str) -> None:
    """Say why a difference that looks clear is not significant: its interval would exclude 0 but for depth."""
    effect = table["depth_effect"]
    low, high = table["ci_low"] + effect.clip(lower=0), table["ci_high"] + effect.clip(upper=0)
    is_explained = (low * high > 0) & (table["ci_low"] * table["ci_high"] <= 0)
    if count := (is_explained & (effect / table["difference"] > _NOTABLE_SHARE)).sum():
        warn(
            f"The groups differ in depth of sequencing, which could explain {count} of {len(table)} differences in "
            f"{score!r}. The intervals and p-values allow for that; 'depth_effect' gives the amount."
        )
