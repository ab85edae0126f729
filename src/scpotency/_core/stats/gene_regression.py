"""One linear model per gene, from sums that blocks of cells add up."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal

import numpy as np
from scipy import sparse, special

from ..blocks.block import Block
from ..jit import kernel, lean_kernel
from .depth_curve import DepthCurve

OwnCells = Literal["expressed", "measured"] | None

# The share of a sum of squares below which what is left of it is rounding error.
_NOTHING_LEFT = 1e-10

# A gene's row of sums: the count of y and its first three powers, then y times each column of the design.
_POWERS = 4


@dataclass(frozen=True)
class GeneFits:
    """The predictor's coefficient for each gene. `t` is NaN where it cannot be estimated."""

    coefficient: np.ndarray
    t: np.ndarray
    df: np.ndarray
    skewness: np.ndarray  # Of t, when the predictor is shuffled over the cells.
    information: np.ndarray  # The sum of squares of what the covariates leave of the predictor; 0 if nothing.
    residual_squares: np.ndarray
    mean: np.ndarray
    n_fitted: np.ndarray
    n_expressing: np.ndarray
    n_cells: int


@dataclass(frozen=True)
class GeneModel:
    """A design whose first column is the intercept and whose last is the predictor. Cells left out have empty rows.

    With `own_cells`, each gene is fitted on cells of its own: those that express it ("expressed"),
    or those where it is not NaN ("measured").
    """

    design: sparse.csr_array
    own_cells: OwnCells = None

    @property
    def n_sums(self) -> int:
        """How many sums each gene has."""
        width = self.design.shape[1]
        pairs = width * (width + 1) // 2 + 1 if self.own_cells else 0
        return _POWERS + width + pairs

    def sums(self, block: Block) -> tuple[np.ndarray, np.ndarray]:
        """Return a block's share of the sums, and which of its cells are not empty."""
        width = self.design.shape[1]
        out = np.zeros((block.n_columns, self.n_sums))
        bounds = self.design.indptr[block.start : block.start + block.n_rows + 1]
        rows = block.indptr, block.indices, block.data, bounds, self.design.indices, self.design.data
        _add_products(*rows, out)
        if self.own_cells:
            _add_gram(*rows, width, self.own_cells == "measured", out)
        return out, np.diff(block.indptr) > 0

    def fit(self, shares: Iterable[tuple[np.ndarray, np.ndarray]]) -> GeneFits:
        """Add up the blocks' `sums` and solve each gene's model, dropping covariates that its cells confound."""
        sums = np.zeros((1, 1))
        filled: list[np.ndarray] = []
        for share, cells in shares:
            sums = np.add(share, sums, out=sums if filled else None)
            filled.append(cells)
        design = self.design[np.concatenate(filled)]
        n_cells, width = int(np.count_nonzero(np.diff(design.indptr))), design.shape[1]
        gram, cubes = self._gram(design, sums[:, _POWERS + width :])
        n_expressing, total, squares, y_cubes = sums[:, :_POWERS].T
        n = gram[:, 0, 0].copy()
        with np.errstate(divide="ignore", invalid="ignore"):
            x_skew = skewness(n, gram[:, 0, -1], gram[:, -1, -1], cubes)
            x_squares = gram[:, -1, -1].copy()
            xx, xy, yy, rank = _partial_out(gram, sums[:, _POWERS : _POWERS + width].copy(), squares.copy())
            df = np.broadcast_to(n - rank - 1, total.shape)
            information = np.where((df > 0) & (xx > _NOTHING_LEFT * x_squares), xx, 0)
            estimable = (information > 0) & (yy > _NOTHING_LEFT * squares)
            coefficient = np.where(estimable, xy / xx, np.nan)
            residual = np.maximum(yy - coefficient * xy, _NOTHING_LEFT * yy)
            t = coefficient * np.sqrt(xx * df / residual)
            skew = shuffled_skewness(n, x_skew, skewness(n, total, squares, y_cubes))
            counts = np.broadcast_to(n, total.shape), n_expressing.astype(np.int64), n_cells
            return GeneFits(coefficient, t, df, skew, information, np.nan_to_num(residual), total / n, *counts)

    def _gram(self, design: sparse.csr_array, listed: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return the design's cross-products and the predictor's sum of cubes: per gene, or once for all."""
        gram = (design.T @ design).toarray()[None]
        cubes = np.array([design[:, [-1]].power(3).sum()])
        if not self.own_cells:
            return gram, cubes
        index = np.arange(design.shape[1])
        high, low = np.maximum.outer(index, index), np.minimum.outer(index, index)
        own = listed[:, high * (high + 1) // 2 + low]
        if self.own_cells == "measured":
            return gram - own, cubes - listed[:, -1]
        return own, listed[:, -1]


def make_design(
    predictor: np.ndarray, covariates: sparse.csr_array, used: np.ndarray, depth: DepthCurve | None = None
) -> sparse.csr_array:
    """Join an intercept, the covariates and what they leave of the predictor, all given for the `used` cells.

    Where they leave nothing the last column is zero, and no gene can be tested. With a `depth`, the predictor is
    freed of it in mean and in spread.
    """
    known = sparse.hstack([sparse.csr_array(np.ones((len(predictor), 1))), covariates], format="csr")
    centred = predictor - predictor.mean()
    curve = np.empty((len(predictor), 0)) if depth is None else depth.terms()
    nuisance = sparse.hstack([known, sparse.csr_array(curve)], format="csr")
    left = _residuals(centred, nuisance)
    if np.ptp(predictor) == 0 or left @ left <= _NOTHING_LEFT * (centred @ centred):
        left[:] = 0
    elif depth is not None and curve.size:
        # Shallow cells are noisier in both the predictor and the gene, which would widen the null of t.
        evened = _residuals(left / depth.spread(left), nuisance)
        left = evened * (evened @ left) / (evened @ evened)  # So that the slope stays per unit of the predictor.
    if depth is not None and depth.is_covariate:
        known = sparse.hstack([known, sparse.csr_array(curve[:, :1])], format="csr")
    design = sparse.hstack([known, sparse.csr_array(left[:, None])], format="csr")
    indptr = np.zeros(len(used) + 1, np.int64)
    indptr[1:][used] = np.diff(design.indptr)
    parts = design.data, design.indices.astype(np.int64), np.cumsum(indptr)
    return sparse.csr_array(parts, shape=(len(used), design.shape[1]))


def skewness(n: np.ndarray, total: np.ndarray, squares: np.ndarray, cubes: np.ndarray) -> np.ndarray:
    """Return the standardised third moment, from sums of powers."""
    mean = total / n
    return (cubes / n - 3 * mean * squares / n + 2 * mean**3) / (squares / n - mean**2) ** 1.5


def shuffled_skewness(n: np.ndarray, x_skew: np.ndarray, y_skew: np.ndarray) -> np.ndarray:
    """Return the exact skewness of the correlation of x and y over all orders of x (Pitman 1937)."""
    return x_skew * y_skew * np.sqrt(n - 1) / (n - 2)


def two_sided_p(t: np.ndarray, df: np.ndarray, skew: np.ndarray | None = None) -> np.ndarray:
    """Return Student's p, raised where t lies in the long tail of a null of skewness `skew`.

    A rarely expressed gene, tested in a small group, has a null that is nearer Poisson's than Student's.
    A shifted gamma distribution with the same first three moments has a tail at least as long.
    """
    p = 2 * special.stdtr(df, -np.abs(t))
    if skew is None:
        return p
    long_tail = skew * np.sign(t) > 1e-4
    t, df, shape = t[long_tail], np.broadcast_to(df, t.shape)[long_tail], 4 / skew[long_tail] ** 2
    z = np.sqrt((df - 0.5) * np.log1p(t**2 / df))  # The normal deviate of about the same p; it cannot overflow.
    p[long_tail] = np.maximum(p[long_tail], 2 * special.gammaincc(shape, shape + z * np.sqrt(shape)))
    return p


def _residuals(values: np.ndarray, terms: sparse.csr_array) -> np.ndarray:
    return values - terms @ np.linalg.lstsq((terms.T @ terms).toarray(), terms.T @ values)[0]


def _partial_out(gram: np.ndarray, cross: np.ndarray, squares: np.ndarray) -> tuple[np.ndarray, ...]:
    """Eliminate all columns but the last, in place. Return the products of what is left of it and of y."""
    diagonal = np.diagonal(gram, axis1=1, axis2=2).copy()
    rank = np.zeros(len(gram))
    for j in range(gram.shape[1] - 1):
        independent = gram[:, j, j] > _NOTHING_LEFT * diagonal[:, j]
        inverse = np.where(independent, 1 / gram[:, j, j], 0)
        factor = gram[:, j + 1 :, j] * inverse[:, None]
        squares -= cross[:, j] ** 2 * inverse
        cross[:, j + 1 :] -= factor * cross[:, j, None]
        gram[:, j + 1 :, j + 1 :] -= factor[:, :, None] * gram[:, None, j, j + 1 :]
        rank += independent
    return gram[:, -1, -1], cross[:, -1], squares, rank


@lean_kernel
def _add_products(
    indptr: np.ndarray,
    indices: np.ndarray,
    values: np.ndarray,
    bounds: np.ndarray,
    terms: np.ndarray,
    design: np.ndarray,
    out: np.ndarray,
) -> None:
    for row in range(len(indptr) - 1):
        first, last = np.uint64(bounds[row]), np.uint64(bounds[row + 1])
        if first == last:
            continue
        for entry in range(np.uint64(indptr[row]), np.uint64(indptr[row + 1])):
            y = np.float64(values[entry])
            if np.isnan(y):
                continue
            gene = np.uint32(indices[entry])
            out[gene, 0] += 1
            out[gene, 1] += y
            out[gene, 2] += y * y
            out[gene, 3] += y * y * y
            for term in range(first, last):
                out[gene, np.uint64(_POWERS + terms[term])] += y * design[term]


@kernel
def _add_gram(
    indptr: np.ndarray,
    indices: np.ndarray,
    values: np.ndarray,
    bounds: np.ndarray,
    terms: np.ndarray,
    design: np.ndarray,
    width: int,
    missing: bool,
    out: np.ndarray,
) -> None:
    """Add each cell's products of design columns to the genes that it expresses, or to those that it is `missing`."""
    offset = _POWERS + width
    products = np.empty(out.shape[1] - offset)
    for row in range(len(indptr) - 1):
        if bounds[row] == bounds[row + 1]:
            continue
        products[:] = 0
        for a in range(bounds[row], bounds[row + 1]):
            for b in range(bounds[row], a + 1):
                products[terms[a] * (terms[a] + 1) // 2 + terms[b]] = design[a] * design[b]
            if terms[a] == width - 1:
                products[-1] = design[a] ** 3
        for entry in range(indptr[row], indptr[row + 1]):
            if np.isnan(values[entry]) == missing:
                gene = np.uint32(indices[entry])
                for pair in range(len(products)):
                    out[gene, np.uint64(offset + pair)] += products[pair]
