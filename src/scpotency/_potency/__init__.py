"""A data set as the model of absolute potency sees it: its genes, its similar cells, and differences explained."""

from .absolute import absolute_key, potency_range
from .explanation import OTHER_GENES, explain_by_gene, explain_by_gene_set
from .on_model import read_on_model
from .roots import RootSearch
from .similar_cells import smoothed_potency
from .verdict import Hierarchy, NoProgenitorsError, judge_hierarchy
