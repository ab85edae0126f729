"""How well left-out scores order cells, and place them on the scale."""

from collections.abc import Iterator

import anndata
import numpy as np
import pandas as pd
from cells import score_cells
from genes import on_model_genes, shared_folder
from left_out import left_out_scores, model_without
from scipy import sparse
from sklearn.metrics import roc_auc_score
from studies import labelled_profiles, ranked_sets

from scpotency._core.scores.potency import CLASSES, class_codes

SCORES = ["potency", "smoothed"]
Tables = Iterator[tuple[str, pd.DataFrame]]


def order() -> Tables:
    """Correlate scores with the known order, within each set."""
    rows = {}
    for name in ranked_sets():
        cells = left_out_scores(name)
        ranks = cells["potency_rank"]
        untied = ranks.rank(method="first")
        rows[name] = {
            **cells[SCORES].corrwith(ranks, method="spearman"),
            "best possible": untied.corr(ranks, method="spearman"),
            "share NaN": cells["potency"].isna().mean(),
        }
    table = pd.DataFrame(rows).T
    table.loc["mean"] = table.mean()
    yield "Spearman with the known order (targets 0.70 and 0.74, none negative)", table

    cells = left_out_scores("marrow_baccin")
    cells = cells[cells["label"].isin(["LMPPs", "Erythroblasts"])]
    areas = {score: roc_auc_score(cells["label"] == "LMPPs", cells[score]) for score in SCORES}
    yield "LMPPs above erythroblasts in marrow_baccin", pd.DataFrame(areas, ["AUC"])


def scale() -> Tables:
    """Compare label means with their classes, across sets."""
    cells = pd.concat({name: left_out_scores(name) for name in ranked_sets()}, names=["set"])
    means = cells.groupby(["set", "label"], observed=True)[["level", *SCORES]].mean().dropna()
    taus = {score: _class_weighted_tau(means[score].to_numpy(), means["level"].to_numpy()) for score in SCORES}
    yield "Class-weighted Kendall tau over label means (target 0.82)", pd.DataFrame(taus, ["tau"])
    known = pd.Categorical.from_codes(means["level"].astype(int), CLASSES)
    called = pd.Categorical.from_codes(class_codes(means["potency"].to_numpy()), CLASSES)
    yield (
        "Labels by known class and by the class of their mean",
        pd.crosstab(known, called, rownames=["known"], colnames=["called"]),
    )
    yield "Label means", means.sort_values(["level", "potency"])


def calls() -> Tables:
    """Count the classes given to mature and to progenitor blood cells, and to cell lines."""
    blood = left_out_scores("pbmc_zheng")
    liver = anndata.read_h5ad(shared_folder() / "data" / "cellxgene_liver_b.h5ad").raw.to_adata()
    groups = {
        "pbmc_zheng, mature": blood[blood["label"] != "CD34+"],
        "pbmc_zheng, CD34+": blood[blood["label"] == "CD34+"],
        "cellxgene_liver_b": score_cells(model_without("cellxgene_liver_b"), on_model_genes(liver), smoothed=True),
    }
    shares = {(name, score): _class_shares(cells[score]) for name, cells in groups.items() for score in SCORES}
    yield (
        "Share of cells in each class (targets: 95% of mature cells; most CD34+ oligopotent or above)",
        (pd.DataFrame(shares).T),
    )
    lines = left_out_scores("neural_pollen").groupby("label", observed=True)[SCORES].mean()
    yield "neural_pollen (HL60 and K562 are leukaemias)", lines.sort_values("potency")


def dividing_cells() -> Tables:
    """Set the profiles of dividing mature cells beside blood progenitors, each with its study left out."""
    profiles = labelled_profiles()
    obs = profiles.obs
    is_dividing = obs["cycling"].astype(bool) & (obs["level"] == 0)
    cells = obs[obs["study"].isin(obs.loc[is_dividing, "study"])].copy()
    for study, rows in cells.groupby("study").groups.items():
        scores = score_cells(model_without(study), sparse.csr_array(profiles.shares[rows]))
        cells.loc[rows, "potency"] = scores["potency"].to_numpy()
    yield "Dividing mature cells", cells.loc[is_dividing, ["study", "label", "potency"]].set_index(["study", "label"])
    blood = cells[(cells["lineage"] == "hematopoietic") & ~cells["cycling"].astype(bool)]
    yield "Other blood cells of those studies", blood.groupby(["study", "level"])["potency"].agg(["size", "median"])


def _class_shares(potencies: pd.Series) -> pd.Series:
    counts = np.bincount(class_codes(potencies.to_numpy()) + 1, minlength=len(CLASSES) + 1)
    return pd.Series(counts / len(potencies), ["NaN", *CLASSES])


def _class_weighted_tau(scores: np.ndarray, levels: np.ndarray) -> float:
    """Return tau-b, with each label weighed by 1 / (labels in its class)."""
    weights = 1 / (levels[:, None] == levels).sum(axis=1)
    by_score = np.sign(scores[:, None] - scores)
    by_level = np.sign(levels[:, None] - levels)
    agreement = weights @ (by_score * by_level) @ weights
    return agreement / np.sqrt((weights @ by_score**2 @ weights) * (weights @ by_level**2 @ weights))
