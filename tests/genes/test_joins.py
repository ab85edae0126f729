"""Outer joins, probe panels and transposed objects are not scored as if they were sound."""

import warnings

import anndata
import numpy as np
import pytest
from scipy import sparse

import scpotency as scp
from scpotency._cells import CellSpace
from scpotency._genes import GeneOptions, map_genes
from scpotency._matrix import MatrixOptions
from scpotency.datasets._gene_tables import gene_table

SCORES = ["potency", "signalling_entropy", "ccat", "expression_entropy"]
OUTER_JOIN = "as after an outer join"


@pytest.fixture(scope="module")
def cells():
    adata = scp.datasets.intestine()
    # Genes so rare that a part of the cells lacks them by chance cannot be told from unmeasured ones.
    is_common = np.asarray((adata.X > 0).mean(axis=0)).ravel() > 0.04
    return anndata.AnnData(sparse.csr_matrix(adata.X, dtype=np.float32), var=adata.var[[]])[:, is_common].copy()


def is_ribosomal(adata):
    return adata.var_names.str.fullmatch(r"Rp[ls]\d+[axy]?\d?l?\d?|Rplp\d|Rpsa|Fau")


def parts_of(cells, rng, *missing_shares):
    """Random parts of the cells: one with all genes, and others that each lack a share of their own."""
    part = rng.integers(len(missing_shares) + 1, size=cells.n_obs)
    return [cells[part == i][:, rng.random(cells.n_vars) >= share] for i, share in enumerate([0, *missing_shares])]


def joined(parts, join):
    adata = anndata.concat(parts, join=join)
    return adata[np.random.default_rng(0).permutation(adata.n_obs)].copy()


def score(adata, name, **options):
    options |= {"potency": {"n_steps": 0}, "expression_entropy": {}}.get(name, {"min_genes": 1000})
    getattr(scp.tl, name)(adata, **options)
    return adata.obs[name].to_numpy()


def assert_scored_as_inner_join(parts, name, **options):
    outer, inner = joined(parts, "outer"), joined(parts, "inner")
    with pytest.warns(UserWarning, match=OUTER_JOIN):
        found = score(outer, name, **options)
    expected = score(inner, name, **options)
    np.testing.assert_allclose(found, expected, atol=0.1 * expected.std())
    assert abs(np.mean(found - expected)) < 0.01 * expected.std()
    assert outer.uns[name]["params"]["genes_left_out"] == pytest.approx(outer.n_vars - inner.n_vars, rel=0.02)


@pytest.mark.parametrize("name", SCORES)
def test_a_shuffled_outer_join_scores_as_the_inner_join(cells, name):
    assert_scored_as_inner_join(parts_of(cells, np.random.default_rng(0), 0.15), name)


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.filterwarnings("ignore:No classes")
def test_several_data_sets_with_genes_of_their_own(cells, seed):
    rng = np.random.default_rng(seed)
    assert_scored_as_inner_join(parts_of(cells, rng, *rng.uniform(0.08, 0.25, 2)), "potency")


@pytest.fixture(scope="module")
def outer_and_inner(cells):
    parts = parts_of(cells, np.random.default_rng(0), 0.3)
    return joined(parts, "outer"), joined(parts, "inner")


@pytest.mark.parametrize(
    ("function", "options", "column"),
    [
        (scp.tl.cell_cycle_scores, {}, "g2m_score"),
        (scp.tl.pluripotency_score, {}, "pluripotency_score"),
        (scp.tl.score_signature, {"signature": "RAMALHO_STEMNESS_UP"}, "signature_score"),
    ],
)
def test_scores_of_gene_sets_equal_those_of_the_inner_join(outer_and_inner, function, options, column):
    outer, inner = outer_and_inner
    with pytest.warns(UserWarning, match=OUTER_JOIN):
        found = function(outer, **options, copy=True).obs[column]
    expected = function(inner, **options, copy=True).obs[column]
    np.testing.assert_allclose(found, expected, atol=0.02 * expected.std())


