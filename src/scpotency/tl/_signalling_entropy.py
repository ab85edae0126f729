"""The two scores of SCENT: signalling entropy and its proxy CCAT."""

from anndata import AnnData

from .._core.scores.cell_scores import degree_correlation
from .._genes import GeneOptions, Orthologs
from .._matrix import MatrixOptions, ScaleName, TargetSum
from .._network import MIN_GENES, NetworkInput, read_on_network
from ._cell_score import score_cells, store_score


def signalling_entropy(
    adata: AnnData,
    *,
    network: NetworkInput = "consensus",
    layer: str | None = None,
    use_raw: bool | None = None,
    scale: ScaleName = "auto",
    pseudocount: float = 1,
    target_sum: TargetSum = 1e4,
    organism: str = "auto",
    gene_symbols: str | None = None,
    orthologs: Orthologs | None = None,
    min_genes: int = MIN_GENES,
    batch_key: str | None = None,
    key_added: str = "signalling_entropy",
    n_jobs: int | None = None,
    copy: bool = False,
) -> AnnData | None:
    """Score each cell's signalling entropy (SR), from 0 to 1: higher is more stem-like.

    SR is the entropy rate of a random walk on a protein network, steered by the cell's expression, divided by the
    largest rate that the network allows (Teschendorff & Enver 2017). It also rises with sequencing depth;
    :func:`~scpotency.tl.potency` is the score that we recommend. The papers' settings are
    `network="pc2012", target_sum="max"`; with `target_sum=None`, a matrix gives what it gives in R SCENT.

    Parameters
    ----------
    {all_genes}
    {network}
    {matrix}
    {target_sum}
    {genes}
    {joined_batches}
    {key_added}
    {n_jobs}
    {copy}

    Returns
    -------
    Writes `obs[key_added]`, NaN for a cell without counts in the network, and `uns[key_added]`, which says how
    the data was read.

    {examples_on_intestine}
    >>> scp.tl.signalling_entropy(adata)
    >>> adata.obs.groupby("label", observed=True)["signalling_entropy"].median().idxmax()
    'Crypt'
    """
    matrix_options = MatrixOptions(layer, use_raw, scale, pseudocount, target_sum)
    gene_options = GeneOptions.of(adata, organism, gene_symbols, orthologs)
    data = read_on_network(adata, network, min_genes, matrix_options, gene_options, batch_key=batch_key, n_jobs=n_jobs)
    data.require_ribosome("signalling entropy", min_genes)
    walk = data.walk()
    scores = score_cells(data.expression, walk.signalling_entropy, n_jobs=n_jobs)
    params = {**data.provenance, "component_genes": len(walk.degree_of_slot), "max_entropy_rate": walk.log_eigenvalue}
    return store_score(adata, scores, method="signalling_entropy", params=params, key_added=key_added, copy=copy)


def ccat(
    adata: AnnData,
    *,
    network: NetworkInput = "consensus",
    layer: str | None = None,
    use_raw: bool | None = None,
    scale: ScaleName = "auto",
    pseudocount: float = 1,
    target_sum: TargetSum = 1e4,
    organism: str = "auto",
    gene_symbols: str | None = None,
    orthologs: Orthologs | None = None,
    min_genes: int = MIN_GENES,
    batch_key: str | None = None,
    key_added: str = "ccat",
    n_jobs: int | None = None,
    copy: bool = False,
) -> AnnData | None:
    """Score each cell's CCAT, from -1 to 1: a quick proxy for signalling entropy.

    CCAT is the Pearson correlation of log2(x + 1) with the genes' number of partners in the whole network.

    Parameters
    ----------
    {all_genes}
    {network}
    {matrix}
    {target_sum}
    {genes}
    {joined_batches}
    {key_added}
    {n_jobs}
    {copy}

    Returns
    -------
    Writes `obs[key_added]`, NaN for a cell without counts in the network, and `uns[key_added]`, which says how
    the data was read.

    {examples_on_intestine}
    >>> scp.tl.ccat(adata)
    >>> adata.obs.groupby("label", observed=True)["ccat"].median().idxmax()
    'Crypt'
    """
    matrix_options = MatrixOptions(layer, use_raw, scale, pseudocount, target_sum)
    gene_options = GeneOptions.of(adata, organism, gene_symbols, orthologs)
    data = read_on_network(adata, network, min_genes, matrix_options, gene_options, batch_key=batch_key, n_jobs=n_jobs)
    data.require_ribosome("CCAT", min_genes)
    shared = data.network.shared
    kernel = degree_correlation(shared.node_of_column, shared.full_degree.astype(float))
    scores = score_cells(data.expression, kernel, n_jobs=n_jobs)
    return store_score(adata, scores, method="ccat", params=data.provenance, key_added=key_added, copy=copy)
