import anndata
import numpy as np
import pandas as pd
import pytest
import scanpy as sc
from matching import map_genes
from scipy import sparse, special, stats
from sklearn.metrics import roc_auc_score

import scpotency as scp
from scpotency._potency import similar_cells
from scpotency.datasets._potency_model import potency_model

# The embedded intestine is in no part of the training, so what is measured on it here is left out.
ZONES = ["V6", "V5", "V4", "V3", "V2", "V1", "Crypt"]
CLASSES = ["differentiated", "unipotent", "oligopotent", "multipotent", "pluripotent", "totipotent"]
COLUMNS = ["potency", "potency_se", "potency_smoothed", "potency_class"]
A_CLASS = 1 / 6


def scored(adata, **options):
    return scp.tl.potency(adata, copy=True, **options).obs


def alone(adata, **options):
    return scored(adata, n_steps=0, **options)["potency"].to_numpy()


def on_model_genes(counts):
    var = pd.DataFrame(index=potency_model().entrez.astype(str))
    return anndata.AnnData(sparse.csr_matrix(counts, dtype=np.float32), var=var)


def drawn_from(adata, zone, depths, seed=0):
    """Cells that differ by counting noise alone."""
    profile = np.asarray(adata[adata.obs["label"] == zone].X.sum(axis=0), dtype=float).ravel()
    counts = np.random.default_rng(seed).multinomial(depths, profile / profile.sum())
    return anndata.AnnData(sparse.csr_matrix(counts, dtype=np.float32), var=adata.var)


def early_embryos(n_cells, depth=20_000):
    """Cells whose transcripts go more and more to the genes of the cleavage axis."""
    model = potency_model()
    maternal = model.weights[2] >= np.sort(model.weights[2])[-300]
    profiles = model.typical_shares + np.linspace(0, 0.3, n_cells)[:, None] * maternal / 300
    return np.random.default_rng(0).multinomial(depth, profiles / profiles.sum(axis=1, keepdims=True))


@pytest.fixture
def few(intestine):
    return intestine[::5].copy()


def test_is_the_definition_over_real_draws():
    model, counts = potency_model(), early_embryos(5)
    rng = np.random.default_rng(0)
    expected = []
    for cell in counts:
        genes = np.flatnonzero(cell)
        seen = (rng.binomial(cell[genes], 200 / cell.sum(), (4000, len(genes))) > 0).sum(axis=0)
        stemness, pluripotency, cleavage = model.weights[:, genes] @ seen / seen.sum()
        potency = 5 / 6 * special.expit(stemness + model.intercept)
        if potency > 0.5 and cleavage < 0.25:
            potency -= np.clip((0.5 - pluripotency) / 0.2, 0, 1) * (potency - 0.5) / 2
        odds = potency / (1 - potency) * max(cleavage / 0.25, 1) ** 2
        expected.append(odds / (1 + odds))
    np.testing.assert_allclose(alone(on_model_genes(counts)), expected, atol=0.012)
    assert expected[0] < 0.5 < 5 / 6 < expected[-1]


@pytest.mark.parametrize(("has_programme", "expected"), [(False, "multipotent"), (True, "pluripotent")])
def test_no_stemness_passes_multipotent_without_the_pluripotency_programme(has_programme, expected):
    stemness, pluripotency, cleavage = potency_model().weights
    genes = (stemness > np.quantile(stemness, 0.9)) & ((pluripotency > 0.3) == has_programme) & (cleavage < 0.25)
    obs = scored(on_model_genes(genes[None] * 10))
    assert obs["potency"].iloc[0] == pytest.approx((CLASSES.index(expected) + 1) * A_CLASS, abs=0.001)
    assert obs["potency_class"].iloc[0] == expected


