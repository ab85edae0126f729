"""Which matrix is read, on which scale, from which container."""

import anndata
import numpy as np
import pandas as pd
import pytest
import scanpy as sc
from scipy import sparse

import scpotency as scp

SINGLE_CELL = "esc_chu myoblast_trapnell pbmc_zheng cardio_gong cortex_camp embryo_yan pancreas_bastidas".split()  # noqa: SIM905
SINGLE_CELL += ["intestine_grun", "marrow_grun", "embryo_deng", "esc_mef_islam", "cellxgene_liver_b"]


def score(adata, **options):
    scp.tl.signalling_entropy(adata, **options)
    return adata.obs["signalling_entropy"].to_numpy()


def read_as(adata):
    params = adata.uns["signalling_entropy"]["params"]
    return params["matrix"], params["scale"]


def holding(matrix, like):
    return anndata.AnnData(matrix, var=like.var.copy())


def rescaled(matrix, totals):
    factors = totals / np.asarray(matrix.sum(axis=1, dtype=np.float64)).ravel()
    return sparse.csr_matrix(matrix.multiply(factors[:, None]), dtype=np.float32)


@pytest.fixture(scope="module")
def _cells():
    cells = scp.datasets.intestine()[::8].copy()
    cells.X = sparse.csr_matrix(cells.X, dtype=np.float32)
    return cells


@pytest.fixture
def cells(_cells):
    return _cells.copy()


@pytest.fixture(scope="module")
def expected(_cells):
    return score(_cells.copy())


RESCALINGS = {
    "counts": lambda x: x,
    "10k": lambda x: rescaled(x, 1e4),
    "million": lambda x: rescaled(x, 1e6),
    "shares": lambda x: rescaled(x, 1),
    "size factors": lambda x: rescaled(x, np.random.default_rng(0).uniform(100, 5000, x.shape[0])),
}
LOGS = {
    "linear": lambda x: x,
    "log1p": lambda x: x.log1p(),
    "log2": lambda x: x.log1p() / np.float32(np.log(2)),
    "log10": lambda x: x.log1p() / np.float32(np.log(10)),
}


@pytest.mark.parametrize("rescaling", RESCALINGS)
@pytest.mark.parametrize("log", LOGS)
def test_every_form_of_counts_scores_alike(cells, expected, rescaling, log):
    adata = holding(LOGS[log](RESCALINGS[rescaling](cells.X)), cells)
    np.testing.assert_allclose(score(adata), expected, atol=1e-5)
    assert read_as(adata) == ("X", log)
    np.testing.assert_allclose(score(adata[[5]].copy()), expected[[5]], atol=1e-5)


@pytest.mark.parametrize("name", SINGLE_CELL)
@pytest.mark.filterwarnings("ignore:.*ribosomal")
def test_real_data_scores_alike_in_every_form(real_data, name):
    adata = real_data(name)
    options = {"min_genes": 0} if name == "cortex_camp" else {}  # It has no ribosomal genes.
    expected = score(adata, **options)[:30]
    assert ((expected > 0.3) & (expected < 1)).all()
    linear = sparse.csr_matrix((adata.X if adata.raw is None else adata.raw.X)[:30])
    forms = [log(rescaled(linear, total)) for log in LOGS.values() for total in (1e4, 1e6)]
    forms.append(np.log2(linear.toarray() + np.float32(1.1)))
    if name != "myoblast_trapnell":  # Logged FPKM does not show its base.
        forms += [log(linear) for log in LOGS.values()]
    for form in forms:
        np.testing.assert_allclose(
            score(holding(form, adata if adata.raw is None else adata.raw), **options), expected, atol=1e-4
        )


@pytest.mark.parametrize("decimals", [4, 12])
def test_the_form_of_r_scent(cells, expected, decimals):
    adata = holding(np.log2(rescaled(cells.X, 3e4).toarray().astype(float) + 1.1).round(decimals), cells)
    np.testing.assert_allclose(score(adata), expected, atol=1e-4)


@pytest.mark.parametrize("pseudocount", [0.1, 0.5, 2])
def test_a_stated_pseudocount(cells, expected, pseudocount):
    adata = holding(np.log10(cells.X.toarray() + pseudocount), cells)
    np.testing.assert_allclose(score(adata, scale="log10", pseudocount=pseudocount), expected, atol=1e-4)


