"""Networks: restricting them to the data, and reading the user's own."""

import gzip

import anndata
import networkx as nx
import numpy as np
import pandas as pd
import pytest
from matching import match_network
from scipy import sparse

import scpotency as scp

GENES = ["Trp53", "Mdm2", "Actb", "Gapdh", "Xist"]
HUMAN = ["TP53", "MDM2", "ACTB", "GAPDH", "XIST"]
PAIRS = [(0, 1), (0, 2), (1, 2), (2, 3), (3, 4)]
EDGES = pd.DataFrame([(GENES[a], GENES[b]) for a, b in PAIRS], columns=["source", "target"])
MATRIX = nx.to_numpy_array(nx.Graph(PAIRS), nodelist=range(5))
LABELLED = pd.DataFrame(MATRIX, index=GENES, columns=GENES)
VAR = pd.DataFrame(index=GENES)

pytestmark = pytest.mark.filterwarnings("error::UserWarning")


def column_edges(network, var=VAR, **options):
    """The matched graph, as pairs of the data's columns."""
    shared = match_network(var, network, **options).shared
    columns = np.flatnonzero(shared.node_of_column >= 0)
    nodes = shared.node_of_column[columns]
    first, second = np.nonzero(np.triu(shared.adjacency.toarray()[np.ix_(nodes, nodes)]))
    return list(zip(columns[first].tolist(), columns[second].tolist(), strict=True))


def renamed(names):
    return pd.DataFrame([(names[a], names[b]) for a, b in PAIRS])


@pytest.mark.parametrize("seed", range(10))
def test_restriction_equals_networkx(seed):
    rng = np.random.default_rng(seed)
    edges = [(f"n{a}x", f"n{b}x") for a, b in rng.integers(40, size=(60, 2))]
    columns = [f"n{i}x" for i in rng.integers(45, size=60)]
    whole = nx.Graph(edges)
    whole.remove_edges_from(list(nx.selfloop_edges(whole)))
    whole.remove_nodes_from(list(nx.isolates(whole)))
    matched = match_network(pd.DataFrame(index=columns), edges, min_genes=2)
    measured = whole.subgraph(columns)
    assert set(matched.shared.ids) == set(measured)
    assert set(matched.component.ids) == max(nx.connected_components(measured), key=len)
    for part in (matched.shared, matched.component):
        ids = part.ids.tolist()
        assert (part.adjacency.toarray() == nx.to_numpy_array(whole, nodelist=ids)).all()
        assert part.full_degree.tolist() == [whole.degree[name] for name in ids]
        assert part.node_of_column.tolist() == [ids.index(name) if name in ids else -1 for name in columns]


