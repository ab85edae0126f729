"""The learnt weights of absolute potency, which scripts/potency_model/train.py writes."""

from functools import cache
from pathlib import Path

import numpy as np

from .._core.scores.potency import Model

MODEL_VERSION = 1  # Scores compare within a version. Raise it with any retraining.


@cache
def potency_model() -> Model:
    """Load the model."""
    with np.load(Path(__file__).with_name("potency_model.npz")) as file:
        return Model(file["entrez"], file["weights"], float(file["intercept"]), file["typical_shares"])
