"""Learn the weights of absolute potency.

python scripts/potency_model/train.py src/scpotency/datasets/potency_model.npz [--leave-out STUDY]
"""

import argparse
from collections.abc import Iterator
from pathlib import Path

import constraints
import nuisance
import numpy as np
import pandas as pd
import prior
from genes import dense_features, model_genes
from scipy import special
from solver import solve
from studies import Profiles, labelled_profiles, ranked_sets

from scpotency._core.scores.potency import CLASSES, Model

STEMNESS_PENALTY = 1e-3 / 3
PROGRAMME_PENALTY = 1e-3
NUCLEAR_SOURCE = "descartes_cao2020"
COPIES = 400
CALIBRATION_FOLDS = 20


def train(profiles: Profiles, seed: int = 0) -> Model:
    """Fit the three axes to all profiles, and calibrate stemness on what fits without each study say of that study."""
    rng = np.random.default_rng(seed)
    obs = profiles.obs
    importance = constraints.level_weights(obs).to_numpy(np.float32)
    features = dense_features(profiles.shares)
    mean = importance @ features
    centred = features - mean
    alone = prior.single_genes(centred, mean, importance)

    rows = [centred]
    bounds = [constraints.levels(obs), constraints.orders(obs)]
    for originals, copies, weight in _distorted_copies(profiles, features, importance, rng):
        bounds.append(constraints.copies(originals, sum(map(len, rows)), weight))
        rows.append(copies - mean)
    stemness_bounds = pd.concat(bounds)

    studies, names = pd.factorize(obs["study"])
    folds = rng.permutation(len(names))[studies] % CALIBRATION_FOLDS
    is_used = folds[stemness_bounds["high"], None] != np.arange(CALIBRATION_FOLDS + 1)  # The last fit uses all.
    annotated = prior.with_annotations(alone, centred, importance)
    stemness, stemness_at_mean = solve(np.vstack(rows), annotated, stemness_bounds, STEMNESS_PENALTY, is_used)
    left_out = (centred @ stemness + stemness_at_mean)[np.arange(len(obs)), folds]
    slope, offset = _calibration(left_out, obs["level"], importance)

    weights = [slope * stemness[:, -1]]
    intercept = slope * stemness_at_mean[-1] + offset - weights[0] @ mean

    for programme in (constraints.pluripotency(obs), constraints.cleavage(obs)):
        axis, at_mean = solve(centred, alone, programme, PROGRAMME_PENALTY)
        # Features sum to 1, so an intercept can go into the weights. Then all of this axis is owed to genes.
        weights.append(axis[:, 0] + at_mean[0] - mean @ axis[:, 0])
    typical = np.median(profiles.shares, axis=0)
    return Model(
        model_genes().to_numpy(np.int32), np.array(weights, np.float32), float(intercept), typical / typical.sum()
    )


def _distorted_copies(
    profiles: Profiles, features: np.ndarray, importance: np.ndarray, rng: np.random.Generator
) -> Iterator[tuple[np.ndarray, np.ndarray, float]]:
    """Yield rows of profiles, the features of copies that should score as they do, and the weight of each copy."""
    sources = profiles.obs["source"]
    protocols = [nuisance.source_biases(profiles)]
    if (sources == NUCLEAR_SOURCE).any():
        protocols.append(nuisance.nuclear_enrichment(profiles, NUCLEAR_SOURCE)[None])
    for biases in protocols:
        originals = rng.choice(len(importance), COPIES, replace=False, p=importance)
        yield originals, dense_features(profiles.shares[originals] * rng.choice(biases, COPIES)), 1 / COPIES

    first_rows = {name: np.argmax(sources == name) for name in ranked_sets() if (sources == name).any()}
    for name, row in first_rows.items():
        directions = nuisance.variation_within_labels(name)
        yield np.full(len(directions), row), features[row] + directions, 1 / len(first_rows)


def _calibration(scores: np.ndarray, levels: pd.Series, importance: np.ndarray) -> tuple[float, float]:
    """Return the line that takes each class's mean score, up to pluripotent, to the middle of its band.

    Scores are regressed on classes, and the line inverted: the other way round would shrink them a second time.
    """
    bands = len(CLASSES) - 1
    known = (levels < bands).to_numpy()
    middles = special.logit((levels[known] + 0.5) / bands)
    slope, offset = np.polyfit(middles, scores[known], 1, w=np.sqrt(importance[known]))
    return 1 / slope, -offset / slope


def main() -> None:
    """Run the command."""
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("output", type=Path)
    parser.add_argument("--leave-out", metavar="STUDY")
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    profiles = labelled_profiles()
    studies = sorted(set(profiles.obs["study"]))
    if options.leave_out not in (None, *studies):
        parser.error(f"--leave-out takes one of {', '.join(studies)}.")
    model = train(profiles.without(options.leave_out), options.seed)
    np.savez_compressed(options.output, **model._asdict())


if __name__ == "__main__":
    main()
