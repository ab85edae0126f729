"""Expression on the genes that every cell measured: an outer join fills the others with zeros."""

from contextlib import suppress
from dataclasses import dataclass
from functools import cache, cached_property, partial

import numpy as np
import pandas as pd
from anndata import AnnData
from scipy import sparse

from .._core.blocks.gaps import Detections, Signature, count_detections, find_suspects, without_copies
from .._core.blocks.rows import keep_columns
from .._matrix import Expression, MatrixOptions, Profiles, read_expression, wider_sample
from .._obs import batch_columns
from .._results import obs_column
from .._utils import InPython, Message, in_memory, one_blas_thread, warn
from ..datasets._potency_model import housekeeping_genes, potency_model
from .families import RIBOSOMAL, human_members
from .gene_names import GeneNames
from .mapping import GeneMap, map_genes
from .options import GeneOptions
from .organism import OrganismError

_BREADTH_RANKS = (0, 2000, 5000, 9000)  # In a typical cell. They bound the classes that follow the housekeeping genes.
_SEARCHED_GENES = 256
# Reading many cells costs as much as scoring them, and a few poor cells lack dozens of detections by chance.
# From this many cells on, the sample is so large that a batch of 1% lacks more.
_MANY_CELLS, _LEAST_MISSING = 50_000, 64


@dataclass(frozen=True)
class Measured:
    """A readable matrix, without the genes that some of its cells did not measure."""

    expression: Expression
    is_left_out: np.ndarray  # Of the columns.
    ribosomal_share: float  # Of the ribosomal protein genes that the data would show if they measured them.


def read_genes(adata: AnnData, matrix_options: MatrixOptions, gene_options: GeneOptions) -> Expression:
    """Read expression. A transposed object shows no scale, and its error should name the real cause."""
    try:
        return read_expression(adata, matrix_options)
    except ValueError:
        with suppress(OrganismError, KeyError):
            map_genes(in_memory(adata.var), gene_options)
        raise


def on_shared_genes(
    adata: AnnData, expression: Expression, options: GeneOptions, n_jobs: int | None
) -> tuple[Expression, GeneNames]:
    """Do as `measured_in_all` for work that goes on where the genes are unknown, and return their names too."""
    names = GeneNames(expression.var, options)
    if names.mapped is None:
        return expression, names
    measured = measured_in_all(adata, expression, names.mapped, batch_key=None, n_jobs=n_jobs)
    return measured.expression, GeneNames(expression.var, options, measured.is_left_out)


def profiles_on_shared_genes(
    adata: AnnData, profiles: Profiles, options: GeneOptions, n_jobs: int | None
) -> tuple[Profiles, GeneNames]:
    """Do likewise, unless the values are an array's, which mark what is missing as NaN."""
    if profiles.expression is None:
        return profiles, GeneNames(profiles.source.var, options)
    expression, names = on_shared_genes(adata, profiles.expression, options, n_jobs)
    return Profiles(profiles.source, expression), names


def measured_in_all(
    adata: AnnData, expression: Expression, mapped: GeneMap, *, batch_key: str | None, n_jobs: int | None
) -> Measured:
    """Leave out the genes that are zero in some cells only because data sets were joined."""
    genes = _Genes(mapped)
    batches = _batches(adata, batch_key)
    is_left_out = np.zeros(len(expression.var), dtype=bool)
    samples = wider_sample(expression.source.matrix, expression.sample, batches)
    values = np.vstack([genes.housekeeping_values(rows) for rows in samples])
    group_sizes = []
    # Leaving out one data set's missing genes can bring another's to light.
    while groups := _joined_groups(expression, genes, values, is_left_out, n_jobs):
        for n_cells, lacks in groups:
            group_sizes.append(n_cells)
            is_left_out |= lacks
        values[:, genes.housekeeping_position[is_left_out & (genes.housekeeping_position >= 0)]] = 0
    if group_sizes:
        expression = expression.without(is_left_out)
        _warn_of_join(expression, genes, is_left_out, max(group_sizes))
    return Measured(expression, is_left_out, _ribosomal_share(values))


class _Genes:
    """The columns of a matrix as genes, which several columns may name, and how widely each is expressed."""

    def __init__(self, mapped: GeneMap) -> None:
        self.mapped = mapped
        self.housekeeping_position = _housekeeping_genes().get_indexer(pd.Index(mapped.entrez)).astype(np.int32)

    def housekeeping_values(self, rows: sparse.csr_array) -> np.ndarray:
        """Return cells × housekeeping genes."""
        parts = rows.indptr.astype(np.int64), rows.indices.astype(np.int32, copy=False), rows.data
        indptr, positions, values = keep_columns(*parts, self.housekeeping_position)
        shape = rows.shape[0], len(_housekeeping_genes())
        return sparse.csr_array((values.astype(np.float32), positions, indptr), shape).toarray()

    @cached_property
    def of_column(self) -> np.ndarray:
        """Each column's gene. Paralogues with one human orthologue are apart, as are columns that no table knows."""
        row, entrez = self.mapped.row.astype(np.int64), self.mapped.entrez.astype(np.int64)
        # An old symbol that borrowed a human gene goes with that gene's orthologue.
        row_of_entrez = pd.Series(row, index=entrez)[(row >= 0) & (entrez >= 0)].groupby(level=0).first()
        row = np.where(row >= 0, row, row_of_entrez.reindex(entrez, fill_value=-1))
        others = np.where(entrez >= 0, len(row) + entrez, np.arange(len(row)))
        return pd.factorize(np.where(row >= 0, row, -1 - others))[0]

    @cached_property
    def breadth(self) -> np.ndarray:
        """Each gene's class: 0 for the housekeeping genes, and highest for those that a typical cell lacks."""
        rank = _by_typical_share().get_indexer(pd.Index(self.mapped.entrez))
        of_column = np.where(rank < 0, len(_BREADTH_RANKS) + 1, np.digitize(rank, _BREADTH_RANKS))
        of_column[self.housekeeping_position >= 0] = 0
        breadth = np.empty(self.of_column.max() + 1, dtype=int)
        breadth[self.of_column] = of_column
        return breadth


