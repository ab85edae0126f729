"""The space in which cells are near: the user's components, or LandSCENT's."""

from contextlib import suppress
from dataclasses import dataclass, replace

import numpy as np
from anndata import AnnData

from .._core.blocks.block import ExpressionBlock
from .._core.geometry.components import principal_components
from .._core.geometry.tsne import tsne
from .._core.scores.smoothing import content_keys
from .._core.stats.random_matrix import has_varying_columns
from .._genes import GeneOptions, on_shared_genes
from .._matrix import Expression, MatrixOptions, map_logs, read_expression, sample_cells
from .._results import embedding_name, first_stored, stored_key
from .._utils import Message, Remedy, Seed, logger
from .embedding import find_embedding, find_representation, finite_coordinates

EMBEDDED_CELLS = 3500  # t-SNE takes seconds for these, and many minutes for 100,000.

_COMPONENTS_KEY = "X_landscent_pca"
_OUR_MARK = "landscent_pca"
_FITTED_CELLS = 10_000
_N_COMPONENTS = 30
_FEWEST_GENES, _FALLBACK_GENES = 500, 2000
_PSEUDOCOUNT = 1.1


@dataclass(frozen=True)
class CellSpace:
    """Finds what `adata` has, and adds to it what it lacks."""

    adata: AnnData
    matrix_options: MatrixOptions
    use_rep: str | None
    rng: Seed
    n_jobs: int | None

    def __post_init__(self) -> None:
        if self.use_rep is not None:
            find_representation(self.adata, self.use_rep)
        if self.adata.n_obs < 4:
            raise ValueError(f"There are {self.adata.n_obs} cells. An embedding or neighbour graph needs at least 4.")

    @property
    def key(self) -> str:
        """The entry of `obsm`."""
        if self.use_rep is not None:
            return find_representation(self.adata, self.use_rep)
        return first_stored(self.adata, "pca") or _COMPONENTS_KEY

    def coordinates(self) -> np.ndarray:
        """Return cells × components."""
        if self.key not in self.adata.obsm:
            self._add_components()
        elif self.key == _COMPONENTS_KEY and not self._were_fitted_together():
            with suppress(ValueError):  # Without expression, they are all that there is.
                self._add_components()
        return finite_coordinates(self.adata, self.key)

    def embedding(self, basis: str | None) -> str:
        """Return the key of `basis`, or of the UMAP or else the t-SNE, which is added if absent."""
        if basis is not None and embedding_name(basis) != "tsne":
            return find_embedding(self.adata, basis)
        key = stored_key(self.adata, basis) if basis else first_stored(self.adata, "umap", "tsne")
        if key is None:
            key = "X_tsne"
            points = self.coordinates()
            sample = sample_cells(len(points), EMBEDDED_CELLS, self.rng)
            self.adata.obsm[key] = tsne(points, sample, n_jobs=self.n_jobs)
            logger.info("Added a t-SNE of %r as %r.", self.key, key)
        return key

    def _were_fitted_together(self) -> bool:
        """Tell whether our components are of one fit. Those of joined data sets have different axes."""
        return bool(self.adata.uns.get(_OUR_MARK, {}).get("n_cells", 0) >= self.adata.n_obs)

    def _add_components(self) -> None:
        self.adata.obsm[_COMPONENTS_KEY] = self._landscent_components()
        self.adata.uns[_OUR_MARK] = {"n_cells": self.adata.n_obs}

    def _landscent_components(self) -> np.ndarray:
        expression = read_expression(self.adata, replace(self.matrix_options, target_sum=None))
        expression, _ = on_shared_genes(self.adata, expression, GeneOptions(), self.n_jobs)
        blocks = expression.map(_totals_and_keys, n_jobs=self.n_jobs, description="Library sizes")
        totals, keys = map(np.concatenate, zip(*blocks, strict=True))
        if not totals.any():
            cause = f"{expression.source.name} holds only zeros."
            raise ValueError(Message(cause, Remedy("Name the expression matrix with {layer}.")))
        expression = replace(expression, target_sum=totals.max() / _PSEUDOCOUNT)
        genes = variable_genes(expression, self.n_jobs)
        sample = sample_cells(expression.n_cells, _FITTED_CELLS, self.rng)
        if len(sample) < expression.n_cells:  # Draw the same cells in whatever order the rows are.
            sample = np.lexsort((totals, keys))[sample]
        logs = expression.log_matrix(genes, sample, n_jobs=self.n_jobs)
        if len(genes) < 3 or not has_varying_columns(logs, 2):
            return np.zeros((expression.n_cells, 2), dtype=np.float32)
        components = principal_components(logs, _N_COMPONENTS)
        logger.info("Added %s components of %s variable genes as %r.", len(components.centre), len(genes), self.key)
        placed = map_logs(
            expression, genes, lambda block, _: components.project(block), n_jobs=self.n_jobs, description="Components"
        )
        return np.vstack(list(placed), dtype=np.float32)


def _totals_and_keys(block: ExpressionBlock) -> tuple[np.ndarray, np.ndarray]:
    return block.totals, content_keys(block.indptr, block.indices)


def variable_genes(expression: Expression, n_jobs: int | None) -> np.ndarray:
    """Return the columns whose log2(v + 1.1) has mean and deviation above 1, or the most variable if those are few.

    `expression` must be divided by 1.1 already: log2(v + 1.1) is log2(v / 1.1 + 1) plus a constant.
    """
    mean, variance, _ = expression.gene_moments(n_jobs=n_jobs)
    columns = np.flatnonzero((mean + np.log2(_PSEUDOCOUNT) > 1) & (variance > 1))
    if len(columns) < _FEWEST_GENES:
        columns = np.sort(np.argsort(-variance, kind="stable")[:_FALLBACK_GENES])
    return columns
