"""Pack the embedded resources from their source tables. The same tables give the same bytes.

Usage: python scripts/build_resources.py SOURCE_FOLDER [OUTPUT_FOLDER]
THIRD_PARTY_NOTICES.md says where each table comes from.
"""

import argparse
from pathlib import Path

import anndata
import numpy as np
import pandas as pd
from scipy import sparse

from scpotency.datasets._networks import EMBEDDED_NETWORKS, Network, network_members
from scpotency.datasets._organisms import ORGANISMS
from scpotency.datasets._packing import RESOURCES, pattern_members, write_pack


def read_table(path: Path) -> pd.DataFrame:
    return pd.read_csv(path, sep="\t", dtype=str, keep_default_na=False)


def as_integers(column: pd.Series) -> np.ndarray:
    return column.replace("", "0").astype(np.int64).to_numpy()


def name_rows(lists: pd.Series) -> pd.DataFrame:
    """One line for each upper-case name in a column of |-separated lists, with its gene's row."""
    names = lists.str.upper().str.split("|").explode()
    return names[names != ""].rename_axis("row").reset_index(name="name").drop_duplicates()


def lookup_members(kind: str, names: pd.DataFrame, target: np.ndarray) -> dict:
    """A name is ambiguous when its genes lead to different human genes."""
    ambiguous = names.assign(target=target[names.row]).groupby("name").target.transform("nunique") > 1
    clear = names[~ambiguous].drop_duplicates("name")
    return {
        kind: clear.name.tolist(),
        f"{kind}_row": clear.row.to_numpy(),
        f"{kind}_ambiguous": sorted(set(names.name[ambiguous])),
    }


def symbol_members(symbols: pd.Series, target: np.ndarray) -> dict:
    ambiguous = lookup_members("symbol", name_rows(symbols), target)["symbol_ambiguous"]
    cased = symbols.str.upper().isin(ambiguous) & ~symbols.duplicated(keep=False)
    return {"symbol": symbols.tolist(), "symbol_ambiguous": ambiguous, "cased_row": np.flatnonzero(cased)}


def human_members(genes: pd.DataFrame) -> dict:
    entrez = as_integers(genes.entrez)
    symbols = set(genes.symbol.str.upper())
    previous, aliases = name_rows(genes.previous_symbols), name_rows(genes.aliases)
    previous = previous[~previous.name.isin(symbols)]
    aliases = aliases[~aliases.name.isin(symbols | set(previous.name)) & ~aliases.name.str.isdecimal()]
    # A pseudogene that inherited its parent's alias does not make it ambiguous: OCT4 is POU5F1, not POU5F1P3.
    owner = pd.Series(genes.symbol.to_numpy()[aliases.row], index=aliases.index)
    parent = owner.str.extract(r"(.+)P\d+$")[0].where(genes.protein_coding.to_numpy()[aliases.row] == "0")
    aliases = aliases[~(aliases.name + "|" + parent).isin(aliases.name + "|" + owner)]

    # An Ensembl ID that is also listed for a read-through or an unnamed locus belongs to the approved coding gene.
    ensembl = name_rows(genes.ensembl)
    standing = (2 * (genes.source == "HGNC") + (genes.protein_coding == "1")).to_numpy()
    ensembl = ensembl.assign(standing=standing[ensembl.row])
    ensembl = ensembl[ensembl.standing == ensembl.groupby("name").standing.transform("max")]
    return {
        "entrez": entrez,
        **symbol_members(genes.symbol, entrez),
        **lookup_members("previous", previous, entrez),
        **lookup_members("alias", aliases, entrez),
        **lookup_members("ensembl", ensembl, entrez),
    }


