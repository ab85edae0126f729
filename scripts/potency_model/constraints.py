"""Turn labels into bounds on the profiles' scores and on their differences.

A constraint is a row of a table: the score of profile `high`, less that of profile `low` unless it is -1, should lie
between `floor` and `ceiling`. Levels and orders each have a total weight of 1.
"""

import numpy as np
import pandas as pd

from scpotency._core.scores.potency import CLASSES

_LOW_CONFIDENCE = 0.5


def level_weights(obs: pd.DataFrame) -> pd.Series:
    """Weigh all classes alike, and keep an atlas from outweighing the small studies. Without a class, 0."""
    cells = [obs["study"], obs["level"]]
    weights = _confidence(obs).where(obs["level"].notna())
    weights /= np.sqrt(weights.groupby(cells).transform("size"))
    weights /= np.sqrt(weights.groupby(cells).transform("sum").clip(lower=1))
    weights /= weights.groupby(obs["level"]).transform("sum")
    return (weights / weights.sum()).fillna(0)


def levels(obs: pd.DataFrame) -> pd.DataFrame:
    """Hold each profile at its class. The two ends of the scale are open: nothing is too differentiated."""
    known = obs["level"].dropna()
    floor = known.where(known > 0, -np.inf)
    ceiling = known.where(known < len(CLASSES) - 1, np.inf)
    weight = level_weights(obs)[known.index]
    return pd.DataFrame({"high": known.index, "low": -1, "floor": floor, "ceiling": ceiling, "weight": weight})


def orders(obs: pd.DataFrame) -> pd.DataFrame:
    """Keep the more potent of two profiles ahead, within one source and lineage, where the protocol cancels out."""
    groups = obs[obs["lineage"] != "other"].groupby(["source", "lineage"], observed=True)
    pairs = pd.concat([_ordered_pairs(group) for _, group in groups], ignore_index=True)
    for column in ("study", "lineage"):  # Or else blood would decide everything.
        owners = obs[column].to_numpy()[pairs["high"]]
        pairs["weight"] /= np.sqrt(pairs["weight"].groupby(owners).transform("sum"))
    pairs["weight"] /= pairs["weight"].sum()
    return pairs


def copies(originals: np.ndarray, first_copy: int, weight: float) -> pd.DataFrame:
    """Give distorted copies, which start at row `first_copy`, the scores of their originals."""
    rows = first_copy + np.arange(len(originals))
    return pd.DataFrame({"high": originals, "low": rows, "floor": 0.0, "ceiling": 0.0, "weight": weight})


def pluripotency(obs: pd.DataFrame) -> pd.DataFrame:
    """Hold pluripotent and totipotent profiles at 1 or more, and the other classes at 0 or less."""
    is_pluripotent = obs["level"].dropna() >= CLASSES.index("pluripotent")
    return levels(obs).assign(floor=np.where(is_pluripotent, 1, -np.inf), ceiling=np.where(is_pluripotent, np.inf, 0))


def cleavage(obs: pd.DataFrame) -> pd.DataFrame:
    """Hold an embryo's last totipotent stage at 1, halving with each later stage, and all other profiles at 0."""
    totipotent_ranks = obs["potency_rank"].where(obs["level"] == len(CLASSES) - 1)
    last_totipotent = totipotent_ranks.groupby(obs["source"]).transform("min")
    target = 2 ** (obs["potency_rank"] - last_totipotent)
    is_embryo = target.notna()
    others = level_weights(obs)[~is_embryo]
    weight = (others / others.sum()).reindex(obs.index, fill_value=1 / is_embryo.sum())
    target = target.fillna(0)
    return pd.DataFrame({"high": obs.index, "low": -1, "floor": target, "ceiling": target, "weight": weight})


def _ordered_pairs(group: pd.DataFrame) -> pd.DataFrame:
    level = group["level"].to_numpy()
    rank = group["potency_rank"].to_numpy()
    gaps = level[:, None] - level
    rank_gaps = rank[:, None] - rank
    if (rank_gaps > 0).any():  # A time course spans its classes, or one class, in even steps.
        span = np.nanmax(gaps, initial=1)
        gaps = np.where(np.isnan(rank_gaps), gaps, rank_gaps * span / np.nanmax(rank_gaps))
    high, low = np.nonzero(gaps > 0)

    tiers = group["potency_rank"].map("rank {}".format, na_action="ignore").fillna(group["level"].astype(str))
    evened = tiers.map(tiers.value_counts()).to_numpy() ** -0.5
    confidence = _confidence(group).to_numpy()
    weight = evened[high] * evened[low]
    weight *= np.sqrt(tiers.nunique() - 1) * confidence[high] * confidence[low] / weight.sum()
    rows = group.index.to_numpy()
    return pd.DataFrame(
        {"high": rows[high], "low": rows[low], "floor": gaps[high, low], "ceiling": np.inf, "weight": weight}
    )


def _confidence(obs: pd.DataFrame) -> pd.Series:
    return pd.Series(np.where(obs["confidence"] == "high", 1, _LOW_CONFIDENCE), obs.index)
