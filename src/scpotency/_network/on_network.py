"""Expression joined with a network: what every network score starts from."""

from dataclasses import dataclass
from typing import Any

from anndata import AnnData

from .._core.scores.walk import Walk
from .._genes import GeneOptions, measured_in_all, read_genes
from .._matrix import Expression, MatrixOptions, refuse_variable_genes
from .._utils import InPython, Message, OnCommandLine, Remedy, warn
from .edges import NetworkInput
from .matching import MatchedNetwork, place_on_network, require_enough_genes

MIN_GENES = 5000
_RIBOSOME_AS_HUB = ("consensus", "string")  # Scores on the papers' networks hardly change without it.
_LEAST_RIBOSOMAL = 0.5


class NoRibosomeError(ValueError):
    """The data lack the network's main hubs."""


@dataclass(frozen=True)
class OnNetwork:
    """A readable matrix, and the place of its genes on a network."""

    expression: Expression
    network: MatchedNetwork
    lacks_ribosome: bool = False

    @property
    def provenance(self) -> dict[str, Any]:
        return {**self.expression.provenance, **self.network.provenance}

    def require_ribosome(self, score: str, min_genes: int) -> None:
        """Refuse to order cells without the network's main hubs. Who has lowered `min_genes` is warned instead."""
        if not self.lacks_ribosome:
            return
        where = "Some of the joined data sets" if self.expression.n_left_out else "The data"
        cause = (
            f"{where} lack most ribosomal protein genes, as probe panels such as 10x Flex do. These are the network's "
            f"main hubs, and without them {score} can put cells in the wrong order."
        )
        instead = InPython("scp.tl.potency does not use these genes."), OnCommandLine("Use {score}.", score="potency")
        if min_genes >= MIN_GENES:
            raise NoRibosomeError(
                Message(cause, *instead, Remedy("To have this score anyway, compute it with {min_genes}.", min_genes=0))
            )
        warn(Message(cause, *instead))

    def walk(self) -> Walk:
        """Prepare the largest connected component for signalling entropy."""
        component, n_shared = self.network.component, len(self.network.shared.nodes)
        walk = component.walk
        if 2 * len(component.nodes) < n_shared:
            warn(
                f"The network falls into pieces. The score uses the largest, with only {len(component.nodes):,} of "
                f"the {n_shared:,} genes that the data share with it."
            )
        return walk


def read_on_network(
    adata: AnnData,
    network: NetworkInput,
    min_genes: int,
    matrix_options: MatrixOptions,
    gene_options: GeneOptions,
    *,
    batch_key: str | None = None,
    n_jobs: int | None = None,
) -> OnNetwork:
    """Apply the arguments that the network scores share."""
    expression = read_genes(adata, matrix_options, gene_options)
    if not matrix_options.names_matrix and min_genes >= MIN_GENES:
        refuse_variable_genes(expression.source)
    try:
        matched, genes = place_on_network(expression.var, network, gene_options)
        measured = measured_in_all(adata, expression, genes, batch_key=batch_key, n_jobs=n_jobs)
        if measured.is_left_out.any():
            matched = matched.without(measured.is_left_out)
        require_enough_genes(expression.var, matched, min_genes, measured.expression.n_left_out)
    except (KeyError, ValueError) as error:
        if expression.source.name == "raw" and matrix_options.use_raw is None:
            remedy = Remedy("{use_raw} reads X instead.", use_raw=False)
            error.add_note(Message("The genes and their annotations are those of raw.", remedy))
        raise
    has_hub = isinstance(network, str) and network in _RIBOSOME_AS_HUB
    return OnNetwork(measured.expression, matched, has_hub and measured.ribosomal_share < _LEAST_RIBOSOMAL)
