"""What the user has set in `sc.settings`."""

import scanpy as sc


def is_silenced() -> bool:
    """Tell whether scanpy is to report errors alone."""
    return sc.settings.verbosity == 0


def chosen_n_jobs() -> int | None:
    """Return `sc.settings.n_jobs` if the user has set it."""
    if hasattr(sc.settings, "model_fields_set"):
        return sc.settings.n_jobs if "n_jobs" in sc.settings.model_fields_set else None
    # Before 1.13 scanpy does not record what was set, and a 1 cannot be told from its default.
    return None if sc.settings.n_jobs == 1 else sc.settings.n_jobs
