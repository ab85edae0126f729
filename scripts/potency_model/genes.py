"""The model's genes, and expression matrices on them."""

import os
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd
from anndata import AnnData
from scipy import sparse

from scpotency._core.scores.draw import features
from scpotency._genes import GeneOptions, map_genes
from scpotency.datasets._gene_tables import gene_table

# These families tell of the protocol, the ambient RNA or the donor more than of the cell.
LEFT_OUT = {
    "mitochondrial": r"MT-.*",
    "ribosomal": r"M?RP[LS]\d+[ABCXYL]?\d?L?\d?|RPLP\d|RPSA|FAU|UBA52",
    "haemoglobin": r"HB[ABDEGMQZ]\d?",
    "immunoglobulin": r"IG[HKL][VDJC].*|IGLL\d|JCHAIN",
    "too polymorphic for probes": r"HLA-.*|KIR[23]D.*",
    "histones without a poly(A) tail": r"H1-[1-6]|H2[AB]C\d+|H[34]C\d+",
    "Y-linked": r"DDX3Y|EIF1AY|KDM5D|UTY|USP9Y",
    "induced by dissociation": r"FOSB?|JUN[BD]?|EGR1|ATF3|HSPA1[AB]|DNAJB1|DUSP1|ZFP36|IER[23]",
}


def shared_folder() -> Path:
    """Return the folder with profiles/, data/ and resources/."""
    folder = Path(os.environ.get("SCPOTENCY_SHARED", Path(__file__).parents[3] / "shared"))
    if not folder.exists():
        raise SystemExit("Set SCPOTENCY_SHARED to the folder with profiles/, data/ and resources/.")
    return folder


def human_entrez(var: pd.DataFrame) -> np.ndarray:
    """Return each feature's human Entrez ID, or -1."""
    return map_genes(var, GeneOptions()).entrez


def genes_with_orthologue(organism: str) -> np.ndarray:
    """Return the human Entrez IDs that an organism's genes map to."""
    return gene_table(organism).human


@cache
def human_genes() -> pd.DataFrame:
    """Return the table of human genes, by Entrez ID."""
    path = shared_folder() / "resources" / "human_genes.tsv.gz"
    return pd.read_csv(path, sep="\t", keep_default_na=False, index_col="entrez").sort_index()


@cache
def model_genes() -> pd.Index:
    """Return the Entrez IDs of the protein-coding genes that human and mouse share, less `LEFT_OUT`."""
    table = human_genes()
    is_coding = table["protein_coding"] == 1
    is_shared = table.index.isin(genes_with_orthologue("mouse"))
    is_left_out = table["symbol"].str.fullmatch("|".join(LEFT_OUT.values()))
    return table.index[is_coding & is_shared & ~is_left_out]


def measured_genes(adata: AnnData) -> np.ndarray:
    """Mark the model's genes that are in `var`."""
    return model_genes().isin(human_entrez(adata.var))


def on_model_genes(adata: AnnData) -> sparse.csr_array:
    """Return cells × model genes. Features of one gene are summed, and an absent gene is zero."""
    genes = model_genes().get_indexer(human_entrez(adata.var))
    columns = np.flatnonzero(genes >= 0)
    ones = np.ones(len(columns), np.float32)
    placing = sparse.csr_array((ones, (columns, genes[columns])), (adata.n_vars, len(model_genes())))
    return sparse.csr_array(adata.X, dtype=np.float32) @ placing


def as_shares(values: sparse.csr_array) -> sparse.csr_array:
    """Scale each row to sum to 1."""
    totals = values.sum(axis=1)
    return sparse.diags_array(1 / np.where(totals > 0, totals, 1)) @ values


def dense_features(values: np.ndarray | sparse.csr_array) -> np.ndarray:
    """Return the features that the weights multiply, for rows × model genes."""
    rows = sparse.csr_array(values)
    rows.data = features(rows.indptr, rows.data).astype(np.float32)
    return rows.toarray()