def test_logs_rounded_for_a_text_file(cells, expected):
    np.testing.assert_allclose(
        score(holding(rescaled(cells.X, 1e4).log1p().toarray().round(3), cells)), expected, atol=1e-4
    )


def test_scanpy_logs_in_another_base(cells, expected):
    sc.pp.log1p(cells, base=3)
    np.testing.assert_allclose(score(cells), expected, atol=1e-5)


def test_a_stale_log_record_does_not_mislead(cells, expected):
    for matrix in (cells.X.minimum(9), rescaled(cells.X, 100)):
        stale = holding(matrix, cells)
        stale.uns["log1p"] = {"base": None}
        score(stale)
        assert read_as(stale) == ("X", "linear")


@pytest.fixture
def fpkm(cells):
    lengths = np.random.default_rng(0).uniform(0.5, 5, cells.n_vars)
    return holding(sparse.csr_matrix(rescaled(cells.X, 1e6).multiply(1 / lengths), dtype=np.float32), cells)


def test_fpkm_and_tpm_agree(fpkm):
    expected = score(fpkm)
    assert read_as(fpkm) == ("X", "linear")
    tpm = rescaled(fpkm.X, 1e6)
    for form in (tpm, LOGS["log2"](tpm), LOGS["log2"](tpm)[:1]):
        np.testing.assert_allclose(score(holding(form, fpkm)), expected[: form.shape[0]], atol=1e-5)


@pytest.mark.parametrize("decimals", [1, 2, 10])
def test_logged_fpkm_needs_its_scale(fpkm, decimals):
    logged = holding(LOGS["log2"](fpkm.X).toarray().round(decimals), fpkm)
    with pytest.raises(ValueError, match="scale="):
        score(logged)
    np.testing.assert_allclose(score(logged, scale="log2"), score(fpkm), atol=1e-3)


@pytest.mark.parametrize("decimals", [4, 5, 6])
def test_the_last_decimal_of_logs_is_not_taken_for_a_count(fpkm, decimals):
    logged = LOGS["log2"](fpkm.X)
    logged.data[::3] = np.random.default_rng(0).exponential(3 * 10.0**-decimals, len(logged.data[::3]))  # As Cufflinks.
    with pytest.raises(ValueError, match="scale="):
        score(holding(logged.toarray().round(decimals), fpkm))


@pytest.mark.parametrize("total", [10, 30, 100])
def test_logs_of_counts_corrected_for_collisions(cells, total):
    counts = cells.X.minimum(200)
    counts.data = -256 * np.log1p(-counts.data / 256)
    expected = score(holding(counts, cells))
    np.testing.assert_allclose(score(holding(rescaled(counts, total).log1p(), cells)), expected, atol=1e-5)


@pytest.mark.parametrize("base", [None, np.array([])])
def test_logged_fpkm_with_scanpys_record(fpkm, base):
    expected = score(fpkm)
    sc.pp.log1p(fpkm)
    fpkm.uns["log1p"]["base"] = base
    np.testing.assert_allclose(score(fpkm), expected, atol=1e-5)


def test_quantile_normalised_logs_are_not_taken_for_equal_totals(cells):
    rng = np.random.default_rng(0)
    levels = rng.uniform(2, 14, cells.n_vars)
    with pytest.raises(ValueError, match="scale="):
        score(holding(np.stack([rng.permutation(levels) for _ in range(4)]), cells))


def test_logging_twice_is_noticed(cells):
    sc.pp.normalize_total(cells, target_sum=1e4)
    sc.pp.log1p(cells)
    cells.X = cells.X.log1p()
    with pytest.raises(ValueError, match="scale="):
        score(cells)


@pytest.mark.parametrize("total", [1e4, 10])  # The second is as in deep cells, where one count becomes very little.
def test_cells_on_two_scales_are_refused(cells, total):
    with pytest.raises(ValueError, match="mixes scales"):
        score(holding(sparse.vstack([cells.X, rescaled(cells.X[:9], total).log1p()], format="csr"), cells))


@pytest.mark.parametrize("share", [0.25, 0.45, 0.6])
def test_a_join_with_one_part_logged_twice_is_refused(cells, share):
    once = rescaled(cells.X, 1e4).log1p()
    n_twice = int(share * cells.n_obs)
    joined = sparse.vstack([rescaled(once[:n_twice], 1e4).log1p(), once[n_twice:]], format="csr")
    with pytest.raises(ValueError, match=r"mixes scales|logged twice"):
        score(holding(joined, cells))