def test_papers_component(shared, papers_cache):
    var = anndata.read_h5ad(shared("reference/chu_normalised.h5ad"), backed="r").var
    component = match_network(var, "pc2012").component
    assert (len(component.ids), component.adjacency.nnz // 2) == (8393, 300916)


def test_embedded_network_passed_back_is_the_same(intestine):
    named = match_network(intestine.var, "string").component
    edges = scp.datasets.ppi_network("string")
    symbols = dict(zip(named.network.ids, scp.datasets._gene_tables.human_symbols(named.network.ids), strict=True))
    for table in (edges, edges.apply(lambda column: column.map(symbols))):
        own = match_network(intestine.var, table).component
        assert ((own.node_of_column >= 0) == (named.node_of_column >= 0)).all()
        inside = named.node_of_column >= 0
        ours, theirs = own.node_of_column[inside], named.node_of_column[inside]
        assert (own.adjacency[ours][:, ours] != named.adjacency[theirs][:, theirs]).nnz == 0


OBJECTS = {
    "table": EDGES,
    "unnamed": renamed(GENES),
    "categorical": EDGES.astype("category"),
    "messy": pd.concat(
        [
            EDGES,
            EDGES.set_axis(["target", "source"], axis=1),
            pd.DataFrame({"source": ["Actb", None], "target": ["Actb", None]}),
        ]
    ),
    "extra columns": EDGES.assign(database="x", kind="y")[["database", "kind", "source", "target"]],
    "relation": pd.DataFrame({"x": EDGES.source, "y": "pp", "z": EDGES.target}),
    "pairs": list(EDGES.itertuples(index=False)),
    "array": EDGES.to_numpy(),
    "matrix": LABELLED,
    "matrix with names in a column": LABELLED.reset_index(),
    "boolean": LABELLED.astype(bool),
    "triangle": pd.DataFrame(np.triu(MATRIX) + np.eye(5), GENES, GENES),
    "reordered": LABELLED.iloc[::-1],
    "missing": LABELLED.replace(0, np.nan),
    "sparse frame": LABELLED.astype(pd.SparseDtype(float, 0)),
    "sparse": (sparse.csr_array(MATRIX), GENES),
    "anndata": anndata.AnnData(LABELLED),
    "networkx": nx.from_pandas_edgelist(EDGES, create_using=nx.DiGraph),
    "upper case": renamed([name.upper() for name in GENES]),
}


@pytest.mark.parametrize("form", OBJECTS)
def test_forms_of_network(form):
    assert column_edges(OBJECTS[form]) == PAIRS


def text(separator, header=None, row="{0}{s}{1}"):
    rows = [row.format(a, b, s=separator, i=i + 1) for i, (a, b) in enumerate(EDGES.to_numpy())]
    return "\n".join([header, *rows] if header else rows) + "\n"


FILES = {
    "plain.tsv": text("\t"),
    "header.csv": text(",", "gene1,gene2"),
    "semicolons.csv": text(";", "from;to"),
    "spaces.txt": text("  ", "protein1 protein2"),
    "padded.csv": text(" , ", "Source , Target"),
    "windows.csv": "\ufeff" + text(",", "a,b").replace("\n", "\r\n\r\n"),
    "title.csv": "My network\n\n" + text(",", "source,target") + ",\n",
    "padded_title.csv": "My network,\n,\n" + text(",", "source,target"),
    "comments.tsv": "# made, by hand\n# today\n" + text("\t", "#node1\tnode2"),
    "pandas.csv": EDGES.to_csv(),
    "r.csv": text(",", '"","V1","V2"', '"{i}","{0}","{1}"'),
    "r.txt": text(" ", '"V1" "V2"', '"{i}" "{0}" "{1}"'),
    "odd_header.csv": text(",", "left,right"),
    "relation.txt": text("\t", None, "{0}\tinteracts-with\t{1}"),
    "tabs.sif": "Trp53\tbinds to\tMdm2\tActb\nMdm2\tpp\tActb\nActb\tpp\tGapdh\nGapdh\tpd\tXist\nAlone\n",
    "spaces.sif": "Trp53 pp Mdm2 Actb\nMdm2 pp Actb\nActb  pp Gapdh\nGapdh pd Xist\n",
    "matrix.csv": LABELLED.to_csv(),
    "semicolons_in_a_field.csv": text(",", "source,target,evidence", "{0},{1},y2h;coip"),
    "more_semicolons.csv": text(",", "source,target,evidence", "{0},{1},y2h;coip;ms;pca"),
    "semicolons_without_header.csv": text(",", None, "{0},{1},y2h;coip"),
    "commas_in_a_field.csv": text(";", "from;to;note", "{0};{1};one, two, three, four"),
    "prose.tsv": text("\t", None, "{0}\t{1}\t" + "one, two, " * 9),
    "optional_column.tsv": text("\t").replace("Gapdh\n", "Gapdh\tnew\n").replace("Xist\n", "Xist\tnew\n"),
    "short_first_lines.tsv": "Trp53\tMdm2\nTrp53\tActb\n" + text("\t", None, "{0}\t{1}\tnew") * 4,
    "commented_out.tsv": text("\t") + "#Trp53\tXist\n# end\n",
    "fenced.csv": "```csv\n" + text(",") + "```\n",
    "empty_fields.sif": text("\t", None, "{0}\tpp\t{1}\t\t"),
    "zipped.tsv.gz": text("\t"),
}


@pytest.mark.parametrize("name", FILES)
def test_files(name, tmp_path):
    content = FILES[name].encode()
    (tmp_path / name).write_bytes(gzip.compress(content) if name.endswith(".gz") else content)
    assert column_edges(str(tmp_path / name)) == PAIRS
    if name != "odd_header.csv":
        expected = match_network(VAR, EDGES).provenance | {"network": name}
        assert match_network(VAR, tmp_path / name).provenance == expected


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        (b"TP53,MDM2", [(0, 1)]),
        (b'"7,157","4,193"\n"7,157",60\n60,"2,597"\n', [(0, 1), (0, 2), (2, 3)]),
        ("from,to,note\nTP53,MDM2,Müller\n".encode("latin-1"), [(0, 1)]),
    ],
)
def test_odd_files(content, expected, tmp_path):
    (tmp_path / "a.csv").write_bytes(content)
    assert (
        column_edges(tmp_path / "a.csv", pd.DataFrame(index=[HUMAN[i] for i in range(np.max(expected) + 1)]))
        == expected
    )


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.tsv.gz", gzip.compress(text("\t").encode())[:-12], "cut short"),
        ("a.sif", FILES["tabs.sif"].encode("utf-16"), "not UTF-8"),
        ("a.csv", text(",").encode("utf-16"), "not UTF-8"),
        ("a.csv", b"Trp53\nMdm2\n", "two or more columns"),
    ],
    ids=range(4),
)
def test_faulty_files(name, content, message, tmp_path):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(ValueError, match=message):
        match_network(VAR, tmp_path / name)


