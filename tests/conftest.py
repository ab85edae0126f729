import gc
import os
from functools import cache
from pathlib import Path

import anndata
import matplotlib
import pytest

import scpotency as scp

matplotlib.use("Agg")

SHARED = Path(os.environ.get("SCPOTENCY_SHARED", Path(__file__).parents[2] / "shared"))


@pytest.fixture(scope="session")
def shared():
    """Find a file among the reference data, which cannot ship with the project."""

    def find(name):
        path = SHARED / name
        if not path.exists():
            stop = pytest.fail if os.environ.get("CI") and SHARED.exists() else pytest.skip
            stop(f"needs {name} from the reference data: set SCPOTENCY_SHARED to its folder")
        return path

    return find


@pytest.fixture(scope="session")
def real_data(shared):
    """Give a fresh copy of a real data set, by name."""
    read = cache(lambda name: anndata.read_h5ad(shared(f"data/{name}.h5ad")))
    return lambda name: read(name).copy()


@pytest.fixture(scope="session")
def papers_cache(shared, tmp_path_factory):
    """Fill a cache folder with the files that pooch would download, and use it."""
    folder = tmp_path_factory.mktemp("cache")
    for source in shared("upstream").iterdir():
        (folder / source.name).write_bytes(source.read_bytes())
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("SCPOTENCY_DATA_DIR", str(folder))
        yield folder


@pytest.fixture(scope="session")
def _intestine():
    return scp.datasets.intestine()


@pytest.fixture
def intestine(_intestine):
    return _intestine.copy()


@pytest.fixture(autouse=True)
def _close_figures():
    yield
    import matplotlib.pyplot as plt

    plt.close("all")


def pytest_configure():
    # Inherited by xdist's workers, whose threads would otherwise compete for the cores.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    os.environ.setdefault("OMP_NUM_THREADS", "1")
    # glibc then keeps freed arrays' memory for the next ones, which saves most of the time spent in the kernel.
    os.environ.setdefault("MALLOC_MMAP_THRESHOLD_", str(2**25))
    os.environ.setdefault("MALLOC_TRIM_THRESHOLD_", str(2**28))


def pytest_collection_finish():
    # Each full collection of garbage would search all that has been imported, for half a second.
    gc.freeze()
    gc.set_threshold(10_000)
