"""Turn the package's plots into PNG, without a display."""

from collections.abc import Callable
from io import BytesIO
from typing import Any

import numpy as np


def png(plot: Callable[..., Any], *arguments: Any, dpi: int = 150, **options: Any) -> bytes:
    """Draw a plot and return its figure."""
    import matplotlib.pyplot as plt

    plt.switch_backend("agg")
    figure = np.ravel(plot(*arguments, show=False, **options))[0].figure
    image = BytesIO()
    figure.savefig(image, format="png", dpi=dpi)
    plt.close(figure)
    return image.getvalue()