def test_first_edge_is_not_taken_for_a_header(tmp_path):
    for names in ("ABCDE", [f"gene{i}" for i in range(1, 6)], ["ID1", "ID2", "TCF3", "MYOD1", "MYOG"]):
        renamed(names).to_csv(tmp_path / "a.csv", header=False, index=False)
        assert column_edges(tmp_path / "a.csv", pd.DataFrame(index=list(names))) == PAIRS


@pytest.mark.parametrize("columns", [[0, 1], [2, 1], ["0", "1"]])
def test_entrez_edges_in_numbered_columns_are_no_matrix(columns):
    edges = renamed([7157, 4193, 60, 2597, 7503]).set_axis(columns, axis=1)
    assert column_edges(edges, pd.DataFrame(index=HUMAN)) == PAIRS


def test_a_network_in_pieces_is_announced(intestine):
    pieces = [intestine.var_names[[i, i + step]] for i in range(0, 30, 3) for step in (1, 2)]
    with pytest.warns(UserWarning, match="only 3 of the 30 genes"):
        scp.tl.signalling_entropy(anndata.AnnData(np.ones((1, 30)), var=intestine.var[:30]), network=pieces)


def test_string_links(tmp_path):
    proteins = [f"ENSMUSP{i:011}" for i in range(5)]
    links = tmp_path / "10090.protein.links.v12.0.txt"
    table = renamed([f"10090.{name}" for name in proteins]).assign(score=700)
    table.to_csv(links, sep=" ", index=False, header=["protein1", "protein2", "combined_score"])
    assert column_edges(links, VAR.assign(protein=proteins)) == PAIRS
    with pytest.raises(ValueError, match=r"protein.info"):
        match_network(VAR, links)
    info = "".join(
        f"10090.{protein}\t{gene}\t99\tIt binds; or, not\n" for protein, gene in zip(proteins, GENES, strict=True)
    )
    (tmp_path / "10090.protein.info.v12.0.txt").write_text("#string_protein_id\tpreferred_name\tsize\tnote\n" + info)
    assert column_edges(links) == PAIRS


def test_weights_are_announced_as_unused(tmp_path):
    table = EDGES.assign(weight=[0.1, 0.5, 0, 2, -1])
    table.to_csv(tmp_path / "a.csv", sep=";", decimal=",", index=False)
    for network in (table, LABELLED * np.arange(1, 6), tmp_path / "a.csv"):
        with pytest.warns(UserWarning, match="weights are not used"):
            assert column_edges(network) == PAIRS


def test_network_and_data_in_different_identifiers():
    mouse_ids = ["ENSMUSG00000059552", "ENSMUSG00000020184", "ENSMUSG00000029580", "ENSMUSG00000057666", "Xist"]
    assert column_edges(renamed(mouse_ids)) == PAIRS
    assert column_edges(EDGES, pd.DataFrame(index=mouse_ids)) == PAIRS
    assert column_edges(renamed(HUMAN)) == PAIRS
    assert column_edges(renamed([7157, 4193, 60, 2597, 7503])) == PAIRS
    assert column_edges(EDGES, pd.DataFrame(index=HUMAN)) == PAIRS
    assert column_edges(EDGES, pd.DataFrame(index=[f"{name}__chr1" for name in GENES])) == PAIRS