def _joined_groups(
    expression: Expression, genes: _Genes, values: np.ndarray, is_left_out: np.ndarray, n_jobs: int | None
) -> list[tuple[int, np.ndarray]]:
    """Return each group's size and unmeasured columns. All cells are read only if the sample raises a suspicion."""
    values, copies = without_copies(values, expression.n_cells)
    n_detected = np.count_nonzero(values, axis=0)
    shares = values / np.maximum(values.sum(axis=1, keepdims=True), 1e-30)
    level = shares.sum(axis=0) / np.maximum(n_detected, 1)  # Among the cells that have it, so a join does not lower it.
    searched = np.argsort(-level * (n_detected > 2), kind="stable")[:_SEARCHED_GENES]
    is_detected = values[:, searched] > 0
    with one_blas_thread():  # Waking more threads takes longer than these small products.
        suspects = find_suspects(is_detected)
    if expression.n_cells > _MANY_CELLS:
        suspects = [suspect for suspect in suspects if suspect.n_missing(is_detected) >= _LEAST_MISSING]
    if not suspects:
        return []

    housekeeping = np.flatnonzero(genes.breadth == 0)

    def confirmed(signatures: list[Signature]) -> list[Detections]:
        count = partial(count_detections, signatures)
        counts = sum(expression.map(count, n_jobs=n_jobs, description="Checking genes"), np.zeros((1, 1), np.int64))
        *sizes, n_cells = counts[:, -1].tolist()
        *insides, overall = (np.bincount(genes.of_column, row * ~is_left_out) for row in counts[:, :-1])
        found = (Detections(inside, overall - inside, n, n_cells - n) for inside, n in zip(insides, sizes, strict=True))
        return [group for group in found if group.shows_join(housekeeping, copies=copies)]

    positions = np.where(is_left_out, -1, genes.housekeeping_position)
    searched_of_column = pd.Index(searched).get_indexer(pd.Index(positions))
    groups = confirmed([signature.on(searched_of_column) for signature in suspects])
    if groups:  # Counted again by what all cells show, the result no longer depends on the sample.
        groups = confirmed([group.signature(housekeeping).on(genes.of_column) for group in groups])
    found = [(group.n_inside, group.unmeasured(housekeeping, genes.breadth)[genes.of_column]) for group in groups]
    return [(n_cells, lacks) for n_cells, lacks in found if (lacks & ~is_left_out).any()]


def _warn_of_join(expression: Expression, genes: _Genes, is_left_out: np.ndarray, n_cells: int) -> None:
    columns = np.flatnonzero(is_left_out)
    examples = genes.mapped.symbols[columns[np.argsort(genes.breadth[genes.of_column[columns]], kind="stable")[:3]]]
    cause = (
        f"{len(columns):,} genes ({', '.join(examples)}, ...) are zero throughout a group of cells ({n_cells:,} of "
        f"{expression.n_cells:,}) and expressed in the others, as after an outer join of data sets. So that the cells "
        "compare, these genes are left out of all."
    )
    warn(Message(cause, InPython("To choose the genes yourself, join with anndata.concat(..., join='inner').")))


def _ribosomal_share(values: np.ndarray) -> float:
    """Compare with the other housekeeping genes, of which a few shallow cells do not show all either."""
    is_seen = values.sum(axis=0) > 0
    is_ribosomal = _housekeeping_genes().isin(human_members(RIBOSOMAL))
    others_seen = is_seen[~is_ribosomal].mean()
    return float(is_seen[is_ribosomal].mean() / others_seen) if others_seen else 1.0  # Empty cells are no panel.


def _batches(adata: AnnData, batch_key: str | None) -> list[np.ndarray]:
    """Return the codes of the named column, or of those whose names suggest batches."""
    names = batch_columns(adata) if batch_key is None else [batch_key]
    return [pd.factorize(obs_column(adata, name, argument="batch_key"))[0] for name in names]


@cache
def _by_typical_share() -> pd.Index:
    model = potency_model()
    return pd.Index(model.entrez[np.argsort(-model.typical_shares, kind="stable")])


@cache
def _housekeeping_genes() -> pd.Index:
    """Add the ribosomal protein genes, which the model omits."""
    return pd.Index(np.union1d(housekeeping_genes(), human_members(RIBOSOMAL)))
