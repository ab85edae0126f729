"""Turn the package's plots into files, without a display."""

from collections.abc import Callable
from io import BytesIO
from typing import Any

import numpy as np


def saved(plot: Callable[..., Any], *arguments: Any, form: str, dpi: int, **options: Any) -> bytes:
    """Draw a plot and return its figure, in the same bytes on each run."""
    import matplotlib.pyplot as plt

    plt.switch_backend("agg")
    image = BytesIO()
    with plt.rc_context({"svg.hashsalt": "scpotency", "figure.figsize": (4.8, 3.7)}):
        figure = np.ravel(plot(*arguments, show=False, **options))[0].figure
        figure.savefig(image, format=form, dpi=dpi, metadata={"Date": None})
    plt.close(figure)
    return image.getvalue()
