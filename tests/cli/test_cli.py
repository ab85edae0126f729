"""The commands, from the arguments to the files."""

import os
import signal
import subprocess
import sys
from pathlib import Path

import anndata
import h5py
import matplotlib.image
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from browser import open_browser
from cli_tools import call, call_with_mishap, succeed, write_10x_folder
from scipy import sparse

import scpotency as scp
from scpotency._cli.messages import worded
from scpotency._io.write_table import write_table
from scpotency._utils.messages import InPython, Message, OnCommandLine, Remedy

MARKUP = "</script><img src=x onerror=alert(1)> $\\frac$"
FORMULA = "=SUM(A1)"
# What anndata 0.11 and R's readers know.
OLD_ENCODINGS = {
    *("anndata", "raw", "dict", "dataframe", "array", "csr_matrix", "csc_matrix", "categorical"),
    *("string-array", "string", "numeric-scalar", "nullable-integer", "nullable-boolean"),
}
RESERVED = {
    *("assay", "cell_type", "development_stage", "disease", "donor_id", "is_primary_data", "observation_joinid"),
    *("organism", "self_reported_ethnicity", "sex", "suspension_type", "tissue", "tissue_type", "citation", "title"),
    *("schema_reference", "schema_version", "batch_condition", "default_embedding", "X_approximate_distribution"),
}
posix = pytest.mark.skipif(os.name != "posix", reason="needs POSIX signals and limits")


@pytest.fixture(scope="module")
def cells():
    return scp.datasets.intestine()[::5].copy()


@pytest.fixture(scope="module")
def plain(cells, tmp_path_factory):
    path = tmp_path_factory.mktemp("plain") / "cells.h5ad"
    cells.write_h5ad(path)
    return path


@pytest.fixture(scope="module")
def rich(cells):
    """An object with something in every slot, awkward names, and results of the user's own."""
    adata = cells.copy()
    adata.raw = adata.copy()
    adata.layers["dense"] = adata.X.toarray()
    adata.X = sparse.csc_matrix(adata.X).log1p()
    adata = adata[:, :3000].copy()
    adata.obs_names = [f"{FORMULA}{MARKUP}{name}" for name in adata.obs_names]
    adata.obs["label"] = adata.obs["label"].cat.rename_categories({"Crypt": MARKUP, "V6": FORMULA})
    adata.obs["potency"] = "mine"
    adata.obs["note"] = pd.array([None, *adata.obs_names[1:]], dtype="string")
    adata.obs["age"] = pd.array([None, *range(adata.n_obs - 1)], dtype="Int64")
    adata.obsm["table"] = adata.obs[["label"]]
    adata.varm["loadings"] = np.ones((adata.n_vars, 2))
    adata.obsp["own"], adata.varp["own"] = sparse.eye(adata.n_obs, format="csr"), sparse.eye(adata.n_vars, format="csr")
    adata.uns.update(log1p={"base": None}, iroot=adata.n_obs - 1, nested={"words": ["a", "b"]})
    return adata


@pytest.fixture(scope="module")
def finished(rich, tmp_path_factory):
    """A folder with one whole run."""
    folder = tmp_path_factory.mktemp("run")
    with anndata.settings.override(allow_write_nullable_strings=True):
        rich.copy().write_h5ad(folder / "in.h5ad", compression="gzip", convert_strings_to_categoricals=False)
    before = (folder / "in.h5ad").read_bytes()
    outputs = ("-o", folder / "out.h5ad", "--report", folder / "out.html", "--table", folder / "out.csv")
    with pytest.MonkeyPatch.context() as patch:
        patch.setitem(sys.modules, "plotly", None)
        result = succeed("run", folder / "in.h5ad", *outputs, "--groupby", "label", "--memory", 0)
    assert "raw stays on disk" in result.err
    assert (folder / "in.h5ad").read_bytes() == before
    assert names(folder) == ["in.h5ad", "out.csv", "out.h5ad", "out.html"]
    return folder


