"""Embedded resources, and downloads from a server on this machine."""

import bz2
import hashlib
import os
import runpy
import socket
import struct
import sys
import zipfile
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler
from pathlib import Path
from threading import Thread
from types import SimpleNamespace

import anndata
import numpy as np
import pandas as pd
import pytest
from scipy import sparse

import scpotency as scp
from scpotency.datasets import _download, _networks, _packing
from scpotency.datasets._packing import RESOURCES, Pack, pattern_members, write_pack

# Not in order, as in the papers' files.
IDS = [60, 7157, 12, 2597]
ADJACENCY = np.array([[0, 1, 1, 0], [1, 0, 0, 1], [1, 0, 0, 0], [0, 1, 0, 0]])
EDGES = [[12, 60], [60, 7157], [2597, 7157]]


def r_matrix(values, labels):
    """Serialise a labelled matrix as R's save(version = 2, compress = "bzip2") does."""

    def ints(*numbers):
        return struct.pack(f">{len(numbers)}i", *numbers)

    def string(text):
        return ints(0x40009, len(text)) + text.encode()

    def tagged(name):
        return ints(0x402, 1) + string(name)

    names = ints(16, len(labels)) + b"".join(string(str(label)) for label in labels)
    body = tagged("net.m") + ints(0x20E, values.size) + values.astype(">f8").tobytes("F")
    body += tagged("dim") + ints(13, 2, *values.shape) + tagged("dimnames") + ints(19, 2) + names * 2 + ints(254, 254)
    return bz2.compress(b"RDX2\nX\n" + ints(2, 0x30502, 0x20300) + body)


@pytest.fixture(autouse=True)
def _retry_at_once(monkeypatch):
    monkeypatch.setattr("pooch.core.time", SimpleNamespace(sleep=lambda _: None))


@pytest.fixture
def server(tmp_path, monkeypatch):
    """Serve a folder in place of GitHub, with an empty cache."""
    root, requests, mishaps = tmp_path / "served", [], []

    class Handler(SimpleHTTPRequestHandler):
        def do_GET(self):
            mishap = mishaps.pop(0) if mishaps else None
            if mishap == "busy":
                self.send_error(503)
            elif mishap == "cut off":
                self.send_response(200)
                self.send_header("Content-Length", "1000")
                self.end_headers()
                self.wfile.write(b"BZh")
            else:
                super().do_GET()

        def log_request(self, *args):
            requests.append(self.path)

    def serve(name, content):
        path = root / _download.REGISTRY[name].commit / "data" / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content)

    with HTTPServer(("127.0.0.1", 0), partial(Handler, directory=root)) as http:
        Thread(target=http.serve_forever, args=(0.01,), daemon=True).start()
        monkeypatch.setattr(_download, "_HOST", f"http://127.0.0.1:{http.server_port}")
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        monkeypatch.setenv("SCPOTENCY_DATA_DIR", str(tmp_path / "cache"))
        yield SimpleNamespace(serve=serve, requests=requests, mishaps=mishaps, cache=tmp_path / "cache")
        http.shutdown()


@pytest.fixture
def small_pc2012(server, monkeypatch):
    content = r_matrix(ADJACENCY, IDS)
    remote = _download.REGISTRY["net13Jun12.rda"]._replace(sha256=hashlib.sha256(content).hexdigest())
    monkeypatch.setitem(_download.REGISTRY, "net13Jun12.rda", remote)
    server.serve("net13Jun12.rda", content)
    return server


def pc2012_in_a_new_process():
    _networks._papers_network.cache_clear()
    return scp.datasets.ppi_network("pc2012").to_numpy().tolist()


@pytest.mark.parametrize("is_terminal", [True, False])
def test_network_is_downloaded_and_converted_once(is_terminal, small_pc2012, capsys, monkeypatch):
    monkeypatch.setattr("sys.stderr.isatty", lambda: is_terminal)
    monkeypatch.delitem(sys.modules, "ipykernel", raising=False)
    assert pc2012_in_a_new_process() == EDGES
    assert ("%|" in capsys.readouterr().err) == is_terminal
    assert sorted(path.suffix for path in small_pc2012.cache.iterdir()) == [".rda", ".zip"]
    (small_pc2012.cache / "net13Jun12.rda").unlink()
    assert pc2012_in_a_new_process() == EDGES
    assert small_pc2012.requests == ["/aet21/SCENT/99261833818bbb54b6fcac8aa69f7a897ef93fe0/data/net13Jun12.rda"]