def test_counts_stated_as_logs_are_refused(cells):
    with pytest.raises(ValueError, match="too large"):
        score(cells, scale="log1p")


def test_arrays(real_data):
    intensities = real_data("bulk_ovarian_gse19829")
    with pytest.raises(ValueError, match="scale="):
        score(intensities)
    linear = holding(2 ** intensities.X[:2].astype(float), intensities)
    np.testing.assert_allclose(score(intensities, scale="log2", pseudocount=0)[:2], score(linear), atol=1e-6)
    with pytest.raises(ValueError, match="log ratios"):
        score(real_data("bulk_breast_vantveer"))


def scale_genes(adata):
    adata.X = adata.X.toarray()
    sc.pp.scale(adata, max_value=10)


def scale_without_centring(adata):
    sc.pp.scale(adata, zero_center=False)


def scale_without_a_trace(adata):
    adata.X = sc.pp.scale(adata.X, zero_center=False)


def correct_batches(adata):
    adata.obs["batch"] = pd.Categorical(np.arange(adata.n_obs) % 2)
    adata.X = adata.X.toarray() + np.random.default_rng(0).normal(0, 0.1, (2, adata.n_vars))[adata.obs["batch"]]


def select_genes(adata):
    sc.pp.highly_variable_genes(adata, n_top_genes=7000, subset=True)


@pytest.mark.parametrize(
    "step", [scale_genes, scale_without_centring, scale_without_a_trace, correct_batches, select_genes]
)
@pytest.mark.parametrize("kept", ["raw", "layers['counts']", None])
def test_processed_objects_fall_back_or_say_what_is_needed(cells, expected, step, kept):
    if kept == "layers['counts']":
        cells.layers["counts"] = cells.X.copy()
    sc.pp.normalize_total(cells)
    sc.pp.log1p(cells)
    if kept == "raw":
        cells.raw = cells.copy()
    step(cells)
    if kept is None or (step is select_genes and kept != "raw"):
        with pytest.raises(ValueError, match="raw"):
            score(cells)
    else:
        np.testing.assert_allclose(score(cells), expected, atol=1e-5)
        assert read_as(cells)[0] == kept


def test_imputed_values_give_way_to_counts(cells, expected):
    cells.layers["counts"] = cells.X.copy()
    cells.X = cells.X.toarray() + np.random.default_rng(0).random(cells.shape)
    np.testing.assert_array_equal(score(cells), expected)
    assert np.abs(score(cells, use_raw=False) - expected).max() > 0.01


def without_ambient(counts):
    """Counts as SoupX and decontX leave them: each a little short of a whole number."""
    cleaned = counts.copy()
    cleaned.data *= np.random.default_rng(0).uniform(0.9, 1, cleaned.nnz).astype(np.float32)
    return cleaned


@pytest.mark.parametrize("kept", ["raw", "layers['counts']"])
def test_corrected_values_give_way_to_counts_that_are_not_whole(cells, kept):
    counts = without_ambient(cells.X)
    adata = holding(rescaled(counts, 1e4).log1p().toarray() + np.float32(0.3), cells)
    adata.uns["log1p"] = {"base": None}
    if kept == "raw":
        adata.raw = holding(rescaled(counts, 1e4).log1p(), cells)
    else:
        adata.layers["counts"] = counts
    np.testing.assert_allclose(score(adata), score(holding(counts, cells)), atol=1e-5)
    assert read_as(adata)[0] == kept


@pytest.mark.parametrize("change", [without_ambient, lambda counts: counts * 0.37])
def test_a_stale_log_record_beside_small_counts_that_are_not_whole(cells, change):
    adata = holding(change(cells.X.minimum(20)), cells)
    adata.uns["log1p"] = {"base": None}
    with pytest.raises(ValueError, match="scale="):
        score(adata)


def test_square_roots_are_not_taken_for_linear_values(cells, expected):
    adata = holding(rescaled(cells.X, 1e5).sqrt(), cells)
    with pytest.raises(ValueError, match="square roots"):
        score(adata)
    adata.layers["counts"] = cells.X
    np.testing.assert_array_equal(score(adata), expected)


@pytest.mark.parametrize("flags", [["True", "False"], pd.Categorical(["TRUE", "FALSE"]), [True, np.nan]])
def test_variable_gene_flags_of_any_type(cells, expected, flags):
    cells.var["highly_variable"] = pd.Series(flags).array[np.arange(cells.n_vars) % 2]
    np.testing.assert_array_equal(score(cells), expected)
    with pytest.raises(ValueError, match="highly variable"):
        score(cells[:, ::2].copy())


