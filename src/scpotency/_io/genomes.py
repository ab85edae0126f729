"""Choose one genome of a barnyard or xenograft reference."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from anndata import AnnData

from .._genes import as_text, parse_names
from .._utils import Message, Remedy, logger
from .stores import matrices_of, with_matrices
from .subset import subset
from .workspace import Workspace, row_blocks

GENOME = "genome"


def ask_for_genome(file: str, genomes: list[str], wanted: str | None) -> Message:
    """List the genomes to choose from."""
    if not genomes:
        return Message(f"{file} names no genomes.", Remedy("Leave out {genome}."))
    cause = f"{file} holds {' and '.join(genomes)}" + (f", and no genome {wanted!r}." if wanted else ".")
    return Message(cause, Remedy("Choose one, as with {genome}.", genome=genomes[0]))


def one_genome(adata: AnnData, genome: str, workspace: Workspace, file: str) -> AnnData:
    """Keep a genome's genes, features of no genome, and the cells that have more counts in it than in any other."""
    genomes = _genomes_of(adata.var)
    known = sorted(set(genomes) - {""})
    if genome not in known:
        raise ValueError(ask_for_genome(file, known, genome))
    if len(known) == 1:
        return adata
    raw_genomes = np.array([], dtype=object) if adata.raw is None else _genomes_of(adata.raw.var)

    # X may have been scaled, and then says nothing of the amounts.
    matrices = matrices_of(adata)
    name = next(name for name in ("layers['counts']", "raw", *matrices) if name in matrices)
    matrix = workspace.by_rows(matrices[name])
    membership = (raw_genomes if name == "raw" else genomes)[:, None] == np.array(known)
    totals = np.vstack([block @ membership.astype(np.float32) for block in row_blocks(matrix)])
    cells = totals[:, known.index(genome)] == totals.max(axis=1)
    if not cells.any():
        raise ValueError(Message(f"No cell of {file} has most of its counts in {genome}.", Remedy("Check {genome}.")))
    logger.info(
        f"Kept the genes of {genome}, and the {cells.sum():,} of {len(cells):,} cells with most counts in them."
    )
    genes, raw_genes = (np.isin(labels, [genome, ""]) for labels in (genomes, raw_genomes))
    return subset(with_matrices(adata, {name: matrix}), cells, genes, workspace, raw_genes)


def _genomes_of(var: pd.DataFrame) -> np.ndarray:
    """Name each feature's genome: as stated, by the prefix of its name, or by that of its Ensembl ID."""
    columns = [var.index, *(var[title] for title in var.columns if str(title).startswith("gene_id"))]
    all_names = [parse_names(tuple(as_text(column))) for column in columns]
    ways: list[Sequence[str]] = [as_text(var[GENOME])] if GENOME in var.columns else []
    ways += [[_prefix_of(name, names.genomes) for name in names.given] for names in all_names]
    ways += [[id_.rstrip("0123456789") for id_ in names.ids] for names in all_names]
    # A reference may state one name for its mixture, so the first way that tells genomes apart counts.
    best = max(ways, key=lambda labels: min(2, len(set(labels) - {""})))
    return np.array(best, dtype=object)


def _prefix_of(name: str, prefixes: tuple[str, ...]) -> str:
    return next((prefix.rstrip("-_.") for prefix in prefixes if name.startswith(prefix)), "")
