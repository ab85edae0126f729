"""Score Entropy Sorting on the simulated data, for the tests and the benchmark."""

import numpy as np
from sklearn.decomposition import PCA
from sklearn.metrics import precision_recall_curve, silhouette_score


def paper_scores(adata):
    """The paper's four percentages, for the cycle that FFAVES returned. It must have kept its cycles."""
    region = np.ix_(adata.obs["single"], adata.var["structured"])
    names = "truth", "leak", "ffaves", "ffaves_corrections", f"ffaves_cycle_{adata.uns['ffaves']['cycle']}"
    truth, leak, corrected, changed, flags = (adata.layers[name].toarray()[region] for name in names)
    false_positives, carried = flags & 2 > 0, flags & 16 > 0
    found, missed = (truth & (changed != 0)).sum(), (truth & (changed == 0) & (corrected == 0)).sum()
    return {
        "FN precision": 100 * truth[carried].mean(),
        "FN recall": 100 * found / (found + missed),
        "FP precision": 100 * leak[false_positives & (leak | truth)].mean(),
        "FP recall": 100 * false_positives[leak].mean(),
    }


def precision_at(recall, weights, structured):
    precisions, recalls, _ = precision_recall_curve(structured, np.nan_to_num(weights, nan=-1e9))
    return precisions[recalls >= recall].max()


def silhouettes(adata, layer):
    """Of the types, and of the batches within each type, in ten components of the single cells."""
    cells = adata[adata.obs["single"]]
    points = PCA(10, random_state=0).fit_transform((cells.X if layer is None else cells.layers[layer]).toarray())
    types, batches = cells.obs["type"].to_numpy(), cells.obs["batch"].to_numpy()
    within = [silhouette_score(points[types == name], batches[types == name]) for name in set(types)]
    return {"type": silhouette_score(points, types), "batch": np.mean(within)}