def names(folder):
    return sorted(path.name for path in folder.iterdir())


def dense(matrix):
    return matrix.toarray() if sparse.issparse(matrix) else matrix


def assert_keeps(output, rich):
    for kept, given in ((output.X, rich.X), (output.raw.X, rich.raw.X), (output.layers["dense"], rich.layers["dense"])):
        assert getattr(kept, "format", None) == getattr(given, "format", None)
        np.testing.assert_array_equal(dense(kept), dense(given))
    for slot, key in (("obsm", "X_tsne"), ("obsm", "table"), ("varm", "loadings"), ("obsp", "own"), ("varp", "own")):
        np.testing.assert_array_equal(dense(getattr(output, slot)[key]), dense(getattr(rich, slot)[key]))
    assert list(output.obs_names) == list(rich.obs_names)
    assert list(output.raw.var_names) == list(rich.raw.var_names)
    assert output.obs["label"].cat.ordered
    for column in ("label", "note", "age"):
        assert output.obs[column].tolist()[1:] == rich.obs[column].tolist()[1:]
    assert output.obs[["note", "age"]].iloc[0].isna().all()
    assert list(output.uns["nested"]["words"]) == ["a", "b"]


def test_demo_runs_twice_and_spares_changed_files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    folder, result = tmp_path / "scpotency-demo", succeed("demo")
    adata = anndata.read_h5ad(folder / "intestine.h5ad")
    medians = adata.obs.groupby("label", observed=True)["potency"].median()
    rows = [line.split() for line in result.out.splitlines() if line.startswith(("Crypt", "V"))]
    assert [(row[0], row[2]) for row in rows] == [(zone, f"{median:.4f}") for zone, median in medians.items()]
    assert [row[-1] for row in rows[1:]] == ["differentiated"] * 6
    assert rows[0][-1] != "differentiated"
    assert matplotlib.image.imread(folder / "landscape.png").std() > 0.05
    (folder / "landscape.png").write_text("edited")
    succeed("demo")
    assert names(folder) == ["intestine.h5ad", "landscape-2.png", "landscape.png"]
    assert (folder / "landscape.png").read_text() == "edited"


def test_too_few_genes_for_the_network_still_give_potency(cells, tmp_path):
    cells[:, :3000].copy().write_h5ad(tmp_path / "in.h5ad")
    outputs = "-o", tmp_path / "out.h5ad", "--report", tmp_path / "out.html", "--table", tmp_path / "out.csv"
    result = succeed("run", tmp_path / "in.h5ad", *outputs)
    assert "signalling_entropy is left out" in result.err
    assert "No classes are given" in result.err
    expected = scp.tl.potency(cells[:, :3000], copy=True).obs["potency"]
    np.testing.assert_allclose(pd.read_csv(tmp_path / "out.csv")["potency"], expected, atol=1e-6)
    assert "Signalling entropy, the" not in (tmp_path / "out.html").read_text(encoding="utf-8")


def test_run_on_disk_gives_what_python_gives(finished, cells):
    output, expected = anndata.read_h5ad(finished / "out.h5ad"), cells.copy()
    for score in ("signalling_entropy", "ccat", "potency"):
        getattr(scp.tl, score)(expected)
        np.testing.assert_allclose(output.obs[score], expected.obs[score], rtol=1e-5)
    scp.tl.landscent(expected, score="potency")
    assert output.obs["potency_state"].tolist() == expected.obs["potency_state"].tolist()
    assert output.uns["iroot"] == expected.uns["iroot"]


def test_output_keeps_all_that_the_input_had(finished, rich):
    output = anndata.read_h5ad(finished / "out.h5ad")
    assert_keeps(output, rich)
    assert set(output.obs["previous_potency"]) == {"mine"}
    assert output.uns["previous_iroot"] == rich.n_obs - 1
    with h5py.File(finished / "out.h5ad") as file:
        assert file["raw/X/data"].compression == "gzip"


