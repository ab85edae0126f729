"""Readable names for columns, genes and p-values, and ticks for groups."""

from collections.abc import Iterable
from textwrap import fill
from typing import Any

import matplotlib as mpl
from anndata import AnnData
from matplotlib.axes import Axes
from matplotlib.axis import Axis, XAxis
from matplotlib.ticker import MaxNLocator, StrMethodFormatter

from .._results import SCORES
from .._utils import in_memory
from ._common import as_text

_LONGEST_NAME = 45
_SYMBOL_COLUMNS = ("feature_name", "gene_symbols", "gene_symbol", "gene_name", "symbol")
# Columns that we or scanpy write, whose keys do not say what they hold.
_COLUMN_NAMES = {
    "potency_smoothed": "smoothed potency",
    "potency_se": "standard error of potency",
    "coexpression_cluster": "cluster",
    "dpt_pseudotime": "diffusion pseudotime",
    "dpt_groups": "branch",
    "dpt_lineage": "lineage",
    "g1s_score": "G1/S score",
    "g2m_score": "G2/M score",
    "G2M_score": "G2/M score",
    "n_genes": "genes detected",
    "n_genes_by_counts": "genes detected",
    "n_counts": "total counts",
    "pct_counts_mt": "mitochondrial counts (%)",
    "leiden": "Leiden cluster",
    "louvain": "Louvain cluster",
}


def score_name(column: str) -> str:
    """Name a score, or any other column of `obs`, for an axis or a legend."""
    name = score_in_text(column)
    first_word = name.partition(" ")[0]
    is_plain_word = first_word.islower() and not set(first_word).isdisjoint("aeiouy")  # Not "pH", nor "sr".
    return name[0].upper() + name[1:] if is_plain_word else name


def score_in_text(column: str) -> str:
    """Name a score, or any other column of `obs`, as it stands within a sentence."""
    if column in SCORES:
        return SCORES[column].label
    return _COLUMN_NAMES.get(column, column.removesuffix("_id").replace("_", " "))


def shortened(name: str) -> str:
    """Cut the middle out of a long name, as those of related groups often differ only at their ends."""
    half = _LONGEST_NAME // 2
    return name if len(name) <= _LONGEST_NAME else f"{name[:half]}…{name[-half:]}"


def wrapped(text: str, ax: Axes) -> str:
    """Break text of the size `"small"` into lines as wide as the axes."""
    return as_text(fill(text, max(20, int(_width_in_ems(ax) / 0.46))))


def _width_in_ems(ax: Axes) -> float:
    return float(72 * ax.bbox.width / ax.figure.dpi / mpl.rcParams["font.size"])


def gene_set_name(name: str) -> str:
    return as_text(shortened(name.removeprefix("HALLMARK_").replace("_", " ")))


def label_groups(ax: Axes, names: Iterable[str], margin: float = 0.6) -> None:
    """Put the groups' names under positions 0, 1, ..., slanted if they would not fit side by side."""
    labels = ["\n".join(as_text(shortened(line)) for line in str(name).split("\n")) for name in names]
    ax.set_xticks(range(len(labels)), labels)
    inches_per_group = ax.bbox.width / ax.figure.dpi / len(labels)
    inches_per_letter = 0.6 * ax.xaxis.get_major_ticks()[0].label1.get_fontproperties().get_size_in_points() / 72
    if max(len(line) for label in labels for line in label.split("\n")) * inches_per_letter > inches_per_group:
        ax.set_xticks(range(len(labels)), labels, rotation=45, ha="right", rotation_mode="anchor")
    ax.set_xlim(-margin, len(labels) - 1 + margin)


def count_ticks(axis: Axis) -> None:
    """Tick round whole numbers, with commas between thousands, far enough apart for six digits."""
    n_bins = max(2, int(_width_in_ems(axis.axes) / 4)) if isinstance(axis, XAxis) else 5
    axis.set_major_locator(MaxNLocator(n_bins, integer=True, min_n_ticks=1, steps=[1, 2, 5, 10]))
    axis.set_major_formatter(StrMethodFormatter("{x:,.0f}"))


def legend_below(ax: Axes, *entries: Any, **options: Any) -> None:
    """Put a legend under the name of the horizontal axis, at any size of axes and font."""
    style: dict[str, Any] = {"frameon": False, "fontsize": "small", "handlelength": 1.2, "columnspacing": 1, **options}
    ax.legend(*entries, loc="upper center", bbox_to_anchor=(0.5, 0), borderaxespad=4, **style)


def width_for(n_groups: float) -> float:
    """Return the `width` of `figure_size` that leaves each group room."""
    return min(24, 1 + 0.36 * n_groups)


def gene_labels(adata: AnnData, genes: Iterable[str], gene_symbols: str | None) -> list[str]:
    """Return each gene's entry in a column of `var`, or its own name where it has none.

    By default Ensembl IDs give way to a column that evidently holds symbols.
    """
    if gene_symbols is not None and gene_symbols not in adata.var.columns:
        raise KeyError(f"gene_symbols={gene_symbols!r} is not a column of adata.var. Pass another, or leave it out.")
    if gene_symbols is None and adata.var_names.str.match(r"ENS[A-Z]*G\d").mean() > 0.5:
        gene_symbols = next((column for column in _SYMBOL_COLUMNS if column in adata.var.columns), None)
    symbols = {} if gene_symbols is None else in_memory(adata.var)[gene_symbols].dropna().to_dict()
    return [as_text(symbols.get(gene, gene)) for gene in genes]


def pvalue_text(pvalue: float, name: str = "p") -> str:
    """Write a p-value as journals do: p = 0.031, or p = 2 × 10⁻⁷."""
    if pvalue < 1e-300:
        return f"{name} < 10$^{{-300}}$"
    if not pvalue < 0.001:
        return f"{name} = {pvalue:.2g}"
    digit, exponent = f"{pvalue:.0e}".split("e")
    return f"{name} = {digit} × 10$^{{{int(exponent)}}}$"
