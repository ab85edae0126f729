from contextlib import ExitStack

import numpy as np
import pytest
from cli_tools import read_input

import scpotency as scp
from scpotency._io import read_long_table, read_loom, read_mtx, read_table
from scpotency._io import workspace as workspace_module
from scpotency._io.workspace import Workspace, is_stored


@pytest.fixture(scope="module")
def cells():
    adata = scp.datasets.intestine()[::60]
    return adata[:, np.flatnonzero((adata.X > 0).sum(axis=0) > 6)[::5]].copy()


@pytest.fixture(scope="module")
def counts(cells):
    """Genes in rows."""
    return cells.to_df().T.astype(int).rename_axis("gene")


@pytest.fixture(autouse=True)
def _small_pieces(monkeypatch):
    for module in (read_loom, read_mtx, workspace_module):
        monkeypatch.setattr(module, "PIECE_VALUES", 300)
    monkeypatch.setattr(read_table, "_BATCH_VALUES", 300)
    monkeypatch.setattr(read_long_table, "_CHUNK_LINES", 1500)


@pytest.fixture
def workspace(tmp_path):
    with ExitStack() as files:
        (tmp_path / "scratch").mkdir()
        yield Workspace(tmp_path / "scratch", 2**30, files)


@pytest.fixture(params=["in memory", "on disk"])
def read(request, workspace):
    def read(path, **options):
        workspace.limit = 2**30 if request.param == "in memory" else 500
        adata = read_input(path, workspace, **options)
        assert is_stored(adata.X) == (request.param == "on disk")
        return adata

    return read


@pytest.fixture
def read_text(tmp_path, workspace):
    def read_text(text, name="table.txt", **options):
        (tmp_path / name).write_bytes(text if isinstance(text, bytes) else text.encode())
        return read_input(tmp_path / name, workspace, **options)

    return read_text
