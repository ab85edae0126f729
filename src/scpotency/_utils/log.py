"""The package's log and warnings. It speaks by default, as users should see how their data was read."""

import inspect
import logging
import warnings
from pathlib import Path

from .settings import is_silenced

_PACKAGE_FOLDER = Path(__file__).parents[1]

logger = logging.getLogger("scpotency")
logger.addFilter(lambda _: not is_silenced())

_handler = logging.StreamHandler()
_handler.addFilter(lambda _: not logging.getLogger().handlers)  # A program's own handlers print the line instead.
logger.addHandler(_handler)
if logger.level == logging.NOTSET:
    logger.setLevel(logging.INFO)


def warn(message: str, category: type[Warning] = UserWarning) -> None:
    """Warn at the line that called into the package, however deep the cause lies."""
    frame = inspect.currentframe()
    depth = outermost = 0
    while frame is not None:
        depth += 1
        if Path(frame.f_code.co_filename).is_relative_to(_PACKAGE_FOLDER):
            outermost = depth
        frame = frame.f_back
    warnings.warn(message, category, stacklevel=outermost + 1)
