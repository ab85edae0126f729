"""A data set as the model of absolute potency sees it: its genes, its similar cells, and the genes that follow it."""

from .absolute import absolute_key, potency_range
from .depth import DepthKey, read_depth
from .entropy_tests import are_paired, entropy_sums_by_level, equal_depth
from .explanation import OTHER_GENES, explain_by_gene, explain_by_gene_set
from .gene_tests import FEWEST_CELLS_OF_SAMPLE, GeneTest
from .left_out import Rescoring, gene_folds, leave_out
from .on_model import read_on_model
from .roots import RootSearch
from .signature_tests import along_score, between_sides, signature_of_cells
from .similar_cells import smoothed_potency
from .verdict import Hierarchy, NoProgenitorsError, judge_hierarchy, judging_once
