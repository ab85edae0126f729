"""Expression on the model's genes."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, TypeVar

import numpy as np
import pandas as pd
from anndata import AnnData

from .._core.blocks.block import Block
from .._core.blocks.nodes import NodeMap
from .._core.scores.potency import MIN_COVERAGE, Model, Scores, coverage, score
from .._core.scores.smoothing import content_keys
from .._genes import GeneMap, GeneNames, GeneOptions, map_genes, measured_in_all, read_genes
from .._matrix import Expression, MatrixOptions, refuse_variable_genes
from ..datasets._organisms import is_mammal
from ..datasets._potency_model import MODEL_VERSION, potency_model

T = TypeVar("T")

_FEWEST_GENES = 100


@dataclass(frozen=True)
class OnModel:
    """A readable matrix, and the place of its columns among the model's genes."""

    expression: Expression
    model: Model
    genes: NodeMap
    organism: str
    n_jobs: int | None

    @property
    def is_measured(self) -> np.ndarray:
        """Which of the model's genes the data have."""
        return np.isin(np.arange(self.genes.n_nodes), self.genes.node_of_column)

    @property
    def provenance(self) -> dict[str, Any]:
        matched = {"genes_matched": int(self.is_measured.sum()), "coverage": coverage(self.model, self.is_measured)}
        return {"model": MODEL_VERSION, **self.expression.provenance, "organism": self.organism, **matched}

    def why_uncalibrated(self) -> str | None:
        """Say why the scale does not hold for these genes, if it does not."""
        if is_mammal(self.organism) is None:
            return (
                f"the scale was learnt on mammals, and the organism {self.organism!r} is not known to be one (if it "
                "is, give the organism as 'mammal')"
            )
        if not is_mammal(self.organism):
            return f"the scale was learnt on mammals, and the organism here is {self.organism!r}"
        covered = coverage(self.model, self.is_measured)
        if covered < MIN_COVERAGE:
            return f"these genes hold {covered:.0%} of a typical cell's transcripts, and {MIN_COVERAGE:.0%} are needed"
        return None

    def map(self, function: Callable[[Block], T], description: str, *, only: np.ndarray | None = None) -> Iterator[T]:
        """Yield `function(block)`, for blocks whose columns are the model's genes. `only` masks the cells."""
        work = partial(_on_genes, self.genes, function)
        return self.expression.map(work, only=only, n_jobs=self.n_jobs, description=description)

    def score(self) -> tuple[Scores, np.ndarray]:
        """Return every cell's scores, and a hash of its genes."""
        *columns, keys = zip(*self.map(partial(_score, self.model), "Scoring cells"), strict=True)
        return Scores(*map(np.concatenate, columns)), np.concatenate(keys)


def read_on_model(
    adata: AnnData,
    matrix_options: MatrixOptions,
    gene_options: GeneOptions,
    n_jobs: int | None,
    *,
    batch_key: str | None = None,
) -> OnModel:
    """Choose the matrix, and find the model's genes in it."""
    expression = read_genes(adata, matrix_options, gene_options)
    if not matrix_options.names_matrix:
        refuse_variable_genes(expression.source)
    model = potency_model()
    mapped = map_genes(expression.var, gene_options)
    gene_of_column = pd.Index(model.entrez).get_indexer(pd.Index(mapped.entrez))
    measured = measured_in_all(adata, expression, mapped, batch_key=batch_key, n_jobs=n_jobs)
    genes = NodeMap(np.where(measured.is_left_out, -1, gene_of_column), len(model.entrez))
    data = OnModel(measured.expression, model, genes, _organism(expression.var, gene_options, mapped), n_jobs)
    n_measured = int(data.is_measured.sum())
    if n_measured < _FEWEST_GENES:
        raise GeneNames(expression.var, gene_options).too_few("potency model's genes", n_measured, _FEWEST_GENES)
    return data


def _organism(var: pd.DataFrame, options: GeneOptions, mapped: GeneMap) -> str:
    """Tell the organism even where the user's orthologues were read, as the classes depend on it."""
    if not mapped.by_user_table or options.organism != "auto":
        return mapped.organism
    if options.stated_organism:
        return options.stated_organism
    embedded = GeneNames(var, replace(options, orthologs=None, cell_names=None))
    # A few familiar symbols are enough for any organism to be taken for a human.
    is_same = (embedded.entrez == mapped.entrez) & (mapped.entrez >= 0)
    return embedded.organism_found if 2 * is_same.sum() > (mapped.entrez >= 0).sum() else mapped.organism


def _on_genes(genes: NodeMap, function: Callable[[Block], T], block: Block) -> T:
    return function(genes(block))


def _score(model: Model, block: Block) -> tuple[np.ndarray, ...]:
    return *score(model, block), content_keys(block.indptr, block.indices)
