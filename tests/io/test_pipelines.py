"""What the common pipelines write gives the matrix that went in."""

import gzip
import io
import os
import shutil
import tempfile
from concurrent.futures import ThreadPoolExecutor

import anndata
import h5py
import numpy as np
import pandas as pd
import pytest
from cli_tools import assert_holds, write_10x_folder, write_10x_h5, write_seuratdisk
from scipy import io as scipy_io
from scipy import sparse

import scpotency as scp
from scpotency._io import temporary

pytestmark = pytest.mark.filterwarnings("error::anndata.OldFormatWarning")


@pytest.fixture(scope="module")
def counts(counts):
    """Some genes in rows, and cells with barcodes."""
    letters = np.random.default_rng(0).choice(list("ACGT"), (counts.shape[1], 16))
    table = counts[:60].set_axis(["".join(barcode) for barcode in letters], axis=1)
    return table[table.any(axis=1)]


def as_cells(table):
    return anndata.AnnData(
        sparse.csr_matrix(table.T), pd.DataFrame(index=table.columns), pd.DataFrame(index=list(table.index))
    )


def mtx(table, kind=None):
    scipy_io.mmwrite(file := io.BytesIO(), sparse.coo_matrix(np.asarray(table)), symmetry="general")
    banner, rest = file.getvalue().decode().split("\n", 1)
    return f"%%MatrixMarket matrix coordinate {kind or banner.split()[3]} general\n{rest}"


def lines(*columns, separator="\t"):
    return "".join(separator.join(map(str, row)) + "\n" for row in zip(*columns, strict=True))


def ids(table):
    return [f"ENSMUSG{number:011}" for number in range(len(table))]


