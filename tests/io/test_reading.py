"""Every format gives the matrix that was written, in memory and on disk, or an error that names the cause."""

import csv
import gzip

import anndata
import h5py
import numpy as np
import pandas as pd
import pytest
import scanpy as sc
from cli_tools import assert_holds, read_input, write_10x_folder, write_10x_h5
from matching import map_genes
from scipy import sparse

from scpotency._io.annotations import add_metadata


def edit_line(text, number, edit):
    lines = text.split("\n")
    lines[number - 1] = edit(lines[number - 1])
    return "\n".join(lines)


SPELLINGS = {
    "tabs": lambda t: t.to_csv(sep="\t"),
    "semicolons": lambda t: t.to_csv(sep=";"),
    "bars": lambda t: t.to_csv(sep="|"),
    "aligned": lambda t: t.rename_axis(None).to_string(),
    "R write.table": lambda t: t.to_csv(sep=" ", index_label=False, quoting=csv.QUOTE_NONNUMERIC),
    "R write.csv": lambda t: t.rename_axis("").to_csv(quoting=csv.QUOTE_NONNUMERIC),
    "short header": lambda t: t.to_csv(sep="\t", index_label=False),
    "short header, saved again": lambda t: edit_line(t.to_csv(index_label=False), 1, lambda line: line + ","),
    "numbered rows": lambda t: t.reset_index().set_axis(range(1, len(t) + 1)).to_csv(),
    "all quoted": lambda t: t.to_csv(quoting=csv.QUOTE_ALL),
    "Windows": lambda t: "\ufeff" + t.to_csv(lineterminator="\r\n"),
    "old Mac": lambda t: t.to_csv(lineterminator="\r"),
    "spaces": lambda t: t.to_csv().replace(",", ", "),
    "empty rows": lambda t: "\n" + t.to_csv().replace("\n", "\n\n,,,,\n"),
    "title": lambda t: "Table S1: counts, by cell\n\n" + t.to_csv(),
    "Markdown": lambda t: "```csv\n" + t.to_csv() + "```\n",
    "padded comment": lambda t: t.to_csv() + "# end" + "," * t.shape[1],
    "padded title": lambda t: "Table S1" + "," * t.shape[1] + "\n" + t.to_csv(),
    "comments": lambda t: "# made today\n# by a program\n#" + t.to_csv(sep="\t") + "# end\n",
    "GEO series": lambda t: (
        "!Sample_title" + "\tx" * t.shape[1] + "\n" + t.to_csv(sep="\t") + "!series_matrix_table_end"
    ),
    "GCT": lambda t: "#1.2\n5\t3\n" + t.assign(Description="na").iloc[:, np.arange(-1, t.shape[1])].to_csv(sep="\t"),
    "trailing separators": lambda t: t.to_csv().replace("\n", ",\n"),
    "trailing separators below the header": lambda t: t.to_csv().replace("\n", ",\n").replace(",\n", "\n", 1),
    "header again": lambda t: t[:50].to_csv() + t[50:].to_csv(),
    "totals": lambda t: pd.concat([t, t.sum().to_frame("Total").T]).assign(Total=lambda t: t.sum(axis=1)).to_csv(),
    "names last": lambda t: (
        t.assign(Length=range(9, len(t) + 9)).reset_index().iloc[:, np.r_[1:14, 0]].to_csv(index=False)
    ),
}


@pytest.mark.parametrize("spelling", SPELLINGS)
def test_spellings_of_a_table(spelling, counts, read_text):
    assert_holds(read_text(SPELLINGS[spelling](counts)), counts)


@pytest.mark.parametrize("name", ["a.csv", "a.csv.gz", "a.csv.bz2"])
@pytest.mark.parametrize("genes_in_rows", [True, False])
def test_either_way_round_without_a_hint(name, genes_in_rows, counts, read, tmp_path):
    (counts if genes_in_rows else counts.T).to_csv(tmp_path / name, index_label="")
    assert_holds(read(tmp_path / name), counts)


@pytest.mark.parametrize("names", [lambda i: str(i + 1), lambda i: f"{'ABCH'[i % 4]}{i // 4 + 1}"])
def test_numbered_cells_and_wells_are_not_genes(names, counts, read_text):
    many = pd.concat([counts] * 16, axis=1)[:60]
    many.columns = [names(i) for i in range(many.shape[1])]
    assert_holds(read_text(many.to_csv(index_label="")), many)
    assert_holds(read_text(many.T.to_csv(index_label="")), many)


