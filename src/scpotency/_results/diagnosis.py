"""Turn the diagnostics' numbers into flags, and into sentences that suit Python and the command line's report alike."""

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
import pandas as pd

from .._core.blocks.library import doublet_test
from .kinds import SCORES

COVARIATE, SCORE = "covariate", "score"
_SIGNIFICANT = 0.01
_STRONG = 0.5
_OPPOSED = 0.05  # A laxer p, as a reversed order is the worst thing to miss.
_AGREEING = 0.3
_NAMED_GENES = 3

_NAMES = {name: score.label for name, score in SCORES.items()} | {"genes detected": "the number of genes detected"}
_DEPTH_OF_POTENCY = "Sequencing depth alone barely moves it, so this mostly reflects RNA content or cell quality."
_DEPTH_OF_OTHERS = "Check that the groups you compare were sequenced alike, or use the potency score instead."
_MEANINGS = {
    ("mitochondrial share",): "Damaged cells may affect the score: check that they were filtered out.",
    ("G1/S score", "G2/M score"): (
        "Dividing cells may outrank resting stem cells: adjust for the cell cycle when you compare groups."
    ),
    ("ribosomal share",): "That is usual in progenitors, but lymphocytes and some protocols have it too.",
    ("batch",): "Unless the batches differ in biology, compare cells within a batch.",
    ("doublet score",): "Remove doublets and score again.",
}


def findings(rows: Iterable[tuple[str, str, float, float]]) -> pd.DataFrame:
    """Flag the covariates that the score follows closely, and the scores that run against it."""
    table = pd.DataFrame(rows, columns=["check", "kind", "correlation", "p_value"])
    value, p = table["correlation"], table["p_value"]
    opposed = (value < 0) & (p < _OPPOSED)
    follows = (value.abs() >= _STRONG) & (p < _SIGNIFICANT)
    return table.assign(flagged=np.where(table["kind"] == SCORE, opposed, follows))


def doublet_finding(
    top: str, is_top: np.ndarray, is_scored: np.ndarray, values: np.ndarray, *, are_calls: bool
) -> dict[str, Any] | None:
    """Flag top cells that are rich in doublets, given calls or doublet scores. `None` without cells to compare."""
    known = is_scored & ~np.isnan(values)
    if is_top[known].all() or not is_top[known].any():
        return None
    test = doublet_test(is_top[known], values[known], are_calls=are_calls)
    is_enriched = test["p_value"] < _SIGNIFICANT and test["share_in_top"] >= 2 * test["share_in_rest"]
    return {"top": top, **test, "called": are_calls, "enriched": is_enriched}


def doublet_sentence(test: Mapping[str, Any] | None, *, have_scores: bool) -> str:
    """Say what `doublet_finding` found, or why it could not look."""
    if test is None:
        reason = "no other cells to compare them with" if have_scores else "no doublet scores"
        return f"The most potent cells were not checked for doublets, as there are {reason}."
    what = "doublets" if test["called"] else "cells with a high doublet score"
    shares = f"{test['share_in_top']:.0%} against {test['share_in_rest']:.0%} of the other cells"
    if test["enriched"]:
        return f"{_capital(test['top'])} is rich in {what} ({shares}). Remove doublets and score again."
    return f"{_capital(test['top'])} is not rich in {what} ({shares})."


def batch_sentence(column: str | None) -> str:
    """Say which batches were checked, if any."""
    if column is None:
        return "Batches were not checked, as no column of batches was found."
    return f"The batches are those of the column {column!r}."


def summarise(
    score: str,
    kind: str | None,
    verdict: str,
    reason: str,
    table: pd.DataFrame,
    dominant: pd.DataFrame,
    notes: Iterable[str],
    problems: Mapping[str, str],
) -> list[str]:
    """Say what was found: the verdict first, and then the gravest."""
    name = _NAMES.get(score, repr(score))
    opening = f"Verdict: {verdict}. {reason}"
    known = table.dropna()
    if known.empty:
        return [opening, f"{_capital(name)} cannot be checked: there are too few cells, or it is the same in all."]
    # Without progenitors, scores that agree with each other agree on noise.
    scores = known[(known["kind"] == SCORE) & (verdict != "no progenitors")]
    sentences = [
        *_on_direction(name, kind, scores),
        *_on_dominant_genes(kind, dominant),
        *_on_covariates(name, kind, known[known["kind"] == COVARIATE]),
        *notes,
    ]
    unknown = table["check"][table["correlation"].isna()]
    if len(unknown):
        sentences.append(f"Not checked, being absent or the same in all cells: {_listed(unknown)}.")
    if problems:
        problem = next(iter(problems.values())).split(". ")[0].rstrip(".")
        sentences.append(f"{problem}, so there is no comparison with {_listed(problems)}.")
    return [opening, *map(_capital, sentences)]


def _on_direction(name: str, kind: str | None, scores: pd.DataFrame) -> list[str]:
    is_weak = (scores["correlation"] < _AGREEING) | (scores["p_value"] >= _SIGNIFICANT)
    if not is_weak.any():
        return [f"{name} agrees in direction with {_with_values(scores)}."] if len(scores) else []
    if kind == "potency":
        return [
            f"{name} does not clearly agree with {_with_values(scores[is_weak])}. That does not count against it, as "
            "the network scores often fail on embryos and on resting stem cells."
        ]
    if scores["flagged"].any():
        return [
            f"The scores disagree on direction: {name} runs against {_with_values(scores[scores['flagged']])}. "
            "Confirm which end is the potent one with time points or known markers."
        ]
    return [f"{name} has little support from {_with_values(scores[is_weak])}."]


def _on_dominant_genes(kind: str | None, dominant: pd.DataFrame) -> list[str]:
    if dominant.empty:
        return []
    genes = [
        f"{row.gene} holds about {row.median_share:.0%} of the counts in {row.n_cells:,} cells"
        + (f" (above all in {row.group})" if row.group else "")
        for row in dominant.head(_NAMED_GENES).itertuples()
    ]
    effect = "One gene barely moves potency" if kind == "potency" else "A score of such cells mostly reflects that gene"
    return [f"One gene dominates some cells: {_listed(genes)}. {effect}."]


def _on_covariates(name: str, kind: str | None, covariates: pd.DataFrame) -> list[str]:
    on_depth = _DEPTH_OF_POTENCY if kind == "potency" else _DEPTH_OF_OTHERS
    flagged, rest = covariates[covariates["flagged"]], covariates[~covariates["flagged"]]
    sentences = []
    for checks, meaning in {("depth", "genes detected"): on_depth, **_MEANINGS}.items():
        rows = flagged[flagged["check"].isin(checks)]
        if len(rows):
            # The other explanations are for a score that rises with the covariate.
            is_explained = checks[0] in ("depth", "mitochondrial share") or rows["correlation"].max() > 0
            finding = f"{name} is associated with {_with_values(rows)}."
            sentences.append(f"{finding} {meaning}" if is_explained else finding)
    if len(rest):
        sentences.append(f"{name} is not strongly associated with {_listed(rest['check'], 'or')}.")
    return sentences


def _with_values(rows: pd.DataFrame) -> str:
    pairs = zip(rows["check"], rows["correlation"], strict=True)
    return _listed(f"{_NAMES.get(check, check)} (correlation {value:.2f})" for check, value in pairs)


def _listed(items: Iterable[str], last: str = "and") -> str:
    *first, final = (_NAMES.get(item, item) for item in items)
    return f"{', '.join(first)} {last} {final}" if first else final


def _capital(text: str) -> str:
    return text[0].upper() + text[1:]