def test_output_suits_older_readers_and_the_cellxgene_schema(finished):
    with h5py.File(finished / "out.h5ad") as file:
        items = []
        file.visititems(lambda name, item: items.append((name, item)))
        assert {item.attrs.get("encoding-type", "array") for _, item in items} <= OLD_ENCODINGS
        keys = {key for slot in ("obs", "var", "uns", "obsm") for key in file[slot]}
        assert not [key for key in keys if key in RESERVED or key.startswith(("__", "feature_"))]
        assert not [name for name, item in items if name.startswith("uns/") and getattr(item, "size", 1) == 0]


@pytest.mark.filterwarnings("ignore")
def test_zarr_on_disk(rich, finished, tmp_path):
    with anndata.settings.override(allow_write_nullable_strings=True):
        rich.copy().write_zarr(tmp_path / "in.zarr")
    succeed("run", tmp_path / "in.zarr", "-o", tmp_path / "out.h5ad", "--memory", 0)
    output = anndata.read_h5ad(tmp_path / "out.h5ad")
    assert_keeps(output, rich)
    np.testing.assert_allclose(output.obs["potency"], anndata.read_h5ad(finished / "out.h5ad").obs["potency"], 1e-5)
    assert "never changed" in call("run", tmp_path / "in.zarr", "-o", tmp_path / "in.zarr" / "out.h5ad").error


def test_options_reach_the_scores_and_a_second_run_adds_nothing(cells, tmp_path):
    repeated = cells[::3].copy()
    repeated.obs_names = ["twin", "twin", *repeated.obs_names[2:]]
    repeated.var_names = ["Actb", *repeated.var_names[1:]]
    folder = write_10x_folder(repeated, tmp_path / "10x")
    options = ("--network", "string", "--target-sum", "max", "--organism", "mouse", "--score", "ccat", "--n-states", 2)
    succeed("run", folder, "-o", folder / "a.h5ad", *options, "--memory", 0)
    first = anndata.read_h5ad(folder / "a.h5ad")
    scp.tl.ccat(repeated, network="string", target_sum="max")
    np.testing.assert_allclose(first.obs["ccat"], repeated.obs["ccat"], rtol=1e-5)
    np.testing.assert_array_equal(first.X.toarray(), repeated.X.toarray())
    assert first.uns["potency_state"]["params"]["score"] == "ccat"
    assert list(first.obs["potency_state"].cat.categories) == ["PS1", "PS2"]
    assert first.obsm["X_tsne"].shape == (first.n_obs, 2)
    assert list(first.obs_names[:2]) == ["twin", "twin-1"]
    assert first.var_names.is_unique
    assert first.var["given_name"].tolist() == list(repeated.var_names)

    succeed("run", folder / "a.h5ad", "-o", tmp_path / "b.h5ad", *options)
    second = anndata.read_h5ad(tmp_path / "b.h5ad")
    assert not {"previous_ccat", "previous_potency_state", "previous_iroot"} & {*second.obs, *second.uns}


def assert_gives_tables_and_plots(adata):
    for name in ("potency_states", "landmarks", "potency_root", "potency_diagnostics", "rank_genes_potency"):
        assert len(getattr(scp.get, name)(adata))
    for name in ("potency_states", "potency_landscape", "landscent", "potency_root", "potency_diagnostics"):
        getattr(scp.pl, name)(adata)
        assert any(ax.has_data() for ax in plt.gcf().axes)
        plt.close("all")


def test_output_gives_its_tables_and_plots(finished):
    assert_gives_tables_and_plots(anndata.read_h5ad(finished / "out.h5ad"))