def test_damaged_cache_is_repaired(small_pc2012):
    assert scp.datasets.fetch(["pc2012", "consensus"]) == [small_pc2012.cache / "net13Jun12.rda"]
    sizes = {path: path.stat().st_size for path in small_pc2012.cache.iterdir()}
    for path in sizes:
        path.write_bytes(path.read_bytes()[:40])
    assert pc2012_in_a_new_process() == EDGES
    assert {path: path.stat().st_size for path in small_pc2012.cache.iterdir()} == sizes


def test_a_download_is_tried_three_times(small_pc2012):
    small_pc2012.mishaps.extend(["cut off", "busy", "busy"])
    with pytest.raises(OSError, match="HTTPError"):
        scp.datasets.fetch("pc2012")
    assert len(small_pc2012.requests) == 3
    assert not list(small_pc2012.cache.iterdir())
    small_pc2012.mishaps.extend(["busy", "cut off"])
    assert pc2012_in_a_new_process() == EDGES


@pytest.mark.skipif(os.name == "nt", reason="Windows has no such modes")
@pytest.mark.parametrize(("umask", "mode"), [(0o022, 0o644), (0o007, 0o660), (0o077, 0o600)])
def test_cached_files_follow_the_umask(umask, mode, small_pc2012):
    before = os.umask(umask)
    try:
        scp.datasets.fetch("pc2012")
    finally:
        os.umask(before)
    assert [path.stat().st_mode & 0o777 for path in small_pc2012.cache.iterdir()] == [mode, mode]


def test_another_users_cache_is_not_called_damaged(small_pc2012, monkeypatch):
    def refuse(*_, **__):  # Modes would not stop root.
        raise PermissionError(13, "Permission denied")

    scp.datasets.fetch("pc2012")
    monkeypatch.setattr("pooch.core.hash_matches", refuse)
    monkeypatch.setattr("tempfile.NamedTemporaryFile", refuse)
    monkeypatch.setattr("os.access", lambda *_: False)
    with pytest.raises(PermissionError, match=r"may not read .*net13Jun12.rda. Ask its owner.*SCPOTENCY_DATA_DIR"):
        scp.datasets.fetch("pc2012")
    with pytest.raises(PermissionError, match=r"may not write net17Jan16.rda to .*SCPOTENCY_DATA_DIR"):
        scp.datasets.fetch("pc2016")


def test_failed_write_leaves_no_converted_file(small_pc2012, monkeypatch):
    def full_disk(target, *args, **kwargs):
        target.write_bytes(b"PK")
        raise OSError("No space left on device")

    monkeypatch.setattr(_networks, "write_pack", full_disk)
    assert pc2012_in_a_new_process() == EDGES
    assert [path.name for path in small_pc2012.cache.iterdir()] == ["net13Jun12.rda"]


def test_wrong_or_missing_file_is_not_kept(server):
    server.serve("net13Jun12.rda", b"<html>Log in to this network</html>")
    with pytest.raises(OSError, match="wrong SHA-256"):
        scp.datasets.ppi_network("pc2012")
    with pytest.raises(OSError, match=r"net17Jan16\.rda \(HTTPError"):
        scp.datasets.ppi_network("pc2016")
    assert not list(server.cache.iterdir())


def test_offline_error_names_file_url_and_folder(tmp_path, monkeypatch):
    with socket.socket() as closed:  # Bound, so nothing else has the port, but not listening.
        closed.bind(("127.0.0.1", 0))
        host = f"http://127.0.0.1:{closed.getsockname()[1]}"
        monkeypatch.setattr(_download, "_HOST", host)
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        monkeypatch.setenv("SCPOTENCY_DATA_DIR", str(tmp_path))
        with pytest.raises(OSError, match="SCPOTENCY_DATA_DIR") as caught:
            scp.datasets.pbmc_sorted()
    assert f"{host}/cran/fastTopics/f7591191a36923d5afb1d49cbc067e3bcd4a1c4e/data/pbmc_facs.RData" in str(caught.value)
    assert str(tmp_path / "pbmc_facs.RData") in str(caught.value)


def test_unknown_names(server):
    with pytest.raises(ValueError, match=r"'pc2013'.*pc2012"):
        scp.datasets.fetch(["pc2012", "pc2013"])
    with pytest.raises(ValueError, match=r"'pc2013'.*pc2012"):
        scp.datasets.ppi_network("pc2013")
    with pytest.raises(ValueError, match=r"'kegg'.*hallmark"):
        scp.datasets.gene_sets("kegg")
    assert not server.requests


