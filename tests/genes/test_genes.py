"""Gene identifiers and organisms. Expected IDs are NCBI's and Ensembl's own."""

import anndata
import numpy as np
import pandas as pd
import pytest
from matching import map_genes, match_gene_sets, match_network

import scpotency as scp
from scpotency._genes.organism import stated_organism
from scpotency._matrix.features import is_gene
from scpotency.datasets._gene_tables import gene_table, human_symbols
from scpotency.datasets._organisms import ORGANISMS

TP53, ACTB, GAPDH, POU5F1, RACK1, NKX2_1 = 7157, 60, 2597, 5460, 10399, 7080
SYMBOLS = ["TP53", "ACTB", "GAPDH"]
ENSEMBL = ["ENSG00000141510", "ENSG00000075624", "ENSG00000111640"]
MOUSE_ENSEMBL = ["ENSMUSG00000059552", "ENSMUSG00000029580", "ENSMUSG00000057666"]
THREE = [TP53, ACTB, GAPDH]


def var_of(names, **columns):
    return pd.DataFrame(columns, index=pd.Index(list(names)))


def entrez(names, **options):
    return map_genes(var_of(names), **options).entrez.tolist()


@pytest.fixture(scope="module")
def mouse_names():
    return scp.datasets.intestine().var_names.tolist()


@pytest.fixture(scope="module")
def human_names():
    return human_symbols(np.unique(scp.datasets.ppi_network("string"))).tolist()


@pytest.mark.parametrize(
    "names",
    [
        SYMBOLS,
        ["tp53", "Actb", "gapdh"],
        [" TP53", "ACTB\r", '"GAPDH"'],
        ["P53", "ACTB", "GAPD"],
        ENSEMBL,
        [f"{name}.12" for name in ENSEMBL],
        [name.lower() for name in ENSEMBL],
        ["7157", "60", "2597"],
        THREE,
        [7157.0, 60.0, 2597.0],
        ["7157.0", "60.0", "2597.0"],
        ["TP53__chr17", "ACTB__chr7", "GAPDH__chr12"],
        [f"{symbol}_{name}" for symbol, name in zip(SYMBOLS, ENSEMBL, strict=True)],
        [f"{name}.3|{symbol}" for symbol, name in zip(SYMBOLS, ENSEMBL, strict=True)],
        [f"RENAMED_{name}" for name in ENSEMBL],
        ["TP53_ENSG00000999999", "ACTB", ENSEMBL[2]],
        ["TP53|7157", "ACTB|60", "GAPDH|2597"],
        ["TP53 (7157)", "ACTB (60)", "GAPDH (2597)"],
        *([prefix + name for name in SYMBOLS] for prefix in ("GRCh38_", "hg19-", "GRCh38______", "my_ref_")),
        ["GRCh38_" + name for name in ENSEMBL],
        ["Trp53", "Actb", "Gapdh"],
        ["TRP53", "ACTB", "GAPDH"],
        ["mm10___Trp53", "mm10___Actb", "mm10___Gapdh"],
        MOUSE_ENSEMBL,
        ["22059", "11461", "14433"],
    ],
    ids=lambda names: str(names[0]) + "," + str(names[1]),
)
def test_identifier_forms(names):
    assert entrez(names) == THREE


