"""Readable names for scores, genes and p-values, and ticks for groups."""

from collections.abc import Iterable

from anndata import AnnData
from matplotlib.axes import Axes

from .._results import SCORES
from .._utils import in_memory
from ._common import as_text


def score_name(score: str) -> str:
    """Spell out our own scores; any other column keeps its name."""
    if score == "potency_smoothed":
        return "Smoothed potency"
    if score not in SCORES:
        return score
    label = SCORES[score].label
    return label[0].upper() + label[1:]


def score_in_text(score: str) -> str:
    """Name a score as it stands within a sentence."""
    return SCORES[score].label if score in SCORES else score


def label_groups(ax: Axes, names: Iterable[str], margin: float = 0.6) -> None:
    """Put the groups' names under positions 0, 1, ..., slanted if they would not fit side by side."""
    labels = [as_text(name) for name in names]
    ax.set_xticks(range(len(labels)), labels)
    inches_per_group = ax.bbox.width / ax.figure.dpi / len(labels)
    inches_per_letter = 0.6 * ax.xaxis.get_major_ticks()[0].label1.get_fontproperties().get_size_in_points() / 72
    if max(len(line) for label in labels for line in label.split("\n")) * inches_per_letter > inches_per_group:
        ax.set_xticks(range(len(labels)), labels, rotation=45, ha="right", rotation_mode="anchor")
    ax.set_xlim(-margin, len(labels) - 1 + margin)


def width_for(n_groups: float) -> float:
    """Return a figure width in inches that leaves each group room."""
    return min(24, max(4.0, 1.6 + 0.45 * n_groups))


def gene_labels(adata: AnnData, genes: Iterable[str], gene_symbols: str | None) -> list[str]:
    """Return each gene's entry in a column of `var`, or its own name where it has none."""
    if gene_symbols is not None and gene_symbols not in adata.var.columns:
        raise KeyError(f"gene_symbols={gene_symbols!r} is not a column of adata.var. Pass another, or leave it out.")
    symbols = {} if gene_symbols is None else in_memory(adata.var)[gene_symbols].dropna().to_dict()
    return [as_text(symbols.get(gene, gene)) for gene in genes]


def pvalue_text(pvalue: float) -> str:
    if pvalue < 1e-300:
        return "p < 1e-300"
    return f"p = {pvalue:.2g}" if pvalue >= 0.001 else f"p = {pvalue:.0e}"
