"""Expression joined with a network: what every network score starts from."""

import warnings
from dataclasses import dataclass
from typing import Any

from anndata import AnnData

from .._core._walk import Walk
from ._choice import refuse_variable_genes
from ._expression import Expression, TargetSum, read_expression
from ._genes import stated_organism
from ._network import MatchedNetwork, match_network
from ._scale import ScaleName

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
            warnings.warn(
                f"The network falls into pieces. The score uses the largest, with only {len(component.nodes):,} of "
                f"the {n_shared:,} genes that the data share with it.",
                stacklevel=3,
            )
        return walk


def read_on_network(
    adata: AnnData,
    *,
    network: Any = "consensus",
    layer: str | None = None,
    use_raw: bool | None = None,
    scale: ScaleName = "auto",
    pseudocount: float = 1,
    target_sum: TargetSum = 1e4,
    organism: str = "auto",
    gene_symbols: str | None = None,
    orthologs: Any = None,
    min_genes: int = MIN_GENES,
) -> OnNetwork:
    """Apply the arguments that the scores share."""
    expression = read_expression(
        adata, layer=layer, use_raw=use_raw, scale=scale, pseudocount=pseudocount, target_sum=target_sum
    )
    if layer is None and use_raw is None and min_genes >= MIN_GENES:
        refuse_variable_genes(expression.source)
    try:
        matched = match_network(
            expression.var,
            network,
            organism=organism,
            gene_symbols=gene_symbols,
            orthologs=orthologs,
            min_genes=min_genes,
            stated_organism=stated_organism(adata),
        )
    except (KeyError, ValueError) as error:
        if expression.source.name == "raw" and use_raw is None:
            error.add_note("The genes were read from adata.raw.var, not adata.var. use_raw=False reads X instead.")
        raise
    return OnNetwork(expression, matched)
