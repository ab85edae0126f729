"""Docstring text that several functions share."""

from collections.abc import Callable
from inspect import cleandoc

_EXAMPLES = "Examples\n--------\n>>> import scpotency as scp\n>>> adata = scp.datasets.{}()"
_SHARED = {
    "parameters_holder_and_key": "Parameters\n----------\n{holder}\n{key}",
    "returns_and_sets": "Returns\n-------\nThe copy if `copy=True`, otherwise `None`. Sets:",
    "returns_record": "Returns\n-------\nWrites `uns[key_added]`. :func:`scpotency.get.{function}` gives its table.",
    "ax_show_and_returns": "{ax}\n{show}\n\nReturns\n-------\nThe axes.",
    "examples_on_intestine": _EXAMPLES.format("intestine"),
    "examples_on_synthetic": _EXAMPLES.format("entropy_sorting_synthetic"),
    "examples_on_cohort": """\
Examples
--------
>>> import anndata, numpy as np, pandas as pd, scpotency as scp
>>> rng = np.random.default_rng(0)
>>> risk = rng.normal(size=200)
>>> obs = {"signature_score": risk, "time": rng.exponential(np.exp(-risk)), "event": True}
>>> cohort = anndata.AnnData(obs=pd.DataFrame(obs).rename(index=str))""",
    "examples_on_experiment": """\
Examples
--------
>>> import anndata, numpy as np, pandas as pd, scpotency as scp
>>> rng = np.random.default_rng(0)
>>> donor = np.arange(1200) % 6
>>> is_stem = rng.random(1200) < np.where(donor < 3, 0.2, 0.5)  # Treated donors have more stem cells.
>>> obs = {"donor": donor, "condition": np.where(donor < 3, "control", "treated")}
>>> obs |= {"cell_type": np.where(is_stem, "stem", "mature"), "potency": rng.normal(0.2 + 0.3 * is_stem, 0.05)}
>>> adata = anndata.AnnData(obs=pd.DataFrame(obs).rename(index=str))""",
    "any_genes": "adata\n    Cells × genes: in memory, backed or dask.",
    "genes_or_peaks": "adata\n    Cells × genes, or peaks.",
    "after_tool": "adata\n    Cells after :func:`scpotency.tl.{function}`.",
    "all_genes": "adata\n    Cells × all measured genes: in memory, backed or dask.",
    "holder": "adata\n    The object that holds the result.",
    "network": """\
network
    `"consensus"` or `"string"` (embedded), `"pc2012"` or `"pc2016"` (the papers', downloaded once), an edge
    table or file, or a labelled adjacency matrix. Direction and weights are not used.
min_genes
    Refuse data that shares fewer genes with the network. A lower value also admits data without ribosomal genes.""",
    "matrix": """\
layer
    The layer to read. By default `X`, or the counts in a layer or in `raw` where `X` does not suit.
use_raw
    `True` reads `raw`, `False` reads `X`.
scale
    Whether the values are logged: `"linear"` if not, or else `"log1p"`, `"log2"` or `"log10"`. `"auto"` detects it.
pseudocount
    What was added to expression before the logarithm named in `scale`.""",
    "target_sum": """\
target_sum
    Scale each cell to this total, to the `"max"` or `"median"` library, or with `None` not at all.""",
    "genes": """\
organism
    A common or Latin name, or `"auto"` to tell it from the gene identifiers.
gene_symbols
    The column of `var` that holds gene identifiers, if they are not found automatically.
orthologs
    Your own table from the data's genes to human genes, for any other organism.""",
    "joined_batches": """\
batch_key
    Column of `obs` that names the joined data sets. It is only needed so that a very small data set is also checked
    for genes that it did not measure.""",
    "score": """\
score
    A numeric column of `obs`. By default the score that `tl.potency_states` used, else `"potency"`, else
    `"signalling_entropy"`, else the only score.""",
    "contrast": """\
group
    The label, or labels, to test. By default the first, such as `"PS1"`.
reference
    The label, or labels, to compare with. `"rest"` is all other groups, unless one of them has that name.""",
    "only_group": """\
groupby
    Use only the cells or samples whose label in this column of `obs` is `group`.
group
    One label, or several.""",
    "correction": """\
correction
    Bonferroni's, or Benjamini and Hochberg's false discovery rate.
alpha
    Genes with a smaller adjusted p-value are significant.""",
    "sorting_matrix": """\
layer
    The layer to read instead of `X`: `"ffaves"` for the corrected states.
use_raw
    Read `raw`. By default `X` is read, unless it is scaled: then a layer of counts, or `raw`.
threshold
    Binary: a gene is on above this number, one number for each gene, or column of `var`.
percentile
    `"continuous"` and `"cesfw"`: each gene is clipped at this percentile, and divided by it.""",
    "trends": """\
genes
    One gene or several, by their names in the data or by their symbols.
score
    The column of `obs` to follow, such as `"dpt_pseudotime"`. By default the score that `tl.potency_states` used, else
    `"potency"`. Cells without a value are left out.
groupby
    Fit a curve to each group in this column of `obs`.
fates
    Fit a curve to each fate, weighting cells by their probabilities in this entry of `obsm`. CellRank's is
    `"lineages_fwd"`.
bandwidth
    How far the smoothing reaches, as a share of the whole range.
gene_symbols
    The column of `var` that holds the genes' symbols, if they are not found automatically.""",
    "groupby": "groupby\n    Column of `obs` with the groups.",
    "within": "within\n    Column of `obs`, such as the cell type, to test each of its labels separately.",
    "level": "within\n    If the genes were ranked `within` a column, the label whose ranking to use.",
    "sample_key": """\
sample_key
    Column of `obs` with each cell's donor or sample, which are then the replicates. By default a column with a name
    such as `donor_id`, `patient`, `mouse` or `sample`, if there is one. `False` makes cells the replicates.""",
    "compared_groups": """\
order
    The groups to compare, in the order to list and draw them. By default all, in the column's order.
reference
    Compare each group with this one, or with `"rest"`: all other groups, unless one of them has that name.
    By default every pair is compared.""",
    "paired": """\
paired
    Whether to compare two groups within the samples that have both, or as separate sets of samples. `"auto"`
    pairs if most samples of the rarer group have both.""",
    "depth_key": """\
depth_key
    By default the effect of depth is told from potency's standard error or, for our other scores, by downsampling
    some cells. Otherwise it is estimated roughly, from this column of total counts in `obs` or one such as
    `total_counts`. `False` takes no account of depth.""",
    "table": "table\n    Which table to return.",
    "mask_var": "mask_var\n    Use only these genes: a boolean array, or a column of `var`.",
    "gene_labels": "gene_symbols\n    The column of `var` with names to show; by default symbols replace IDs.",
    "key_prefix": "key_added\n    Name and prefix of the results.",
    "n_jobs": "n_jobs\n    Threads; by default `sc.settings.n_jobs` if you have set it, and otherwise all cores.",
    "key_added": "key_added\n    The name of the result.",
    "key": "key\n    The `key_added` that the result was stored under.",
    "ax": "ax\n    Axes to draw on.",
    "show": "show\n    Whether to show the figure; by default as scanpy would.",
    "copy": "copy\n    Write to a copy of `adata` and return it.",
}


def fill_docstring(function: Callable[..., object]) -> None:
    """Replace `{matrix}`, `{copy}` and the like in the docstring, and `{function}` by the function's name."""
    text = cleandoc(function.__doc__ or "")
    for name, description in _SHARED.items():
        text = text.replace(f"\n{{{name}}}", f"\n{description}")  # Within a line, `{key_added}` is meant as it stands.
    function.__doc__ = text.replace("{function}", function.__name__)