def test_no_component_and_no_gene_follows_the_join(outer_and_inner):
    outer, inner = outer_and_inner[0].copy(), outer_and_inner[1]
    lacked = outer.var_names.difference(inner.var_names)
    outer.obs["part"] = (np.asarray(outer[:, lacked].X.sum(axis=1)).ravel() > 0).astype(float)
    with pytest.warns(UserWarning, match=OUTER_JOIN):
        components = CellSpace(outer, MatrixOptions(), None, 0, 1).coordinates()
    assert np.abs(np.corrcoef(outer.obs["part"], components.T)[0, 1:]).max() < 0.2
    with pytest.warns(UserWarning, match=OUTER_JOIN):
        scp.pp.random_matrix_genes(outer)
    assert not outer.var["random_matrix_genes"][lacked].any()
    with pytest.warns(UserWarning, match=f"{OUTER_JOIN}|None of the"):
        scp.tl.rank_genes_potency(outer, score="part")
    assert not scp.get.rank_genes_potency(outer)["significant"].any()


def test_halves_in_two_cases_are_told_a_remedy_that_works(cells):
    first, second = cells[::2].copy(), cells[1::2].copy()
    second.var_names = second.var_names.str.upper()
    second.var_names_make_unique()
    with pytest.raises(ValueError, match=r"spell them differently.*str\.upper"):
        scp.tl.potency(anndata.concat([first, second], join="outer"))
    first.var_names = first.var_names.str.upper()
    first.var_names_make_unique()
    respelled = anndata.concat([first, second], join="outer")[cells.obs_names].copy()
    np.testing.assert_allclose(score(respelled, "potency"), score(cells.copy(), "potency"), atol=1e-3)


def test_the_largest_library_is_found_on_the_genes_that_stay(cells):
    assert_scored_as_inner_join(parts_of(cells, np.random.default_rng(0), 0.15), "ccat", target_sum="max")


def test_halves_with_symbols_and_with_ensembl_ids_score_as_one(cells):
    id_of_row = {row: name for name, row in gene_table("mouse").lookup("ensembl").items()}
    rows = map_genes(cells.var, GeneOptions()).row
    is_named = np.isin(rows, list(id_of_row)) & (np.bincount(rows + 1)[rows + 1] == 1)
    whole = cells[:, is_named].copy()
    renamed = whole[1::2].copy()
    renamed.var_names = [id_of_row[row] for row in rows[is_named]]
    outer = anndata.concat([whole[::2], renamed], join="outer")[whole.obs_names].copy()
    np.testing.assert_allclose(score(outer, "potency"), score(whole, "potency"), atol=1e-6)

    # Names that no table knows are as good as missing.
    renamed.var_names = [name if i % 7 else f"novel{i}" for i, name in enumerate(renamed.var_names)]
    outer = anndata.concat([whole[::2], renamed], join="outer")[whole.obs_names].copy()
    with pytest.warns(UserWarning, match=OUTER_JOIN):
        found = score(outer, "potency")
    np.testing.assert_allclose(found, score(whole[:, np.arange(whole.n_vars) % 7 > 0].copy(), "potency"), atol=3e-3)


@pytest.mark.parametrize(("column", "options"), [("batch", {}), ("run", {"batch_key": "run"})])
def test_a_batch_too_small_for_the_sample_is_found_by_its_label(cells, column, options):
    many = cells[np.arange(4000) % cells.n_obs]
    few = cells[:20, np.arange(cells.n_vars) % 5 > 0]
    with warnings.catch_warnings(action="ignore"):  # The cells' names repeat.
        adata = anndata.concat([many, few], join="outer", label=column)
    with pytest.warns(UserWarning, match=OUTER_JOIN):
        score(adata, "ccat", **options)


def test_a_join_on_disk(cells, tmp_path):
    outer = anndata.concat(parts_of(cells, np.random.default_rng(0), 0.15), join="outer")
    outer.write_h5ad(tmp_path / "joined.h5ad")
    with pytest.warns(UserWarning, match=OUTER_JOIN):
        found, expected = (score(each, "ccat") for each in (anndata.read_h5ad(tmp_path / "joined.h5ad", "r"), outer))
    np.testing.assert_allclose(found, expected, atol=1e-7)


@pytest.mark.filterwarnings(f"ignore:.*{OUTER_JOIN}")
def test_too_few_genes_in_all_cells_are_refused(cells):
    with pytest.raises(ValueError, match="joined from sets with different genes"):
        scp.tl.ccat(joined(parts_of(cells, np.random.default_rng(0), 0.6), "outer"))


