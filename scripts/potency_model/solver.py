"""Ridge regression on bounds, for many subsets of the constraints at once."""

import numpy as np
import pandas as pd
from scipy import sparse

_INTERCEPT_SCALE = 0.3  # Large enough that the penalty hardly holds the intercept back.
_JITTER = 1e-5
_E_FOLDINGS = 8


def solve(
    rows: np.ndarray,
    prior: sparse.csr_array,
    constraints: pd.DataFrame,
    penalty: float,
    is_used: np.ndarray | None = None,
) -> tuple[np.ndarray, np.ndarray]:
    """Minimise the weighted squares of the violations plus a ridge penalty, in the dual.

    `prior` is a square root of the weights' covariance. Returns weights and an intercept for each column of `is_used`.
    """
    design = np.ascontiguousarray(rows @ prior)
    # The solution is a sum of the rows, each with a constant for the intercept, so only their products are needed.
    gram = design @ design.T + np.float32(_INTERCEPT_SCALE**2)
    gram[np.diag_indices_from(gram)] += _JITTER
    contrasts = _contrasts(constraints, len(gram))
    floor, ceiling, weight = (constraints[[name]].to_numpy(np.float32) for name in ("floor", "ceiling", "weight"))
    weights = weight if is_used is None else weight * is_used

    # Nesterov's method, whose error falls by a factor of e in every √(condition number) steps.
    curvature = _largest_eigenvalue(gram, contrasts.T @ (weight * contrasts)) + penalty
    steps = (curvature / penalty) ** 0.5
    momentum = (steps - 1) / (steps + 1)
    dual = ahead = np.zeros((len(gram), weights.shape[1]), np.float32)
    for _ in range(int(_E_FOLDINGS * steps)):
        values = contrasts @ (gram @ ahead)
        violations = values - np.clip(values, floor, ceiling)
        gradient = contrasts.T @ (weights * violations) + penalty * ahead
        previous, dual = dual, ahead - gradient / curvature
        ahead = dual + momentum * (dual - previous)
    return prior @ (design.T @ dual), _INTERCEPT_SCALE**2 * dual.sum(axis=0)


def _contrasts(constraints: pd.DataFrame, n_rows: int) -> sparse.csr_array:
    picks = sparse.eye_array(n_rows + 1, n_rows, dtype=np.float32, format="csr")  # Row -1 picks nothing.
    return picks[constraints["high"].to_numpy()] - picks[constraints["low"].to_numpy()]


def _largest_eigenvalue(gram: np.ndarray, hessian: sparse.csr_array) -> float:
    vector = np.ones(len(gram), np.float32)
    for _ in range(30):
        vector /= np.linalg.norm(vector)
        vector = hessian @ (gram @ vector)
    return 1.05 * float(np.linalg.norm(vector))  # Power iteration falls a little short.