def write(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(gzip.compress(text.encode()) if name.endswith(".gz") else text.encode())
    return folder


def starsolo(t, folder="", **matrices):
    files = {"features.tsv": lines(ids(t), t.index, ["Gene Expression"] * len(t)), "barcodes.tsv": lines(t.columns)}
    files |= {f"{name}.mtx": mtx(table) for name, table in (matrices or {"matrix": t}).items()}
    return {folder + name: text for name, text in files.items()}


def alevin(t, genes=None):
    return {
        "alevin/quants_mat.mtx": mtx(t.T, "real"),
        "alevin/quants_mat_rows.txt": lines(t.columns),
        "alevin/quants_mat_cols.txt": lines(t.index if genes is None else genes),
        "featureDump.txt": lines(["CB", *t.columns], ["CorrectedReads", *t.sum()]),
    }


def kallisto(t, **matrices):
    files = {"barcodes.txt": lines(t.columns), "genes.txt": lines(ids(t)), "genes.names.txt": lines(t.index)}
    files |= {f"{name}.mtx": mtx(table.T) for name, table in matrices.items()} or {"mtx": mtx(t.T)}
    return {f"counts_unfiltered/cells_x_genes.{name}": text for name, text in files.items()}


def parse(t):
    return {
        "count_matrix.mtx": mtx(t.T),
        "all_genes.csv": "gene_id,gene_name,genome\n" + lines(ids(t), t.index, ["mm10"] * len(t), separator=","),
        "cell_metadata.csv": "bc_wells,sample,tscp_count\n"
        + lines(t.columns, ["s1"] * t.shape[1], t.sum(), separator=","),
    }


def shuffled_metadata(t):
    return "cell,type\n" + lines(t.columns[::-1], ["a"] * t.shape[1], separator=",")


FOLDERS = {
    "STARsolo": lambda t: starsolo(t, "Gene/filtered/") | starsolo(t * 2, "Gene/raw/"),
    "STARsolo with multi-mappers": lambda t: starsolo(t, matrix=t, **{"UniqueAndMult-EM": t + 0.5}),
    "alevin": alevin,
    "kallisto": kallisto,
    "Parse": parse,
    "names that say nothing": lambda t: {"a.mtx.gz": mtx(t.T), "b.txt.gz": lines(t.index), "c": lines(t.columns)},
    "names that mislead": lambda t: {"a.mtx": mtx(t), "cells.txt": lines(t.index), "genes.txt": lines(t.columns)},
    "measurements before the barcodes": lambda t: (
        parse(t)
        | {"cell_metadata.csv": t.sum().rename_axis("bc").reset_index(name="reads").iloc[:, ::-1].to_csv(index=False)}
    ),
    "a title above the genes": lambda t: starsolo(t) | {"features.tsv": "My genes\t\n" + lines(ids(t), t.index)},
    "R": lambda t: {
        "counts.mtx": mtx(t),
        "rownames.csv": '"","x"\n' + lines([f'"{n + 1}"' for n in range(len(t))], t.index, separator=","),
        "colnames.txt": '"x"\n' + lines([f'"{n + 1}" "{cell}"' for n, cell in enumerate(t.columns)]),
    },
    "other files beside": lambda t: (
        starsolo(t)
        | {
            "cells.csv": shuffled_metadata(t),
            "clusters.txt": "1\n" * t.shape[1],
            "._matrix.mtx": "\0",
            "dense.csv": t[::-1].to_csv(),
        }
    ),
}


@pytest.mark.parametrize("layout", FOLDERS)
def test_matrix_folders(layout, counts, read, tmp_path):
    assert_holds(read(write(tmp_path / "out", FOLDERS[layout](counts))), counts)


@pytest.mark.parametrize("layout", [starsolo, alevin, kallisto, parse])
@pytest.mark.parametrize("n_genes", [11, 12, 13])
def test_as_many_genes_as_cells_is_never_read_the_wrong_way(layout, n_genes, counts, tmp_path):
    table = counts[:n_genes]
    folder = write(tmp_path, layout(table))
    if n_genes == table.shape[1] and layout in (kallisto, parse):
        with pytest.raises(ValueError, match="genes_in='rows'"):
            scp.read(folder)
        assert_holds(scp.read(folder, genes_in="columns"), table)
    else:
        assert_holds(scp.read(folder), table)


def test_the_lists_give_their_other_columns(counts, tmp_path):
    adata = scp.read(write(tmp_path / "parse", parse(counts)))
    assert adata.obs.to_dict("list") == {"sample": ["s1"] * 12, "tscp_count": counts.sum().tolist()}
    assert adata.var.to_dict("list") == {"gene_ids": ids(counts), "genome": ["mm10"] * len(counts)}
    assert scp.read(write(tmp_path / "kb", kallisto(counts))).var.to_dict("list") == {"gene_ids": ids(counts)}


@pytest.mark.parametrize("kind", ["real", "float", "integer"])
def test_fractions_of_multi_mappers_under_any_banner(kind, counts, tmp_path):
    write(tmp_path, starsolo(counts) | {"UniqueAndMult-EM.mtx": mtx(counts * 1.25, kind)})
    assert_holds(scp.read(tmp_path / "UniqueAndMult-EM.mtx"), counts * 1.25)


@pytest.mark.parametrize(
    "layout",
    [
        lambda s, u, a: alevin(pd.concat([s, u, a]), [*s.index, *(s.index + "-U"), *(s.index + "-A")]),
        lambda s, u, a: kallisto(s, mature=s, nascent=u, ambiguous=a, total=s + u + a),
        lambda s, u, a: starsolo(s, spliced=s, unspliced=u, ambiguous=a),
    ],
    ids=["alevin-fry", "kallisto", "STARsolo"],
)
def test_spliced_and_ambiguous_counts_are_added(layout, counts, read, tmp_path):
    unspliced, ambiguous = (counts * 0 + np.roll(counts, shift, axis=0) for shift in (1, 2))
    folder = write(tmp_path / "out", layout(counts, unspliced, ambiguous))
    assert_holds(read(folder), counts + ambiguous)
    assert_holds(read(folder, add_unspliced=True), counts + ambiguous + unspliced)


@pytest.mark.parametrize(
    ("files", "message"),
    [
        (lambda t: starsolo(t, "Gene/filtered/") | starsolo(t, "GeneFull/filtered/"), "holds 2 matrices.*Gene"),
        (lambda t: parse(t) | {"cells.csv": shuffled_metadata(t)}, "Both cell_metadata.csv and cells.csv"),
        (lambda t: starsolo(t) | {"barcodes.tsv": lines(t.columns[1:]), "a.csv": shuffled_metadata(t)}, "11 lines"),
        (lambda t: starsolo(t) | {"barcodes.tsv": lines([*t.columns, "A" * 16])}, "13 lines"),
        (lambda t: {"notes.txt": "Nothing\n"}, "no .mtx file"),
    ],
    ids=range(5),
)
def test_folders_in_doubt_are_refused(files, message, counts, tmp_path):
    with pytest.raises(ValueError, match=message):
        scp.read(write(tmp_path, files(counts)))


def test_a_sample_never_borrows_the_barcodes_of_another(counts, tmp_path):
    write(tmp_path, starsolo(counts, "GSM1_") | starsolo(counts, "GSM2_"))
    (tmp_path / "GSM1_barcodes.tsv").unlink()
    with pytest.raises(ValueError, match="needs a list"):
        scp.read(tmp_path / "GSM1_matrix.mtx")


def as_long(table):
    long = table.rename_axis(index="gene", columns="cell").stack().rename("count").reset_index()
    return long[long["count"] > 0]


def assert_holds_in_any_order(adata, table):
    assert adata.shape == table.T.shape
    assert_holds(adata, table.loc[adata.var_names, adata.obs_names])


def test_bd_rhapsody(counts, tmp_path):
    table = counts.set_axis([str(number) for number in range(7100, 7124, 2)], axis=1)
    notes = "####################\n## BD Rhapsody Analysis Pipeline Version 1.9\n## Sample: a\n####################\n"
    long = as_long(table).sort_values("cell").set_axis(["Gene", "Cell_Index", "RSEC_Adjusted_Molecules"], axis=1)
    long = long.assign(RSEC_Reads=99, Raw_Molecules=98).iloc[:, [1, 0, 3, 4, 2]]
    write(tmp_path, {"a_MolsPerCell.csv": notes + table.T.to_csv(index_label="Cell_Index")})
    write(tmp_path, {"a_Expression_Data.st.gz": notes + long.to_csv(sep="\t", index=False)})
    shutil.make_archive(tmp_path / "a_MEX", "zip", write_10x_folder(as_cells(table), tmp_path / "mex"))
    for name in ("a_MolsPerCell.csv", "a_Expression_Data.st.gz", "a_MEX.zip"):
        assert_holds_in_any_order(scp.read(tmp_path / name), table)


LONG = {
    "UMI-tools": lambda t: t.to_csv(sep="\t", index=False),
    "by cell": lambda t: t.sort_values("cell").to_csv(index=False),
    "comments": lambda t: "# made today\n# by a program\n" + t.to_csv(index=False) + "\n# end\n",
    "no header": lambda t: t.iloc[:, [1, 2, 0]].to_csv(index=False, header=False),
    "melted in R": lambda t: t.set_axis(["Var1", "Var2", "value"], axis=1).reset_index(drop=True).to_csv(),
    "melted, without zeros": lambda t: t.set_axis(["name", "variable", "value"], axis=1)[::-1].to_csv(),
    "clusters too": lambda t: t.rename(columns={"cell": "variable"}).assign(cluster=1).to_csv(index=False),
    "header again": lambda t: t[:50].to_csv(index=False) + t[50:].to_csv(index=False),
    "reads too": lambda t: t.assign(reads=t["count"] * 3).rename(columns={"count": "UMIs"}).to_csv(index=False),
}


@pytest.mark.parametrize("spelling", LONG)
def test_long_tables(spelling, counts, read_text):
    assert_holds_in_any_order(read_text(LONG[spelling](as_long(counts))), counts)


@pytest.mark.parametrize("seed", range(3))
def test_long_tables_in_any_order(seed, counts, read, tmp_path, monkeypatch):
    monkeypatch.setattr("scpotency._io.read_long_table._CHUNK_LINES", 150)
    long = as_long(counts / 4).assign(type=lambda t: t["cell"].str[0], chr=lambda t: t["gene"].str[1])
    long = long.sample(frac=1, random_state=seed).sample(frac=1, axis=1, random_state=seed)
    long.to_csv(tmp_path / "long.csv", sep=";", decimal=",", index=False)
    adata = read(tmp_path / "long.csv")
    assert_holds_in_any_order(adata, counts / 4)
    assert adata.obs.to_dict("list") == {"type": list(adata.obs_names.str[0])}
    assert adata.var.to_dict("list") == {"chr": list(adata.var_names.str[1])}


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("Actb,a,NA", "Line 6 .* no value"),
        ("Actb,a,1,5", "Line 6 .* more than 3"),
        (",a,1", "Line 6 .* lacks its gene"),
    ],
)
def test_faulty_long_tables(line, message, counts, read_text, monkeypatch):
    monkeypatch.setattr("scpotency._text.tables._HEAD_LINES", 4)
    rows = as_long(counts).to_csv(index=False).split("\n")
    with pytest.raises(ValueError, match=message):
        read_text("\n".join([*rows[:5], line, *rows[5:]]))