@pytest.mark.parametrize("depth", [1500, 6000])
def test_the_standard_error_is_the_spread_of_repeated_counts(intestine, depth):
    obs = scored(drawn_from(intestine, "Crypt", [depth] * 400), n_steps=0)
    assert obs["potency_se"].mean() == pytest.approx(obs["potency"].std(), rel=0.15)


def test_orders_the_villus_and_writes_nothing_else(intestine):
    before = intestine.copy()
    scp.tl.potency(intestine)
    obs = intestine.obs
    order = [ZONES.index(zone) for zone in obs["label"]]
    assert stats.spearmanr(obs["potency_smoothed"], order)[0] > stats.spearmanr(obs["potency"], order)[0] > 0.7
    assert list(obs["potency_class"].cat.categories) == CLASSES
    assert obs["potency_class"].cat.ordered
    np.testing.assert_array_equal(obs["potency_class"].cat.codes, np.floor(6 * obs["potency_smoothed"]))
    assert (obs["potency_class"][obs["label"].isin(ZONES[:5])] == "differentiated").mean() > 0.95
    assert set(obs) - set(before.obs) == set(COLUMNS)
    assert not intestine.obsp
    assert set(intestine.obsm) == set(before.obsm)
    assert (intestine.X != before.X).nnz == 0


def test_a_cell_scores_the_same_in_any_company(few):
    whole = scored(few)[["potency", "potency_se"]]
    for cells in ([7], slice(None, None, -3)):
        part = scored(few[cells])[["potency", "potency_se"]]
        pd.testing.assert_frame_equal(part, whole.iloc[cells], check_exact=True)
    np.testing.assert_array_equal(scored(few, n_steps=0)["potency_smoothed"], whole["potency"])


def test_normalising_and_gene_order_do_not_matter(few):
    other = few[:, ::-1].copy()
    sc.pp.normalize_total(other)
    sc.pp.log1p(other)
    pd.testing.assert_frame_equal(scored(other)[COLUMNS], scored(few)[COLUMNS], atol=1e-4)


def test_columns_of_one_gene_are_summed(few):
    gene = few.var_names.get_loc("Krt20")
    counts = few.X.toarray()
    half = np.floor(counts[:, [gene]] / 2)
    counts[:, [gene]] -= half
    split = anndata.AnnData(np.hstack([counts, half]), var=pd.DataFrame(index=[*few.var_names, "Krt20-1"]))
    np.testing.assert_allclose(alone(split), alone(few), atol=1e-6)


@pytest.mark.parametrize("container", ["dense", "csc", "backed", "dask", "threads"])
def test_containers_agree(intestine, container, tmp_path):
    adata, options = intestine.copy(), {}
    if container == "backed":
        adata.write_h5ad(tmp_path / "a.h5ad")
        adata = anndata.read_h5ad(tmp_path / "a.h5ad", backed="r")
    elif container == "dask":
        adata.X = pytest.importorskip("dask.array").from_array(adata.X.toarray(), chunks=(150, -1))
    elif container == "threads":
        options = {"n_jobs": 3}
    else:
        adata.X = adata.X.toarray() if container == "dense" else adata.X.tocsc()
    scp.tl.potency(adata, **options)
    scp.tl.explain_potency(adata, "label", **options)
    pd.testing.assert_frame_equal(adata.obs[COLUMNS], scored(intestine, n_jobs=1)[COLUMNS], atol=1e-6)
    scp.tl.explain_potency(intestine, "label")
    np.testing.assert_allclose(*(scp.get.explain_potency(one)["share"] for one in (adata, intestine)), atol=1e-8)


@pytest.mark.parametrize("ambient", [False, True])
def test_one_profile_scores_alike_at_any_depth(intestine, ambient):
    adata = drawn_from(intestine, "Crypt", [2000] * 300 + [8000] * 300)
    if ambient:  # Correction for ambient RNA leaves small fractions of some counts.
        adata.X = sparse.csr_matrix(adata.X.multiply(np.where(np.arange(adata.n_vars) % 20, 1, 0.01)))
    shallow, deep = alone(adata, scale="linear").reshape(2, -1).mean(axis=1)
    assert abs(shallow - deep) < 0.1 * A_CLASS


