"""The per-cell scores, against R SCENT and against their definitions written out."""

import math
import statistics
from collections import defaultdict
from itertools import combinations, pairwise

import anndata
import numpy as np
import pandas as pd
import pytest
import scanpy as sc
from scipy import sparse, stats
from scipy.sparse.csgraph import connected_components

import scpotency as scp

SCORES = ["signalling_entropy", "ccat", "expression_entropy"]


def random_graph(rng, n):
    """Sparse links, and overlapping near-cliques like protein complexes."""
    upper = rng.random((n, n)) < 2.5 / n
    for _ in range(rng.integers(5)):
        members = rng.choice(n, rng.integers(2, n // 2 + 2), replace=False)
        upper[np.ix_(members, members)] |= rng.random((len(members),) * 2) < 0.93
    upper[0, 1] = upper[1, 2] = True
    upper = np.triu(upper, 1)
    return (upper | upper.T).astype(float)


def on_graph(values, adjacency):
    names = [f"node{i}x" for i in range(len(adjacency))]
    return anndata.AnnData(values, var=pd.DataFrame(index=names)), pd.DataFrame(adjacency, names, names)


def largest_component(adjacency):
    _, labels = connected_components(adjacency)
    return np.flatnonzero(labels == np.bincount(labels).argmax())


def markov_entropy_rate(adjacency, weights):
    steps = adjacency * weights
    steps /= steps.sum(axis=1, keepdims=True)
    eigenvalues, vectors = np.linalg.eig(steps.T)
    stationary = vectors[:, eigenvalues.real.argmax()].real
    return stationary / stationary.sum() @ stats.entropy(steps, axis=1) / np.log(np.linalg.eigvalsh(adjacency)[-1])


@pytest.mark.parametrize("seed", range(12))
def test_scores_equal_their_definitions(seed):
    rng = np.random.default_rng(seed)
    adjacency = random_graph(rng, rng.integers(8, 120))
    counts = rng.poisson(rng.gamma(0.5, 8, (rng.integers(1, 40), len(adjacency)))).astype(float)
    kept = largest_component(adjacency)
    counts[:, kept[0]] += 1
    adata, network = on_graph(sparse.csr_array(counts), adjacency)
    scp.tl.signalling_entropy(adata, network=network)
    scp.tl.ccat(adata, network=network)
    scp.tl.expression_entropy(adata)

    scaled = 1e4 * counts / counts.sum(axis=1, keepdims=True)
    rates = [markov_entropy_rate(adjacency[np.ix_(kept, kept)], np.log2(cell[kept] + 1.1)) for cell in scaled]
    degree = adjacency.sum(axis=0)
    correlations = [np.corrcoef(np.log2(cell + 1)[degree > 0], degree[degree > 0])[0, 1] for cell in scaled]
    np.testing.assert_allclose(adata.obs["signalling_entropy"], rates, atol=2e-6)
    np.testing.assert_allclose(adata.obs["ccat"], correlations, atol=2e-6)
    entropy = stats.entropy(counts, axis=1) / np.log(adata.n_vars)
    np.testing.assert_allclose(adata.obs["expression_entropy"], entropy, atol=2e-6)


def scent_step_by_step(cell, edges, total):
    """SR, CCAT and the component's size for one cell, given as (gene, linear value) pairs, in plain loops."""
    factor = 1 if total is None else total / sum(value for _, value in cell)  # Genes outside the network count too.
    v = defaultdict(float)
    for gene, value in cell:
        v[gene] += factor * value
    partners = defaultdict(set)
    for a, b in edges:
        partners[a].add(b)
        partners[b].add(a)
    shared = [gene for gene in v if gene in partners]
    ccat = statistics.correlation([math.log2(v[g] + 1) for g in shared], [len(partners[g]) for g in shared])

    adjacency = np.array([[b in partners[a] for b in shared] for a in shared], dtype=float)
    kept = largest_component(adjacency)
    x = {shared[i]: math.log2(v[shared[i]] + 1.1) for i in kept}
    s = {i: sum(x[j] for j in partners[i] if j in x) for i in x}
    rate = 0
    for i in x:
        steps = [x[j] / s[i] for j in partners[i] if j in x]
        stationary = x[i] * s[i] / sum(x[j] * s[j] for j in x)
        rate += stationary * -sum(p * math.log(p) for p in steps)
    return rate / math.log(np.linalg.eigvalsh(adjacency[np.ix_(kept, kept)])[-1]), ccat, len(kept)


@pytest.mark.filterwarnings("ignore:Variable names are not unique")
@pytest.mark.parametrize("stored_as", ["counts", "log2(v + 1.1)"])
@pytest.mark.parametrize("target_sum", [1e4, 500, "max", "median", None])
def test_scores_follow_the_papers_where_data_and_network_only_overlap(stored_as, target_sum):
    rng = np.random.default_rng(0)
    core = [f"core{i}x" for i in range(20)]
    edges = [*pairwise(core), *(pair for pair in combinations(core, 2) if rng.random() < 0.2)]
    # An unmeasured hub adds to its partners' degrees, and is all that joins the island to the rest.
    edges += [("unmeasured", gene) for gene in [*core[:6], "isle1x"]] + [("isle1x", "isle2x")]
    genes = [*core, "isle1x", "isle2x", "outside", core[0]]  # The last repeats a gene.
    counts = rng.poisson(rng.gamma(0.7, 6, (5, len(genes))) * np.arange(1, 6)[:, None]).astype(float)
    assert (counts == 0).any()
    adata = anndata.AnnData(counts if stored_as == "counts" else np.log2(counts + 1.1), var=pd.DataFrame(index=genes))
    for function in (scp.tl.signalling_entropy, scp.tl.ccat):
        function(adata, network=pd.DataFrame(edges, columns=["a", "b"]), target_sum=target_sum)

    libraries = counts.sum(axis=1)
    total = {"max": max(libraries), "median": statistics.median(libraries)}.get(target_sum, target_sum)
    expected = np.array([scent_step_by_step(list(zip(genes, cell, strict=True)), edges, total) for cell in counts])
    np.testing.assert_allclose(adata.obs[["signalling_entropy", "ccat"]], expected[:, :2], atol=2e-6, rtol=0)
    params = adata.uns["signalling_entropy"]["params"]
    assert (params["genes_matched"], params["component_genes"], expected[0, 2]) == (22, 20, 20)


@pytest.mark.parametrize("seed", range(4))
def test_the_walk_of_the_dominant_eigenvector_scores_one(seed):
    rng = np.random.default_rng(seed)
    upper = np.triu(rng.random((60, 60)) < 0.3, 1)
    adjacency = (upper | upper.T).astype(float)
    dominant = np.abs(np.linalg.eigh(adjacency)[1][:, -1])
    weights = 8 * np.stack([dominant, rng.permutation(dominant)]) / dominant.max()
    adata, network = on_graph(2**weights - 1.1, adjacency)
    scp.tl.signalling_entropy(adata, network=network, scale="linear", target_sum=None)
    best, shuffled = adata.obs["signalling_entropy"]
    assert best == pytest.approx(1, abs=1e-6)
    assert shuffled < 0.999


def test_a_network_too_large_for_short_indices():
    n = 70_000
    rng = np.random.default_rng(0)
    names = np.array([f"node{i}x" for i in range(n)])
    a = np.tile(np.arange(n), 2)
    b = np.concatenate([(np.arange(n) + 1) % n, rng.integers(50, size=n)])
    adjacency = sparse.csr_array((np.ones(2 * n)[a != b], (a[a != b], b[a != b])), shape=(n, n))
    adjacency = (adjacency + adjacency.T > 0).astype(float)
    counts = rng.poisson(1.0, (1, n)).astype(float)
    adata = anndata.AnnData(counts, var=pd.DataFrame(index=names))
    scp.tl.signalling_entropy(adata, network=pd.DataFrame({"a": names[a], "b": names[b]}), target_sum=None)
    x = np.log2(counts[0] + 1.1)
    s = adjacency @ x
    rate = np.average(np.log(s) - adjacency @ (x * np.log(x)) / s, weights=x * s)
    expected = rate / np.log(sparse.linalg.eigsh(adjacency, 1, which="LA")[0][0])
    assert adata.obs["signalling_entropy"].item() == pytest.approx(expected, abs=2e-6)


@pytest.mark.parametrize("network", ["pc2012", "pc2016"])
def test_scores_equal_r_scent(shared, papers_cache, network):
    adata = anndata.read_h5ad(shared("reference/chu_normalised.h5ad"))
    expected = pd.read_csv(shared("reference/chu_scent.tsv"), sep="\t", index_col=0).loc[adata.obs_names]
    for function in (scp.tl.signalling_entropy, scp.tl.ccat):
        function(adata, network=network, scale="linear", target_sum=None)
    for ours, theirs in [("signalling_entropy", f"sr_{network}"), ("ccat", f"ccat_{network}")]:
        known = expected[theirs].dropna()
        assert len(known) >= 6
        np.testing.assert_allclose(adata.obs.loc[known.index, ours], known, atol=2e-6, rtol=0)
    if network == "pc2012":
        params = adata.uns["signalling_entropy"]["params"]
        assert params["component_genes"] == 8393
        assert params["max_entropy_rate"] == pytest.approx(6.29566396104129, abs=1e-9)
        scp.tl.potency_states(adata)
        assert list(adata.obs["potency_state"]) == [f"PS{state}" for state in expected["state_pc2012"]]


def test_gene_set_entropy_equals_its_definition(intestine):
    names = intestine.var_names
    sets = {"a": names[:300], "b": names[200:900], "c": names[4000:4050], "absent": ["nothing"]}
    scp.tl.expression_entropy(intestine, gene_sets={name: list(genes) for name, genes in sets.items()})
    means = np.stack([intestine[:, sets[name]].X.toarray().mean(axis=1) for name in "abc"], axis=1)
    np.testing.assert_allclose(intestine.obs["expression_entropy"], stats.entropy(means, axis=1) / np.log(3), atol=1e-5)


def test_potency_falls_from_crypt_to_tip(intestine):
    sc.tl.signalling_entropy(intestine)
    medians = intestine.obs.groupby("label", observed=True)["signalling_entropy"].median()
    np.testing.assert_allclose(medians, [0.898, 0.868, 0.800, 0.780, 0.761, 0.733, 0.717], atol=2e-3)


@pytest.mark.parametrize("target", ["max", "median"])
def test_named_targets_are_library_sizes(intestine, target):
    size = getattr(np, target)(np.asarray(intestine.X.sum(axis=1)))
    scp.tl.signalling_entropy(intestine, target_sum=target, key_added="named")
    scp.tl.signalling_entropy(intestine, target_sum=size, key_added="number")
    assert intestine.obs["named"].equals(intestine.obs["number"])


@pytest.mark.parametrize("score", SCORES)
def test_empty_cells_have_no_score(intestine, score):
    expected = getattr(scp.tl, score)(intestine, copy=True).obs[score].to_numpy(copy=True)
    assert score not in intestine.obs
    expected[[0, 17]] = np.nan
    intestine.X = sparse.csr_array(intestine.X.multiply(~np.isnan(expected)[:, None]))
    with pytest.warns(UserWarning, match="2 of 668 cells") as caught:
        getattr(scp.tl, score)(intestine)
    assert len(caught) == 1
    np.testing.assert_array_equal(intestine.obs[score], expected)


def test_a_constant_cell_has_no_correlation(intestine):
    adata = anndata.AnnData(np.ones((1, 3)), var=pd.DataFrame(index=["a1x", "b1x", "c1x"]))
    with pytest.warns(UserWarning, match="same value"):
        scp.tl.ccat(adata, network=pd.DataFrame({"a": ["a1x", "b1x"], "b": ["b1x", "c1x"]}))
    assert adata.obs["ccat"].isna().all()


def test_one_edge_is_no_network():
    adata, network = on_graph(np.array([[3.0, 5.0]]), np.array([[0.0, 1], [1, 0]]))
    with pytest.raises(ValueError, match="network"):
        scp.tl.signalling_entropy(adata, network=network)


@pytest.mark.parametrize("score", SCORES)
@pytest.mark.parametrize(("value", "cause"), [(-1, "negative"), (np.nan, "NaN"), (np.inf, "infinite")])
@pytest.mark.parametrize("row", [0, 1])  # Inside and outside the sample from which the scale is told.
def test_bad_values_are_refused_and_nothing_is_written(intestine, score, value, cause, row):
    intestine.X = intestine.X.astype(np.float32)
    intestine.X.data[intestine.X.indptr[row]] = value
    with pytest.raises(ValueError, match=cause):
        getattr(scp.tl, score)(intestine)
    assert score not in intestine.obs
    assert score not in intestine.uns


def test_too_few_genes_are_refused(intestine):
    few = intestine[:, :3000].copy()
    with pytest.raises(ValueError, match="min_genes"):
        scp.tl.signalling_entropy(few)
    scp.tl.signalling_entropy(few, min_genes=1000)
    assert few.obs["signalling_entropy"].between(0, 1).all()


@pytest.mark.parametrize("score", SCORES)
def test_threads_do_not_change_the_result(intestine, score):
    one, three = (getattr(scp.tl, score)(intestine, n_jobs=n, copy=True).obs[score] for n in (1, 3))
    assert one.equals(three)


def test_provenance_is_logged_and_survives_saving(intestine, tmp_path, caplog):
    scp.tl.signalling_entropy(intestine)
    intestine.write_h5ad(tmp_path / "scored.h5ad")
    params = anndata.read_h5ad(tmp_path / "scored.h5ad").uns["signalling_entropy"]["params"]
    assert [params[key] for key in ("matrix", "scale", "organism", "network")] == ["X", "linear", "mouse", "consensus"]
    assert [line.getMessage() for line in caplog.records] == [
        "signalling_entropy: read X as values that are not logged; organism mouse; "
        f"{params['genes_matched']:,} genes used in the network 'consensus'"
    ]