def test_results_that_the_input_held_do_not_mix_with_the_new(cells, tmp_path):
    adata = cells.copy()
    scp.tl.scent(adata, network="string")
    scp.tl.ccat(adata)
    for score in ("signalling_entropy", "ccat"):
        scp.tl.compare_potency(adata, groupby="label", score=score, key_added=f"by_{score}")
    scp.tl.compare_potency(adata, groupby="label", score="ccat", key_added="potency")
    adata.write_h5ad(tmp_path / "in.h5ad")
    succeed("run", tmp_path / "in.h5ad", "-o", tmp_path / "out.h5ad")
    output = anndata.read_h5ad(tmp_path / "out.h5ad")
    assert_gives_tables_and_plots(output)
    np.testing.assert_array_equal(output.obs["previous_signalling_entropy"], adata.obs["signalling_entropy"])
    assert (
        scp.get.compare_potency(output, key="by_ccat").to_csv()
        == scp.get.compare_potency(adata, key="by_ccat").to_csv()
    )
    assert len(scp.get.compare_potency(output, key="previous_potency"))
    for name, key in (("potency_states", "potency_state"), ("landmarks", "landmark")):
        view = getattr(scp.get, name)
        assert view(output, key=f"previous_{key}").to_csv() == view(adata).to_csv()
    with pytest.raises(ValueError, match="compare_potency again"):
        scp.get.compare_potency(output, key="by_signalling_entropy")
    with pytest.raises((KeyError, ValueError), match=r"scp\.tl\.scent"):
        scp.pl.scent(output)


def test_table_has_the_results_and_no_formula(finished):
    table, obs = pd.read_csv(finished / "out.csv"), anndata.read_h5ad(finished / "out.h5ad").obs
    assert table["cell"].tolist() == [f"'{name}" for name in obs.index]
    assert {MARKUP, f"'{FORMULA}", "V1"} < set(table["label"])
    np.testing.assert_allclose(table["potency"], obs["potency"])
    assert table["label"][table["root"]].tolist() == [MARKUP]


def test_only_text_is_escaped(tmp_path):
    texts = ["=1", "+1", "-1", "@a", " =1", "\t1", "a=1", "007"]
    write_table(pd.DataFrame({"=x": pd.Categorical(texts), "n": -1.5}, texts), tmp_path / "t.csv", index_label="cell")
    safe = [f"'{text}" for text in texts[:6]] + texts[6:]
    lines = ['"cell","\'=x","n"', *(f'"{text}","{text}",-1.5' for text in safe)]
    assert (tmp_path / "t.csv").read_text().splitlines() == lines


def test_report_in_a_browser(finished, tmp_path):
    adata, picture = anndata.read_h5ad(finished / "out.h5ad"), "document.querySelector('#landscape canvas').toDataURL()"
    with open_browser(tmp_path) as page:
        page.visit(finished / "out.html")
        text = page.evaluate(
            "Object.fromEntries([...document.querySelectorAll('section')].map(s => [s.id, s.innerText]))"
        )
        assert "raw, read as linear" in text["input"]
        assert "13,312" in text["input"]
        assert "previous_" in text["input"]
        assert f"{MARKUP}\t20\t{adata.obs['potency'][adata.obs['label'] == MARKUP].median():.4g}" in text["groups"]
        assert f"PS1\t{(adata.obs['potency_state'] == 'PS1').sum()}\t" in text["states"]
        assert adata.obs_names[adata.uns["iroot"]] in text["root"]
        assert scp.get.rank_genes_potency(adata)["symbol"][0] in text["genes"]
        assert "agrees in direction" in text["diagnostics"]
        assert "Teschendorff" in text["methods"]
        assert page.evaluate("[...document.images].map(image => image.naturalWidth > 300)") == [True] * 4

        views = [page.evaluate(picture)]
        page.drag("#landscape canvas", right=120, down=30)
        views.append(page.evaluate(picture))
        page.send("Input.dispatchKeyEvent", type="keyDown", key="ArrowLeft")
        views.append(page.evaluate(picture))
        page.drag("#landscape label:nth-child(2) input")
        views.append(page.evaluate(picture))
        assert len(set(views)) == 4
        assert min(map(len, views)) > 30_000  # An empty canvas packs into far less.
        page.drag("#landscape label:nth-child(2) input")
        assert page.evaluate(picture) == views[2]

        requested = [event["request"]["url"] for event in page.heard("Network.requestWillBeSent")]
        assert [url for url in requested if not url.startswith("data:")] == [(finished / "out.html").as_uri()]
        assert not page.heard("Runtime.exceptionThrown") + page.heard("Log.entryAdded")