def test_haemoglobin_immunoglobulin_mitochondria_and_flex_change_nothing(few):
    spikes = ["Hbb-bs", "Hba-a1", "Igkc", "Jchain", "mt-Co1"]
    kept = few[:, ~few.var_names.str.match(r"Rp[ls]\d+[al]?$|Rplp\d|H2-") & ~few.var_names.isin(spikes)]
    added = np.random.default_rng(0).integers(2000, size=(few.n_obs, len(spikes)))
    spiked = anndata.AnnData(sparse.hstack([kept.X, added], "csr"), var=pd.DataFrame(index=[*kept.var_names, *spikes]))
    np.testing.assert_allclose(alone(kept), alone(few), atol=0.05 * A_CLASS)
    np.testing.assert_allclose(scored(spiked)["potency_smoothed"], scored(kept)["potency_smoothed"], atol=1e-6)


@pytest.mark.parametrize("stored", [False, True])
def test_shallow_barcodes_have_no_score_and_harm_no_other(few, stored):
    adata = anndata.concat([drawn_from(few, "Crypt", [0, 20, 90]), few])
    options = {}
    if stored:
        adata.obsp["connectivities"] = sparse.random(len(adata), len(adata), 0.1, format="csr", rng=0)
        options = {"neighbors_key": "neighbors"}
    with pytest.warns(UserWarning, match="3 of 137 cells have fewer than 100 transcripts") as caught:
        obs = scored(adata, **options)[COLUMNS]
    assert len(caught) == 1
    assert obs[:3].isna().all(axis=None)
    pd.testing.assert_frame_equal(obs[3:], scored(adata[3:], **options)[COLUMNS], atol=1e-6)


def test_smoothing_is_free_of_the_order_of_rows(intestine, monkeypatch):
    monkeypatch.setattr(similar_cells, "_FITTED_CELLS", 100)
    monkeypatch.setattr("scpotency._core.scores.smoothing._CANDIDATES", 50)
    monkeypatch.setattr("scpotency._core.geometry.nearest._POINTS_PER_REGION", 20)
    shuffled = intestine[np.random.default_rng(0).permutation(intestine.n_obs)]
    pd.testing.assert_frame_equal(scored(shuffled).loc[intestine.obs_names], scored(intestine), check_exact=True)


def test_shallow_cells_borrow_much_and_deep_rows_next_to_nothing(intestine):
    shallow = scored(drawn_from(intestine, "Crypt", [1000] * 300))
    assert shallow["potency_smoothed"].std() < 0.6 * shallow["potency"].std()
    for copies in (1, 4):
        rows = [drawn_from(intestine, zone, [2_000_000] * copies) for zone in ZONES]
        bulk = scored(anndata.concat(rows, index_unique="-"))
        np.testing.assert_allclose(bulk["potency_smoothed"], bulk["potency"], atol=0.02 * A_CLASS)


def test_a_rare_group_keeps_its_score(intestine):
    crypt = np.flatnonzero(intestine.obs["label"] == "Crypt")[:5]
    obs = scored(intestine[np.r_[crypt, np.flatnonzero(intestine.obs["label"].isin(ZONES[:5]))]])
    assert obs["potency_smoothed"][:5].mean() > 0.85 * obs["potency"][:5].mean()


def test_one_population_is_one_state(intestine):
    counts = []
    for seed in range(10):
        adata = drawn_from(intestine, "Crypt", [3000] * 300, seed)
        scp.tl.potency(adata)
        scp.tl.potency_states(adata)
        counts.append(adata.obs["potency_state"].nunique())
    assert counts == [1] * 10


