"""What release 0.1 stored must keep its tables and plots. scripts/write_format_1.py wrote the archive."""

import json
import zipfile
from pathlib import Path

import anndata
import matplotlib.pyplot as plt
import pandas as pd
import pytest

import scpotency as scp
from scpotency._results.records import kind_of
from scpotency._results.scores import is_absolute

ARCHIVE = Path(__file__).with_name("format_1.zip")
VIEWS = json.loads(zipfile.Path(ARCHIVE, "views.json").read_bytes())


def views(module):
    return [(file, name.split(".")[1]) for file in VIEWS for name in VIEWS[file] if name.startswith(module)]


@pytest.fixture(scope="module")
def old_file(tmp_path_factory):
    folder = tmp_path_factory.mktemp("format_1")
    with zipfile.ZipFile(ARCHIVE) as archive:
        objects = {name: anndata.read_h5ad(archive.extract(name, folder)) for name in VIEWS}
    return lambda name: objects[name].copy()


@pytest.mark.parametrize(("file", "name"), views("get"))
def test_a_table_is_the_one_that_was_given_then(old_file, file, name):
    view = VIEWS[file][f"get.{name}"]
    expected = pd.DataFrame(**view["table"])
    table = getattr(scp.get, name)(old_file(file), **view["options"])
    assert list(table.shape) == view["shape"]
    head = table.iloc[: len(expected), : expected.shape[1]]
    pd.testing.assert_frame_equal(pd.DataFrame(**json.loads(head.to_json(orient="split"))), expected, rtol=1e-4)


@pytest.mark.parametrize(("file", "name"), views("pl"))
def test_a_plot_still_shows_its_data(old_file, file, name):
    getattr(scp.pl, name)(old_file(file), **VIEWS[file][f"pl.{name}"]["options"])
    assert any(ax.has_data() for ax in plt.gcf().axes)


def test_every_record_is_given_its_kind(old_file):
    kinds = {}
    for file in VIEWS:
        adata = old_file(file)
        kinds |= {key: kind_of(adata, key) for key in adata.uns if kind_of(adata, key)}
    named_otherwise = {
        "coexpression_cluster": "coexpression_clusters",
        "dpt_pseudotime": "potency_pseudotime",
        "entropy_sort": "entropy_sort_scores",
        "ffaves_imputed": "ffaves_impute",
        "g1s_score": "cell_cycle_scores",
        "g2m_score": "cell_cycle_scores",
        "gene_module": "gene_modules",
        "landmark": "landmarks",
        "potency_state": "potency_states",
        "signature_score": "score_signature",
    }
    assert {key: kind for key, kind in kinds.items() if key != kind} == named_otherwise
    assert len(kinds) == 38


def test_old_results_are_stale_after_rescoring(old_file):
    adata = old_file("others.h5ad")
    scp.tl.signalling_entropy(adata, network="string", min_genes=50)
    with pytest.raises(ValueError, match=r"Run scp\.tl\.potency_states again"):
        scp.pl.potency_states(adata)
    scp.tl.potency_states(adata)
    assert scp.get.potency_states(adata)["n_cells"].sum() == adata.n_obs


def test_old_summaries_are_stale_in_a_subset_and_old_states_are_not(old_file):
    adata = old_file("others.h5ad")[:40].copy()
    with pytest.raises(ValueError, match=r"Run scp\.tl\.compare_potency again"):
        scp.pl.compare_potency(adata)
    assert list(scp.get.potency_states(adata, table="cells")["state"]) == list(adata.obs["potency_state"])


@pytest.mark.parametrize("name", ["rank_genes_entropy_sort", "combinatorial_markers", "network_permutation_test"])
def test_old_summaries_are_stale_once_a_group_is_gone(old_file, name):
    adata = old_file(next(file for file in VIEWS if f"get.{name}" in VIEWS[file]))
    labels = adata.obs[adata.uns[name]["params"]["groupby"]]
    gone = getattr(scp.get, name)(adata).get("group", labels).iloc[0]
    with pytest.raises(ValueError, match=rf"Run scp\.tl\.{name} again"):
        getattr(scp.get, name)(adata[labels != gone])


def test_the_old_potency_is_never_taken_for_the_absolute_scale(old_file):
    adata = old_file("others.h5ad")
    assert not is_absolute(adata, "potency")
    assert not is_absolute(anndata.concat([adata[:50], adata[50:]]), "potency")
    with pytest.warns(UserWarning, match="relative score of scpotency 0.1"):
        scp.tl.compare_potency(adata, "label", score="potency")
    with pytest.warns(UserWarning, match="No classes are given"):
        scp.tl.potency(adata)
    assert is_absolute(adata, "potency")
    assert is_absolute(anndata.concat([adata[:50], adata[50:]]), "potency")