@pytest.mark.parametrize(
    ("name", "expected", "match"),
    [
        ("GNB2L1", RACK1, "previous symbol"),
        ("OCT4", POU5F1, "alias"),
        ("NKX2-1", NKX2_1, "symbol"),
        ("NKX2-1-1", NKX2_1, "repaired name"),
        ("TP53-1", TP53, "repaired name"),
        ("TP53.2", TP53, "repaired name"),
        ("PC-1", 5091, "repaired name"),  # Beside PC; alone it is an alias.
        ("HLA.A", 3105, "repaired name"),
        ("MT.CO1", 4512, "repaired name"),
        ("ST7", 7982, "symbol"),  # Also an alias of ST7-OT3.
        ("DIFF6", -1, "ambiguous"),  # Once SEPTIN1, and once SEPTIN2.
        ("ENSG00000004866", 7982, "Ensembl ID"),
        ("ENSGR0000182378.8", 55344, "Ensembl ID"),
        ("ENSG00000182378.15_PAR_Y", 55344, "Ensembl ID"),
        *((date, 4735, "date") for date in ("2-Sep", "02-sep", "Sep-02", "2019-09-02", "41154", "X2.Sep", "2-Sep-1")),
        ("5-Mar", 54708, "date"),
        ("15-Sep", 9403, "date"),
        ("1-Dec", 50514, "date"),
        ("1-Mar", -1, "ambiguous"),
        ("2-Mar", 51257, "date"),  # MARCH2, as MARC2 is present.
        ("AL627309.1", -1, "unknown"),
        *((missing, -1, "unknown") for missing in ("", "nan", "nan-1", "NA", "NA.2")),  # Not SCN11A or XK.
        ("ERCC-00002", -1, "not a gene"),
    ],
)
def test_report_says_how(name, expected, match):
    adata = anndata.AnnData(var=var_of([*SYMBOLS, "PC", "MARC2", name]))
    scp.pp.map_genes(adata)
    assert adata.var[["map_genes_entrez", "map_genes_match"]].iloc[-1].tolist() == [expected, match]


def test_retired_entrez_id_passes_through():
    assert gene_table("human").rows_of(np.array([388813]))[0] == -1
    assert entrez(["7157", "60", "388813"]) == [TP53, ACTB, 388813]


def test_repeated_ids_made_unique():
    assert entrez(["7157", "60", "60-1"]) == [TP53, ACTB, ACTB]
    assert entrez([*ENSEMBL, ENSEMBL[0] + "-1"]) == [*THREE, TP53]


@pytest.mark.parametrize("numbers", [range(60000), range(1, 20001), range(3, 30000, 4), range(50)])
@pytest.mark.parametrize("organism", ["auto", "human", "mouse"])
def test_row_numbers_are_not_entrez_ids(numbers, organism):
    assert set(entrez(map(str, numbers), organism=organism)) == {-1}


def test_retired_mouse_symbol_borrows_a_free_human_gene():
    assert entrez(["Trp53", "Gnb2l1", "Oct4"]) == [TP53, RACK1, POU5F1]
    assert entrez(["Trp53", "Gnb2l1", "Rack1"]) == [TP53, -1, RACK1]


def test_fly_symbols_that_differ_by_case():
    delta, dorsal, neither, *_ = entrez(["Dl", "dl", "DL", "Act5C", "CG1674", "JYalpha", "alphaTub84B"])
    assert human_symbols(np.array([delta]))[0] == "DLL1"
    assert dorsal != delta
    assert neither == -1


@pytest.mark.parametrize(
    "columns",
    [
        {"gene_ids": ENSEMBL},
        {"feature_name": pd.Categorical(SYMBOLS)},
        {"Entrez": THREE},
        {"entrez_id": [7157.0, 60.0, 2597.0]},
        {"whatever": SYMBOLS, "chromosome": ["X", "X", "X"]},
        {"gene_ids": [ENSEMBL[0], None, None], "symbol": [None, "ACTB", "GAPDH"]},
    ],
    ids=lambda columns: ",".join(columns),
)
def test_identifiers_in_a_column(columns):
    var = var_of(["0", "1", "2"], n_cells=[5460, 7080, 10399], **columns)
    assert map_genes(var).entrez.tolist() == THREE
    assert map_genes(var).symbols.tolist() == SYMBOLS


def test_named_column_wins():
    var = var_of(SYMBOLS, mine=SYMBOLS[::-1])
    assert map_genes(var).entrez.tolist() == THREE
    assert map_genes(var, gene_symbols="mine").entrez.tolist() == THREE[::-1]
    with pytest.raises(KeyError, match="which have: mine"):
        map_genes(var, gene_symbols="other")


def test_column_out_of_order_is_ignored(human_names):
    ids = map_genes(var_of(human_names)).entrez
    assert (map_genes(var_of(human_names, entrez=ids[::-1])).entrez == ids).all()