def test_shallow_cells_are_no_join(cells):
    thinned = cells[1::2].copy()
    thinned.X.data = np.random.default_rng(0).binomial(thinned.X.data.astype(int), 0.1).astype(np.float32)
    adata = joined([cells[::2], thinned], "outer")
    score(adata, "ccat")
    assert "genes_left_out" not in adata.uns["ccat"]["params"]


@pytest.mark.parametrize("other", ["epidermis_joost", "marrow_baccin", "embryo_deng"])
@pytest.mark.filterwarnings("ignore:.*not unique")
def test_other_tissues_are_no_join(cells, real_data, other):
    tissue = real_data(other)
    adata = joined([cells, tissue[:, ~tissue.var_names.duplicated()]], "inner")
    score(adata, "ccat")
    assert "genes_left_out" not in adata.uns["ccat"]["params"]


@pytest.mark.parametrize("form", ["absent", "zero", "absent from half of the cells"])
@pytest.mark.parametrize("function", [scp.tl.signalling_entropy, scp.tl.ccat])
@pytest.mark.filterwarnings(f"ignore:.*{OUTER_JOIN}")
def test_network_scores_refuse_a_panel_without_ribosomal_genes(cells, function, form):
    panel = cells[:, ~is_ribosomal(cells)].copy()
    if form != "absent":
        panel = anndata.concat([cells[: 0 if form == "zero" else 300], panel[300:]], join="outer")
    with pytest.raises(ValueError, match=r"ribosomal protein genes.*tl\.potency.*min_genes=0"):
        function(panel)
    assert not panel.uns
    with pytest.warns(UserWarning, match="ribosomal protein genes"):
        function(panel, min_genes=0)


def test_potency_is_the_same_without_ribosomal_genes(cells):
    outer = joined([cells[::2], cells[1::2, ~is_ribosomal(cells)]], "outer")[cells.obs_names].copy()
    with pytest.warns(UserWarning, match=OUTER_JOIN):
        found = score(outer, "potency")
    np.testing.assert_allclose(found, score(cells.copy(), "potency"), atol=0.01)


@pytest.mark.parametrize("name", [*SCORES, "cell_cycle_scores"])
def test_a_transposed_object_is_told_to_turn(cells, name):
    with pytest.raises(ValueError, match=r"transposed.*adata\.T"):
        getattr(scp.tl, name)(cells.T)


def test_a_transposed_object_of_logarithms_is_told_to_turn(cells):
    logs = cells.copy()
    logs.X = sparse.csr_matrix(logs.X.multiply(1e4 / logs.X.sum(axis=1))).log1p()
    with pytest.raises(ValueError, match=r"transposed.*adata\.T"):
        scp.tl.potency(logs.T)


@pytest.mark.parametrize("name", ["pancreas_bastidas", "cardio_gong", "esc_mef_islam"])
def test_copies_of_a_few_cells_are_no_join(real_data, name):
    cells = real_data(name)
    copies = anndata.AnnData(cells.X[np.random.default_rng(0).integers(cells.n_obs, size=2000)], var=cells.var)
    scp.tl.potency(copies, n_steps=0)
    assert "genes_left_out" not in copies.uns["potency"]["params"]


def test_a_small_unlabelled_batch_among_many_cells_is_found(cells):
    rng = np.random.default_rng(0)
    many = anndata.AnnData(cells.X[rng.integers(cells.n_obs, size=11_000)], var=cells.var)
    few = cells[::3][:, rng.random(cells.n_vars) >= 0.15]
    adata = anndata.concat([many, few], join="outer", index_unique="-")
    with pytest.warns(UserWarning, match=OUTER_JOIN):
        score(adata, "potency")


@pytest.mark.filterwarnings(f"ignore:.*{OUTER_JOIN}")
def test_gene_trends_are_those_of_the_inner_join(outer_and_inner):
    outer, inner = (adata.copy() for adata in outer_and_inner)
    outer.obs["time"] = inner.obs["time"] = np.linspace(0, 1, outer.n_obs)
    by_level = outer.var_names[np.argsort(-np.ravel(outer.X.sum(axis=0)))]
    shared, unmeasured = by_level.intersection(inner.var_names)[0], by_level.difference(inner.var_names, sort=False)[0]
    with pytest.warns(UserWarning, match=f"no trend: .'{unmeasured}'"):
        found = scp.get.gene_trends(outer, [shared, unmeasured], score="time")
    np.testing.assert_allclose(found["mean"], scp.get.gene_trends(inner, shared, score="time")["mean"], rtol=0.005)
    with pytest.raises(ValueError, match="not measured in all"):
        scp.get.gene_trends(outer, unmeasured, score="time")


