"""Which matrix holds expression, its scale, and blocks of its rows from memory, disk or dask."""

from .any_values import as_expression, choose_unscaled
from .blocks import as_block, map_blocks
from .choice import refuse_variable_genes
from .chosen_genes import gene_columns, gene_mask, map_logs, sample_cells
from .containers import require_in_memory, wider_sample
from .expression import Expression, read_expression
from .features import is_gene
from .masks import Mask, read_mask
from .options import MatrixOptions, ProfileScale, TargetSum
from .profiles import Profiles, on_logs, read_profiles
from .scale import ScaleName
from .source import Source, layer_names, matrix_arguments, select_matrix
