"""No hierarchy is drawn where there is none, and a rare or separate one is found."""

import anndata
import numpy as np
import pandas as pd
import pytest
import scanpy as sc
from cli_tools import succeed
from scipy import sparse
from scipy.stats import spearmanr

import scpotency as scp
from scpotency._core.scores.hierarchy import PotencyRange
from scpotency._genes import GeneOptions, map_genes
from scpotency._results import unsmoothed


@pytest.fixture(scope="module")
def gut():
    return scp.datasets.intestine()


@pytest.fixture
def villus(gut):
    return gut[gut.obs["label"].isin(["V3", "V4", "V5", "V6"])].copy()


@pytest.fixture(scope="module")
def stem_cells(gut):
    scored = scp.tl.potency(gut, copy=True)
    return gut[scored.obs["potency"].nlargest(30).index].copy()


def drawn_from(cells, n_cells, rng, depth=3000):
    """Cells of one profile, which differ by counting noise and depth alone."""
    shares = np.ravel(cells.X.sum(axis=0)).astype(float)
    counts = rng.multinomial(rng.lognormal(np.log(depth), 0.5, n_cells).astype(int), shares / shares.sum())
    return anndata.AnnData(sparse.csr_matrix(counts, dtype=np.float32), var=cells.var)


def joined(**parts):
    return anndata.concat(parts, label="part", index_unique="-")


def verdict(adata, **options):
    scp.tl.potency_diagnostics(adata, **options)
    result = adata.uns["potency_diagnostics"]
    assert result["summary"][0] == f"Verdict: {result['verdict']}. {result['reason']}"
    return result["verdict"]


@pytest.mark.parametrize("score", ["potency", "signalling_entropy"])
def test_the_verdict_tells_a_tissue_from_its_mature_and_its_stem_cells(gut, villus, stem_cells, score):
    for cells, expected in [(gut[::2], "hierarchy"), (villus, "no progenitors"), (stem_cells, "uncertain")]:
        assert verdict(getattr(scp.tl, score)(cells, copy=True)) == expected


def test_a_scale_that_does_not_hold_gives_no_verdict(villus):
    panel = villus[:, ::3].copy()
    with pytest.warns(UserWarning, match="No classes"):
        scp.tl.potency(panel)
    assert verdict(panel) == "uncertain"
    assert "these genes hold" in panel.uns["potency_diagnostics"]["reason"]


def test_agreement_is_the_share_of_clearly_different_pairs_in_the_same_order():
    rng = np.random.default_rng(0)
    potency, errors = rng.random(200), rng.random(200) / 30
    scores = potency + rng.normal(0, 0.3, 200)
    known = PotencyRange.of(potency, errors, potency)
    is_above = np.floor(12 * known.lower)[:, None] - 1 >= 12 * known.upper
    assert known.agreement(scores) == pytest.approx((scores[:, None] > scores)[is_above].mean())


@pytest.mark.parametrize(
    ("n_cells", "n_potent", "expected"), [(1000, 3, 0), (1000, 5, 1), (50_000, 20, 0), (50_000, 50, 1)]
)
def test_a_population_needs_five_cells_and_a_thousandth(n_cells, n_potent, expected):
    potency = np.where(np.arange(n_cells) < n_potent, 0.5, 0.05)
    assert PotencyRange.of(potency, np.full(n_cells, 0.01), potency).has_progenitors == expected


def test_a_gene_that_dominates_a_group_is_named(gut):
    adata = gut[::3].copy()
    counts = adata.X.toarray()
    is_tip = (adata.obs["label"] == "V6").to_numpy()
    counts[is_tip, adata.var_names.get_loc("Actb")] = 0
    counts[is_tip, adata.var_names.get_loc("Actb")] = counts[is_tip].sum(axis=1)
    adata.X = sparse.csr_matrix(counts)
    scp.tl.potency(adata)
    scp.tl.potency_diagnostics(adata, groupby="label")
    result = adata.uns["potency_diagnostics"]
    assert result["dominant_genes"].to_numpy().tolist() == [["Actb", is_tip.sum(), 0.5, "V6"]]
    assert f"Actb holds about 50% of the counts in {is_tip.sum()} cells (above all in V6)" in " ".join(
        result["summary"]
    )


