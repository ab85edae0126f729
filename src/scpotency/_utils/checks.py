"""Refuse bad options before any work is done."""

from collections.abc import Collection
from numbers import Integral, Real

import numpy as np


def check_choice(name: str, value: object, choices: Collection[object]) -> None:
    if np.ndim(value) or value not in list(choices):  # type: ignore[arg-type]
        raise ValueError(f"{name} is {value!r}. Choose from: {', '.join(map(repr, choices))}.")


def check_counts(least: int = 1, /, **options: object) -> None:
    """Refuse options that are not whole numbers from `least`. `None` passes."""
    for name, value in options.items():
        if value is not None and not (isinstance(value, Integral) and int(value) >= least):
            raise ValueError(f"{name} is {value!r}. Give a whole number from {least}.")


def check_between(
    name: str, value: object, low: float, high: float, *, allow_low: bool = False, allow_high: bool = False
) -> None:
    is_inside = isinstance(value, Real) and low < float(value) < high
    is_allowed_end = isinstance(value, Real) and ((allow_low and value == low) or (allow_high and value == high))
    if not (is_inside or is_allowed_end):
        lower = f"{'from' if allow_low else 'above'} {low}"
        upper = "" if high == np.inf else f" and {'up to' if allow_high else 'below'} {high}"
        raise ValueError(f"{name} is {value!r}. Give a number {lower}{upper}.")
