"""The options that say which matrix to read, and how."""

from dataclasses import dataclass
from numbers import Real
from typing import Any, Literal

import numpy as np

from .._utils import InPython, Message, Remedy
from .scale import ScaleName

TargetSum = float | Literal["max", "median"] | None
ProfileScale = ScaleName | Literal["as_is"]


@dataclass(frozen=True)
class MatrixOptions:
    """The public arguments of the same names, checked."""

    layer: str | None = None
    use_raw: bool | None = None
    scale: ProfileScale = "auto"
    pseudocount: float = 1
    target_sum: TargetSum = 1e4

    def __post_init__(self) -> None:
        pseudocount, target_sum = self.pseudocount, self.target_sum
        if not (isinstance(pseudocount, Real) and 0 <= pseudocount < np.inf):
            remedy = Remedy("Set {pseudocount} to what was added before the logarithm: 0 or more.")
            raise ValueError(Message(f"The pseudocount is {pseudocount!r}.", remedy))
        if self.scale == "auto" and pseudocount != 1:
            remedy = Remedy("With {pseudocount}, name the logarithm too, with {scale} (log1p, log2 or log10).")
            raise ValueError(Message("A pseudocount belongs to a logarithm, and none is named.", remedy))
        if target_sum not in (None, "max", "median") and not (isinstance(target_sum, Real) and 0 < target_sum < np.inf):
            remedy = Remedy("Set {target_sum} to a positive number, 'max' or 'median'.")
            unscaled = InPython("None leaves the cells unscaled.")
            raise ValueError(Message(f"Cells cannot be scaled to a total of {target_sum!r}.", remedy, unscaled))

    @property
    def names_matrix(self) -> bool:
        """Whether the user chose the matrix."""
        return self.layer is not None or self.use_raw is not None

    @property
    def arguments(self) -> dict[str, Any]:
        """The `{matrix}` arguments, for a function that calls another public one."""
        return {"layer": self.layer, "use_raw": self.use_raw, "scale": self.scale, "pseudocount": self.pseudocount}
