"""Cell potency without marker genes, and Entropy Sorting, for scanpy."""

import os as _os
import sys as _sys

__all__ = ["datasets", "get", "pl", "pp", "read", "tl"]


def _is_command_line() -> bool:
    """Tell whether Python was started as the program `scpotency`, or with `-m scpotency`."""
    program = _sys.argv[0] if _sys.argv else ""
    if program == "-m" and len(_sys.orig_argv) > len(_sys.argv):  # Python is still looking for the module.
        return _sys.orig_argv[-len(_sys.argv)] in ("scpotency", "-mscpotency")
    return _os.path.basename(program) in ("scpotency", "scpotency.exe")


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


# The command line imports what a command needs once it runs, so that help and usage errors need not wait for scanpy.
if not _is_command_line():
    import scanpy as _scanpy

    from . import datasets, get, pl, pp, tl
    from ._read import read
    from ._utils import fill_docstring as _fill_docstring

    for _module in (get, pl, pp, tl):
        for _name in _module.__all__:
            _fill_docstring(getattr(_module, _name))
    _extend_scanpy()
