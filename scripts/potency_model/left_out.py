"""Models that have not met the study that they score."""

from functools import cache

import pandas as pd
from cells import score_cells
from genes import on_model_genes
from studies import labelled_profiles, ranked_sets, study_of
from train import train

from scpotency._core.scores.potency import Model


def model_without(name: str) -> Model:
    """Return the model fitted and calibrated without the study of a set."""
    return _trained_without(study_of(name))


@cache
def left_out_scores(name: str) -> pd.DataFrame:
    """Return a ranked set's scores beside its labels."""
    adata = ranked_sets()[name]
    scores = score_cells(model_without(name), on_model_genes(adata), smoothed=True)
    return scores.join(adata.obs[["label", "level", "potency_rank"]].reset_index(drop=True))


@cache
def _trained_without(study: str) -> Model:
    return train(labelled_profiles().without(study))