def test_real_files_through_a_server(shared, real_data, server):
    for path in shared("upstream").iterdir():
        server.serve(path.name, path.read_bytes())
        assert _download.download(path.name).read_bytes() == path.read_bytes()
    assert len(server.requests) == len(_download.REGISTRY)

    for ours, theirs in ((scp.datasets.esc_chu(), "esc_chu"), (scp.datasets.pbmc_sorted(), "pbmc_zheng")):
        assert_same_data(ours, real_data(theirs))
    breast, published = scp.datasets.breast_potency(), pd.read_csv(shared("reference/breast_ind4.tsv"), sep="\t")
    np.testing.assert_allclose(breast.obs["signalling_entropy"], published["sr"])
    np.testing.assert_allclose(breast.obsm["X_tsne"], published[["tsne1", "tsne2"]], atol=1e-6)
    assert breast.obs["published_state"].value_counts(sort=False).tolist() == [1280, 2024, 169]
    breast.write_h5ad(server.cache / "breast.h5ad")


def assert_same_data(ours, theirs):
    assert (sparse.csr_array(ours.X) != sparse.csr_array(theirs.X)).nnz == 0
    assert ours.obs_names.tolist() == theirs.obs_names.tolist()
    assert ours.var_names.tolist() == theirs.var_names.tolist()
    assert ours.obs["label"].tolist() == theirs.obs["label"].tolist()


def size_of(name):
    edges = scp.datasets.ppi_network(name)
    assert (edges["entrez_a"] < edges["entrez_b"]).all()
    return len(np.unique(edges)), len(edges)


def test_sizes_of_the_papers_networks(papers_cache):
    assert (size_of("pc2012"), size_of("pc2016")) == ((8434, 303600), (11751, 1504486))


def test_embedded_resources():
    assert (size_of("consensus"), size_of("string")) == ((17890, 383364), (14115, 156186))
    assert [len(scp.datasets.gene_sets(name)) for name in ("hallmark", "stemness", "BENPORATH_ES_1")] == [50, 18, 1]
    assert "PCNA" in scp.datasets.gene_sets("cell_cycle")["G1/S"]
    assert "7157" in scp.datasets.gene_sets("transcription_factors", entrez=True)["transcription_factors"]
    assert sum(path.stat().st_size for path in RESOURCES.iterdir()) < 6.5e6


def test_intestine_is_fresh_each_time():
    intestine = scp.datasets.intestine()
    assert (intestine.shape, intestine.X.nnz, intestine.X.dtype) == ((668, 13312), 1337120, np.float32)
    assert intestine.obs["label"].cat.categories.tolist() == ["Crypt", "V1", "V2", "V3", "V4", "V5", "V6"]
    intestine.X.data[:] = 0
    assert scp.datasets.intestine().X.data.min() == 1


def test_embedded_resources_equal_their_sources(shared, intestine):
    source = anndata.read_h5ad(shared("resources/intestine_moor.h5ad"))
    assert_same_data(intestine, source)
    assert (intestine.obsm["X_tsne"] == source.obsm["X_tsne"]).all()
    for name in ("consensus", "string"):
        edges = pd.read_csv(shared(f"resources/net_{name}.tsv.gz"), sep="\t")
        pd.testing.assert_frame_equal(scp.datasets.ppi_network(name), edges)


def test_script_rebuilds_the_embedded_resources(shared, tmp_path, monkeypatch):
    def content(path):
        with zipfile.ZipFile(path) as archive:  # Builds of zlib may differ in the compressed bytes.
            return {name: archive.read(name) for name in archive.namelist()}

    monkeypatch.setattr(_packing, "write_pack", partial(write_pack, level=1))  # The best compression is slow.
    runpy.run_path(Path(__file__).parents[2] / "scripts/build_resources.py")["build"](shared("resources"), tmp_path)
    assert sorted(path.name for path in tmp_path.iterdir()) == sorted(path.name for path in RESOURCES.iterdir())
    for path in tmp_path.iterdir():
        assert content(path) == content(RESOURCES / path.name), path.name


@pytest.mark.parametrize("seed", range(5))
def test_packing_round_trip(seed, tmp_path):
    rng = np.random.default_rng(seed)
    matrix = sparse.csr_array(rng.random((30, 700)) < 0.002)  # Some rows are empty.
    numbers = rng.integers(2 ** (7 * seed + 3), size=50)
    write_pack(tmp_path / "a.zip", {"numbers": numbers, "words": ["a", "", "β"], **pattern_members(matrix)})
    pack = Pack(tmp_path / "a.zip")
    assert (pack.integers("numbers").tolist(), pack.lines("words")) == (numbers.tolist(), ["a", "", "β"])
    assert [part.tolist() for part in pack.pattern()] == [matrix.indices.tolist(), matrix.indptr.tolist()]
