"""Groups, samples and covariates of cells."""

from .contrast import Contrast
from .covariates import Covariates
from .experiment import Experiment
from .groups import Groups, Labels, as_list, chosen_cells, read_groups, read_within
from .outcome import read_outcome, survival_terms
from .samples import SampleKey, batch_columns, evident_batches, read_samples
from .states import NO_STATE, cross_sums, pair_states, read_fit, read_states, state_colors, summarise_states