def best_orthologues(pairs: pd.DataFrame) -> pd.DataFrame:
    """One row a gene, with its best-supported human gene. A tie goes to that of the same name, or to none."""
    gene = ["symbol", "entrez", "ensembl"]
    merit = 2 * pairs.support_n.astype(int) + (pairs.symbol.str.upper() == pairs.human_symbol.str.upper())
    best = pairs[merit == merit.groupby([pairs[column] for column in gene]).transform("max")]
    genes = best.groupby(gene).human_entrez.agg(["first", "nunique"]).reset_index()
    genes["human"] = genes["first"].where(genes["nunique"] == 1, "")
    # A gene that is listed with its IDs of two assemblies gets one row.
    named = genes.symbol.where(genes.symbol != "", genes.ensembl).rename("name")
    listed = (genes.ensembl + "|").groupby([named, genes.symbol, genes.entrez, genes.human]).sum()
    return listed.str.removesuffix("|").reset_index()


def species_members(genes: pd.DataFrame) -> dict:
    human = as_integers(genes.human)
    return {
        "entrez": as_integers(genes.entrez),
        "human": human,
        **symbol_members(genes.symbol, human),
        **lookup_members("ensembl", name_rows(genes.ensembl), human),
    }


def gene_set_members(source: Path) -> dict:
    sets = []
    for collection in ("hallmark", "stemness"):
        for line in (source / f"{collection}.entrez.gmt").read_text().splitlines():
            name, _, *genes = line.split("\t")
            sets.append((collection, name, genes))
    for phase, genes in read_table(source / "cell_cycle_tirosh2016.tsv").groupby("phase").entrez:
        sets.append(("cell_cycle", phase, genes))
    sets.append(("transcription_factors", "transcription_factors", read_table(source / "tfs_go.tsv").entrez))
    members = [np.unique(np.array(genes, dtype=np.int64)) for *_, genes in sets]
    return {
        "collection": [collection for collection, *_ in sets],
        "name": [name for _, name, _ in sets],
        "size": np.array([len(genes) for genes in members]),
        "entrez": np.concatenate(members),
    }


def intestine_members(source: Path) -> dict:
    adata = anndata.read_h5ad(source / "intestine_moor.h5ad")
    counts = sparse.csr_array(adata.X).sorted_indices()
    return {
        "cells": adata.obs_names.tolist(),
        "genes": adata.var_names.tolist(),
        "zones": adata.obs["label"].tolist(),
        "tsne": [f"{x:.9g} {y:.9g}" for x, y in adata.obsm["X_tsne"]],
        "counts": counts.data,
        **pattern_members(counts),
    }


def build(source: Path, output: Path) -> None:
    packs = {"gene_sets": gene_set_members(source), "intestine": intestine_members(source)}
    for name in EMBEDDED_NETWORKS:
        edges = pd.read_csv(source / f"net_{name}.tsv.gz", sep="\t").to_numpy()
        ids, ends = np.unique(edges, return_inverse=True)
        packs[f"network_{name}"] = network_members(Network.from_edges(ids, *ends.reshape(-1, 2).T))

    human = read_table(source / "human_genes.tsv.gz")
    packs["genes_human"] = human_members(human)
    human_names = set(name_rows(human.symbol + "|" + human.previous_symbols + "|" + human.aliases).name)
    pairs = dict(list(read_table(source / "orthologs.tsv.gz").groupby("taxon_id")))
    packs["species_specific_symbols"] = {}
    for name, organism in ORGANISMS.items():
        if name != "human":
            genes = best_orthologues(pairs[str(organism.taxon)])
            packs[f"genes_{name}"] = species_members(genes)
            symbols = set(name_rows(genes.symbol).name)
            with_orthologue = human.symbol[human.entrez.isin(genes.human[genes.symbol != ""])]
            packs["species_specific_symbols"][name] = sorted(symbols - human_names)
            packs["species_specific_symbols"][f"human_not_{name}"] = sorted(set(with_orthologue.str.upper()) - symbols)

    output.mkdir(parents=True, exist_ok=True)
    for name, members in packs.items():
        write_pack(output / f"{name}.zip", members)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("source", type=Path)
    parser.add_argument("output", type=Path, nargs="?", default=RESOURCES)
    arguments = parser.parse_args()
    build(arguments.source, arguments.output)


if __name__ == "__main__":
    main()
