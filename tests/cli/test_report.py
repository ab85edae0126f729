"""The report, read in a real browser as a biologist would."""

import base64
import io
import re
from xml.etree import ElementTree

import anndata
import numpy as np
import pandas as pd
import pytest
from browser import open_browser
from cli_tools import call, python_wording, succeed
from PIL import Image

import scpotency as scp
from scpotency._cli.report import finding

LONG_NAME = "Absorptive enterocyte of the villus tip\x01"
PICTURE = "document.querySelector('#landscape canvas').toDataURL()"
# Words that the layout has split over two lines.
BROKEN_WORDS = """(() => {
  const walker = document.createTreeWalker(document.body, NodeFilter.SHOW_TEXT), broken = [];
  for (let node; (node = walker.nextNode()); ) {
    if (!node.parentElement.closest("td, th")) continue;
    for (const word of node.data.matchAll(/\\w+/g)) {
      const range = new Range();
      range.setStart(node, word.index);
      range.setEnd(node, word.index + word[0].length);
      if (range.getClientRects().length > 1) broken.push(word[0]);
    }
  }
  return broken;
})()"""


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """One run on six mice, three of which have lost their most potent crypt cells."""
    folder = tmp_path_factory.mktemp("report")
    adata = scp.datasets.intestine()
    adata = adata[adata.obs["label"].isin(["Crypt", "V2", "V6"])].copy()
    adata.obs["label"] = adata.obs["label"].cat.rename_categories({"V6": LONG_NAME})
    mice = np.arange(adata.n_obs) % 6
    adata.obs["mouse"], adata.obs["diet"] = [f"m{mouse}" for mouse in mice], np.where(mice < 3, "chow", "fat")
    adata = adata[(mice < 3) | (scp.tl.potency(adata, copy=True).obs["potency"] < 0.25)].copy()
    adata.write_h5ad(folder / "in.h5ad")
    outputs = ("-o", folder / "out.h5ad", "--report", folder / "out.html", "--table", folder / "out.csv")
    result = succeed("run", folder / "in.h5ad", *outputs, "--condition", "diet", "--reference", "chow")
    assert "Crypt: fat less chow" in result.out
    return folder


@pytest.fixture(scope="module")
def browser(tmp_path_factory):
    with open_browser(tmp_path_factory.mktemp("profile")) as page:
        yield page


@pytest.fixture
def page(browser, folder):
    browser.resize(1000)
    browser.visit(folder / "out.html")
    yield browser
    assert not browser.heard("Runtime.exceptionThrown") + browser.heard("Log.entryAdded")


def saved(page, selector):
    """Click a button, and return the file that it offers."""
    return base64.b64decode(
        page.evaluate(f"""new Promise((done) => {{
          URL.createObjectURL = (blob) => {{
            const reader = new FileReader();
            reader.onload = () => done(reader.result.split(",")[1]);
            reader.readAsDataURL(blob);
          }};
          HTMLAnchorElement.prototype.click = () => {{}};
          document.querySelector({selector!r}).click();
        }})""")
    )


def test_the_first_screen_gives_the_answer(page, folder):
    obs = anndata.read_h5ad(folder / "out.h5ad").obs
    finding = page.text("#finding")
    assert finding.startswith("These cells form a hierarchy.")
    assert (
        f"The most potent group is Crypt: its median is {obs['potency'][obs['label'] == 'Crypt'].median():.3g}"
        in finding
    )
    assert re.search(r"In Crypt, the mean potency is 0\.\d+ lower in fat than in chow", finding)
    assert page.evaluate("document.querySelector('#finding').getBoundingClientRect().bottom") < 600
    assert "column label, which looks like cell types" in page.text("#groups")
    assert not python_wording(page.text("body").replace("out.h5ad", "").replace("in.h5ad", ""))