def test_doublet_scores_that_were_given_are_not_asked_for(gut):
    adata = gut[::6].copy()
    adata.obs["flat"], adata.obs["mine"] = 1.0, np.linspace(0, 1, adata.n_obs)
    adata.obs.loc[adata.obs_names[:30], "mine"] = np.nan
    adata.obs["flat"] += np.arange(adata.n_obs) < 5
    scp.tl.potency_diagnostics(adata, score="flat", doublet_key="mine")
    assert "no doublet scores" not in " ".join(adata.uns["potency_diagnostics"]["summary"])


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("profile", ["villus", "stem_cells"])
def test_counting_noise_and_depth_give_one_state(profile, seed, request):
    adata = drawn_from(request.getfixturevalue(profile), 400, np.random.default_rng(seed), depth=1500)
    scp.tl.potency(adata)
    scp.tl.potency_states(adata)
    assert list(adata.obs["potency_state"].cat.categories) == ["PS1"]
    assert scp.get.potency_states(adata, table="bic").query("distinct")["n_components"].tolist() == [1]


@pytest.mark.parametrize("score", ["potency", "signalling_entropy"])
def test_mature_cells_have_no_root_unless_it_is_set_by_hand(villus, score):
    getattr(scp.tl, score)(villus)
    for step in (scp.tl.potency_root, scp.tl.potency_pseudotime):
        with pytest.raises(ValueError, match=r"no progenitors.*groups="):
            step(villus)
    assert "iroot" not in villus.uns
    scp.tl.potency_root(villus, groupby="label", groups="V3")
    scp.tl.potency_pseudotime(villus)
    assert villus.obs["label"].iloc[villus.obs["dpt_pseudotime"].argmin()] == "V3"


@pytest.mark.parametrize("layer", [None, "mine"])
def test_a_score_of_ones_own_finds_no_direction_in_mature_cells(villus, layer):
    villus.obs["mine"] = np.random.default_rng(0).random(villus.n_obs)
    if layer:
        villus.layers[layer], villus.X = villus.X, -villus.X
    for step in (scp.tl.potency_root, scp.tl.potency_pseudotime, scp.tl.potency_kernel):
        with pytest.raises(ValueError, match="no progenitors"):
            step(villus, score="mine", layer=layer)
    assert "potency" not in villus.obs


def test_a_score_of_ones_own_needs_no_readable_expression(gut):
    adata = anndata.concat([gut] * 4, index_unique="-")
    adata.obs["mine"] = (adata.obs["label"] == "Crypt").astype(float)
    adata.X.data[adata.X.indptr[1001]] = -1  # In a cell that the first look at the matrix misses.
    scp.tl.potency_root(adata, score="mine", use_rep="X_tsne")
    assert adata.obs["label"].iloc[adata.uns["iroot"]] == "Crypt"


def test_no_other_root_is_promised_where_there_is_none(gut, recwarn):
    adata = scp.tl.potency(gut[::2].copy(), copy=True)
    scp.tl.potency_root(adata, groupby="label", groups="Crypt")
    with pytest.raises(ValueError, match="no progenitors"):
        scp.tl.potency_pseudotime(adata[adata.obs["label"].isin(["V4", "V5", "V6"])].copy())
    assert not [warning for warning in recwarn if "root" in str(warning.message)]


def test_diagnostics_score_unscored_cells_or_write_nothing(gut):
    adata = gut[::4].copy()
    with pytest.raises(KeyError, match="no column 'absent'"):
        scp.tl.potency_diagnostics(adata, groupby="absent")
    assert "potency" not in adata.obs
    assert verdict(adata) == "hierarchy"
    assert adata.obs["potency"].equals(scp.tl.potency(gut[::4], copy=True).obs["potency"])


