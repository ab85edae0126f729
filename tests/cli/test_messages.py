"""What a user of the command line is told. `call` itself refuses wording that only suits Python."""

import html
import re

import anndata
import numpy as np
import pandas as pd
import pytest
from cli_tools import call, python_wording, succeed
from scipy import sparse

import scpotency as scp
from scpotency._utils import threads


@pytest.fixture(scope="module")
def cells():
    cells = scp.datasets.intestine()[::8].copy()
    cells.X = sparse.csr_matrix(cells.X, dtype=np.float32)
    return cells


def holding(matrix, cells, **slots):
    return anndata.AnnData(matrix, obs=cells.obs.copy(), var=cells.var.copy(), **slots)


def renamed(cells, names):
    return anndata.AnnData(cells.X, var=pd.DataFrame(index=[names(i, name) for i, name in enumerate(cells.var_names)]))


def noisy_logs(cells):
    logs = cells.X.log1p()
    logs.data *= np.random.default_rng(0).uniform(0.5, 1.5, logs.nnz)
    return holding(logs, cells)


INPUTS = {
    "counts": lambda a: a.copy(),
    "negative": lambda a: holding(-a.X, a),
    "missing": lambda a: holding(a.X * np.nan, a),
    "no X": lambda a: holding(None, a, layers={"spliced": a.X}),
    "unknown logs": noisy_logs,
    "square roots": lambda a: holding(a.X.sqrt(), a),
    "variable genes": lambda a: anndata.AnnData(a.X, var=a.var.assign(highly_variable=True)),
    "few genes": lambda a: a[:, :3000].copy(),
    "few genes in raw": lambda a: holding(-a.X, a, raw={"X": a.X[:, :3000], "var": a.var[:3000]}),
    "unknown genes": lambda a: renamed(a, lambda i, _: f"g{i}x"),
    "marmoset": lambda a: renamed(a, lambda i, _: f"ENSCJAG{i:011}"),
    "two genomes": lambda a: renamed(a, lambda i, name: f"{'GRCh38' if i < 6000 else 'mm10'}_{name}"),
    "one cell": lambda a: a[:1].copy(),
    "three cells": lambda a: a[:3].copy(),
    "empty cells": lambda a: holding(a.X * 0, a),
}


@pytest.mark.parametrize(
    ("data", "arguments", "message"),
    [
        ("negative", "run", "with --layer. If raw holds them, pass --use-raw."),
        ("negative", "select-genes", "negative"),
        ("missing", "run", "X has missing values (NaN)."),
        ("missing", "select-genes", "NaN"),
        ("no X", "run", "X is empty. Name a layer of counts or normalised expression with --layer. If raw"),
        ("no X", "select-genes", "X is empty. Name a layer of counts or normalised expression with --layer."),
        ("unknown logs", "run", "State it with --scale (linear, log1p, log2 or log10), and --pseudocount if"),
        ("square roots", "run", "X holds square roots. Name a layer"),
        ("variable genes", "run", "pass --no-use-raw or --layer."),
        ("few genes", "run --score ccat", "not only the variable ones. To score so few, lower --min-genes."),
        ("few genes in raw", "run --network string", "those of raw. --no-use-raw reads X instead."),
        ("unknown genes", "run", "pass --gene-symbols, --organism or --orthologs."),
        (
            "unknown genes",
            "run --score ccat",
            "name it with --gene-symbols; for another organism pass --organism or --orthologs.",
        ),
        ("marmoset", "run", "Or pass --organism human to match"),
        ("two genomes", "run", "Score each organism by itself"),
        ("one cell", "run", "needs at least 4"),
        ("one cell", "select-genes", "Use more cells"),
        ("three cells", "run", "needs at least 4"),
        ("empty cells", "run", "No cell has a value in the column 'potency'."),
        ("empty cells", "select-genes", "Fewer than two genes"),
        ("counts", "run --scale log1p", "Pass --scale linear, or bring"),
        ("counts", "run --scale log2 --pseudocount -1", "Set --pseudocount to"),
        ("counts", "run --target-sum 0", "Set --target-sum to"),
        ("counts", "run --layer counts --use-raw", "Give only one of --layer and --use-raw."),
        ("counts", "run --gene-symbols name", "Check --gene-symbols."),
        ("counts", "run --network nowhere", "consensus"),
        ("counts", "run --n-jobs 0", "--n-jobs"),
        ("counts", "run --n-states 500", "--n-states"),
        ("counts", "run --run-scrublet --memory 0", "Raise --memory above that."),
        ("counts", "select-genes --min-cells 500", "--min-cells"),
        ("counts", "select-genes --threshold nan", "threshold"),
        ("counts", "select-genes --threshold 1e9", "--threshold"),
        ("counts", "select-genes --ffaves --threshold 1e9", "--threshold"),
    ],
)
def test_failures_name_their_remedy_in_flags(cells, data, arguments, message, tmp_path):
    INPUTS[data](cells).write_h5ad(tmp_path / "in.h5ad")
    command, *flags = arguments.split()
    result = call(command, tmp_path / "in.h5ad", "-o", tmp_path / "out.h5ad", *flags)
    assert message in result.error


def test_warnings_reach_terminal_and_report_in_flags_and_without_bars(cells, tmp_path, monkeypatch):
    monkeypatch.setattr(threads, "_QUIET_SECONDS", 0)
    adata = holding(sparse.vstack([cells.X[:1] * 0, cells.X[1:]], format="csr"), cells)
    adata.obs["batch"] = ["alone", *np.resize(["a", "b"], adata.n_obs - 2), "single"]
    adata.write_h5ad(tmp_path / "in.h5ad")
    outputs = ("-o", tmp_path / "out.h5ad", "--report", tmp_path / "out.html")
    result = succeed("run", tmp_path / "in.h5ad", *outputs, "--organism", "human", "--batch-key", "batch")
    page = re.sub(r"(?s)<(script|style).*?</\1>|<[^>]*>", "", (tmp_path / "out.html").read_text(encoding="utf-8"))
    for text in (result.err, html.unescape(page)):
        assert "With 10x input, --min-detected removes empty cells." in text
        assert "If that is not meant, leave out --organism." in text
        assert not python_wording(text)
    assert "\r" not in result.err
    assert "Reusing" not in result.err


def test_python_wording_is_recognised():
    lines = ["adata.obs has none", "Run scp.tl.potency", "as sc.pp.scale does", "Pass layer=.", "Lower min_genes."]
    assert python_wording("\n".join([*lines, "Pass --min-genes or --layer."])) == lines


@pytest.mark.parametrize(("n_shallow", "expected"), [(0, ["3"]), (2, ["3", "5"])])
def test_empty_cells_are_warned_of_once(cells, tmp_path, n_shallow, expected):
    counts = cells.X.toarray()
    counts[: 3 + n_shallow] = 0
    counts[3 : 3 + n_shallow, np.argsort(-counts.sum(axis=0))[:40]] = np.arange(40) % 2 + 1
    holding(sparse.csr_matrix(counts), cells).write_h5ad(tmp_path / "in.h5ad")
    said = succeed("run", tmp_path / "in.h5ad", "-o", tmp_path / "out.h5ad").err
    assert re.findall(r"Warning: (\d+) of \d+ cells have", said) == expected