@pytest.mark.parametrize("key", ["neighbors", "mine"])
def test_a_stored_graph_is_used_only_when_it_is_named(few, key):
    expected = scored(few)
    few.obsp["connectivities"] = few.obsp["links"] = sparse.csr_matrix((few.n_obs, few.n_obs))
    few.uns["mine"] = {"connectivities_key": "links"}
    pd.testing.assert_frame_equal(scored(few), expected)
    np.testing.assert_allclose(scored(few, neighbors_key=key)["potency_smoothed"], expected["potency"], atol=1e-9)


def test_further_steps_reach_further(intestine):
    adata = drawn_from(intestine, "Crypt", [1000] * 100)
    adata.obsp["connectivities"] = sparse.diags([1.0, 1.0], [-1, 1], (100, 100), "csr")
    changed = adata.copy()
    changed.X = sparse.vstack([intestine[intestine.obs["label"] == "V6"].X[:1], adata.X[1:]], "csr")
    for n_steps in (1, 3):
        before, after = (scored(one, neighbors_key="neighbors", n_steps=n_steps) for one in (adata, changed))
        moved = np.flatnonzero(before["potency_smoothed"] != after["potency_smoothed"])
        assert list(moved) == list(range(n_steps + 1))


@pytest.mark.parametrize("n_cells", [1, 2, 19, 20, 21])
def test_works_from_one_cell_up_and_on_copies_of_one(few, n_cells):
    obs = scored(few[:n_cells])
    assert obs["potency_smoothed"].between(obs["potency"].min() - 1e-9, obs["potency"].max() + 1e-9).all()
    copies = anndata.AnnData(few.X[[0] * n_cells], var=few.var)
    np.testing.assert_allclose(scored(copies)["potency_smoothed"], obs["potency"].iloc[0], atol=1e-6)


@pytest.mark.parametrize(("case", "reason"), [("panel", "of a typical cell's transcripts"), ("species", "'axolotl'")])
def test_classes_are_withheld_where_the_scale_does_not_hold(intestine, case, reason):
    scp.tl.potency(intestine)
    options = {}
    if case == "panel":
        intestine = intestine[:, ::4].copy()
    else:
        entrez = pd.Series(map_genes(intestine.var).entrez, intestine.var_names)
        options = {"organism": "axolotl", "orthologs": entrez[entrez > 0]}
    with pytest.warns(UserWarning, match=f"No classes are given.*{reason}"):
        scp.tl.potency(intestine, **options)
    assert "potency_class" not in intestine.obs
    assert reason in intestine.uns["potency"]["classes_withheld"]
    known = intestine.obs.dropna(subset="potency")
    assert roc_auc_score(known["label"] == "Crypt", known["potency"]) > 0.85


def test_drives_states_and_root(intestine):
    scp.tl.potency(intestine)
    scp.tl.potency_states(intestine)
    scp.tl.potency_root(intestine)
    assert intestine.obs["label"].iloc[intestine.uns["iroot"]] == "Crypt"
    assert intestine.obs["potency_state"].iloc[intestine.uns["iroot"]] == "PS1"


@pytest.mark.filterwarnings("error::UserWarning")
def test_values_written_over_potency_are_not_taken_for_its_scale(few):
    scp.tl.potency(few)
    few.obs["potency"] = stats.zscore(few.obs["potency"])
    scp.tl.potency_states(few)
    assert few.uns["potency_state"]["params"]["transform"] == "none"


def test_landscent_smooths_over_the_graph_that_it_is_given(few):
    sc.pp.neighbors(few, use_rep="X_tsne", method="gauss", key_added="mine")
    expected = scored(few, neighbors_key="mine")["potency_smoothed"]
    scp.tl.landscent(few, score="potency", neighbors_key="mine", groupby="label")
    np.testing.assert_array_equal(few.obs["potency_smoothed"], expected)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"n_steps": -1}, "n_steps"),
        ({"n_neighbors": 0}, "n_neighbors"),
        ({"n_neighbors": 5, "neighbors_key": "x"}, "only one"),
        ({"neighbors_key": "x"}, "no graph"),
        ({"neighbors_key": "neighbors"}, "no graph"),
        ({"key_added": "neighbors"}, "overwrite"),
    ],
)
def test_bad_options_write_nothing(few, options, message):
    with pytest.raises((ValueError, KeyError), match=message):
        scp.tl.potency(few, **options)
    assert "potency" not in {*few.obs, *few.uns}


