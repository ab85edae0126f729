"""The entropy of a cell's expression, without a network."""

from functools import partial

from anndata import AnnData

from .._core.scores.cell_scores import set_entropy, share_entropy
from .._genes import GeneOptions, GeneSets, Orthologs, match_gene_sets, on_shared_genes, read_genes, sets_as_table
from .._matrix import MatrixOptions, ScaleName, refuse_variable_genes
from ._cell_score import score_cells, store_score


def expression_entropy(
    adata: AnnData,
    *,
    gene_sets: GeneSets | None = None,
    layer: str | None = None,
    use_raw: bool | None = None,
    scale: ScaleName = "auto",
    pseudocount: float = 1,
    organism: str = "auto",
    gene_symbols: str | None = None,
    orthologs: Orthologs | None = None,
    key_added: str = "expression_entropy",
    n_jobs: int | None = None,
    copy: bool = False,
) -> AnnData | None:
    """Score how evenly each cell spreads its expression over genes or gene sets, from 0 to 1.

    Over genes this is the entropy of StemID. Over gene sets it follows SLICE, but without SLICE's own
    GO clusters and bootstrap.

    Parameters
    ----------
    {all_genes}
    gene_sets
        `"hallmark"`, a GMT file, or a mapping from names to genes. By default, single genes.
    {matrix}
    {genes}
    {key_added}
    {n_jobs}
    {copy}

    Returns
    -------
    Writes `obs[key_added]`, NaN for a cell without counts, and `uns[key_added]`, which says how the data was read
    and lists the members of any `"gene_sets"`.

    {examples_on_intestine}
    >>> scp.tl.expression_entropy(adata)
    >>> scp.tl.expression_entropy(adata, gene_sets="hallmark", key_added="hallmark_entropy")
    """
    matrix_options = MatrixOptions(layer, use_raw, scale, pseudocount)
    gene_options = GeneOptions.of(adata, organism, gene_symbols, orthologs)
    expression = read_genes(adata, matrix_options, gene_options)
    if not matrix_options.names_matrix:
        refuse_variable_genes(expression.source)
    expression, _ = on_shared_genes(adata, expression, gene_options, n_jobs)
    params = {**expression.provenance, "target_sum": None}  # Shares do not depend on it.
    results = {}
    if gene_sets is None:
        n_outcomes = params["genes_matched"] = int(expression.is_gene.sum())
        kernel = partial(share_entropy, n_outcomes)
    else:
        sets = match_gene_sets(expression.var, gene_sets, gene_options)
        measured = {name: columns[expression.is_gene[columns]] for name, columns in sets.items()}
        members = [columns for columns in measured.values() if len(columns)]
        results["gene_sets"] = sets_as_table(expression.var, measured)  # To score again without the genes of a test.
        n_outcomes = params["gene_sets_matched"] = len(members)
        params["genes_matched"] = len(set().union(*members))
        kernel = set_entropy(members, len(expression.var))
    if n_outcomes < 2:
        what = "genes" if gene_sets is None else "gene sets with genes in the data"
        raise ValueError(f"An entropy needs at least two {what}, and there are {n_outcomes}. Check the identifiers.")
    scores = score_cells(expression, kernel, n_jobs=n_jobs)
    return store_score(
        adata, scores, method="expression_entropy", params=params, results=results, key_added=key_added, copy=copy
    )