@pytest.mark.parametrize("order", ["gene", "cell"])
def test_numbered_cells_under_any_title_are_no_sample(order, counts, read_text):
    table = counts.set_axis([str(number) for number in range(counts.shape[1])], axis=1)
    long = as_long(table).sort_values(order).rename(columns={"cell": "droplet"})
    assert_holds_in_any_order(read_text(long.to_csv(index=False)), table)
    two_samples = counts.iloc[:, :2].set_axis(["count", "droplet"], axis=1)
    assert_holds(read_text(two_samples.to_csv(index_label="gene")), two_samples)


def test_a_long_table_with_two_measures_asks_for_one(counts, read_text):
    text = as_long(counts).rename(columns={"count": "exons"}).assign(introns=7).to_csv(index=False)
    with pytest.raises(ValueError, match="expression='exons'"):
        read_text(text)
    assert_holds_in_any_order(read_text(text, expression=["exons"]), counts)


def test_a_column_of_gene_types_is_not_taken_for_cells(counts, read_text):
    with pytest.raises(ValueError, match="one column of numbers"):
        read_text(
            "gene,biotype,count\n" + lines(counts.index, ["coding", "lncRNA"] * 30, counts.sum(axis=1), separator=",")
        )


@pytest.mark.skipif(not hasattr(os, "mkfifo"), reason="needs named pipes")
def test_a_table_may_come_through_a_pipe(counts, tmp_path):
    os.mkfifo(tmp_path / "pipe")
    with ThreadPoolExecutor(1) as thread:
        thread.submit(counts.to_csv, tmp_path / "pipe")
        assert_holds(scp.read(tmp_path / "pipe"), counts)