def test_entrez_ids_name_rows(counts, read_text):
    table = counts[:40].set_axis([str(number) for number in range(7100, 7180, 2)])
    assert_holds(read_text(table.to_csv(index_label="EntrezID"), genes_in="rows"), table)
    with pytest.raises(ValueError, match="'key', may hold identifiers or counts"):
        read_text(table.to_csv(index_label="key"))
    assert_holds(read_text(table.to_csv(index_label="key"), annotations=["key"], genes_in="rows"), table)


def test_unknown_names_need_the_orientation(counts, read_text):
    table = counts.set_axis([f"contig{i}" for i in range(len(counts))])
    with pytest.raises(ValueError, match=r"'contig0'.*genes_in='rows'"):
        read_text(table.to_csv())
    assert_holds(read_text(table.T.to_csv(), genes_in="columns"), table)


def test_a_cell_in_the_corner_does_not_tell_the_orientation(counts, read_text):
    with pytest.raises(ValueError, match="Cannot tell whether"):
        read_text(counts.to_csv(index=False))


def test_annotation_columns(counts, read_text):
    n = len(counts)
    labels = {"Feature": "exon", "Chr": ["1"] * (n - 1) + ["X"], "Start": range(n), "gene_length": 900, "gc": 0.4}
    table = pd.DataFrame(labels, counts.index).join(counts).assign(note='a "5\'" end,\nsplit')
    adata = read_text(table.to_csv(), annotations=["gc"])
    assert_holds(adata, counts)
    assert adata.var.iloc[-1].tolist() == ["exon", "X", n - 1, 900, 0.4, 'a "5\'" end,\nsplit']
    with pytest.raises(ValueError, match="no column or row 'GC'"):
        read_text(table.to_csv(), annotations=["GC"])


def test_annotation_rows_describe_cells(counts, read_text):
    labels = pd.DataFrame([["gut"] * 12, ["01", "1"] * 6], ["origin/organ", "cluster"], counts.columns)
    adata = read_text(pd.concat([labels, counts]).to_csv())
    assert_holds(adata, counts)
    assert adata.obs.to_dict("list") == {"origin_organ": ["gut"] * 12, "cluster": ["01", "1"] * 6}


def test_names_stay_text(counts, read_text):
    table = counts.set_axis(["007", "NA", "1e3", "#3", "a,b", "Zoë", *counts.columns[6:]], axis=1).rename(
        index={counts.index[3]: "nan"}
    )
    assert_holds(read_text(table.to_csv()), table)
    assert_holds(read_text(table.T.to_csv(index_label="cell")), table)


@pytest.mark.parametrize("form", [None, "%.18e", "%.40f", "%.30e"])
def test_decimals_of_any_length(form, counts, read_text):
    assert_holds(read_text((counts / 70).to_csv(float_format=form)), counts / 70)


def test_counts_too_large_for_32_bits(counts, read_text):
    assert_holds(read_text((counts * 10**9).to_csv()), counts * 10**9)


@pytest.mark.parametrize("separator", [";", "\t", ","])
def test_decimal_commas(separator, counts, read_text):
    assert_holds(read_text((counts / 4).to_csv(sep=separator, decimal=",")), counts / 4)


@pytest.mark.parametrize(("mark", "decimal"), [(",", "."), (".", ",")])
def test_thousands_are_never_guessed(mark, decimal, counts, read_text):
    table = counts.clip(upper=999) * 1000 + 234
    text = table.map(lambda value: f"{value:,}".replace(",", mark)).to_csv(sep=";")
    with pytest.raises(ValueError, match=r"Line 2 .*234'.*decimal="):
        read_text(text)
    assert_holds(read_text(text, decimal=decimal), table)


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda text: edit_line(text, 90, lambda line: line + ",7"), "Line 90 .* 14 fields"),
        (lambda text: text.rsplit(",", 3)[0], "10 fields, but the table has 13"),
        (lambda text: edit_line(text, 9, lambda line: line.rsplit(",", 1)[0] + ",NA"), "Line 9 .*'cell.* no value"),
        (lambda text: text.rsplit(",", 1)[0] + ",about 3", "'about 3', which is no number"),
        (lambda text: text.rsplit(",", 1)[0] + ",inf", "'inf', which is no number"),
        (lambda text: edit_line(text, 5, lambda line: '"' + line), "Line 5 .* quotation mark"),
        (lambda text: text.split("\n", 1)[1], "no header"),
        (lambda text: text.replace(",", ":"), "is no table"),
        (lambda text: text.encode("utf-16"), "not UTF-8"),
        (lambda text: text.replace("cell", "célula").encode("latin-1"), "not UTF-8"),
        (lambda text: text.split("\n")[0], "one line"),
        (lambda text: "", "no lines"),
        (lambda text: "gene,cell,umis\n" + "Actb,a,1\n" * 9, "8 lines .* repeat the gene and cell"),
        (lambda text: "gene,umis\nActb,1\nSox9,2\n", "one column of numbers"),
    ],
)
def test_faulty_tables(spoil, message, counts, read_text):
    with pytest.raises(ValueError, match=message):
        read_text(spoil(counts.to_csv()))


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.csv.gz", gzip.compress(b"gene,a,b\n" + b"Actb,1,2\n" * 99)[:-12], "cut short"),
        ("a.csv.gz", b"gene,a,b\nActb,1,2\n", "misnamed"),
        ("a.h5ad", b"<html>", "misnamed"),
        ("a.rds", b"", "Convert it to .h5ad"),
        ("a.tar.gz", b"", "Unpack"),
    ],
    ids=range(5),
)
def test_faulty_files(name, content, message, read_text):
    with pytest.raises(ValueError, match=message):
        read_text(content, name)


