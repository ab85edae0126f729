"""Let a function made of several steps write all of its results or none."""

from collections.abc import Iterator
from contextlib import contextmanager

from anndata import AnnData

_MAPPINGS = ("uns", "obsm", "obsp")


@contextmanager
def undone_on_error(adata: AnnData) -> Iterator[None]:
    """Restore the annotations after an error or Ctrl-C. Steps must replace entries, never change them in place."""
    obs, var = adata.obs.copy(), adata.var.copy()
    entries = {slot: dict(getattr(adata, slot)) for slot in _MAPPINGS}
    try:
        yield
    except BaseException:
        if not adata.is_view:  # Any write would have ended the view.
            adata.obs, adata.var = obs, var
            for slot in _MAPPINGS:
                setattr(adata, slot, entries[slot])
        raise