def test_features_that_are_not_genes():
    genes = ["ERCC1", "ERCC6L2", "CITED2", "ADTRP", "MT-CO1", "NKX2-1", "RP11-34P13.7", "2019-09-02", "BLNK"]
    others = ["ERCC-00002", "GRCh38_ERCC.00130", "SIRV101", "chr1:100-2000", "chrX-1000-2000", "1_100_2000"]
    others += ["CD3_TotalSeqB", "CD4-ADT", "HTO_1", "NegControlProbe_00042", "__no_feature", "N_unmapped"]
    assert is_gene(var_of(genes + others)).tolist() == [True] * len(genes) + [False] * len(others)
    types = ["Gene Expression", "Antibody Capture", "CRISPR Guide Capture", "Peaks", None]
    var = var_of(["CD4", "CD4-1", "TP53", "ACTB", "GAPDH"], feature_types=pd.Categorical(types))
    assert map_genes(var).entrez.tolist() == [920, -1, -1, -1, GAPDH]
    biotypes = var_of("ABC", feature_type=["protein_coding", "lncRNA", "synthetic"])
    assert is_gene(biotypes).tolist() == [True, True, False]


@pytest.mark.parametrize("column", ["Type", "feature.types", "feature_types-0"])
def test_feature_types_under_other_names(column):
    var = var_of(["CD4", "CD14"], **{column: ["Gene Expression", "Antibody Capture"]})
    assert is_gene(var).tolist() == [True, False]
    assert is_gene(var_of(["CD4", "CD14"], type=["protein", "control"])).all()


@pytest.mark.parametrize("column", ["_index", "feature_name", "Symbol"])
def test_spike_ins_among_numbered_features(column):
    assert is_gene(var_of("012", **{column: ["ERCC1", "ERCC-00002", None]})).tolist() == [True, False, True]


@pytest.mark.parametrize("organism", [name for name in ORGANISMS if name != "human"])
def test_every_organism_is_told_by_each_identifier(organism):
    table = gene_table(organism)
    rng = np.random.default_rng(0)
    for names in (table.symbols[table.symbols != ""], list(table.lookup("ensembl")), table.entrez[table.entrez > 0]):
        genes = map_genes(var_of(rng.choice(names, 1500, replace=False).astype(str)))
        assert genes.organism == organism
        assert (genes.entrez > 0).mean() > 0.7


@pytest.mark.parametrize("case", [str, str.upper, str.lower, str.capitalize])
def test_case_does_not_decide_the_organism(case, mouse_names, human_names):
    for names, organism in ((mouse_names, "mouse"), (human_names, "human")):
        genes = map_genes(var_of(map(case, names)))
        assert genes.organism == organism
        assert genes.entrez.tolist() == entrez(names)


@pytest.mark.parametrize("name", ["mouse", "Mus musculus", "mus_musculus", "mmusculus", "NCBITaxon:10090", 10090])
def test_ways_to_name_an_organism(name):
    assert map_genes(var_of(["ACTB", "GAPDH"]), organism=name).organism == "mouse"


def test_stated_organism_settles_only_what_names_do_not():
    def read(names, **slots):
        adata = anndata.AnnData(var=var_of(names), **slots)
        return map_genes(adata.var, stated_organism=stated_organism(adata)).organism

    macaque = {"organism_ontology_term_id": "NCBITaxon:9544"}
    assert read(SYMBOLS, uns=macaque) == "macaque"
    assert read(SYMBOLS, obs=pd.DataFrame({"organism": ["Sus scrofa"] * 2}, index=["a", "b"])) == "pig"
    assert read(ENSEMBL, uns=macaque) == "human"
    assert read(SYMBOLS, uns={"organism": "Mus musculus"}) == "human"
    with pytest.warns(UserWarning, match=r"Callithrix jacchus.*orthologs="):
        assert read(SYMBOLS, uns={"organism": "Callithrix jacchus"}) == "human"


def test_organism_errors_and_warnings(mouse_names):
    with pytest.raises(ValueError, match=r"organism 'axolotl'.*orthologs="):
        entrez(SYMBOLS, organism="axolotl")
    with pytest.warns(UserWarning, match="look like mouse"):
        entrez(mouse_names, organism="human")
    marmoset = var_of([f"ENSCJAG{i:011}" for i in range(3)], feature_name=SYMBOLS)
    with pytest.raises(ValueError, match=r"ENSCJAG.*orthologs="):
        map_genes(marmoset)
    assert map_genes(marmoset, organism="human").entrez.tolist() == THREE


