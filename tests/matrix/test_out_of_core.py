"""Backed, lazily read and dask matrices give the results of a matrix in memory."""

import os
import threading
from functools import partial
from operator import attrgetter

import anndata
import h5py
import numpy as np
import pytest
from processes import forking_context
from scipy import sparse

import scpotency as scp
from scpotency._core.blocks.block import Block
from scpotency._matrix import containers
from scpotency._matrix.blocks import as_block, map_blocks
from scpotency._matrix.containers import require_in_memory
from scpotency._utils.threads import thread_map

dask = pytest.importorskip("dask")
da = pytest.importorskip("dask.array")
distributed = pytest.importorskip("distributed")

SCORES = ["signalling_entropy", "ccat", "expression_entropy"]
FORMATS = {"csr": sparse.csr_matrix, "csc": sparse.csc_matrix, "dense": lambda x: x.toarray()}


@pytest.fixture(scope="module")
def scored():
    adata = scp.datasets.intestine()[::2].copy()
    adata.X = sparse.csr_matrix(adata.X, dtype=np.float32).log1p()
    for score in SCORES:
        getattr(scp.tl, score)(adata)
    scp.tl.potency_states(adata)
    return adata


def bare(matrix, like):
    return anndata.AnnData(matrix, obs=like.obs[["label"]], var=like.var)


def assert_same_scores(adata, scored):
    for score in SCORES:
        getattr(scp.tl, score)(adata)
        np.testing.assert_allclose(np.asarray(adata.obs[score]), scored.obs[score], atol=1e-7)
    scp.tl.potency_states(adata)
    assert list(np.asarray(adata.obs["potency_state"])) == list(scored.obs["potency_state"])


@pytest.fixture
def small_reads(monkeypatch):
    """Make a few hundred cells take the paths of a million."""
    for name in ("BLOCK_VALUES", "_SCAN_VALUES", "_DISK_SCAN_VALUES"):
        monkeypatch.setattr(containers, name, 2**17 if name == "BLOCK_VALUES" else 2**18)
    monkeypatch.setattr(containers, "TALL_CHUNK", 200)


@pytest.mark.parametrize("layout", FORMATS)
@pytest.mark.parametrize("opened", ["backed", "lazy h5ad", "lazy zarr"])
def test_on_disk(scored, tmp_path, small_reads, layout, opened):
    adata = bare(FORMATS[layout](scored.X), scored)
    path = tmp_path / ("cells.zarr" if "zarr" in opened else "cells.h5ad")
    (adata.write_zarr if "zarr" in opened else adata.write_h5ad)(path)
    adata = anndata.read_h5ad(path, backed="r") if opened == "backed" else anndata.experimental.read_lazy(path)
    assert_same_scores(adata, scored)


@pytest.mark.parametrize("opened", [partial(anndata.read_h5ad, backed="r"), anndata.experimental.read_lazy])
def test_raw_and_subsets_on_disk(scored, tmp_path, opened):
    adata = bare(-scored.X, scored)
    adata.raw = bare(scored.X, scored)
    adata.write_h5ad(tmp_path / "raw.h5ad")
    assert_same_scores(opened(tmp_path / "raw.h5ad"), scored)

    bare(scored.X, scored).write_h5ad(tmp_path / "plain.h5ad")
    subset = scp.tl.ccat(opened(tmp_path / "plain.h5ad")[10:90], copy=True)
    np.testing.assert_allclose(subset.obs["ccat"], scored.obs["ccat"][10:90], atol=1e-7)


@pytest.mark.parametrize("layout", FORMATS)
@pytest.mark.parametrize("chunks", [(50, -1), (100, 5000), ((0, 1, 333), -1)])
def test_dask_chunks(scored, layout, chunks):
    matrix = da.from_array(FORMATS[layout](scored.X), chunks=chunks, asarray=False)
    assert_same_scores(bare(matrix, scored), scored)


@pytest.mark.parametrize("opened", [partial(anndata.read_h5ad, backed="r"), anndata.experimental.read_lazy])
def test_a_matrix_stored_by_columns_is_read_once(scored, tmp_path, small_reads, monkeypatch, opened):
    bare(scored.X.tocsc(), scored).write_h5ad(tmp_path / "cells.h5ad")
    matrix = opened(tmp_path / "cells.h5ad").X
    read, values_read = h5py.Dataset.__getitem__, []

    def counted(dataset, *arguments, **options):
        values = read(dataset, *arguments, **options)
        values_read.append(np.size(values) * (dataset.name == "/X/data"))
        return values

    monkeypatch.setattr(h5py.Dataset, "__getitem__", counted)
    blocks = list(map_blocks(matrix, Block.to_csr, n_jobs=2))
    assert len(blocks) > 3
    assert (sparse.vstack(blocks) != scored.X).nnz == 0
    assert sum(values_read) == scored.X.nnz


