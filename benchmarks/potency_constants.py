"""Choose the potency score's constants with one data set left out, and score that set with them.

The form of the score was found on these same sets, so this corrects for the constants alone.
"""

import logging
import warnings
from functools import partial
from itertools import product

import numpy as np
import pandas as pd
from potency_panel import print_table, ranked_sets, spearman, with_means
from scipy import sparse

from scpotency._core.geometry.neighbor_means import average, fit_projection, log_rows, tapered_graph
from scpotency._core.scores.potency import DRAW, POWER, WALK_ON, closeness, expected_draw, gene_weights
from scpotency._genes.families import HISTONES, HISTONES_AND_POLYMERASES, POLYMERASES, family_nodes
from scpotency._network.on_network import read_on_network
from scpotency.tl._potency import GRAPH_TARGET_SUM, N_NEIGHBORS, N_STEPS, anchored_network

ANCHORS = {"histones": HISTONES, "polymerases": POLYMERASES, "both": HISTONES_AND_POLYMERASES}
WALKS, POWERS, DRAWS, STEPS = (0.5, 0.7, 0.85), (1, 2, 3, 4), (50, 100, 200, 400), (0, 2, 4)


def correlations(adata):
    """Return the Spearman correlation under every choice of constants."""
    data = read_on_network(adata, target_sum=GRAPH_TARGET_SUM)
    nodes, adjacency, _ = anchored_network(data)
    blocks = list(data.expression.map(lambda block: block))
    logs = sparse.vstack([log_rows(np.ones(adata.n_obs, dtype=bool), block) for block in blocks], format="csr")
    points = np.vstack(list(map(fit_projection(logs), blocks)))
    graph = tapered_graph(points, min(N_NEIGHBORS, adata.n_obs // 4), n_jobs=1)
    found = {}
    for anchors, walk in product(ANCHORS, WALKS):
        near = closeness(adjacency, family_nodes(data.network.shared, adata.var, ANCHORS[anchors]), walk)
        for power, size in product(POWERS, DRAWS):
            scores = np.hstack(list(map(partial(expected_draw, nodes, gene_weights(near, power), size), blocks)))[0]
            for steps in STEPS:
                found[anchors, walk, power, size, steps] = spearman(average(graph, scores, steps), adata)
    return found


def main():
    warnings.simplefilter("ignore")
    logging.getLogger("scpotency").setLevel(logging.WARNING)
    grid = pd.DataFrame({name: correlations(adata) for name, adata in ranked_sets()})
    chosen = {name: grid.drop(columns=name).mean(axis=1).idxmax() for name in grid}
    table = {
        "Default": grid.loc["both", WALK_ON, POWER, DRAW, N_STEPS],
        "Left out": pd.Series({name: grid.loc[choice, name] for name, choice in chosen.items()}),
        "Median of the grid": grid.median(),
    }
    print_table(f"Spearman correlation under {len(grid)} choices of constants", with_means(pd.DataFrame(table)), 3)
    print("\nChosen without each set: anchors, walk, power, draw, steps\n")
    for name, choice in chosen.items():
        print(f"- {name}: {', '.join(map(str, choice))}")


if __name__ == "__main__":
    main()
