"""Gene identifiers, organisms, orthologues and gene sets."""

from .families import MITOCHONDRIAL, RIBOSOMAL, family_columns
from .gene_names import GeneNames
from .gene_sets import GeneSets, match_gene_sets, sets_as_table, sets_in_table
from .link import link_names
from .lookup import How
from .mapping import UNNAMED_ORGANISM, GeneMap, count_matches, map_genes
from .measured import Measured, measured_in_all, on_shared_genes, profiles_on_shared_genes, read_genes
from .names import as_text, parse_names
from .options import GeneOptions, Orthologs
from .ranking import RANKINGS, largest_first, one_ranking, ranked, ranks_of_sets, top_genes
from .signature import Signature, derive_signature, match_signature, opposed, stored_signature
