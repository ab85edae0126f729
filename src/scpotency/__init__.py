"""Cell potency without marker genes, and Entropy Sorting, for scanpy."""

import scanpy as _scanpy

from . import datasets, get, pl, pp, tl

__all__ = ["datasets", "get", "pl", "pp", "tl"]


def _extend_scanpy() -> None:
    """Offer the headline functions as `sc.tl.…` and so on, never replacing a name that scanpy has."""
    headliners = {
        _scanpy.pp: (pp.ffaves, pp.esfw),
        _scanpy.tl: (tl.signalling_entropy, tl.ccat, tl.potency, tl.potency_states),
        _scanpy.pl: (pl.potency_landscape,),
    }
    for namespace, functions in headliners.items():
        for function in functions:
            if not hasattr(namespace, function.__name__):
                setattr(namespace, function.__name__, function)


_extend_scanpy()
