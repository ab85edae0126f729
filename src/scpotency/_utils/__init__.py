"""What every package uses: shared docstrings, checks, messages, seeds, logging and threads."""

from .checks import check_between, check_choice, check_counts
from .docs import fill_docstring
from .lazy import in_memory, loaded
from .log import logger, warn
from .messages import InPython, Message, OnCommandLine, Remedy, message_of
from .seeds import Seed, integer_seed, some_positions
from .threads import one_blas_thread, progress, shows_progress, thread_count, thread_map
