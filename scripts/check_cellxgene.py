# /// script
# requires-python = ">=3.11,<3.13"
# dependencies = ["cellxgene"]
# ///
"""Open the command line's output in the real CELLxGENE Annotate, and compare what it serves with the file.

cellxgene pins old libraries, so this runs in an environment of its own, and is given the `scpotency` program:

    uv run scripts/check_cellxgene.py .venv/bin/scpotency
"""

import argparse
import gzip
import json
import socket
import subprocess
import sys
import tempfile
import time
import urllib.error
import urllib.request
from contextlib import contextmanager
from pathlib import Path

import anndata
import numpy as np
from scipy import sparse
from server.common.fbs.matrix import decode_matrix_fbs

SCORES = ["potency", "signalling_entropy", "ccat", "dpt_pseudotime"]
STARTUP_SECONDS = 180


def make_outputs(scpotency, folder):
    """Return the demo's output, and that of `run` on what Annotate would refuse: repeated names and no embedding."""
    subprocess.run([scpotency, "demo", "-o", folder, "--quiet"], check=True)
    demo = anndata.read_h5ad(folder / "intestine.h5ad")
    counts = sparse.vstack([demo.X[::2], demo.X[:1] * 0], format="csr")  # The empty cell gets no score and no state.
    awkward = anndata.AnnData(counts)
    awkward.obs_names = [*demo.obs_names[::2], demo.obs_names[0]]
    awkward.var_names = ["Actb", *demo.var_names[1:]]
    awkward.write_h5ad(folder / "in.h5ad")
    subprocess.run([scpotency, "run", folder / "in.h5ad", "-o", folder / "out.h5ad", "--quiet"], check=True)
    return {folder / "intestine.h5ad": ["signalling_entropy"], folder / "out.h5ad": SCORES}


@contextmanager
def annotate(path):
    """Serve the file on this machine alone, and yield a function that asks the server."""
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))

    def ask(what, kind="application/json"):
        headers = {"Accept": kind, "Accept-Encoding": "gzip"}  # As a browser asks; Annotate fails without it.
        request = urllib.request.Request(f"http://127.0.0.1:{port}/api/v0.2/{what}", headers=headers)
        with opener.open(request, timeout=60) as response:
            body = gzip.decompress(response.read()) if response.headers["Content-Encoding"] else response.read()
        return json.loads(body) if kind == "application/json" else decode_matrix_fbs(body)

    program = Path(sys.executable).with_name("cellxgene")
    options = ["--host", "127.0.0.1", "--port", str(port), "--disable-annotations", "--disable-gene-sets-save"]
    with subprocess.Popen([program, "--no-upgrade-check", "launch", path, *options], cwd=path.parent) as server:
        try:
            for _ in range(STARTUP_SECONDS):
                if server.poll() is not None:
                    raise SystemExit(f"Annotate refused {path.name}.")
                try:
                    ask("schema")
                    break
                except urllib.error.URLError:
                    time.sleep(1)
            yield ask
        finally:
            server.terminate()


def check(path, scores):
    adata = anndata.read_h5ad(path)
    states = list(adata.obs["potency_state"].cat.categories)
    with annotate(path) as ask:
        schema = ask("schema")["schema"]
        columns = {column["name"]: column for column in schema["annotations"]["obs"]["columns"]}
        served = ask("annotations/obs", "application/octet-stream")
        for score in scores:
            assert columns[score]["type"] == "float32", columns[score]
            np.testing.assert_allclose(served[score], adata.obs[score], rtol=1e-6)
        assert columns["potency_state"]["categories"] == states, columns["potency_state"]
        known = adata.obs["potency_state"].notna().to_numpy()
        assert list(served["potency_state"][known]) == list(adata.obs["potency_state"][known])
        colors = dict(zip(states, adata.uns["potency_state_colors"], strict=True))
        assert ask("colors")["potency_state"] == colors
        layout = ask("layout/obs?layout-name=tsne", "application/octet-stream")
        assert np.corrcoef(layout["tsne_0"], adata.obsm["X_tsne"][:, 0])[0, 1] > 0.999
    print(f"{path.name}: Annotate serves {', '.join(scores)} and potency_state to colour by.")


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("scpotency", help="the scpotency program, from another environment")
    scpotency = parser.parse_args().scpotency
    with tempfile.TemporaryDirectory() as folder:
        for path, scores in make_outputs(scpotency, Path(folder)).items():
            check(path, scores)


if __name__ == "__main__":
    main()