@pytest.mark.parametrize("layout", [{}, {"old": True}, {"prefix": "GSM1_gut_"}, {"shuffled": True}], ids=str)
def test_10x_folder(layout, cells, counts, read, tmp_path):
    adata = read(write_10x_folder(cells, tmp_path / "10x", **layout))
    assert_holds(adata, counts)
    theirs = sc.read_10x_mtx(tmp_path / "10x", prefix=layout.get("prefix"))
    assert adata.var.to_dict("list") == theirs.var.to_dict("list")


@pytest.mark.parametrize("old", [False, True])
def test_10x_h5(old, cells, counts, read, tmp_path):
    adata = read(write_10x_h5(cells, tmp_path / "a.h5", old=old))
    assert_holds(adata, counts)
    assert adata.var.to_dict("list") == sc.read_10x_h5(tmp_path / "a.h5").var.to_dict("list")


def test_folder_of_several_samples(cells, counts, workspace, tmp_path):
    write_10x_folder(cells[:5], tmp_path / "all", prefix="GSM1_")
    write_10x_folder(cells, tmp_path / "all", prefix="GSM12_")
    with pytest.raises(ValueError, match=r"holds 2 matrices.*GSM12_matrix"):
        read_input(tmp_path / "all", workspace)
    assert_holds(read_input(tmp_path / "all" / "GSM12_matrix.mtx.gz", workspace), counts)


@pytest.mark.parametrize(
    ("file", "lines", "message"),
    [
        ("matrix.mtx", -5, "announces"),
        ("barcodes.tsv", -1, "barcodes.tsv has 11 lines"),
        ("genes.tsv", None, "needs a list of its genes.*features.tsv"),
    ],
)
def test_faulty_10x_folder(file, lines, message, cells, workspace, tmp_path):
    path = write_10x_folder(cells, tmp_path / "10x", old=True) / file
    path.write_text("".join(path.read_text().splitlines(keepends=True)[:lines])) if lines else path.unlink()
    with pytest.raises(ValueError, match=message):
        read_input(path.parent, workspace)


def test_empty_droplets_are_refused_or_dropped(intestine, read, tmp_path):
    real = intestine[:3, :1500].copy()
    droplets = anndata.AnnData(sparse.eye(9, 1500, format="csr"), var=real.var)
    path = write_10x_h5(anndata.concat([droplets, real]), tmp_path / "raw.h5")
    with pytest.raises(ValueError, match=r"9 of the 12 barcodes.*min_detected=200"):
        read(path)
    assert_holds(read(path, min_detected=50), real.to_df().T)


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("container", [sparse.csr_matrix, sparse.csc_matrix, np.asarray])
@pytest.mark.parametrize("limit", [0, 5000, 2**30])
def test_working_copy_equals_the_stored_matrix(container, limit, seed, workspace, tmp_path):
    rng = np.random.default_rng(seed)
    shape = rng.integers(30, 90, 2)
    values = rng.random(shape) * (rng.random(shape) < 0.6) * (rng.random((shape[0], 1)) < 0.8)
    anndata.AnnData(container(values)).write_h5ad(tmp_path / "a.h5ad", compression="gzip")
    workspace.limit = limit
    matrix = workspace.quick_to_read(read_input(tmp_path / "a.h5ad", workspace).X)
    np.testing.assert_array_equal(sparse.csr_matrix(matrix[:]).toarray(), values)
    if limit == 0:
        assert matrix.format == "csr"
        assert matrix.group["data"].compression is None