def test_an_evident_batch_is_checked_and_a_missing_one_is_mentioned(gut):
    adata = scp.tl.potency(gut[::4], copy=True)
    scp.tl.potency_diagnostics(adata)
    assert "Batches were not checked" in " ".join(adata.uns["potency_diagnostics"]["summary"])
    adata.obs["Batch ID"] = np.where(adata.obs["label"].isin(["Crypt", "V1"]), "a", "b")
    scp.tl.potency_diagnostics(adata)
    assert "column 'Batch ID'" in " ".join(adata.uns["potency_diagnostics"]["summary"])
    assert scp.get.potency_diagnostics(adata).set_index("check")["flagged"]["batch"]


@pytest.mark.parametrize(
    ("names", "organism", "withheld"),
    [
        ("own", "auto", None),
        ("unknown", "rabbit", None),
        ("unknown", "Ovis aries", None),
        ("unknown", "mammal", None),
        ("unknown", "auto", "not known to be one"),
        ("a few human", "auto", "not known to be one"),
        ("unknown", "axolotl", "not known to be one"),
        ("unknown", "zebrafish", "the organism here is 'zebrafish'"),
    ],
)
def test_mammals_get_classes_through_the_users_orthologues(gut, names, organism, withheld, recwarn):
    adata = gut[::20].copy()
    human = map_genes(adata.var, GeneOptions()).entrez
    expected = scp.tl.potency(adata, copy=True).obs["potency_class"]
    if names != "own":
        adata.var = pd.DataFrame(index=[f"gene{i}x" for i in range(adata.n_vars)])
    if names == "a few human":
        adata.var_names = ["TP53", "ACTB", "GAPDH", *adata.var_names[3:]]
    adata.uns.clear()
    scp.tl.potency(adata, orthologs=pd.Series(human, adata.var_names)[human >= 0], organism=organism)
    if withheld:
        assert "potency_class" not in adata.obs
        assert withheld in str(recwarn.pop(UserWarning).message)
    else:
        assert adata.obs["potency_class"].equals(expected)


def test_a_score_through_the_users_orthologues_has_a_verdict(villus):
    human = pd.Series(map_genes(villus.var, GeneOptions()).entrez, villus.var_names)
    scp.tl.ccat(villus, orthologs=human[human >= 0])
    with pytest.raises(ValueError, match="no progenitors"):
        scp.tl.potency_root(villus)


def test_the_workflow_finishes_without_a_root_and_drops_the_earlier_one(gut):
    adata = gut[::2].copy()
    scp.tl.landscent(adata)
    adata = adata[adata.obs["label"].isin(["V3", "V4", "V5", "V6"])].copy()
    with pytest.warns(UserWarning, match="no progenitors"):
        scp.tl.landscent(adata)
    assert not {"iroot", "potency_root", "dpt_pseudotime"} & {*adata.uns, *adata.obs}
    cells = scp.get.landscent(adata)
    assert cells["state"].nunique() == 1
    assert not cells["is_root"].any()
    assert "no progenitors" in scp.pl.landscent(adata, show=False)[3].texts[0].get_text()
    ax = scp.pl.potency_root(adata, show=False)
    assert ax.get_title().startswith("No root.")
    assert not ax.lines


def test_the_command_line_finishes_without_a_root(villus, tmp_path):
    villus.write_h5ad(tmp_path / "in.h5ad")
    outputs = ["-o", tmp_path / "out.h5ad", "--report", tmp_path / "a.html", "--table", tmp_path / "a.csv"]
    succeed("run", tmp_path / "in.h5ad", *outputs)
    assert "There are no progenitors" in (tmp_path / "a.html").read_text()
    assert not pd.read_csv(tmp_path / "a.csv")["root"].any()


@pytest.mark.parametrize("score", ["potency", "signalling_entropy"])
@pytest.mark.parametrize("seed", range(3))
def test_five_stem_cells_hold_the_root_against_doublets_and_empty_droplets(villus, stem_cells, seed, score):
    rng = np.random.default_rng(seed)
    stem = stem_cells[rng.permutation(30)[:5]]
    doublets = anndata.AnnData(villus.X[:10] + villus.X[-10:], var=villus.var)
    adata = joined(mature=villus, stem=stem, doublet=doublets, empty=drawn_from(stem_cells, 10, rng, depth=250))
    getattr(scp.tl, score)(adata)
    scp.tl.potency_root(adata)
    assert adata.obs["part"].iloc[adata.uns["iroot"]] == "stem"