def test_unknown_genes_are_refused(few):
    few.var_names = [f"feature{number}" for number in range(few.n_vars)]
    with pytest.raises(ValueError, match=r"have 0 of the potency model's genes.*gene_symbols="):
        scp.tl.potency(few)


@pytest.mark.parametrize("embryos", [False, True])
def test_shares_add_up_to_the_difference(intestine, embryos):
    adata = intestine
    if embryos:
        adata = on_model_genes(early_embryos(30))
        adata.obs["label"] = np.repeat(["V6", "V3", "Crypt"], 10)
    scp.tl.potency(adata, n_steps=0)
    means = adata.obs.groupby("label", observed=True)["potency"].mean()
    scp.tl.explain_potency(adata, "label", group="V6", reference="Crypt", key_added="back")
    scp.tl.explain_potency(adata, "label", group="Crypt", reference="V6")
    genes, back = (scp.get.explain_potency(adata, key=key).set_index("gene") for key in ("explain_potency", "back"))
    sets = scp.get.explain_potency(adata, table="gene_sets")
    for total in (genes["share"].sum(), sets["split_share"].sum(), genes.attrs["difference"]):
        assert total == pytest.approx(means["Crypt"] - means["V6"], abs=1e-9)
    np.testing.assert_allclose(back["share"][genes.index], -genes["share"], atol=1e-12)


@pytest.mark.parametrize("options", [{}, {"group": ["V6", "Crypt"]}, {"reference": "V3"}])
def test_groups_explained_separately_get_what_a_call_for_each_gives(intestine, options, monkeypatch, tmp_path):
    adata = intestine[intestine.obs["label"].isin(["Crypt", "V3", "V6"])][::3].copy()
    monkeypatch.setattr("scpotency._potency.explanation._CELLS_PER_PASS", 2 * adata.n_obs)
    scp.tl.explain_potency(adata, "label", separately=True, key_added="each", **options)
    adata.write_h5ad(tmp_path / "a.h5ad")
    back = anndata.read_h5ad(tmp_path / "a.h5ad")
    groups = options.get("group", [name for name in ("Crypt", "V3", "V6") if name != options.get("reference")])
    assert scp.get.explain_potency(back, key="each").attrs["group"] == groups[0]
    for group in groups:
        scp.tl.explain_potency(adata, "label", **options | {"group": group})
        for table in ("genes", "gene_sets"):
            alone = scp.get.explain_potency(adata, table=table)
            among = scp.get.explain_potency(back, key="each", table=table, group=group)
            pd.testing.assert_frame_equal(among, alone, check_dtype=False, check_categorical=False)
            assert among.attrs == alone.attrs
    assert scp.pl.explain_potency(back, key="each", group="V6").get_title().startswith("V6 against")
    with pytest.raises(ValueError, match="'V1'"):
        scp.get.explain_potency(back, key="each", group="V1")


def test_a_group_of_empty_droplets_does_not_stop_the_others_from_being_explained(intestine):
    adata = intestine[::20].copy()
    adata.X.data[: adata.X.indptr[1]] = 0
    adata.obs["kind"] = ["empty", *np.where(adata.obs["label"].iloc[1:] == "Crypt", "crypt", "villus")]
    with pytest.warns(UserWarning, match=r"left out.*\['empty'\]"):
        scp.tl.explain_potency(adata, "kind", separately=True)
    assert list(adata.uns["explain_potency"]["compared"]["group"]) == ["crypt", "villus"]
    with pytest.raises(ValueError, match="No cell of 'empty'"):
        scp.tl.explain_potency(adata, "kind", group="empty", separately=True)
    with pytest.raises(ValueError, match="has one group"):
        scp.tl.explain_potency(adata[adata.obs["kind"] == "crypt"].copy(), "kind", separately=True)


