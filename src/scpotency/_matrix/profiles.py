"""Profiles on a log scale: expression that we normalise and log, or an array's values as they are."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, TypeVar

import numpy as np
from anndata import AnnData

from .._core.blocks.block import Block
from .._core.blocks.logged import log2_plus
from .blocks import map_blocks
from .containers import sample_rows
from .expression import Expression, read_expression
from .options import MatrixOptions
from .scale import LARGEST_LOG
from .source import Source, select_matrix

T = TypeVar("T")


def on_logs(function: Callable[[Block], T]) -> Callable[[Block], T]:
    """Make `function` see log2(v + 1) in place of a block's values."""
    return partial(_logged, function)


@dataclass(frozen=True)
class Profiles:
    """A matrix whose blocks hold logarithms. Without an `expression` they may be negative or NaN."""

    source: Source
    expression: Expression | None

    @property
    def provenance(self) -> dict[str, Any]:
        return self.expression.provenance if self.expression else {"matrix": self.source.name, "scale": "as_is"}

    def map(self, function: Callable[[Block], T], *, n_jobs: int | None, description: str) -> Iterator[T]:
        """Yield `function(block)` in the order of the cells."""
        if self.expression:
            return self.expression.map(on_logs(function), n_jobs=n_jobs, description=description)
        work = partial(_finite_or_missing, function)
        return map_blocks(self.source.matrix, work, n_jobs=n_jobs, description=description, signed=True)


def read_profiles(adata: AnnData, options: MatrixOptions) -> Profiles:
    """Read expression if there is any. Otherwise take as they are values that can only be an array's logarithms."""
    if options.scale == "as_is":
        return Profiles(select_matrix(adata, layer=options.layer, use_raw=options.use_raw), None)
    try:
        expression = read_expression(adata, options)
    except ValueError as error:
        source = select_matrix(adata, layer=options.layer, use_raw=options.use_raw)
        if options.scale in ("auto", "log1p", "log2", "log10") and _is_array(source):
            return Profiles(source, None)
        error.add_note('Values that are already normalised logarithms can be used with scale="as_is".')
        raise
    return Profiles(expression.source, expression)


def _is_array(source: Source) -> bool:
    """Tell log ratios and z-scores by their sign, and log intensities by being small and never zero."""
    sample = sample_rows(source.matrix)
    measured = sample.data[~np.isnan(sample.data)]
    no_zeros = sample.nnz == np.prod(sample.shape)
    return bool((measured < 0).any() or (no_zeros and 0 < measured.max(initial=0) < LARGEST_LOG))


def _logged(function: Callable[[Block], T], block: Block) -> T:
    return function(replace(block, data=log2_plus(block.data, 1.0)))


def _finite_or_missing(function: Callable[[Block], T], block: Block) -> T:
    if np.isinf(block.data).any():
        raise ValueError("The matrix has infinite values, as the logarithm of zero is. Set them to NaN.")
    return function(block)
