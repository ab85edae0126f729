"""Whether the standard error is true, how shallow a cell may be, and what smoothing does."""

from unittest import mock

import numpy as np
import pandas as pd
from artefacts import thinned
from cells import score_cells
from check_accuracy import Tables
from genes import as_shares, on_model_genes
from left_out import left_out_scores, model_without
from scipy import sparse
from studies import ranked_sets

from scpotency._core.scores import potency
from scpotency._core.scores.potency import CLASSES, class_codes

UMI_SETS = ["epidermis_joost", "intestine_moor", "marrow_baccin", "pancreas_bastidas", "pbmc_zheng"]
BLOOD = "pbmc_zheng"


def standard_errors() -> Tables:
    """Split each cell's molecules in two, which gives independent replicates."""
    rng = np.random.default_rng(0)
    rows = {}
    for name in UMI_SETS:
        counts = on_model_genes(ranked_sets()[name])
        half = thinned(counts, 0.5, rng)
        first, second = (score_cells(model_without(name), as_shares(part)) for part in (half, counts - half))
        z = ((first["potency"] - second["potency"]) / np.hypot(first["se"], second["se"])).dropna()
        rows[name] = {
            "median molecules": left_out_scores(name)["molecules"].median(),
            "median SE, classes": left_out_scores(name)["se"].median() * len(CLASSES),
            "SD of z": z.std(),
            "within 1.96": (z.abs() < 1.96).mean(),
        }
    yield "Standard errors against split halves of normalised cells (ideal: 1 and 0.95)", pd.DataFrame(rows).T


def shallow_cells() -> Tables:
    """Thin cells to a few molecules, and score them with the minimum lifted."""
    rng = np.random.default_rng(0)
    rows = {}
    for depth in (400, 200, 150, 100, 75, 50, 20):
        parts = {}
        for name in UMI_SETS:
            counts = on_model_genes(ranked_sets()[name])
            thin = thinned(counts, np.minimum(depth / counts.sum(axis=1), 1), rng)
            with mock.patch.object(potency, "MIN_MOLECULES", 1):
                errors = score_cells(model_without(name), thin)["potency"] - left_out_scores(name)["potency"]
            parts[name] = left_out_scores(name).assign(error=errors * len(CLASSES))
        cells = pd.concat(parts, names=["set"])
        biases = cells.groupby(["set", "label"], observed=True)["error"].mean().abs()
        rows[depth] = {
            "mean bias": biases.mean(),
            "largest bias": biases.max(),
            "RMS error": np.sqrt((cells["error"] ** 2).groupby("set").mean().mean()),
        }
    yield "Error in classes, by molecules in the model's genes", pd.DataFrame(rows).T


def smoothing() -> Tables:
    """Try smoothing where it could do harm."""
    rng = np.random.default_rng(0)
    weights = model_without(BLOOD)
    counts = on_model_genes(ranked_sets()[BLOOD])
    labels = left_out_scores(BLOOD)["label"]

    members = pd.get_dummies(labels, dtype=np.float32).T
    pseudobulk = score_cells(weights, sparse.csr_array(members) @ counts, smoothed=True).set_axis(members.index)
    yield "Ten pseudobulk rows", pseudobulk.sort_values("potency")

    rows = {}
    for count in (5, 10):
        draws = [_rare_progenitors(counts, labels, count, rng) for _ in range(10)]
        rare = pd.concat(draws)[["potency", "smoothed"]]
        rows[count] = pd.concat({"mean": rare.mean(), "oligopotent or above": (rare.apply(class_codes) >= 2).mean()})
    yield "CD34+ cells among 1,000 mature cells, ten draws", pd.DataFrame(rows)

    order = rng.permutation(len(labels))
    shuffled = score_cells(weights, counts[order], smoothed=True).set_axis(order)
    differences = (shuffled - left_out_scores(BLOOD)[shuffled.columns]).abs().max()
    yield "Largest change when rows are shuffled", differences.to_frame("change")


def _rare_progenitors(
    counts: sparse.csr_array, labels: pd.Series, count: int, rng: np.random.Generator
) -> pd.DataFrame:
    rare = rng.choice(np.flatnonzero(labels == "CD34+"), count, replace=False)
    mature = rng.choice(np.flatnonzero(labels != "CD34+"), 1000, replace=False)
    return score_cells(model_without(BLOOD), counts[np.concatenate([rare, mature])], smoothed=True)[:count]