def test_variable_genes_are_refused_by_every_score(cells):
    cells.var["vst.variable"] = True  # Seurat's flag.
    with pytest.raises(ValueError, match="highly variable"):
        scp.tl.expression_entropy(cells)
    with pytest.raises(ValueError, match="highly variable"):
        score(cells, network=[cells.var_names[i : i + 2] for i in range(9)])


def test_raw_has_the_identifiers_that_var_gained_later(cells, expected):
    adata = anndata.AnnData(cells.X)
    adata.raw = adata.copy()
    adata.X, adata.var["mine"] = -adata.X, cells.var_names
    np.testing.assert_array_equal(score(adata, gene_symbols="mine"), expected)
    with pytest.raises(KeyError, match=r"(?s)those of raw.*use_raw=False"):
        score(adata[:, :2000].copy(), gene_symbols="mine")


def test_a_named_matrix_wins(cells, expected):
    cells.layers["other"] = cells.X[::-1]
    cells.raw = holding(cells.X[::-1], cells)
    np.testing.assert_array_equal(score(cells), expected)
    np.testing.assert_array_equal(score(cells, layer="other"), expected[::-1])
    np.testing.assert_array_equal(score(cells, use_raw=True), expected[::-1])
    cells.X = -cells.X
    with pytest.raises(ValueError, match="negative"):
        score(cells, use_raw=False)
    with pytest.raises(KeyError, match="other"):
        score(cells, layer="missing")


def test_a_stated_scale_is_not_applied_to_another_matrix(cells):
    cells.layers["counts"] = cells.X.minimum(20)
    cells.X = -cells.X
    with pytest.raises(ValueError, match="not log2 as stated"):
        score(cells, scale="log2")


def test_an_object_with_counts_alone(cells, expected):
    adata = anndata.AnnData(obs=cells.obs, var=cells.var, layers={"counts": cells.X})
    np.testing.assert_array_equal(score(adata), expected)


def test_cellxgene_objects_use_their_counts(real_data):
    adata = real_data("cellxgene_liver_b")
    score(adata)
    assert read_as(adata) == ("raw", "linear")


def test_other_features_count_for_nothing(cells, expected):
    antibodies = np.random.default_rng(0).normal(0, 900, (cells.n_obs, 2))
    var = pd.DataFrame(index=[*cells.var_names, "CD3", "CD19"])
    var["feature_types"] = ["Gene Expression"] * cells.n_vars + ["Antibody Capture"] * 2
    adata = anndata.AnnData(sparse.hstack([cells.X, sparse.csr_matrix(antibodies)], format="csr"), var=var)
    np.testing.assert_allclose(score(adata), expected, atol=1e-7)


def unsorted(matrix):
    matrix = matrix.copy()
    for low, high in zip(matrix.indptr[:-1], matrix.indptr[1:], strict=True):
        matrix.indices[low:high], matrix.data[low:high] = matrix.indices[low:high][::-1], matrix.data[low:high][::-1]
    return type(matrix)((matrix.data, matrix.indices, matrix.indptr), shape=matrix.shape)


def with_repeats(matrix, share):
    data = np.stack([matrix.data * share, matrix.data * (1 - share)], axis=1).ravel()
    return sparse.csr_matrix((data, matrix.indices.repeat(2), matrix.indptr * 2), shape=matrix.shape)


def with_explicit_zeros(matrix):
    padded = matrix + sparse.random(*matrix.shape, density=0.01, format="csr", rng=0) * 0.1
    padded.data = np.floor(padded.data)
    return padded


def with_long_indices(matrix):
    matrix = sparse.csr_array(matrix)
    matrix.indices, matrix.indptr = matrix.indices.astype(np.int64), matrix.indptr.astype(np.int64)
    return matrix


CONTAINERS = {
    "dense": lambda x: x.toarray(),
    "fortran float64": lambda x: np.asfortranarray(x.toarray(), dtype=np.float64),
    "dense int16": lambda x: x.toarray().astype(np.int16),
    "csr int64": lambda x: x.astype(np.int64),
    "csr array": sparse.csr_array,
    "csc array": sparse.csc_array,
    "csc matrix": sparse.csc_matrix,
    "unsorted csr": unsorted,
    "unsorted csc": lambda x: unsorted(x.tocsc()),
    "repeats": lambda x: with_repeats(x, 0.25),
    "explicit zeros": with_explicit_zeros,
    "long indices": with_long_indices,
}