def htseq(table, *attributes):
    tallies = "".join(
        f"{name}{chr(9) * len(attributes)}\t{n}\n" for name, n in (("__no_feature", 70), ("__ambiguous", 8))
    )
    return {f"{cell}.htseq.txt": lines(table.index, *attributes, table[cell]) + tallies for cell in table}


def test_early_htseq_files_have_tallies_without_underscores(counts, read, tmp_path):
    table = counts.sort_index(axis=1)
    adata = read(write(tmp_path / "counts", {name: text.replace("__", "") for name, text in htseq(table).items()}))
    assert_holds(adata, table)
    assert list(adata.obs) == ["no_feature", "ambiguous"]


@pytest.mark.parametrize("with_attribute", [False, True])
def test_htseq_files(with_attribute, counts, read, tmp_path):
    table = counts.sort_index(axis=1)
    attributes = [ids(table)] * with_attribute
    files = htseq(table, *attributes) | htseq(table.iloc[::-1, :1], *attributes) | {"README.txt": "Counts of cells.\n"}
    last = f"{table.columns[-1]}.htseq.txt"
    folder = write(tmp_path / "counts", files | {last: files[last].replace("\n", "\t\n")})
    with pytest.warns(UserWarning, match="left out: README.txt"):
        adata = read(folder)
    assert_holds(adata, table)
    assert adata.obs.to_dict("list") == {"no_feature": [70] * 12, "ambiguous": [8] * 12}
    assert_holds(read(sorted(folder.glob("*.htseq.txt"))), table)
    write(folder, htseq(table.iloc[:45, :1]))
    with pytest.raises(ValueError, match=r"list different genes \(45 and"):
        read(sorted(folder.glob("*.htseq.txt")))