@pytest.mark.parametrize("n_pairs", [500, 2000, 3000, 4000])
@pytest.mark.parametrize("spelling", ["GRCh38_G{:d} mm10___G{:d}", "ENSG{:011} ENSMUSG{:011}"])
def test_genomes_whose_genes_alternate_are_refused(spelling, n_pairs):
    with pytest.raises(ValueError, match="more than one genome"):
        entrez([name for i in range(n_pairs) for name in spelling.format(i, i).split()])


def test_mixed_genomes_are_refused(mouse_names, human_names):
    for human, mouse in (("GRCh38_", "mm10___"), ("hg19-", "mm10-"), ("human_", "mouse_"), ("", "")):
        with pytest.raises(ValueError, match="each organism by itself"):
            entrez([human + name for name in human_names] + [mouse + name for name in mouse_names])
    with pytest.raises(ValueError, match="ENSG and ENSMUSG"):
        entrez(ENSEMBL + MOUSE_ENSEMBL)
    with_virus = ["GRCh38_____" + name for name in human_names] + ["SARSCoV2___N", "SARSCoV2___S"]
    assert entrez(with_virus) == [*entrez(human_names), -1, -1]


AXOLOTL = ["AMEX01", "AMEX02", "AMEX03", "AMEX04", "AMEX05"]
PAIRS = pd.DataFrame({"gene": [*AXOLOTL[:4], "AMEX04"], "orthologue": [*SYMBOLS, "SOX2", "SOX3"]})


@pytest.mark.parametrize(
    "orthologs",
    [
        PAIRS,
        PAIRS[["orthologue", "gene"]],
        PAIRS.set_index("gene"),
        PAIRS.set_index("gene")["orthologue"],
        dict(zip(AXOLOTL, [*THREE, [6657, 6658], None], strict=True)),
        pd.DataFrame({"Gene name": SYMBOLS[::-1], "Gene ID": AXOLOTL[:3], "Human gene stable ID": ENSEMBL}),
    ],
)
def test_own_orthologue_table(orthologs):
    assert entrez(AXOLOTL, orthologs=orthologs) == [*THREE, -1, -1]


def test_own_orthologue_file_and_errors(tmp_path):
    PAIRS.to_csv(tmp_path / "pairs.csv")
    genes = map_genes(var_of(AXOLOTL), orthologs=tmp_path / "pairs.csv", organism="axolotl")
    assert (genes.organism, genes.entrez.tolist()) == ("axolotl", [*THREE, -1, -1])
    with pytest.raises(ValueError, match="holds the data's genes"):
        entrez(["x", "y"], orthologs=PAIRS)
    with pytest.raises(ValueError, match="holds human"):
        entrez(AXOLOTL, orthologs={"AMEX01": "nothing"})


def test_caches_follow_the_names_and_not_the_object():
    var = var_of(SYMBOLS, feature_types="Gene Expression")
    assert map_genes(var).entrez.tolist() == THREE
    var.index = SYMBOLS[::-1]
    assert map_genes(var).entrez.tolist() == THREE[::-1]
    var["feature_types"] = ["Gene Expression", "Antibody Capture", "Gene Expression"]
    assert map_genes(var).entrez.tolist() == [GAPDH, -1, TP53]


def test_order_of_genes_does_not_matter(mouse_names):
    order = np.random.default_rng(0).permutation(len(mouse_names))
    assert entrez(np.array(mouse_names)[order]) == np.array(entrez(mouse_names))[order].tolist()


def test_report_survives_saving_and_changes_no_later_mapping(intestine, tmp_path):
    before = map_genes(intestine.var).entrez
    assert "map_genes" in scp.pp.map_genes(intestine, copy=True).uns
    assert "map_genes" not in intestine.uns
    scp.pp.map_genes(intestine)
    assert (map_genes(intestine.var).entrez == before).all()
    intestine.write_h5ad(tmp_path / "a.h5ad")
    back = anndata.read_h5ad(tmp_path / "a.h5ad")
    table, summary = scp.get.map_genes(back), scp.get.map_genes(back, summary=True)
    assert table.loc["Trp53"].tolist() == [TP53, "TP53", "symbol", True]
    assert table.loc["Gm37988"].isna().tolist() == [True, True, False, False]
    assert (summary["n_features"].sum(), summary["n_in_network"].sum()) == (back.n_vars, table["in_network"].sum())
    assert sum(bar.get_width() for bar in scp.pl.map_genes(back).patches) == back.n_vars
    back.var_names = [f"g{i}x" for i in range(back.n_vars)]
    assert (map_genes(back.var).entrez == -1).all()