def test_mouse_network_needs_no_human_step():
    # Both insulins have one human orthologue, and the others have none.
    names = ["Ins1", "Ins2", "Gm37988", "Erdr1", "Trp53"]
    assert column_edges(renamed(names), pd.DataFrame(index=names)) == PAIRS
    ids = ["ENSMUSG00000035804", "ENSMUSG00000000215", *names[2:]]
    assert column_edges(renamed(names), pd.DataFrame(index=ids)) == PAIRS
    marmoset = [f"ENSCJAG{i:011}" for i in range(5)]
    assert column_edges(renamed(marmoset), pd.DataFrame(index=marmoset)) == PAIRS


def test_two_names_of_one_gene_are_one_node():
    var = pd.DataFrame(index=["RACK1", "TP53", "ACTB", "ACTB-1"])
    edges = [("RACK1", "TP53"), ("GNB2L1", "ACTB"), ("GNB2L1", "RACK1")]
    assert column_edges(edges, var) == [(0, 1), (0, 2), (0, 3)]
    assert match_network(var, edges).provenance["genes_matched"] == 3


def test_nodes_that_differ_by_case_are_one_node():
    assert column_edges([("Trp53", "Mdm2"), ("trp53", "ACTB")]) == [(0, 1), (0, 2)]


def test_edges_with_one_gene_are_announced():
    with pytest.warns(UserWarning, match="2 of the network's edges lack"):
        assert column_edges([("Trp53", "Mdm2"), ("Actb", None), ("NA", "Xist")]) == [(0, 1)]


def test_numbered_features():
    numbered = pd.DataFrame(index=[str(i) for i in range(100)])
    assert column_edges([(1, 2), (2, 60)], numbered) == [(1, 2), (2, 60)]
    with pytest.raises(ValueError, match="Only 0"):
        match_network(numbered, scp.datasets.ppi_network("string"))
    assert column_edges([(1, 60)], numbered.assign(symbol=["ACTB", None, None, "A1BG"] + [None] * 96)) == [(0, 3)]


def test_min_genes(intestine):
    few = intestine.var.iloc[:2000]
    with pytest.raises(ValueError, match=r"Only 1,\d+ of the data's 2,000 genes.*5,000 are needed.*min_genes"):
        match_network(few)
    with pytest.raises(ValueError, match="5,000 are needed"):
        match_network(few, scp.datasets.ppi_network("string"))
    assert match_network(few, min_genes=1000).provenance["genes_matched"] > 1000
    with pytest.warns(UserWarning, match="only 2 of the network's 5"):
        assert column_edges(EDGES, VAR.iloc[:2]) == [(0, 1)]


@pytest.mark.parametrize(
    ("network", "error", "message"),
    [
        ("pc2013", FileNotFoundError, "consensus, string, pc2012, pc2016"),
        (MATRIX, ValueError, "no gene names"),
        (sparse.csr_array(MATRIX), TypeError, "matrix, names"),
        ((MATRIX, GENES[:4]), ValueError, "but 4 names"),
        (EDGES[["source"]], ValueError, "two columns"),
        (EDGES.iloc[:0], ValueError, "no edge|no two columns"),
        ([("Actb", "Actb")], ValueError, "no edge"),
        ([("foo", "bar")], ValueError, "names such as 'bar', 'foo'"),
        ([("Actb", "foo"), ("Xist", "bar")], ValueError, "no edge between any of the 2"),
    ],
)
def test_bad_networks(network, error, message):
    with pytest.raises(error, match=message):
        _ = match_network(VAR, network).component


def test_data_without_genes():
    with pytest.raises(ValueError, match="None of the features is a gene"):
        match_network(pd.DataFrame(index=["chr1:1000-2000", "chr2:1000-2000"]))
    with pytest.raises(ValueError, match="gene_symbols="):
        match_network(pd.DataFrame(index=[str(i) for i in range(20000)]))
