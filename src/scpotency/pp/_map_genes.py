"""Report how a data set's features map to human genes."""

import numpy as np
import pandas as pd
from anndata import AnnData

from .._genes import GeneOptions, How, Orthologs, count_matches
from .._network import NetworkInput, place_on_network
from .._results import store
from .._utils import in_memory, logger
from ..datasets._gene_tables import human_symbols


def map_genes(
    adata: AnnData,
    *,
    network: NetworkInput = "consensus",
    organism: str = "auto",
    gene_symbols: str | None = None,
    orthologs: Orthologs | None = None,
    key_added: str = "map_genes",
    copy: bool = False,
) -> AnnData | None:
    """Show which features match human genes, how, and which do not.

    The scores map genes in this same way by themselves, so this is a report and not a required step.

    Parameters
    ----------
    adata
        Any object with genes in `var`.
    network
        The network to look the genes up in, in any form that the scores take.
    {genes}
    key_added
        The key in `uns`, and the start of the column names in `var`.
    {copy}

    Returns
    -------
    `var["map_genes_entrez"]`, `var["map_genes_symbol"]`
        The human gene; -1 and missing where there is none.
    `var["map_genes_match"]`
        How it was found, such as `"previous symbol"`, or why it was not, such as `"ambiguous"`.
    `var["map_genes_in_network"]`
        Whether the feature is a node of the network.
    `uns["map_genes"]`
        The organism, the network, and the number of features for each kind of match.

    {examples_on_intestine}
    >>> scp.pp.map_genes(adata)
    >>> adata.uns["map_genes"]["params"]["organism"], adata.var.loc["Trp53", "map_genes_symbol"]
    ('mouse', 'TP53')
    """
    var = in_memory(adata.var)
    gene_options = GeneOptions.of(adata, organism, gene_symbols, orthologs)
    matched, genes = place_on_network(var, network, gene_options)
    mapped = genes.entrez >= 0
    ways = pd.Categorical.from_codes(genes.how, pd.Index([how.label for how in How]))
    report = {
        "entrez": genes.entrez.copy(),
        "symbol": pd.Categorical(np.where(mapped, human_symbols(genes.entrez), np.array(None))),
        "match": ways.remove_unused_categories(),
        "in_network": matched.shared.node_of_column >= 0,
    }
    logger.info(
        f"{mapped.sum():,} of {len(var):,} features ({genes.organism}) map to human genes; "
        f"they cover {len(matched.shared.nodes):,} nodes of the network {matched.provenance['network']!r}"
    )
    params = {**matched.provenance, "gene_symbols": gene_symbols}
    results = {"table": count_matches(pd.DataFrame(report))}
    columns = {f"{key_added}_{name}": values for name, values in report.items()}
    return store(adata, key_added, "map_genes", params, results, var=columns, copy=copy)
