"""Expression joined with a network: what every network score starts from."""

from dataclasses import dataclass
from typing import Any

from anndata import AnnData

from .._core.scores.walk import Walk
from .._genes import GeneOptions
from .._matrix import Expression, MatrixOptions, read_expression, refuse_variable_genes
from .._utils import Message, Remedy, warn
from .edges import NetworkInput
from .matching import MatchedNetwork, match_network

MIN_GENES = 5000


@dataclass(frozen=True)
class OnNetwork:
    """A readable matrix, and the place of its genes on a network."""

    expression: Expression
    network: MatchedNetwork

    @property
    def provenance(self) -> dict[str, Any]:
        return {**self.expression.provenance, **self.network.provenance}

    def walk(self) -> Walk:
        """Prepare the largest connected component for signalling entropy."""
        component, n_shared = self.network.component, len(self.network.shared.nodes)
        walk = Walk(component.adjacency, component.node_of_column)
        if 2 * len(component.nodes) < n_shared:
            warn(
                f"The network falls into pieces. The score uses the largest, with only {len(component.nodes):,} of "
                f"the {n_shared:,} genes that the data share with it."
            )
        return walk


def read_on_network(
    adata: AnnData, network: NetworkInput, min_genes: int, matrix_options: MatrixOptions, gene_options: GeneOptions
) -> OnNetwork:
    """Apply the arguments that the network scores share."""
    expression = read_expression(adata, matrix_options)
    if not matrix_options.names_matrix and min_genes >= MIN_GENES:
        refuse_variable_genes(expression.source)
    try:
        matched = match_network(expression.var, network, min_genes, gene_options)
    except (KeyError, ValueError) as error:
        if expression.source.name == "raw" and matrix_options.use_raw is None:
            remedy = Remedy("{use_raw} reads X instead.", use_raw=False)
            error.add_note(Message("The genes and their annotations are those of raw.", remedy))
        raise
    return OnNetwork(expression, matched)