def test_conditions_are_compared_by_sample_and_kept_in_the_table(page, folder):
    assert list(pd.read_csv(folder / "out.csv").columns[:4]) == ["cell", "label", "diet", "mouse"]
    adata = anndata.read_h5ad(folder / "out.h5ad")
    stored = scp.get.compare_potency(adata)
    scp.tl.compare_potency(adata, "diet", within="label", sample_key="mouse", reference="chow")
    np.testing.assert_allclose(stored["pvalue"], scp.get.compare_potency(adata)["pvalue"])
    assert f"Crypt: fat less chow\t{stored.set_index('within')['difference']['Crypt']:.2g}" in page.text("#conditions")


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (("--condition", "dite"), "--condition 'dite' is no column"),
        (("--condition", "diet", "--sample", "rat"), "--sample 'rat' is no column"),
        (("--condition", "diet", "--reference", "lard"), "lard"),
        (("--reference", "chow"), "Pass both"),
        (("--sample", "mouse", "--no-sample"), "only one of"),
    ],
)
def test_a_wrong_design_is_named(folder, tmp_path, flags, message):
    assert message in call("run", folder / "in.h5ad", "-o", tmp_path / "out.h5ad", "--quiet", *flags).error


def test_a_reversed_order_is_the_first_warning(browser, shared, tmp_path):
    outputs = ("-o", tmp_path / "out.h5ad", "--report", tmp_path / "out.html")
    succeed("run", shared("data/embryo_yan.h5ad"), *outputs, "--score", "signalling_entropy")
    browser.visit(tmp_path / "out.html")
    assert browser.text("#finding").startswith("The order of these cells is uncertain.")
    assert "The order may be reversed" in browser.text("#finding .warning")


def test_the_map_names_the_cell_under_the_pointer(page, folder):
    adata = anndata.read_h5ad(folder / "out.h5ad")
    x, y = page.evaluate("""(() => {
      const canvas = document.querySelector("#map canvas");
      canvas.scrollIntoView({block: "center"});
      const view = {azimuth: 0, elevation: Math.PI / 2, zoom: 1, pan: [0, 0]};
      const {shapes} = scene({view, layers: [], tiles: [], colorBy: "group"}, canvas.clientWidth);
      const {at} = shapes.find((shape) => shape.radius === 8), corner = canvas.getBoundingClientRect();
      return [corner.x + at[0], corner.y + at[1]];
    })()""")
    page.send("Input.dispatchMouseEvent", type="mouseMoved", x=x, y=y)
    root = adata.obs.iloc[adata.uns["iroot"]]
    assert page.text("#map output").startswith(f"{root['label']} · {root['potency_class']} · {root['potency_state']}")


def test_the_landscape_zooms_recolours_and_resets(page):
    views = [page.evaluate(PICTURE)]
    for action in ("in", "above"):
        page.drag(f"#landscape [data-action={action}]")
        views.append(page.evaluate(PICTURE))
    page.drag("#landscape [data-action=reset]")
    assert page.evaluate(PICTURE) == views[0]
    page.evaluate("""(() => {const menu = document.querySelector('#landscape select');
      menu.value = 'class'; menu.dispatchEvent(new Event('change', {bubbles: true}))})()""")
    assert len({*views, page.evaluate(PICTURE)}) == 4


def test_after_back_the_landscape_shows_the_ticked_states(page, folder):
    ticks = "[...document.querySelectorAll('#landscape input')].map((box) => box.checked).join()"
    pictures = {page.evaluate(ticks): page.evaluate(PICTURE)}
    page.drag("#landscape label:nth-child(2) input")
    pictures[page.evaluate(ticks)] = page.evaluate(PICTURE)
    (folder / "other.html").write_text("Elsewhere")
    page.visit(folder / "other.html")
    page.back()
    assert len(set(pictures.values())) == 2
    assert page.evaluate(PICTURE) == pictures[page.evaluate(ticks)]