def test_the_share_goes_to_the_gene_that_differs(few):
    counts = few.X.toarray()
    counts[:, few.var_names.get_loc("Krt20")] = 0
    raised = counts.copy()
    raised[:, few.var_names.get_loc("Krt20")] = 200
    labels = pd.DataFrame({"arm": np.repeat(["raised", "plain"], few.n_obs)}).rename(index=str)
    adata = anndata.AnnData(np.vstack([raised, counts]), obs=labels, var=few.var)
    sets = {"keratins": ["Krt20", "Krt8"], "overlapping": ["Krt20"], "absent": ["Unknown"]}
    scp.tl.explain_potency(adata, "arm", group="raised", gene_sets=sets)
    genes = scp.get.explain_potency(adata).set_index("gene")
    assert genes["share"].abs().idxmax() == "Krt20"
    assert 0.75 < genes["share"]["Krt20"] / genes.attrs["difference"] < 1  # It also crowds other genes out of the draw.
    assert genes["expression_group"]["Krt20"] > genes["expression_reference"]["Krt20"] == 0
    table = scp.get.explain_potency(adata, table="gene_sets").set_index("gene_set")
    assert set(table.index) == {"keratins", "overlapping", "other genes"}
    assert table["share"]["keratins"] == pytest.approx(genes["share"][["Krt20", "Krt8"]].sum())
    assert table["split_share"]["overlapping"] == pytest.approx(genes["share"]["Krt20"] / 2)


@pytest.mark.parametrize("table", ["genes", "gene_sets"])
def test_the_plot_draws_the_largest_shares_after_saving(few, table, tmp_path):
    scp.tl.explain_potency(few, "label", group="Crypt")
    few.write_h5ad(tmp_path / "a.h5ad")
    back = anndata.read_h5ad(tmp_path / "a.h5ad")
    shares = scp.get.explain_potency(back, table=table)
    if table == "gene_sets":
        shares = shares[shares["gene_set"] != "other genes"]
    widths = [bar.get_width() for bar in scp.pl.explain_potency(back, table=table, n_top=5).patches]
    np.testing.assert_allclose(sorted(np.abs(widths)), np.sort(shares["share"].abs())[-5:])
    with pytest.raises(ValueError, match=r"Run scp\.tl\.explain_potency again"):
        scp.pl.explain_potency(back[:50])


def test_explaining_another_matrix_than_was_scored_is_noticed(few):
    few.layers["thin"] = np.floor(few.X.toarray() / 2)
    scp.tl.potency(few, layer="thin")
    with pytest.warns(UserWarning, match="give scores that differ"):
        scp.tl.explain_potency(few, "label")


def test_a_group_too_shallow_to_score_cannot_be_explained(few):
    adata = anndata.concat([drawn_from(few, "Crypt", [20] * 3), few], label="kind", keys=["empty", "cell"])
    with pytest.raises(ValueError, match="No cell of 'empty' has enough transcripts"):
        scp.tl.explain_potency(adata, "kind")


@pytest.mark.parametrize("name", ["pbmc_zheng", "pancreas_bastidas", "marrow_grun"])
def test_the_stem_cells_of_tissues_are_not_called_pluripotent(real_data, name):
    assert scored(real_data(name))["potency_class"].max() == "multipotent"


def test_mature_cells_of_a_study_outside_the_training_are_differentiated(real_data):
    with pytest.warns(UserWarning, match="too few to score"):
        classes = scored(real_data("cellxgene_liver_b"))["potency_class"].dropna()
    assert (classes == "differentiated").mean() >= 0.95