@pytest.mark.parametrize("chunks", [None, (8, 5), (1, 12), (50, 1)], ids=str)
def test_loom(chunks, counts, read, tmp_path):
    with h5py.File(tmp_path / "a.loom", "w") as file:
        file.create_dataset("matrix", data=counts.to_numpy(np.float32), chunks=chunks)
        file["layers/spliced"] = counts.to_numpy(np.uint16) // 2
        file["row_attrs/Gene"], file["col_attrs/CellID"] = list(counts.index), np.array(counts.columns, dtype="S")
        file["col_attrs/type"], file["col_attrs/umap"] = np.array([b"&#946; cell"] * 12), np.ones((12, 2))
        file.create_group("col_graphs/knn").update(a=[0], b=[3], w=[0.5])
    adata = read(tmp_path / "a.loom")
    assert_holds(adata, counts)
    np.testing.assert_array_equal(adata.layers["spliced"][:].toarray(), counts.T // 2)
    assert adata.obs.to_dict("list") == {"type": ["β cell"] * 12}
    assert (adata.obsm["umap"].shape, adata.obsp["knn"][0, 3]) == ((12, 2), 0.5)


@pytest.mark.parametrize("saved_again", [False, True])
def test_seuratdisk(saved_again, counts, tmp_path):
    path = write_seuratdisk(as_cells(counts), tmp_path / "a.h5ad", saved_again=saved_again)
    adata = scp.read(path)
    assert_holds(adata.raw.to_adata(), counts)
    adata.write_h5ad(tmp_path / "b.h5ad")


@pytest.fixture
def barnyard(counts):
    """Four human cells and eight of the mouse, each with a little of the other."""
    human, mouse = counts * np.repeat([9, 1], [4, 8]), counts * np.repeat([1, 9], [4, 8])
    return {"GRCh38": human.rename(lambda gene: f"GRCh38_{gene.upper()}"), "mm10": mouse.rename("mm10___{}".format)}


@pytest.mark.parametrize("name", ["folder", "a.csv", "a.h5ad", "old.h5"])
def test_one_genome_is_chosen_with_its_cells(name, barnyard, read, tmp_path):
    both, path = pd.concat(barnyard.values()), tmp_path / name
    if name == "old.h5":
        with h5py.File(path, "w") as file:
            for genome, table in barnyard.items():
                with h5py.File(write_10x_h5(as_cells(table), tmp_path / "one.h5", old=True)) as one:
                    file.copy(one["mm10"], genome)
        with pytest.raises(ValueError, match=r"holds GRCh38 and mm10\. .*genome='GRCh38'"):
            read(path)
    elif name == "a.h5ad":
        cells = as_cells(both)
        anndata.AnnData(cells.X.tocsc(), cells.obs, cells.var, raw=cells).write_h5ad(path)
    else:
        both.to_csv(path) if name == "a.csv" else write_10x_folder(as_cells(both), path)
    assert_holds(read(path, genome="GRCh38"), barnyard["GRCh38"].iloc[:, :4])
    assert_holds(read(path, genome="mm10"), barnyard["mm10"].iloc[:, 4:])
    with pytest.raises(ValueError, match="GRCh38 and mm10, and no genome 'hg19'"):
        read(path, genome="hg19")


@pytest.mark.parametrize("titles", [["END"], ["Start", "End"], ["Total"], ["Patient", "Stop", "count"]], ids=str)
@pytest.mark.parametrize("genes_in_rows", [True, False])
def test_a_sample_may_have_the_title_of_an_annotation(titles, genes_in_rows, counts, read_text):
    table = counts.set_axis(["ASC", *titles, *(f"s{n}" for n in range(11 - len(titles)))], axis=1)
    text = (table if genes_in_rows else table.T).to_csv(index_label="")
    assert_holds(read_text(text), table)
    assert_holds(read_text(text, annotations=titles), table.drop(columns=titles))


@pytest.mark.parametrize(
    "columns",
    [
        lambda t: {"Chr": "chr1", "End": t.iloc[:, 0]},
        lambda t: {"Start": np.arange(len(t)), "End": np.arange(len(t)) + 5},
        lambda t: {"Start": np.arange(len(t)) * 10**6},
        lambda t: {"Total": t.sum(axis=1)},
        lambda t: {"Total": t.sum(axis=1) * 2},
    ],
    ids=range(5),
)
@pytest.mark.parametrize("genes_in_rows", [True, False])
def test_other_columns_show_an_annotation(columns, genes_in_rows, counts, read_text):
    table = counts.assign(**columns(counts))
    text = (table if genes_in_rows else table.T.iloc[::-1]).to_csv(index_label="")
    adata = read_text(text)
    assert_holds_in_any_order(adata, counts)
    assert set(adata.var.columns) == set(columns(counts))
    last = table.columns[-1]
    assert_holds_in_any_order(read_text(text, expression=[last]), table[[*counts.columns, last]])


def test_such_a_title_among_genes_is_an_annotation(counts, read_text):
    adata = read_text(counts.T.assign(Day=3, Total=1).to_csv())
    assert_holds(adata, counts)
    assert list(adata.obs.columns) == ["Day", "Total"]


def test_such_a_sample_may_come_first_and_the_genes_last(counts, read_text):
    table = counts.set_axis(["END", *counts.columns[1:]], axis=1)
    assert_holds(read_text(table.assign(gene=table.index).to_csv(index=False)), table)


def test_points_among_counts_may_group_thousands(counts, read_text):
    long = as_long(counts * 101)
    text = long.assign(count=long["count"].map("{:,}".format).str.replace(",", ".")).to_csv(sep="\t", index=False)
    with pytest.raises(ValueError, match="decimal="):
        read_text(text)
    assert_holds_in_any_order(read_text(text, decimal=","), counts * 101)


def test_just_two_samples_called_start_and_end(counts, read_text):
    table = counts.iloc[:, :2].set_axis(["Start", "End"], axis=1)
    assert_holds(read_text(table.to_csv()), table)


def test_samples_of_any_format_are_joined_on_the_genes_of_all(counts, read, tmp_path):
    write(tmp_path, starsolo(counts.iloc[:, :4], "liver/outs/filtered_feature_bc_matrix/"))
    counts.iloc[:9:-1, 4:8].to_csv(tmp_path / "gut.csv.gz")
    cells = as_cells(counts.iloc[:, 8:])
    cells.obs["type"], cells.X = "stem", cells.X.tocsc()
    cells.write_h5ad(tmp_path / "skin.h5ad")
    with pytest.warns(UserWarning, match="10 genes that some inputs lack"):
        adata = read([tmp_path / name for name in ("liver/outs", "gut.csv.gz", "skin.h5ad")])
    assert_holds(adata, counts[10:])
    assert adata.obs["sample"].tolist() == ["liver"] * 4 + ["gut"] * 4 + ["skin"] * 4
    assert adata.obs["type"].isna().tolist() == [True] * 8 + [False] * 4
    assert (tmp_path / "skin.h5ad").exists()


def test_samples_are_matched_by_id_and_long_tables_lack_only_zeros(counts, tmp_path):
    write(tmp_path, starsolo(counts.iloc[:, :6], "a/") | starsolo(counts.iloc[:, 6:].rename(str.lower), "b/"))
    assert_holds(scp.read([tmp_path / "a", tmp_path / "b"]), counts)
    for name, table in (("c.csv", counts.iloc[:, :2]), ("d.csv", counts.iloc[:, 2:])):
        as_long(table).to_csv(tmp_path / name, index=False)
    assert_holds_in_any_order(scp.read([tmp_path / "c.csv", tmp_path / "d.csv"]), counts)


def test_counts_are_joined_only_to_counts_of_the_same_genes(counts, tmp_path):
    counts.to_csv(tmp_path / "counts.csv")
    counts.set_axis(ids(counts)).to_csv(tmp_path / "ids.csv")
    logs = as_cells(np.log1p(counts * 1e4 / counts.sum()))
    logs.write_h5ad(tmp_path / "logs.h5ad")
    write_seuratdisk(as_cells(counts), tmp_path / "scaled.h5ad")
    for name, message in (("ids.csv", "share only 0"), ("logs.h5ad", "different scales"), ("counts.csv", "twice")):
        with pytest.raises(ValueError, match=message):
            scp.read([tmp_path / "counts.csv", tmp_path / name])
    write_seuratdisk(as_cells(counts[::-1]), tmp_path / "others_scaled.h5ad")
    with pytest.warns(UserWarning, match="raw of scaled, raw of others_scaled"):
        assert scp.read([tmp_path / "scaled.h5ad", tmp_path / "others_scaled.h5ad"]).shape == (24, len(counts))
    with pytest.warns(UserWarning, match="X of a, raw of b"):
        adata = scp.read({"a": tmp_path / "counts.csv", "b": tmp_path / "scaled.h5ad"})
    assert_holds(adata, pd.concat([counts.add_prefix("a_"), counts.add_prefix("b_")], axis=1))


def test_counts_kept_beside_logarithms_are_joined_to_counts(counts, tmp_path):
    counts.iloc[:, :6].to_csv(tmp_path / "a.csv")
    logs = as_cells(np.log1p(counts * 1e4 / counts.sum()))
    logs.layers["counts"] = as_cells(counts).X
    logs[6:].copy().write_h5ad(tmp_path / "b.h5ad")
    with pytest.warns(UserWarning, match=r"X of a, layers\['counts'\] of b"):
        assert_holds(scp.read([tmp_path / "a.csv", tmp_path / "b.h5ad"]), counts)


def test_split_layers_without_x_are_read_and_joined_whatever_their_names(counts, read, tmp_path):
    for name, table in (("a", counts.iloc[:, :6]), ("b", counts.iloc[:, 6:])):
        cells = as_cells(table)
        is_odd = np.arange(6)[:, None] % 2
        cells.layers["counts.1"] = cells.X.multiply(is_odd).tocsr()
        cells.layers[f"counts.{name}"] = cells.X.multiply(1 - is_odd).tocsr()
        del cells.X
        cells.write_h5ad(tmp_path / f"{name}.h5ad")
    layers = scp.read(tmp_path / "a.h5ad").layers
    np.testing.assert_array_equal((layers["counts.1"] + layers["counts.a"]).toarray(), counts.iloc[:, :6].T)
    with pytest.warns(UserWarning, match="joined, as X"):
        assert_holds(read([tmp_path / "a.h5ad", tmp_path / "b.h5ad"]), counts)


@pytest.mark.parametrize("columns", [["name"], ["barcode", "mouse"], ["mouse"]], ids=str)
def test_metadata_of_several_samples(columns, counts, tmp_path):
    write(tmp_path, starsolo(counts, "GSM1_a_") | starsolo(counts, "GSM2_b_"))
    table = pd.DataFrame({"barcode": [*counts.columns] * 2, "mouse": np.repeat(["GSM1_a", "GSM2_b"], 12)})
    table = table.assign(name=table["mouse"] + "_" + table["barcode"], age=np.repeat([30.5, 41], 12))
    table[["age", *columns]].drop_duplicates()[::-1].to_csv(tmp_path / "m.csv", sep=";", decimal=",", index=False)
    obs = scp.read(sorted(tmp_path.glob("*.mtx")), metadata=tmp_path / "m.csv").obs
    assert obs.to_dict("list") == {"sample": table["mouse"].tolist(), "age": table["age"].tolist()}


@pytest.mark.parametrize(("name", "kind"), [("a.xlsx", "an Excel workbook"), ("a.RDS", "a saved R object")])
def test_other_formats_are_named_wherever_a_table_is_expected(name, kind, cells, counts, tmp_path):
    counts.to_csv(tmp_path / "a.csv")
    (tmp_path / name).write_bytes(b"PK\3\4\0")
    for call in (
        lambda: scp.read(tmp_path / name),
        lambda: scp.read(tmp_path / "a.csv", metadata=tmp_path / name),
        lambda: scp.tl.ccat(cells, network=tmp_path / name),
    ):
        with pytest.raises(ValueError, match=f"{name} is {kind}"):
            call()


def test_what_read_returns_outlives_its_files(counts, tmp_path, monkeypatch):
    cells = as_cells(counts)
    anndata.AnnData(cells.X, cells.obs, cells.var, layers={"dense": cells.X.toarray()}, raw=cells).write_h5ad(
        tmp_path / "a"
    )
    (tmp_path / "a.h5ad.gz").write_bytes(gzip.compress((tmp_path / "a").read_bytes()))
    (tmp_path / "temporary").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path / "temporary"))
    monkeypatch.delattr(temporary, "_DiskFile")  # It would end the program on a full disk.
    with ThreadPoolExecutor(1) as thread:  # Where signal handlers cannot be set.
        adata = thread.submit(scp.read, str(tmp_path / "a.h5ad.gz")).result()
    assert not os.listdir(tmp_path / "temporary")
    assert_holds(adata, counts)
    assert_holds(adata.raw.to_adata(), counts)
    assert isinstance(adata.layers["dense"], np.ndarray)

    def fill_disk(*_):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(shutil, "copyfileobj", fill_disk)
    with pytest.raises(OSError, match=r"Cannot write to .*temporary: No space left"):
        scp.read(tmp_path / "a.h5ad.gz")
    assert not os.listdir(tmp_path / "temporary")
