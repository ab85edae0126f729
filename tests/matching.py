"""The gene and network matchers, with their options as keywords."""

from scpotency._genes import gene_sets, mapping
from scpotency._genes.options import GeneOptions
from scpotency._network import matching


def map_genes(var, **options):
    return mapping.map_genes(var, GeneOptions(**options))


def match_gene_sets(var, sets):
    return gene_sets.match_gene_sets(var, sets, GeneOptions())


def match_network(var, network="consensus", min_genes=5000, **options):
    matched, _ = matching.place_on_network(var, network, GeneOptions(**options))
    matching.require_enough_genes(var, matched, min_genes, 0)
    return matched