def test_a_function_that_cannot_stream_estimates_the_size():
    with pytest.raises(ValueError, match=r"this step needs .* about 3\.7 GiB"):
        require_in_memory(da.ones((1_000_000, 1000), dtype=np.float32), needed_by="this step")


def test_positions_past_two_to_the_31():
    # The zeros in front are never touched, so they take no memory.
    offset, tail = 2**31 + 5, sparse.csr_array(np.array([[0, 3, 0, 4], [7, 0, 0, 0]], dtype=np.uint8))
    matrix = sparse.csr_array((3, 4), dtype=np.uint8)
    matrix.indptr = np.concatenate([[0], offset + tail.indptr.astype(np.int64)])
    matrix.indices, matrix.data = np.zeros(offset + 3, np.uint8), np.zeros(offset + 3, np.uint8)
    matrix.indices[offset:], matrix.data[offset:] = tail.indices, tail.data
    np.testing.assert_array_equal(as_block(matrix, slice(1, 3), start=1).to_csr().toarray(), tail.toarray())


def test_an_interrupt_stops_the_threads():
    started = []

    def task(number):
        started.append(number)
        if number == 3:
            raise KeyboardInterrupt

    threads = threading.active_count()
    with pytest.raises(KeyboardInterrupt):
        list(thread_map(task, range(1000), n_jobs=2))
    assert len(started) < 20
    assert threading.active_count() <= threads + 1  # tqdm keeps a monitor.


@pytest.fixture(scope="module")
def client():
    options = {"n_workers": 2, "threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": None}
    method = forking_context().get_start_method() if os.name == "posix" else "spawn"
    with (
        dask.config.set({"distributed.worker.multiprocessing-method": method}),
        distributed.LocalCluster(**options) as cluster,
        distributed.Client(cluster, set_as_default=False) as client,
    ):
        yield client


def test_a_cluster_scores_and_survives_a_killed_worker(scored, client, tmp_path):
    def die_once(chunk, block_id=None):
        # Chunk 6 lies outside the sample from which the scale is told.
        if block_id == (6, 0) and distributed.get_worker() and not (tmp_path / "died").exists():
            (tmp_path / "died").touch()
            os._exit(1)
        return chunk

    matrix = da.from_array(scored.X, chunks=(6, -1), asarray=False)
    with client.as_current():
        assert_same_scores(bare(matrix.map_blocks(die_once, meta=matrix._meta), scored), scored)
    assert (tmp_path / "died").exists()


def test_each_worker_receives_the_function_once(client, tmp_path):
    class Counted:
        def __init__(self):
            self.payload = np.arange(10**5)

        def __setstate__(self, state):
            self.__dict__.update(state)
            with open(tmp_path / str(os.getpid()), "a") as arrivals:
                arrivals.write("x")

        def __call__(self, block):
            return block.start, os.getpid()

    client.wait_for_workers(2)
    with client.as_current():
        starts, processes = zip(*map_blocks(da.ones((600, 3), chunks=(10, 3)), Counted()), strict=True)
    assert starts == tuple(range(0, 600, 10))
    assert os.getpid() not in processes
    assert {(tmp_path / str(process)).read_text() for process in processes} == {"x"}


def test_blocks_do_not_depend_on_threads(intestine, small_reads):
    one, four = (list(map_blocks(intestine.X, attrgetter("rows"), n_jobs=n)) for n in (1, 4))
    assert one == four
    assert len(one) > 4
    assert np.array_equal(np.r_[tuple(one)], np.arange(intestine.n_obs))


def test_a_backed_subset_asks_for_a_copy(scored, tmp_path):
    bare(scored.X, scored).write_h5ad(tmp_path / "cells.h5ad")
    with pytest.raises(ValueError, match="copy=True"):
        scp.tl.ccat(anndata.read_h5ad(tmp_path / "cells.h5ad", backed="r")[:20])


def test_split_layers_on_disk(scored, tmp_path):
    is_first = (np.arange(scored.n_obs) < 100)[:, None]
    layers = {"data.1": scored.X.multiply(is_first).tocsr(), "data.2": scored.X.multiply(~is_first).tocsr()}
    anndata.AnnData(obs=scored.obs[["label"]], var=scored.var, layers=layers).write_h5ad(tmp_path / "split.h5ad")
    assert_same_scores(anndata.experimental.read_lazy(tmp_path / "split.h5ad"), scored)