@pytest.fixture(scope="module")
def small_joins(cells):
    parts = parts_of(cells[::2, ::3], np.random.default_rng(0), 0.15)
    return joined(parts, "outer"), joined(parts, "inner")


@pytest.mark.parametrize("flavor", ["adjusted", "binary", "continuous"])
def test_esfw_selects_from_an_outer_join_what_it_does_from_the_inner(small_joins, flavor):
    outer, inner = (adata.copy() for adata in small_joins)
    with pytest.warns(UserWarning, match=OUTER_JOIN):
        scp.pp.esfw(outer, flavor=flavor, n_top_genes=200)
    scp.pp.esfw(inner, flavor=flavor, n_top_genes=200)
    found, expected = (adata.var_names[adata.var["esfw_selected"]] for adata in (outer, inner))
    assert found.isin(inner.var_names).all()
    assert found.isin(expected).mean() > (0.8 if flavor == "binary" else 0.97)  # The binary flavour draws at random.


def test_ffaves_corrects_no_zero_of_a_join_unless_it_is_the_authors(small_joins):
    outer, inner = (adata.copy() for adata in small_joins)
    unmeasured = ~outer.var_names.isin(inner.var_names)
    with pytest.warns(UserWarning, match=OUTER_JOIN):
        scp.pp.ffaves(outer)
    assert outer.layers["ffaves_corrections"][:, unmeasured].nnz == 0 < outer.layers["ffaves_corrections"].nnz
    assert (outer.layers["ffaves"][:, unmeasured] != (outer.X[:, unmeasured] > 0)).nnz == 0
    with pytest.warns(UserWarning, match=OUTER_JOIN):
        scp.pp.esfw(outer, layer="ffaves", flavor="binary")
    assert outer.var["esfw_weight"][unmeasured].isna().all()
    scp.pp.ffaves(outer, original=True, max_cycles=30, tolerance=1)
    assert outer.layers["ffaves_corrections"][:, unmeasured].nnz > 0


def test_the_zeros_of_a_threshold_are_no_join(real_data):
    adata = real_data("embryo_deng")
    adata.X = (np.quantile(adata.X.data, 0.8) < adata.X).astype(np.float32)
    with warnings.catch_warnings(action="error"):
        scp.tl.rank_genes_entropy_sort(adata, "label", min_cells=1)


def test_unmeasured_genes_are_no_markers_of_the_other_data_set(small_joins):
    outer, inner = small_joins[0].copy(), small_joins[1]
    unmeasured = outer.var_names.difference(inner.var_names)
    outer.obs["study"] = np.where(outer[:, unmeasured].X.getnnz(axis=1) > 0, "whole", "cut")
    with pytest.warns(UserWarning, match=OUTER_JOIN):
        scp.tl.rank_genes_entropy_sort(outer, "study", n_genes=20)
    assert not unmeasured.isin(outer.uns["rank_genes_entropy_sort"]["names"]["whole"]).any()


def test_a_join_scored_through_own_orthologues_is_compared_with_the_rough_allowance_for_depth(small_joins, caplog):
    outer = small_joins[0].copy()
    entrez = map_genes(outer.var, GeneOptions()).entrez
    orthologs = {gene: int(human) for gene, human in zip(outer.var_names, entrez, strict=True) if human >= 0}
    with pytest.warns(UserWarning, match=OUTER_JOIN):
        scp.tl.ccat(outer, orthologs=orthologs, min_genes=100)
    outer.obs["arm"] = np.resize(["a", "b"], outer.n_obs)
    with caplog.at_level("INFO", "scpotency"):
        scp.tl.compare_potency(outer, "arm")
    assert "can only be estimated roughly" in caplog.text
    means = outer.obs.groupby("arm")["ccat"].mean()
    assert scp.get.compare_potency(outer)["difference"].item() == pytest.approx(means["a"] - means["b"])
