"""Several inputs, and what must not cost a finished analysis."""

import io
import os
import shutil
import signal
import sys
from pathlib import Path

import anndata
import numpy as np
import pandas as pd
import pytest
from cli_tools import call, succeed, write_10x_folder, write_seuratdisk

import scpotency as scp
from scpotency._cli import main
from scpotency._io import temporary


@pytest.fixture(scope="module")
def cells():
    return scp.datasets.intestine()[::20].copy()


@pytest.fixture
def few_genes(cells):
    return cells[:, np.flatnonzero((cells.X > 0).sum(axis=0) > 15)[:200]].copy()


@pytest.fixture
def no_analysis(monkeypatch):
    monkeypatch.setattr(scp.pp, "esfw", lambda *_, **__: pytest.fail("The analysis began."))


def test_samples_are_analysed_together_and_saved_whatever_the_terminal_can_show(cells, tmp_path, monkeypatch):
    inputs = write_10x_folder(cells[:20], tmp_path / "β cell"), write_seuratdisk(cells[20:], tmp_path / "b.h5ad")
    monkeypatch.setattr(sys, "stdout", io.TextIOWrapper(io.BytesIO(), encoding="cp1252"))
    main(["run", *map(str, inputs), "-o", str(tmp_path / "out.h5ad"), "--groupby", "sample", "--memory", "0"])
    obs = anndata.read_h5ad(tmp_path / "out.h5ad").obs
    assert obs["sample"].tolist() == ["β cell"] * 20 + ["b"] * (cells.n_obs - 20)
    np.testing.assert_allclose(obs["potency"], scp.tl.potency(cells, copy=True).obs["potency"], atol=1e-6)
    assert rb"\u03b2 cell" in sys.stdout.buffer.getvalue()


def test_seuratdisk_is_saved_with_the_names_of_raw(cells, tmp_path):
    succeed("run", write_seuratdisk(cells, tmp_path / "in.h5ad"), "-o", tmp_path / "out.h5ad")
    assert list(anndata.read_h5ad(tmp_path / "out.h5ad").raw.var_names) == list(cells.var_names)


@pytest.mark.filterwarnings("ignore")
@pytest.mark.usefixtures("no_analysis")
def test_what_cannot_be_saved_is_found_first(few_genes, tmp_path, monkeypatch):
    output = "-o", tmp_path / "out.h5ad"
    folder = write_10x_folder(few_genes, tmp_path / "10x")
    assert "never changed" in call("select-genes", folder, *output, "--table", folder / "features.tsv.gz", "-f").error
    monkeypatch.setitem(sys.modules, "zstandard", None)
    assert "zstandard" in call("select-genes", folder, *output, "--table", tmp_path / "a.csv.zst").error

    few_genes.obs["note"] = "HDF5 has no \0 in text"
    few_genes.write_zarr(tmp_path / "in.zarr")
    assert "obs['note'] cannot be saved" in call("select-genes", tmp_path / "in.zarr", *output).error

    usage = shutil.disk_usage(tmp_path)
    monkeypatch.setattr(shutil, "disk_usage", lambda _: usage._replace(free=1000))
    assert f"Cannot write to {tmp_path}: the output takes" in call("select-genes", folder, *output).error
    assert sorted(os.listdir(tmp_path)) == ["10x", "in.zarr"]


@pytest.mark.parametrize("flag", ["--metadata", "--network", "--orthologs"])
def test_a_workbook_is_named_before_the_input_is_read(flag, tmp_path):
    (tmp_path / "in.csv").touch()
    (tmp_path / "a.xlsx").touch()
    result = call("run", tmp_path / "in.csv", "-o", tmp_path / "out.h5ad", flag, tmp_path / "a.xlsx")
    assert "a.xlsx is an Excel workbook" in result.error


def test_two_genomes_are_told_the_flag(cells, tmp_path):
    names = [f"{'GRCh38' if number < 6000 else 'mm10'}_{gene}" for number, gene in enumerate(cells.var_names)]
    anndata.AnnData(cells.X, var=pd.DataFrame(index=names)).write_h5ad(tmp_path / "in.h5ad")
    assert "Choose one with --genome." in call("run", tmp_path / "in.h5ad", "-o", tmp_path / "out.h5ad").error


@pytest.mark.skipif(not Path("/proc/self/fd").exists(), reason="needs a list of the open files")
@pytest.mark.parametrize("is_stopped", [False, True])
def test_no_folder_is_deleted_while_a_file_in_it_is_open(is_stopped, few_genes, tmp_path, monkeypatch):
    folder, remove, still_open = write_10x_folder(few_genes, tmp_path / "10x"), shutil.rmtree, []

    def checked_removal(path, **options):
        files = [link.resolve() for link in Path("/proc/self/fd").iterdir() if link.exists()]
        still_open.append([file for file in files if file.is_relative_to(path)])
        remove(path, **options)

    monkeypatch.setattr(shutil, "rmtree", checked_removal)
    if is_stopped:
        monkeypatch.setattr(scp.pp, "esfw", lambda *_, **__: temporary._stop(signal.SIGTERM, None))
        monkeypatch.setattr(signal, "raise_signal", lambda _: sys.exit(1))
    result = call("select-genes", folder, "-o", tmp_path / "out.h5ad", "--flavor", "binary", "--memory", 0)
    assert result.status == is_stopped
    assert still_open
    assert not any(still_open)