def test_report_counts_the_genes_that_are_left_and_needs_no_record(intestine):
    scp.pp.map_genes(intestine)
    three = intestine[:, ["Trp53", "Actb", "Gnb2l1"]].copy()
    joined = anndata.concat([three[:5], three[5:]], merge="same")
    for adata in (three, joined):
        summary = scp.get.map_genes(adata, summary=True)
        assert summary.to_numpy().tolist() == [["symbol", 2, 2], ["human gene of the same name", 1, 1]]
        assert sum(bar.get_width() for bar in scp.pl.map_genes(adata).patches) == 3
    del three.var["map_genes_match"]
    with pytest.raises(KeyError, match=r"scp\.pp\.map_genes again"):
        scp.get.map_genes(three)


def test_report_when_nothing_matches():
    adata = anndata.AnnData(var=var_of(AXOLOTL))
    scp.pp.map_genes(adata)
    assert adata.uns["map_genes"]["params"]["organism"] == "unknown"
    assert scp.get.map_genes(adata)["match"].tolist() == ["unknown"] * 5


def test_gene_sets_in_any_identifiers(tmp_path):
    var = var_of(["Trp53", "Actb", "Gnb2l1", "Xist", "Actb", "Mcm5"])

    def columns(sets):
        return {name: found.tolist() for name, found in match_gene_sets(var, sets).items()}

    for genes in (["Trp53", "Actb"], ["TP53", "ACTB"], THREE[:2], ENSEMBL[:2], MOUSE_ENSEMBL[:2], [22059, 11461]):
        assert columns({"a": genes, "none": []}) == {"a": [0, 1, 4], "none": []}
    assert columns({"old": ["Gnb2l1", "Xist"], "new": ["Rack1"], "case": "XIST"}) == {
        "old": [2, 3],
        "new": [2],
        "case": [3],
    }
    assert columns({"mouse": ["Trp53"], "human": ["TP53", "ACTB"], "ids": ENSEMBL[:1], "numbers": [ACTB]}) == {
        "mouse": [0],
        "human": [0, 1, 4],
        "ids": [0],
        "numbers": [1, 4],
    }
    assert columns("cell_cycle") == {"G1/S": [5], "G2/M": []}
    assert columns("HALLMARK_P53_PATHWAY") == {"HALLMARK_P53_PATHWAY": [0, 2]}
    (tmp_path / "a.gmt").write_bytes(b"\xef\xbb\xbfone\tMCM5\tTP53\t\r\n\r\ntwo\t\tRACK1\tMCM5\r\n")
    assert columns(tmp_path / "a.gmt") == {"one": [0], "two": [2, 5]}
    (tmp_path / "b.gmt").write_text("one,,TP53\n")
    with pytest.raises(ValueError, match=r"Line 1 of b.gmt has no tabs"):
        columns(tmp_path / "b.gmt")
    with pytest.raises(FileNotFoundError, match="hallmark"):
        columns("halmark")


def test_gene_sets_in_own_names_need_no_table():
    var = var_of(f"ENSCJAG{i:011}.1" for i in range(4))
    assert match_gene_sets(var, {"a": ["ENSCJAG00000000002"]})["a"].tolist() == [2]


@pytest.mark.parametrize(
    ("name", "organism"),
    [
        *((name, "mouse") for name in ("embryo_deng", "esc_mef_islam", "intestine_grun", "marrow_grun")),
        ("pancreas_bastidas", "mouse"),
        *((name, "human") for name in ("cardio_gong", "cellxgene_liver_b", "cortex_camp", "embryo_yan", "esc_chu")),
        *(
            (name, "human")
            for name in ("myoblast_trapnell", "pbmc_zheng", "bulk_breast_vantveer", "bulk_ovarian_gse19829")
        ),
    ],
)
@pytest.mark.filterwarnings("ignore:Variable names are not unique")
def test_real_data_map_under_defaults(shared, name, organism):
    matched = match_network(anndata.read_h5ad(shared(f"data/{name}.h5ad"), backed="r").var)
    assert matched.provenance["organism"] == organism
    assert len(matched.component.ids) > 6000
