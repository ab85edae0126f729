"""Precision and recall of lineage edges against the known orders, with each study left out of the potency model.

A node stands for its commonest label. An edge between two labels is right if the source's is a known ancestor of the
target's, so an edge between siblings is wrong. Edges within one label, or with a label of unknown rank, cannot be
judged and are counted apart. Recall is the share of the known steps from parent to child that have an edge.
"""

import argparse
import logging
import sys
import warnings
from collections import Counter
from itertools import pairwise, product
from pathlib import Path
from unittest import mock

import networkx as nx
import pandas as pd
from clusters import DEVELOPMENT

import scpotency as scp

sys.path.insert(0, str(Path(__file__).parents[1] / "scripts" / "potency_model"))
from left_out import model_without
from studies import ranked_sets

# Model-labelled. In the other sets each rank gives rise to the next.
BRANCHES = {
    "pancreas_bastidas": {
        "Ductal": ["Ngn3 low EP"],
        "Ngn3 low EP": ["Ngn3 high EP"],
        "Ngn3 high EP": ["Pre-endocrine"],
        "Pre-endocrine": ["Alpha", "Beta", "Delta", "Epsilon"],
    },
    "marrow_baccin": {
        "LMPPs": ["Ery/Mk prog.", "Gran/Mono prog.", "pro-B"],
        "Ery/Mk prog.": ["Erythroblasts"],
        "Gran/Mono prog.": ["Mono prog.", "Neutro prog."],
        "Neutro prog.": ["Neutrophils"],
    },
}
RUNS = {
    "Default": {"score": "potency"},
    "Default, on the labels": None,
    "Signalling entropy": {"score": "signalling_entropy"},
    "SCENT's settings": {"score": "signalling_entropy", "n_clusters": range(2, 10), "threshold": 0.1},
}


def known_steps(name, obs):
    if name in BRANCHES:
        return nx.DiGraph(BRANCHES[name])
    by_rank = [set(cells["label"]) for _, cells in obs.groupby("potency_rank")]
    return nx.DiGraph([step for lower, higher in pairwise(by_rank) for step in product(higher, lower)])


def labelled_edges(adata, options):
    adata = adata.copy()
    if options is None:
        scp.tl.landmark_graph(adata, landmarks="label", score="potency")
    else:
        scp.tl.scent(adata, **options)
    nodes = adata.obs["label" if options is None else "landmark"]
    label = adata.obs["label"].groupby(nodes, observed=True).agg(lambda labels: labels.mode()[0])
    return [(label[edge.source], label[edge.target]) for edge in scp.get.landmark_graph(adata).itertuples()]


def judge(source, target, steps):
    if source == target:
        return "within a label"
    if source not in steps or target not in steps:
        return "unranked"
    return "right" if nx.has_path(steps, source, target) else "wrong"


def measure(name):
    adata = ranked_sets()[name].copy()
    steps = known_steps(name, adata.obs)
    with mock.patch("scpotency._potency.on_model.potency_model", return_value=model_without(name)):
        scp.tl.potency(adata)  # Stored, it also judges the runs on signalling entropy.
    scp.tl.signalling_entropy(adata, min_genes=0)  # Two sets have no ribosomal genes.
    for run, options in RUNS.items():
        edges = labelled_edges(adata, options)
        verdicts = [judge(*edge, steps) for edge in edges]
        wrong = [" > ".join(edge) for edge, verdict in zip(edges, verdicts, strict=True) if verdict == "wrong"]
        counts = Counter(dict.fromkeys(["right", "wrong", "within a label", "unranked"], 0))
        counts.update(verdicts)
        found = len(set(edges) & set(steps.edges))
        print(f"{name}, {run}: {counts['right']} right, {found} of {steps.size()} steps; wrong: {wrong}", flush=True)
        group = "Development" if name in DEVELOPMENT else "Left out"
        yield {"run": run, "sets": group, **counts, "steps found": found, "steps": steps.size()}


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--development", action="store_true", help="only the sets that the rule was chosen on")
    names = DEVELOPMENT if parser.parse_args().development else ranked_sets()
    logging.getLogger("scpotency").setLevel(logging.WARNING)
    warnings.simplefilter("ignore")
    table = pd.DataFrame(row for name in names for row in measure(name)).groupby(["run", "sets"]).sum()
    table["precision"] = table["right"] / (table["right"] + table["wrong"])
    table["recall"] = table["steps found"] / table["steps"]
    print(table.round(2).to_string())


if __name__ == "__main__":
    main()