@pytest.mark.parametrize("flags", [(), ("--normalize",), ("--ffaves", "--memory", 0)], ids=str)
def test_select_genes(flags, tmp_path):
    adata = scp.datasets.entropy_sorting_synthetic()[::3, ::3].copy()
    adata.write_h5ad(tmp_path / "in.h5ad")
    outputs = ("-o", tmp_path / "out.h5ad", "--table", tmp_path / "genes.csv")
    succeed("select-genes", tmp_path / "in.h5ad", *outputs, "-n", 40, *flags)
    output, table = anndata.read_h5ad(tmp_path / "out.h5ad"), pd.read_csv(tmp_path / "genes.csv", index_col="gene")
    np.testing.assert_array_equal(dense(output.X), dense(adata.X))
    if "--normalize" in flags:
        adata.X = np.log1p(dense(adata.X) * (1e4 / dense(adata.X).sum(axis=1, keepdims=True)))
    if "--ffaves" in flags:
        scp.pp.ffaves(adata)
        np.testing.assert_array_equal(dense(output.layers["ffaves"]), dense(adata.layers["ffaves"]))
        assert scp.get.ffaves_corrections(output).to_csv() == scp.get.ffaves_corrections(adata).to_csv()
    scp.pp.esfw(adata, n_top_genes=40, **({"layer": "ffaves"} if "--ffaves" in flags else {}))
    np.testing.assert_allclose(output.var["esfw_weight"], adata.var["esfw_weight"], rtol=1e-3)
    assert set(table.index[:40]) == set(adata.var_names[adata.var["esfw_selected"]])


def test_fetch(papers_cache):
    assert succeed("fetch", "pbmc_sorted").out.splitlines() == [str(papers_cache / "pbmc_facs.RData")]


def test_fetch_of_embedded_and_unknown_names():
    assert "Nothing to fetch" in succeed("fetch", "consensus").out
    assert "Choose from: pc2012" in call("fetch", "pc2013").error