def test_gzipped_h5ad_and_foreign_hdf5(cells, counts, workspace, tmp_path):
    cells.write_h5ad(tmp_path / "a.h5ad")
    (tmp_path / "a.h5ad.gz").write_bytes(gzip.compress((tmp_path / "a.h5ad").read_bytes()))
    assert_holds(read_input(tmp_path / "a.h5ad.gz", workspace), counts)
    h5py.File(tmp_path / "b.h5", "w").close()
    with pytest.raises(ValueError, match="neither AnnData nor a 10x matrix"):
        read_input(tmp_path / "b.h5", workspace)


def test_metadata_joins_by_name(tmp_path):
    adata = anndata.AnnData(obs=pd.DataFrame({"day": [9, 9, 9]}, index=["AC.1", "X2G.1", "TT.1"]))
    (tmp_path / "m.csv").write_text("day,barcode,clone\n3,2G-1,1.10\n0,other,x\n1,AC-1,1.1\n")
    with pytest.warns(UserWarning, match="1 of 3 cells are not in m.csv"):
        add_metadata(adata, tmp_path / "m.csv")
    np.testing.assert_array_equal(adata.obs["day"], [1, 3, np.nan])
    assert adata.obs["clone"].tolist()[:2] == ["1.1", "1.10"]
    assert adata.obs["previous_day"].tolist() == [9, 9, 9]
    for text, message in (("a,b\nx,1\ny,2\n", "No column"), ("a,b\nAC.1,1\nAC.1,2\n", "several rows")):
        (tmp_path / "m.csv").write_text(text)
        with pytest.raises(ValueError, match=message):
            add_metadata(adata, tmp_path / "m.csv")


@pytest.fixture
def metadata(tmp_path):
    def metadata(text, decimal=None):
        adata = anndata.AnnData(obs=pd.DataFrame(index=["a", "b"]))
        (tmp_path / "m.csv").write_text(text)
        add_metadata(adata, tmp_path / "m.csv", decimal)
        return adata.obs.to_dict("list")

    return metadata


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("cell;x\na;41,5\nb;1,250\n", [41.5, 1.25]),
        ("cell;x;y\na;1.250;0,5\nb;7;1\n", [1250, 7]),
        ('cell,x,y\na,"1,250",0.5\nb,7,1\n', [1250, 7]),
        ("cell,x\na,1 250\nb,-7\n", [1250, -7]),
        ("cell,x\na,1.250\nb,-Inf\n", [1.25, -np.inf]),
        ("cell,x\na,T;B;NK\nb,B;T;NK\n", ["T;B;NK", "B;T;NK"]),
        ("cell,x\na,1.\nb,2e-3\n", [1, 0.002]),
        ("x\na\t1\nb\t2\n", [1, 2]),
        ("My cells\ncell,x\na,1\nb,2\n", [1, 2]),
        ("Cells,\n,\ncell,x\na,1\nb,2\n# end\n", [1, 2]),
        ("Cells,\ncell,x\na,1\nb,2\n", [1, 2]),
        ("sep=;\ncell;x\na;1\nb;2\n", [1, 2]),
    ],
)
def test_spellings_of_metadata(text, expected, metadata):
    assert metadata(text)["x"] == expected


def test_metadata_in_doubt_stays_text_and_says_so(metadata):
    text = "cell;x\na;1,250\nb;7\n"
    with pytest.warns(UserWarning, match="'x' of m.csv is kept as text.*'1,250'.*decimal="):
        assert metadata(text) == {"x": ["1,250", "7"]}
    assert [metadata(text, mark)["x"] for mark in ",."] == [[1.25, 7], [1250, 7]]
    with pytest.warns(UserWarning, match="'#DIV/0!' is no number"):
        assert metadata("cell,x\na,#DIV/0!\nb,1.5\n") == {"x": ["#DIV/0!", "1.5"]}


def test_orthologues_whose_ids_are_grouped_in_thousands(tmp_path):
    (tmp_path / "o.csv").write_text("gene;human;identity\nAMEX01;7.157;85,125\nAMEX02;60;99,500\nAMEX03;2.597;70,000\n")
    genes = map_genes(pd.DataFrame(index=["AMEX01", "AMEX02", "AMEX03"]), orthologs=tmp_path / "o.csv")
    assert genes.entrez.tolist() == [7157, 60, 2597]
