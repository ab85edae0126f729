"""Read the labelled studies: single cells to test on, and one mean profile a cell type to train on."""

from dataclasses import dataclass
from functools import cache

import anndata
import numpy as np
import pandas as pd
from anndata import AnnData
from genes import as_shares, on_model_genes, shared_folder
from scipy import sparse

import scpotency as scp
from scpotency._core.scores.potency import CLASSES

DEMO = "intestine_moor"  # Never trained on, so that what users first see is a left-out result.
_DEMO_ZONES = ["V6", "V5", "V4", "V3", "V2", "V1", "Crypt"]
_SAME_PAPER = {"intestine_grun": "grun2016", "marrow_grun": "grun2016"}
_LEVELS = {name: level for level, name in enumerate(CLASSES)}
_COLUMNS = ["source", "study", "label", "lineage", "level", "potency_rank", "confidence", "cycling"]


@dataclass(frozen=True)
class Profiles:
    """Each cell type's shares of transcripts on the model's genes, and what is known of it."""

    shares: np.ndarray
    obs: pd.DataFrame

    def without(self, study: str | None) -> "Profiles":
        """Leave out a whole study."""
        kept = (self.obs["study"] != study).to_numpy()
        return Profiles(self.shares[kept], self.obs[kept].reset_index(drop=True))


def study_of(name: str) -> str:
    """Return the study that a set of single cells belongs to."""
    return _SAME_PAPER.get(name, name)


@cache
def ranked_sets() -> dict[str, AnnData]:
    """Return the sets of single cells with a known order, each label's class in `obs["level"]`."""
    sets = {path.stem: anndata.read_h5ad(path) for path in sorted((shared_folder() / "data").glob("*.h5ad"))}
    sets[DEMO] = scp.datasets.intestine()
    sets[DEMO].obs["potency_rank"] = [_DEMO_ZONES.index(zone) for zone in sets[DEMO].obs["label"]]
    classes = pd.read_csv(shared_folder() / "data" / "classes.tsv", sep="\t")
    for name, adata in sets.items():
        known = classes[classes["set"] == name].set_index("label")["known_class"]
        adata.obs["level"] = adata.obs["label"].astype(str).map(known.map(_LEVELS)).astype(float)
    return {name: adata for name, adata in sets.items() if adata.obs["potency_rank"].nunique() > 1}


@cache
def labelled_profiles() -> Profiles:
    """Return every profile that has a class or a rank."""
    sources = pd.read_csv(shared_folder() / "profiles" / "sources.tsv", sep="\t")
    parts = [_read_profiles(name, assay) for name, assay in zip(sources["name"], sources["assay"], strict=True)]
    parts += [_label_means(name, adata) for name, adata in ranked_sets().items() if name != DEMO]
    shares = np.vstack([part.shares for part in parts])
    obs = pd.concat([part.obs[_COLUMNS] for part in parts], ignore_index=True)
    is_labelled = obs[["level", "potency_rank"]].notna().any(axis=1).to_numpy()
    return Profiles(shares[is_labelled], obs[is_labelled].reset_index(drop=True))


def _read_profiles(name: str, assay: str) -> Profiles:
    adata = anndata.read_h5ad(shared_folder() / "profiles" / f"{name}.h5ad")
    values = on_model_genes(adata)
    if assay == "array":  # About half of all genes are silent, so the median intensity is background.
        for row in np.split(values.data, values.indptr[1:-1]):
            row[:] = np.maximum(row - np.median(row), 0)
    levels = adata.obs["known_class"].astype(object).map(_LEVELS).astype(float)
    return Profiles(as_shares(values).toarray(), adata.obs.assign(source=name, level=levels))


def _label_means(name: str, adata: AnnData) -> Profiles:
    codes, labels = pd.factorize(adata.obs["label"])
    members = sparse.csr_array((np.ones(adata.n_obs, np.float32), (codes, np.arange(adata.n_obs))))
    shares = as_shares(members @ as_shares(on_model_genes(adata)))
    obs = adata.obs.groupby("label", observed=True)[["level", "potency_rank"]].first().loc[list(labels)].reset_index()
    obs = obs.assign(source=name, study=study_of(name), lineage=name, confidence="high", cycling=False)
    return Profiles(shares.toarray(), obs)