@pytest.mark.parametrize(
    ("arguments", "status", "message"),
    [
        (("run", "--groupby", "zone"), 1, "choose one of: label."),
        (("run", "--min-genes", 99_999), 1, "--min-genes"),
        (("run", "--organism", "unicorn"), 1, "no gene table for the organism 'unicorn'"),
        (("run", "--pseudocount", 2), 1, "With --pseudocount, name the logarithm too, with --scale (log1p"),
        (("run", "--basis", "umap"), 1, "among the embeddings: X_tsne."),
        (("run", "--layer", "counts"), 1, "no layer 'counts'"),
        (("run", "--use-raw"), 1, "The data have no raw matrix. Leave --use-raw out, or pass --layer."),
        (("run", "--report", "nowhere/a.html"), 1, "Cannot write to nowhere"),
        (("run", "--table", "out.h5ad"), 1, "two outputs"),
        (("run", "--table", "."), 1, "folder"),
        (("run", "--target-sum", "most"), 2, "not a number"),
        (("run", "--colour"), 2, "No such option"),
        (("run", "-o", "out.zarr"), 2, "must end in .h5ad"),
        (("select-genes", "--flavor", "continuous", "--memory", 0), 1, "Raise --memory"),
    ],
)
def test_errors_are_one_line_and_leave_nothing(arguments, status, message, plain, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    result = call(arguments[0], plain, "-o", "out.h5ad", "--quiet", *arguments[1:])
    assert message in result.error
    assert (result.status, result.err.count("\n"), names(tmp_path)) == (status, 1, [])


def test_file_names_are_not_taken_for_arguments():
    text = "min_genes.csv and runs/layer=2/adata.h5ad lack 'min_genes'."
    assert worded(ValueError(text), {"min_genes": "--min-genes", "layer": "--layer"}) == text


def test_each_interface_gets_the_remedies_that_it_can_follow():
    message = Message(
        "Cause.",
        "Plain.",
        Remedy("Pass {layer} or {use_raw}.", layer="my counts", use_raw=False),
        Remedy("Lower {max_cells}."),
        InPython("Call it."),
        OnCommandLine("Raise {memory}."),
    )
    assert message == "Cause. Plain. Pass layer='my counts' or use_raw=False. Lower max_cells=. Call it."
    flags = {"layer": "--layer", "use_raw": "--use-raw", "memory": "--memory"}
    for problem in (message, KeyError(message), UserWarning(message)):
        assert worded(problem, flags) == "Cause. Plain. Pass --layer 'my counts' or --no-use-raw. Raise --memory."


def test_replacing_takes_force_and_never_hits_the_input(plain, tmp_path):
    output, before = tmp_path / "out.h5ad", plain.read_bytes()
    output.write_text("precious")
    assert "--force" in call("select-genes", plain, "-o", output).error
    assert call("select-genes", plain, "-o", output, "--force", "--layer", "absent").status == 1
    assert output.read_text() == "precious"
    os.link(plain, tmp_path / "link.h5ad")
    for same in (plain, tmp_path / "link.h5ad"):
        assert "never changed" in call("select-genes", plain, "-o", same, "--force").error
    assert plain.read_bytes() == before
    succeed("select-genes", plain, "-o", output, "--force", "--min-cells", 60)
    assert "esfw_weight" in anndata.read_h5ad(output).var


def test_a_late_failure_publishes_nothing(plain, tmp_path, monkeypatch):
    def fill_disk(*_, **__):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(pd.DataFrame, "to_csv", fill_disk)
    result = call("select-genes", plain, "-o", tmp_path / "a.h5ad", "--table", tmp_path / "a.csv", "--min-cells", 60)
    assert f"Cannot write to {tmp_path}: No space left" in result.error
    assert names(tmp_path) == []


@posix
@pytest.mark.parametrize(
    "mishap", [{"signal_name": "SIGINT"}, {"signal_name": "SIGTERM"}, {"most_bytes": 10**6}], ids=str
)
def test_a_mishap_amid_writing_leaves_the_old_file(mishap, plain, tmp_path):
    output = tmp_path / "results" / "out.h5ad"
    output.parent.mkdir()
    output.write_text("precious")
    arguments = ("select-genes", plain, "-o", output, "--force", "--min-cells", 60)
    result = call_with_mishap(tmp_path / "log", *arguments, **mishap)
    if name := mishap.get("signal_name"):
        assert (result.status, result.error) == (-signal.Signals[name], f"Error: Stopped by {name}.")
    else:
        assert result.status == 1
        assert f"Cannot write to {output.parent}:" in result.error
    assert (names(output.parent), output.read_text()) == (["out.h5ad"], "precious")


def test_module_runs_and_the_manual_has_every_flag():
    usage = subprocess.run([sys.executable, "-m", "scpotency", "run", "-h"], capture_output=True, text=True, check=True)
    words = (usage.stdout + succeed("select-genes", "-h").out).replace(",", " ").split()
    manual = (Path(__file__).parents[2] / "docs" / "command-line.md").read_text(encoding="utf-8")
    flags = {word for word in words if word.startswith("--") and word[-1].isalpha()} - {"--help"}
    assert "--report" in flags
    assert not [flag for flag in flags if flag not in manual]