@pytest.mark.parametrize("fault", ["dying", "doublet", "called"])
def test_the_root_is_a_sound_cell(gut, fault):
    adata = scp.tl.potency(gut, copy=True)
    scp.tl.potency_root(adata)
    first = adata.uns["iroot"]
    counts = adata.X.toarray()
    if fault == "dying":
        counts[first, adata.var_names.get_loc("mt-Co1")] += 0.4 * counts[first].sum()
    elif fault == "doublet":
        counts[first] *= 3
    else:
        adata.obs["predicted_doublet"] = np.arange(adata.n_obs) == first
    adata.X = sparse.csr_matrix(counts)
    scp.tl.potency_root(adata)
    assert adata.uns["iroot"] != first
    assert adata.obs["label"].iloc[adata.uns["iroot"]] == "Crypt"


def test_support_is_high_for_one_peak_and_split_between_two():
    place = np.linspace(0, 1, 600)
    adata = anndata.AnnData(obs=pd.DataFrame({"one": -place, "two": np.abs(place - 0.5)}, index=map(str, range(600))))
    adata.obsm["X_pca"] = np.column_stack([place, np.zeros(600)])
    for score, (low, high) in {"one": (0.95, 1), "two": (0.3, 0.7)}.items():
        scp.tl.potency_root(adata, score=score)
        assert low <= scp.get.potency_root(adata)["support"].item() <= high


def test_unconnected_tissues_each_get_a_root_and_a_pseudotime(real_data, tmp_path):
    adata = joined(pancreas=real_data("pancreas_bastidas"), skin=real_data("epidermis_joost"))
    scp.tl.potency(adata)
    scp.tl.potency_pseudotime(adata)
    adata.write_h5ad(tmp_path / "a.h5ad")
    adata = anndata.read_h5ad(tmp_path / "a.h5ad")[::-1].copy()
    roots = adata.obs.iloc[scp.get.potency_root(adata)["index"]]
    assert roots["label"].astype(str).replace("Ngn3 low EP", "Ductal").tolist() == ["Ductal", "Basal"]
    assert (scp.get.potency_pseudotime(adata)["lineage"].cat.codes == (adata.obs["part"] == "skin")).all()
    for _, cells in adata.obs.dropna(subset="potency_rank").groupby("part", observed=True):
        assert spearmanr(cells["dpt_pseudotime"], cells["potency_rank"]).statistic < -0.7


def test_a_graph_from_before_subsetting_is_neither_trusted_nor_changed(gut):
    adata = scp.tl.potency(gut, copy=True)
    adata.obsm["X_pca"] = sc.pp.pca(np.log1p(adata.X), 20)
    sc.pp.neighbors(adata, method="gauss")
    sc.tl.diffmap(adata)
    subset = adata[::5].copy()
    before = subset.obsp["connectivities"].copy()
    fresh = anndata.AnnData(subset.X, subset.obs.copy(), subset.var, obsm={"X_pca": subset.obsm["X_pca"]})
    scp.tl.potency_pseudotime(subset)
    scp.tl.potency_pseudotime(fresh, n_neighbors=15)
    np.testing.assert_allclose(subset.obs["dpt_pseudotime"], fresh.obs["dpt_pseudotime"], atol=1e-3)
    assert subset.obs["dpt_pseudotime"].notna().all()
    assert (subset.obsp["connectivities"] != before).nnz == 0


def test_only_potencys_own_smoothed_column_is_traced_back(gut):
    adata = gut[::20].copy()
    scp.tl.potency(adata)
    scp.tl.potency(adata, key_added="other_smoothed")
    adata.obs["mine"] = adata.obs["mine_smoothed"] = 0.5
    columns = ["potency_smoothed", "potency", "other_smoothed", "mine_smoothed"]
    assert [unsmoothed(adata, name) for name in columns] == ["potency", "potency", "other_smoothed", "mine_smoothed"]
