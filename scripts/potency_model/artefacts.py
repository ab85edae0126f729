"""Technical artefacts, simulated on real cells."""

import anndata
import numpy as np
import pandas as pd
from anndata import AnnData
from genes import human_entrez, human_genes, model_genes
from nuisance import nuclear_enrichment
from scipy import sparse
from studies import labelled_profiles

HAEMOGLOBIN = ["HBB", "HBA1", "HBA2"]
IMMUNOGLOBULIN = ["IGKC", "IGHG1", "IGHA1", "IGLC2", "JCHAIN"]
MITOCHONDRIAL = ["MT-CO1", "MT-CO2", "MT-CO3", "MT-ND4", "MT-ATP6"]
_NOT_IN_FLEX = r"M?RP[LS].*|HLA-.*"


def with_human_symbols(adata: AnnData) -> AnnData:
    """Keep the features that have a human gene, under its name, so that one artefact fits any species."""
    symbols = human_genes()["symbol"].reindex(human_entrez(adata.var)).to_numpy()
    known = pd.notna(symbols)
    values = sparse.csr_array(adata.X, dtype=np.float32)[:, known]
    return AnnData(values, var=pd.DataFrame(index=symbols[known]))


def thinned(counts: sparse.csr_array, kept: float | np.ndarray, rng: np.random.Generator) -> sparse.csr_array:
    """Keep each molecule with one chance, or with one for each cell."""
    chances = np.repeat(np.broadcast_to(kept, counts.shape[0]), np.diff(counts.indptr))
    thin = counts.copy()
    thin.data = rng.binomial(counts.data.round().astype(int), chances).astype(np.float32)
    thin.eliminate_zeros()
    return thin


def spiked(adata: AnnData, symbols: list[str], share: float) -> AnnData:
    """Add transcripts of some genes, as this share of each cell's new total."""
    added = adata.X.sum(axis=1) * share / (1 - share)
    values = np.outer(added, np.full(len(symbols), 1 / len(symbols))).round()
    extra = AnnData(sparse.csr_array(values, dtype=np.float32), var=pd.DataFrame(index=symbols))
    return anndata.concat([adata, extra], axis="var")


def as_flex(adata: AnnData) -> AnnData:
    """Drop the genes that 10x Flex has no probes for."""
    return adata[:, ~adata.var_names.str.fullmatch(_NOT_IN_FLEX)]


def with_absent_genes(adata: AnnData, share: float, rng: np.random.Generator) -> AnnData:
    """Drop genes at random."""
    return adata[:, rng.random(adata.n_vars) >= share]


def as_nuclei(adata: AnnData, source: str) -> AnnData:
    """Scale each gene by its enrichment in a source of real nuclei."""
    factors = pd.Series(nuclear_enrichment(labelled_profiles(), source), model_genes())
    factors = factors.reindex(human_entrez(adata.var), fill_value=1).to_numpy()
    return AnnData(adata.X @ sparse.diags_array(factors), var=adata.var)
