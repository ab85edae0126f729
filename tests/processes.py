"""Start processes without importing scanpy in each."""

import multiprocessing


def forking_context():
    """Return a context whose processes are copies of one that has made the imports and done nothing else."""
    from multiprocessing import forkserver  # Windows has none.

    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload(["scpotency._cli.run", "dask.array", "distributed"])
    forkserver.ensure_running()  # Before dask sets a list of its own.
    return context