@pytest.mark.parametrize("container", CONTAINERS)
@pytest.mark.parametrize("function", ["signalling_entropy", "ccat", "expression_entropy"])
def test_containers(intestine, container, function):
    adata = holding(CONTAINERS[container](sparse.csr_matrix(intestine.X, dtype=np.float32)), intestine)
    before = adata.X.copy()
    for each in (adata, intestine):
        getattr(scp.tl, function)(each)
    np.testing.assert_allclose(adata.obs[function], intestine.obs[function], atol=1e-7)
    for part in ("data", "indices") if sparse.issparse(before) else ("real",):
        assert np.array_equal(getattr(adata.X, part), getattr(before, part))


@pytest.mark.filterwarnings("ignore:.*(view|not unique)")
def test_views_and_awkward_cell_names(cells, expected):
    cells.obs_names = ["a.1", "a.1", *cells.obs_names[2:]]
    np.testing.assert_array_equal(score(cells[[0, 1, 40]]), expected[[0, 1, 40]])
    assert "signalling_entropy" not in cells.obs


@pytest.mark.parametrize(
    "options", [{"scale": "ln"}, {"target_sum": 0}, {"target_sum": "mean"}, {"pseudocount": 2}, {"n_jobs": 0}]
)
def test_bad_arguments_are_named(cells, options):
    with pytest.raises(ValueError, match=next(iter(options))):
        score(cells, **options)


def test_a_few_cells_of_logged_tpm_among_counts_are_refused(cells, fpkm):
    logged = LOGS["log2"](rescaled(fpkm.X[:5], 1e6))
    with pytest.raises(ValueError, match="mixes scales"):
        score(holding(sparse.vstack([cells.X, logged], format="csr"), cells))


def normalise_and_log(adata, total):
    sc.pp.normalize_total(adata, target_sum=total)
    adata.X = adata.X.log1p()
    adata.uns["log1p"] = {"base": None}


@pytest.mark.parametrize("total", [None, 1e4, 1e6])
@pytest.mark.parametrize("units", ["counts", "deep counts", "fpkm"])
def test_normalising_twice_is_refused_or_gives_way_to_the_counts(cells, fpkm, units, total):
    adata = fpkm if units == "fpkm" else cells
    if units == "deep counts":  # As reads are: one of them is next to nothing.
        adata.X.data = np.where(adata.X.data > 3, adata.X.data**2 * 50, adata.X.data)
    counts, expected = adata.X.copy(), score(adata)
    normalise_and_log(adata, total)
    once = adata.copy()
    sc.pp.normalize_total(once, target_sum=total)
    with pytest.raises(ValueError, match="logged and then normalised"):
        score(once)
    normalise_and_log(adata, total)
    with pytest.raises(ValueError, match="logged twice"):
        score(adata)
    adata.layers["counts"] = counts
    np.testing.assert_array_equal(score(adata), expected)


def split_by_sample(cells, padding):
    """The layers of a merged Seurat 5 object, each padded to the whole object's shape."""
    sample = np.arange(cells.n_obs) % 3
    layers = {f"counts.{i + 1}": np.where((sample == i)[:, None], cells.X.toarray(), padding) for i in range(3)}
    layers |= {name.replace("counts", "data"): np.log1p(layer) for name, layer in layers.items()}
    return anndata.AnnData(obs=cells.obs, var=cells.var, layers=layers)


@pytest.mark.parametrize("padding", [0, np.nan])
@pytest.mark.parametrize("container", [np.asarray, sparse.csc_matrix])
def test_the_split_layers_of_seurat_are_joined(cells, expected, padding, container):
    adata = split_by_sample(cells, padding)
    adata.layers = {name: container(layer) for name, layer in adata.layers.items()}
    np.testing.assert_allclose(score(adata), expected, atol=1e-7)
    assert read_as(adata) == ("layers['counts.*']", "linear")
    np.testing.assert_allclose(score(adata, layer="data"), expected, atol=1e-5)
    adata.X = -cells.X
    np.testing.assert_allclose(score(adata), expected, atol=1e-7)


def test_layers_that_overlap_are_not_added_up(cells):
    adata = anndata.AnnData(obs=cells.obs, var=cells.var, layers={"counts.old": cells.X, "counts.new": cells.X})
    with pytest.raises(ValueError, match=r"same cells and genes.*layer="):
        score(adata)
