"""What the analysis found, in the few sentences that open the report."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import pandas as pd
from anndata import AnnData

from ... import get
from ..._results import SCORE, SCORES, params_of, stored
from ..summary import NO_GROUP

_FEWEST_CELLS = 5  # The median of fewer says little.
_NAMED_DIFFERENCES = 3


class Finding(NamedTuple):
    """The verdict on trust, what was found, and the warnings that a reader must not miss."""

    verdict: str
    reason: str
    sentences: list[str]
    warnings: list[str]


def find(
    adata: AnnData, options: Mapping[str, Any], summary: pd.DataFrame, roots: list[dict[Any, Any]], cautions: list[str]
) -> Finding:
    score = options["score"]
    diagnostics = stored(adata, "potency_diagnostics", "potency_diagnostics")
    verdict, reason = diagnostics["verdict"], diagnostics["reason"]
    if verdict == "no progenitors":
        sentences = ["No group stands out as stem-like, so no root or trajectory is drawn."]
    else:
        sentences = _on_groups(summary, SCORES[score].label, roots)
    if "condition" in options:
        sentences += _on_conditions(adata, SCORES[score].label)

    warnings = [caution for caution in cautions if reason not in caution]
    checks = diagnostics["table"]
    if score != "potency" and ((checks["kind"] == SCORE) & checks["flagged"]).any():
        warnings.insert(
            0,
            f"The order may be reversed: {SCORES[score].label} runs against another score here. Confirm which end is "
            "the potent one with time points or known markers, or run again with --score potency.",
        )
    if diagnostics.get("doublets", {}).get("enriched"):
        warnings.insert(0, "The most potent cells are rich in doublets. Remove the doublets and run again.")
    return Finding(verdict, reason, sentences, warnings)


def _on_groups(summary: pd.DataFrame, score_name: str, roots: list[dict[Any, Any]]) -> list[str]:
    """Name the most potent group, and reconcile it with the roots."""
    groups = summary[summary["group"] != NO_GROUP].dropna(subset="median")
    if len(groups) < 2:
        return ["There is only one group of cells, so there are none to compare."]
    # A few rare progenitors are the most potent group if the trajectory starts in them.
    is_telling = (groups["cells"] >= _FEWEST_CELLS) | groups["group"].isin([root["group"] for root in roots])
    if (groups["cells"] >= _FEWEST_CELLS).any():
        groups = groups[is_telling]
    top = groups.iloc[groups["median"].argmax()]
    in_class = f", and its commonest class is {top['commonest_class']}" if top.get("commonest_class") else ""
    lead = "The most potent group" if score_name == "potency" else f"The group with the highest {score_name}"
    sentences = [f"{lead} is {top['group']}: its median is {top['median']:.3g}{in_class}."]
    medians = dict(zip(summary["group"], summary["median"], strict=True))
    for number, root in enumerate(roots):
        if root["group"] is None:
            sentences.append(f"{'A separate lineage' if number else 'The trajectory'} starts in a cell of no group.")
        elif number:
            sentences.append(f"A separate lineage starts in {root['group']}.")
        elif root["group"] == top["group"]:
            sentences.append("The trajectory starts in this group.")
        else:
            sentences.append(
                f"The trajectory starts in {root['group']} (median {medians[root['group']]:.3g}), where the most "
                "potent cells lie closest together."
            )
    return sentences


def _on_conditions(adata: AnnData, score_name: str) -> list[str]:
    tested = get.compare_potency(adata).dropna(subset="pvalue_adj")
    if tested.empty:
        return ["The conditions could not be tested, as they have too few samples."]
    found = tested[tested["pvalue_adj"] < 0.05].sort_values("pvalue_adj")
    replicate = "sample" if "sample_key" in params_of(adata, "compare_potency", "compare_potency") else "cell"
    sentences = [
        f"Tested by {replicate}, the conditions differ in {len(found) or 'none'} of {len(tested)} comparisons."
    ]
    for row in found.head(_NAMED_DIFFERENCES).to_dict("records"):
        opening = f"In {row['within']}, the" if "within" in row else "The"
        change = f"{abs(row['difference']):.2g} {'higher' if row['difference'] > 0 else 'lower'}"
        sentences.append(f"{opening} mean {score_name} is {change} in {row['group']} than in {row['reference']}.")
    return sentences