def test_every_gene_can_be_looked_up_and_saved(page, folder):
    genes = scp.get.rank_genes_potency(anndata.read_h5ad(folder / "out.h5ad")).set_index("symbol")
    table = pd.read_csv(io.BytesIO(saved(page, "#save-genes")), index_col="symbol", keep_default_na=False, na_values="")
    np.testing.assert_allclose(table["pvalue_adj"], genes["pvalue_adj"], rtol=0.06)
    plain = genes.query("not significant and t > 0").index[0]
    for query, answer in {plain.upper(): f"{plain}: not significant", "<b>Nope": "<b>Nope: not measured"}.items():
        page.evaluate("document.querySelector('#genes input').select()")
        page.send("Input.insertText", text=query)
        assert page.text("#found").startswith(answer)
    assert "Crypt\t+0." in page.text("#genes")


@pytest.mark.parametrize("section", ["groups", "conditions", "map", "states", "landscape", "root", "diagnostics"])
def test_each_figure_is_saved_as_svg_and_at_300_dpi(page, section):
    svg = ElementTree.fromstring(saved(page, f"#{section} [data-format=svg]"))
    image = Image.open(io.BytesIO(saved(page, f"#{section} [data-format=png]")))
    inches = float(svg.get("width").removesuffix("pt")) / (72 if svg.get("width").endswith("pt") else 96)
    assert image.info["dpi"] == pytest.approx((300, 300), abs=0.1)
    assert image.width == pytest.approx(300 * inches, abs=4)
    assert np.asarray(image.convert("L")).std() > 5
    legends = {"map": "Crypt", "landscape": "Density of PS1"}
    assert section not in legends or legends[section] in svg.itertext()


def test_the_methods_cite_in_plain_text(page):
    methods, references = page.text("#methods").split("References")
    cited = re.findall(r"((?:del |van der )?[A-Z]\w+)(?: et al\.| and \w+) (\d{4})", methods)
    assert {"Yates", "Szklarczyk", "van der Maaten"} <= {author for author, _ in cited}
    assert all(re.search(rf"(?m)^{author} .*\({year}\)", references) for author, year in cited)
    assert "potency model 1" in methods
    assert "CCAT" in methods


@pytest.mark.parametrize("width", [320, 390])
def test_a_phone_shows_everything_with_whole_words(page, width):
    page.resize(width)
    outside = "[...document.querySelectorAll('section *')].filter((e) => e.getBoundingClientRect().right > innerWidth)"
    assert page.evaluate(f"{outside}.map((element) => element.outerHTML.slice(0, 60))") == []
    assert page.evaluate("document.querySelector('.shares').clientWidth") > 200
    assert page.evaluate(BROKEN_WORDS) == []


def test_print_keeps_words_whole_and_pages_full(page):
    page.resize(717)  # A4, less its margins.
    page.send("Emulation.setEmulatedMedia", media="print")
    try:
        assert page.evaluate(BROKEN_WORDS) == []
        height = page.evaluate("document.documentElement.scrollHeight")
        printed = base64.b64decode(page.send("Page.printToPDF", paperWidth=8.27, paperHeight=11.69)["data"])
    finally:
        page.send("Emulation.setEmulatedMedia", media="")
    n_pages = len(re.findall(rb"/Type /Page\b", printed))
    assert 0 < n_pages <= height / 1046 / 0.85 + 1


@pytest.mark.parametrize(
    ("n_groups", "roots", "expected"),
    [
        (3, ["Rare"], r"group is Rare: .* starts in this group"),
        (3, [None, "B"], r"group is A: .* trajectory starts in a cell of no group\. A separate lineage starts in B"),
        (1, ["A"], r"^There is only one group"),
    ],
)
def test_the_opening_agrees_with_the_roots(n_groups, roots, expected):
    summary = pd.DataFrame({"group": ["A", "B", "Rare"], "cells": [50, 50, 4], "median": [0.2, 0.1, 0.6]})
    sentences = finding._on_groups(summary[:n_groups], "potency", [{"group": group} for group in roots])
    assert re.search(expected, " ".join(sentences))
