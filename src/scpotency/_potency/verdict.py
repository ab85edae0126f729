"""The verdict on whether the cells form a hierarchy that a score orders."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from typing import Literal

import numpy as np
from anndata import AnnData

from .._cells import called_doublets
from .._core.scores.hierarchy import PROGENITOR, PotencyRange
from .._core.scores.potency import CLASSES, class_codes
from .._genes import GeneOptions
from .._matrix import MatrixOptions
from .._results import SCORES, score_kind, score_values
from .absolute import NoScaleError, absolute_key, computed_potency, potency_beside, stored_potency

Verdict = Literal["hierarchy", "no progenitors", "uncertain"]

_AGREEING = 0.8


class NoProgenitorsError(ValueError):
    """A step needs progenitors, and the cells have none."""


@dataclass(frozen=True)
class Hierarchy:
    """A verdict, its reason in a sentence, and the absolute potency that it rests on, if there is any."""

    verdict: Verdict
    reason: str
    potency: PotencyRange | None = None


_verdicts: ContextVar[dict[str, Hierarchy]] = ContextVar("verdicts")


@contextmanager
def judging_once() -> Iterator[None]:
    """Let the steps of a workflow, which all have the same cells, share one verdict on each score."""
    token = _verdicts.set({})
    try:
        yield
    finally:
        _verdicts.reset(token)


def judge_hierarchy(
    adata: AnnData,
    score: str,
    matrix_options: MatrixOptions,
    gene_options: GeneOptions | None = None,
    *,
    n_jobs: int | None = None,
) -> Hierarchy:
    """Judge by absolute potency, and ask of any other score that it agrees.

    Potency that is not stored is computed. Without `gene_options`, the data are first read as the score read them.
    """
    known = _verdicts.get({})
    if score not in known:
        known[score] = _judge(adata, score, matrix_options, gene_options, n_jobs)
    return known[score]


def _judge(
    adata: AnnData, score: str, matrix_options: MatrixOptions, gene_options: GeneOptions | None, n_jobs: int | None
) -> Hierarchy:
    try:
        potency = _find_potency(adata, score, matrix_options, gene_options, n_jobs)
    except NoScaleError as reason:
        return Hierarchy("uncertain", f"Whether there are progenitors cannot be told, because {reason}.")
    verdict, reason_given = _judge_potency(potency)
    if verdict != "hierarchy" or absolute_key(adata, score):
        return Hierarchy(verdict, reason_given, potency)

    agreement = potency.agreement(score_values(adata, score))
    if agreement >= _AGREEING:
        return Hierarchy(verdict, reason_given, potency)
    kind = score_kind(adata, score)
    name = SCORES[kind].label if kind and kind != "potency" else f"the score {score!r}"
    finding = f"{name} does not agree with it"
    if not np.isnan(agreement):
        finding = f"{name} agrees with it in only {agreement:.0%} of the pairs of cells that clearly differ in potency"
    return Hierarchy("uncertain", f"Absolute potency shows a hierarchy, but {finding}.", potency)


def _find_potency(
    adata: AnnData, score: str, matrix_options: MatrixOptions, gene_options: GeneOptions | None, n_jobs: int | None
) -> PotencyRange:
    potency = stored_potency(adata, score)
    if potency is None and gene_options is not None:
        potency = computed_potency(adata, matrix_options, gene_options, n_jobs)
    elif potency is None:
        potency = potency_beside(adata, score, matrix_options, n_jobs)
    is_doublet = called_doublets(adata)
    potency = PotencyRange(*(np.where(is_doublet, np.nan, values) for values in vars(potency).values()))
    if not potency.n_cells:
        raise NoScaleError("no cell has enough transcripts for absolute potency")
    return potency


def _judge_potency(potency: PotencyRange) -> tuple[Verdict, str]:
    top, bottom = potency.top, potency.bottom
    if potency.is_differentiated:
        return "no progenitors", (
            f"The cells look differentiated: allowing for noise, the most potent reach only {max(top, 0):.2f}, "
            f"and progenitors score {PROGENITOR:.2f} or more."
        )
    if not potency.has_progenitors:
        return "uncertain", (
            f"The most potent cells reach a potency of {top:.2f}. At that level they could be late progenitors or "
            "differentiated cells."
        )
    top_class, bottom_class = (CLASSES[code] for code in class_codes(np.array([top, bottom])))
    if not potency.has_drop:
        return "uncertain", (
            f"The cells look like progenitors ({top_class}), but nearly all are about equally potent, so "
            "their order may mean little."
        )
    return "hierarchy", (
        f"Potency falls from {top:.2f} ({top_class}) in the most potent cells to {bottom:.2f} ({bottom_class}), "
        "beyond what counting noise explains."
    )
