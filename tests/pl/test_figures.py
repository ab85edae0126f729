"""What every figure owes its reader: scanpy's size, text on the page, names in words and colours that differ."""

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from matplotlib.colors import to_rgba_array
from matplotlib.legend import Legend
from scipy.spatial.distance import pdist
from scored import cells, rendered

import scpotency as scp
from scpotency.pl._cells import colors_of
from scpotency.pl._labels import pvalue_text, score_name
from scpotency.pl._palette import group_colors

PLOTS = [
    ("potency_states", {}),
    ("potency_heterogeneity", {}),
    ("compare_potency", {}),
    ("compare_potency", {"kind": "forest"}),
    ("compare_potency", {"kind": "roc"}),
    ("signature_survival", {}),
    ("potency_landscape", {"kind": "contour", "color": "cell_type"}),
]


@pytest.fixture(scope="module")
def adata():
    rng = np.random.default_rng(0)
    kinds = np.arange(120) % 3
    names = np.array([f"CD4+/CD45RA+/CD25- naive T cell {number}" for number in range(3)])
    adata = cells(
        rng.normal(size=(120, 2)),
        signalling_entropy=0.8 + 0.05 * kinds + rng.normal(0, 0.005, 120),
        cell_type=pd.Categorical(names[kinds]),
        time=rng.integers(0, 40, 120),
        event=rng.random(120) < 0.7,
    )
    scp.tl.potency_states(adata)
    scp.tl.potency_heterogeneity(adata, groupby="cell_type")
    scp.tl.compare_potency(adata, groupby="cell_type")
    scp.tl.signature_survival(adata)
    return adata


@pytest.mark.parametrize(("name", "options"), PLOTS)
def test_large_text_stays_on_the_page_and_leaves_the_data_room(adata, name, options):
    with plt.rc_context({"figure.figsize": (4, 4), "font.size": 14}):
        ax = np.ravel(rendered(getattr(scp.pl, name)(adata, **options)))[0]
        drawn, (width, height) = ax.figure.get_tightbbox(), ax.figure.get_size_inches()
    assert drawn.x0 > -0.02
    assert drawn.y0 > -0.02
    assert drawn.x1 < width + 0.02
    assert drawn.y1 < height + 0.02
    assert ax.bbox.width / ax.figure.dpi > 2.2


def test_the_size_is_scanpys_and_the_users_figure_is_left_alone(adata):
    with plt.rc_context({"figure.figsize": (9, 7)}):
        assert tuple(scp.pl.potency_states(adata, kind="mixture").figure.get_size_inches()) == (9, 7)
    figure, ax = plt.subplots(figsize=(2, 2))
    scp.pl.signature_survival(adata, ax=ax)
    assert tuple(figure.get_size_inches()) == (2, 2)


def test_states_are_ticked_in_the_scores_own_units(adata):
    ax = scp.pl.potency_states(adata, kind="mixture")
    scores = np.array([float(tick.get_text()) for tick in ax.get_xticklabels()])
    assert len(scores) == 4
    np.testing.assert_allclose(ax.get_xticks(), np.log2(scores / (1 - scores)))


def test_numbers_at_risk_count_those_still_followed(adata):
    ax = scp.pl.signature_survival(adata)
    quartiles = pd.qcut(adata.obs["signalling_entropy"], 4, labels=False)
    expected = [(adata.obs["time"][quartiles == q] >= time).sum() for q in range(4) for time in ax.get_xticks()]
    assert [int(text.get_text()) for text in ax.texts if text.get_text().isdigit()] == expected
    assert len(ax.collections) == 4
    bare = scp.pl.signature_survival(adata, bands=False, at_risk=False)
    assert not bare.texts
    assert not bare.collections


def test_each_root_is_named_where_it_lies():
    line = np.c_[np.linspace(0, 1, 150), np.random.default_rng(0).normal(0, 0.02, 150)]
    adata = cells(np.vstack([line, line + 5]), mine=np.tile(line[:, 0], 2))
    adata.X += 1
    scp.tl.potency_root(adata, score="mine", use_rep="X_umap")
    ax = rendered(scp.pl.potency_root(adata))
    roots = adata.obsm["X_umap"][scp.get.potency_root(adata)["index"]]
    assert [text.get_text() for text in ax.texts] == ["Root 0", "Root 1"]
    np.testing.assert_allclose([text.get_position() for text in ax.texts], roots)
    np.testing.assert_allclose(ax.lines[0].get_xydata(), roots)
    assert not ax.findobj(Legend)


def test_an_outlier_does_not_flatten_the_gene_weights(monkeypatch):
    weights = np.append(1e5, np.linspace(1, 0, 200))
    table = pd.DataFrame({"gene": "A", "rank": np.arange(201) + 1, "weight": weights, "selected": weights > 0.5})
    monkeypatch.setattr(scp.get, "esfw", lambda *_, **__: table)
    ax = rendered(scp.pl.esfw(cells([[0, 0]], mine=[1])))
    heights = ax.transData.transform(table[["rank", "weight"]].to_numpy())[:, 1]
    assert np.ptp(heights[1:]) > 0.2 * ax.bbox.height
    assert ax.bbox.y0 < heights.min() < heights.max() < ax.bbox.y1


def test_many_groups_get_colours_that_differ():
    assert pdist(to_rgba_array(group_colors(30))).min() > 0.12  # Among 30 steps of viridis, 0.03.
    assert len(set(group_colors(200))) == 200
    assert len(group_colors(2000)) == 2000


def test_a_group_keeps_its_colour_in_any_company(adata):
    names = list(adata.obs["cell_type"].cat.categories)
    assert colors_of(adata, "cell_type", names[:0:-1]) == colors_of(adata, "cell_type", names)[:0:-1]


@pytest.mark.parametrize(
    ("column", "name"),
    [
        ("dpt_pseudotime", "Diffusion pseudotime"),
        ("cell_type", "Cell type"),
        ("ccat", "CCAT"),
        ("pH", "pH"),
        ("", ""),
    ],
)
def test_columns_are_named_in_words(column, name):
    assert score_name(column) == name


def test_small_p_values_are_powers_of_ten():
    texts = [pvalue_text(pvalue) for pvalue in (0.0312, 2.4e-7, 9.7e-5, 0)]
    assert texts == ["p = 0.031", "p = 2 × 10$^{-7}$", "p = 1 × 10$^{-4}$", "p < 10$^{-300}$"]
