"""Run every block of Python in the README and the manual. Only naming this file runs it, as `.ci/run` does.

A page's blocks run in order, as one program. A page that does not load its data gets the demo cells, scored, with
the columns and files that it speaks of.
"""

import re
import warnings
from functools import cache
from pathlib import Path

import anndata
import numpy as np
import pandas as pd
import pytest
import scanpy as sc
from cli_tools import write_10x_folder

import scpotency as scp
from scpotency._matrix import MatrixOptions, read_expression

pytestmark = pytest.mark.filterwarnings("ignore:FigureCanvasAgg is non-interactive")

ROOT = Path(__file__).parents[1]
FIRST_PAGES = {"README.md", "index.md", "quickstart.md"}  # They must run as they stand.


def blocks_of(page):
    """Return the code blocks, padded so that a traceback gives the page's own lines."""
    text = page.read_text(encoding="utf-8")
    found = re.finditer(r"^```python\n(.*?)^```", text, flags=re.MULTILINE | re.DOTALL)
    return ["\n" * text.count("\n", 0, block.start(1)) + block[1] for block in found]


@cache
def scored_cells():
    return scp.tl.potency(scp.datasets.intestine(), copy=True)


def add_experiment(adata):
    """Give the demo cells the columns of a user's own experiment."""
    donors = np.random.default_rng(0).integers(8, size=adata.n_obs)
    adata.obs["cell_type"] = adata.obs["label"].cat.rename_categories({"Crypt": "Basal"})
    adata.obs["donor"] = pd.Categorical([f"mouse {donor}" for donor in donors])
    adata.obs["condition"] = pd.Categorical(np.where(donors < 4, "control", "treated"))


def cohort():
    adata = scp.datasets.intestine()[::3].copy()
    rng = np.random.default_rng(0)
    adata.obs["subtype"] = pd.Categorical(np.where(adata.obs["label"] == "Crypt", "basal", "luminal"))
    adata.obs["months"] = rng.exponential(50, adata.n_obs)
    adata.obs["died"] = rng.random(adata.n_obs) < 0.7
    adata.obs["age"] = rng.uniform(30, 80, adata.n_obs)
    adata.obs["grade"] = rng.integers(1, 4, adata.n_obs)
    return adata


def write_counts(path):
    scp.datasets.intestine()[::2, ::4].to_df().T.to_csv(path)


def write_logs(path):
    cells = scp.datasets.intestine()[::6].to_df()
    np.log2(cells.div(cells.sum(axis=1), axis=0) * 1e4 + 1.1).T.to_csv(path)


def write_folder(path):
    path.parent.mkdir(exist_ok=True)
    write_10x_folder(scp.datasets.intestine()[::6], path)


def write_orthologs(path):
    genes = scp.datasets.intestine().var_names
    pd.DataFrame({"gene": genes, "human gene": genes.str.upper()}).to_csv(path, sep="\t", index=False)


FILES = {
    "atlas.h5ad": lambda path: scp.datasets.intestine().write_h5ad(path),
    "atlas.zarr": lambda path: scp.datasets.intestine().write_zarr(path),
    "biomart_export.tsv": write_orthologs,
    "cell_types.csv": lambda path: scp.datasets.intestine().obs.to_csv(path),
    "counts.csv.gz": write_counts,
    "expression.csv": write_logs,
    "my_edges.tsv": lambda path: scp.datasets.ppi_network("string").to_csv(path, sep="\t", index=False),
    "run1/outs": write_folder,
    "run2/outs": write_folder,
    "Solo.out/Gene": write_folder,
}
PAGES = [page for page in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))] if blocks_of(page)]


def assumed_names():
    """Return what the later pages take for granted."""
    modules = {"anndata": anndata, "np": np, "pd": pd, "sc": sc, "scp": scp}
    internals = {"MatrixOptions": MatrixOptions, "read_expression": read_expression}
    return modules | internals | {"adata": scored_cells().copy(), "cohort": cohort()}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_the_code_of_a_page_runs(page, tmp_path, monkeypatch, request):
    monkeypatch.chdir(tmp_path)
    blocks = blocks_of(page)
    program = "".join(blocks)
    for name, write in FILES.items():
        if f'"{name}"' in program:
            write(tmp_path / name)
    if "pc2012" in program:
        request.getfixturevalue("papers_cache")
    if 'method="dbscan"' in program:  # The page says that the paper's radius suits only larger data.
        warnings.filterwarnings("ignore", "The cells form one cluster")
    names = {} if page.name in FIRST_PAGES else assumed_names()
    try:
        for block in blocks:
            if "cellrank" in block:
                names["cellrank"] = pytest.importorskip("cellrank")
            if re.search(r'"(cell_type|donor|condition)"', block) and "donor" not in names["adata"].obs:
                add_experiment(names["adata"])
                warnings.filterwarnings("ignore", "None of the .* is significant")  # Its conditions are random.
            exec(compile(block, page, "exec"), names)
    finally:
        if "client" in names:
            names["client"].shutdown()
