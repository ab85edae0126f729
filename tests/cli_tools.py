"""Ways to run the command line, and files in the formats that it reads."""

import gzip
import inspect
import io
import os
import re
import signal
import sys
from contextlib import redirect_stderr, redirect_stdout
from typing import NamedTuple

import h5py
import numpy as np
from anndata.io import write_elem
from processes import forking_context
from scipy import io as scipy_io
from scipy import sparse

import scpotency as scp
from scpotency._cli import main
from scpotency._io import temporary
from scpotency._io.options import ReadOptions
from scpotency._io.read import read_inputs

_FUNCTIONS = [getattr(module, name) for module in (scp.pp, scp.tl) for name in module.__all__]
_ARGUMENTS = {name for function in _FUNCTIONS for name in inspect.signature(function).parameters}
_PYTHON_WORDING = re.compile(
    r"\badata\b|\b(?:scp|sc|pp|tl|pl)\.[a-z]"
    rf"|(?<![\w/-])(?:(?:{'|'.join(_ARGUMENTS)})=|(?:{'|'.join(name for name in _ARGUMENTS if '_' in name)})\b)"
)


def python_wording(text):
    """Return the lines that name an object, function or argument that only a Python user has."""
    return [line for line in text.splitlines() if _PYTHON_WORDING.search(line)]


class Result(NamedTuple):
    status: int
    out: str
    err: str

    @property
    def error(self):
        """The one line that a failure must end with."""
        lines = self.err.splitlines()
        assert self.status != 0
        assert "Traceback" not in self.err
        assert [line for line in lines if line.startswith("Error: ")] == lines[-1:]
        return lines[-1]


def call(*arguments):
    status = 0
    with redirect_stdout(io.StringIO()) as out, redirect_stderr(io.StringIO()) as err:
        try:
            main([str(argument) for argument in arguments])
        except SystemExit as exit:
            status = exit.code
    for_python = python_wording(out.getvalue() + err.getvalue())
    assert not for_python, for_python
    return Result(status, out.getvalue(), err.getvalue())


def succeed(*arguments):
    result = call(*arguments)
    assert result.status == 0, result.err
    return result


def call_with_mishap(log, *arguments, **mishap):
    """Run in a process of its own, which gets `signal_name` amid its writing, or has room for `most_bytes` a file."""
    context = forking_context()
    process = context.Process(target=_child, args=(log, [str(argument) for argument in arguments]), kwargs=mishap)
    process.start()
    process.join(600)
    process.kill()
    return Result(process.exitcode, "", log.read_text())


def _child(log, arguments, signal_name=None, most_bytes=None):
    import resource

    os.dup2(os.open(log, os.O_WRONLY | os.O_CREAT), 2)
    sys.stderr = sys.__stderr__
    if most_bytes:
        resource.setrlimit(resource.RLIMIT_FSIZE, (most_bytes, most_bytes))
    if signal_name:
        signal.signal(signal.Signals[signal_name], signal.SIG_DFL)  # A shell's background job ignores Ctrl-C.
        write = temporary._DiskFile.write

        def write_then_signal(file, data):
            if file.tell() > 500_000:
                os.kill(os.getpid(), signal.Signals[signal_name])
            return write(file, data)

        temporary._DiskFile.write = write_then_signal
    main(arguments)


def read_input(path, workspace, **options):
    return read_inputs(path if isinstance(path, list) else [path], workspace, ReadOptions(**options))


def assert_holds(adata, genes_by_cells):
    assert list(adata.obs_names) == list(genes_by_cells.columns)
    assert list(adata.var_names) == list(genes_by_cells.index)
    np.testing.assert_array_equal(adata.X[:].toarray(), genes_by_cells.T.to_numpy(np.float32))


def write_10x_folder(adata, folder, *, prefix="", old=False, shuffled=False):
    """Write Cell Ranger 3's layout, or with `old` that of version 2."""
    folder.mkdir(exist_ok=True)
    entries = sparse.coo_matrix(adata.X.T.astype(np.int64))
    order = np.random.default_rng(0).permutation(entries.nnz) if shuffled else np.arange(entries.nnz)
    entries = sparse.coo_matrix((entries.data[order], (entries.row[order], entries.col[order])), entries.shape)
    scipy_io.mmwrite(matrix := io.BytesIO(), entries, comment="metadata_json: {}")
    kind = "" if old else "\tGene Expression"
    files = {
        "matrix.mtx": matrix.getvalue(),
        "genes.tsv" if old else "features.tsv": "".join(
            f"id-{gene}\t{gene}{kind}\n" for gene in adata.var_names
        ).encode(),
        "barcodes.tsv": "".join(f"{cell}\n" for cell in adata.obs_names).encode(),
    }
    for name, content in files.items():
        (folder / f"{prefix}{name}{'' if old else '.gz'}").write_bytes(content if old else gzip.compress(content, 1))
    return folder


def write_10x_h5(adata, path, *, old=False):
    def text(values):
        return np.array(list(values), dtype="S")

    matrix, ids = sparse.csr_matrix(adata.X), text(f"id-{gene}" for gene in adata.var_names)
    with h5py.File(path, "w") as file:
        group = file.create_group("mm10" if old else "matrix")
        group.update(data=matrix.data.astype(np.int32), indices=matrix.indices.astype(np.int64), indptr=matrix.indptr)
        group.update(shape=np.array(adata.shape[::-1]), barcodes=text(adata.obs_names))
        if old:
            group.update(genes=ids, gene_names=text(adata.var_names))
        else:
            features = group.create_group("features")
            features.update(id=ids, name=text(adata.var_names), _all_tag_keys=text(["genome"]))
            features.update(feature_type=text(["Gene Expression"] * len(ids)), genome=text(["mm10"] * len(ids)))
    return path


def write_seuratdisk(adata, path, *, saved_again=False):
    """Write scaled variable genes in X and the counts in raw, whose names are a plain column `_index`."""
    with h5py.File(path, "w") as file:
        some = adata[:, :30].to_df()
        file["X"] = (some - some.mean()).to_numpy(float)
        for slot, names in (("obs", adata.obs_names), ("var", some.columns)):
            file[f"{slot}/_index"], file[f"{slot}/features"] = list(names), list(names)
            encoding = {"encoding-type": "dataframe", "encoding-version": "0.1.0"}
            file[slot].attrs.update({"_index": "_index", "column-order": ["features"], **encoding})
        write_elem(file.create_group("raw"), "X", sparse.csr_matrix(adata.X, dtype=float))
        file["raw/var/_index"] = list(adata.var_names)
        if saved_again:
            file["raw/var/number"] = [str(number) for number in range(adata.n_vars)]
            file["raw/var"].attrs.update({"_index": "number", "column-order": ["_index"], **encoding})
    return path
