"""The learnt weights of absolute potency, and the housekeeping genes. scripts/potency_model writes both."""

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


def housekeeping_genes() -> np.ndarray:
    """Return the human Entrez IDs of the model's genes that nearly every cell type expresses well."""
    return np.loadtxt(Path(__file__).with_name("housekeeping_genes.txt"), dtype=np.int64)
