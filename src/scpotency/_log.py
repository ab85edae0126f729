"""The package's logger. It speaks by default, as users should see how their data was read."""

import logging

logger = logging.getLogger("scpotency")

_handler = logging.StreamHandler()
_handler.addFilter(lambda _: not logging.getLogger().handlers)  # A program's own handlers print the line instead.
logger.addHandler(_handler)
if logger.level == logging.NOTSET:
    logger.setLevel(logging.INFO)
