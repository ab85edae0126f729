"""How far a group's mean moves, in classes, under artefacts and with genes missing."""

from collections.abc import Callable
from functools import cache, partial

import artefacts as simulate
import numpy as np
import pandas as pd
from anndata import AnnData
from cells import score_cells
from check_accuracy import Tables
from genes import as_shares, genes_with_orthologue, human_entrez, measured_genes, on_model_genes
from left_out import model_without
from studies import ranked_sets
from train import NUCLEAR_SOURCE

from scpotency._core.scores.potency import CLASSES, coverage

MIN_GROUP = 20  # The mean of fewer cells moves by chance.
Artefact = Callable[[AnnData], AnnData]


def artefacts() -> Tables:
    """Apply each artefact to every set."""
    rng = np.random.default_rng(0)
    cases: dict[str, tuple[float, Artefact]] = {
        "quarter": (0.1, lambda adata: AnnData(simulate.thinned(adata.X, 0.25, rng), var=adata.var)),
        "haemoglobin": (0.1, partial(simulate.spiked, symbols=simulate.HAEMOGLOBIN, share=0.3)),
        "immunoglobulin": (0.1, partial(simulate.spiked, symbols=simulate.IMMUNOGLOBULIN, share=0.3)),
        "mitochondrial": (0.1, partial(simulate.spiked, symbols=simulate.MITOCHONDRIAL, share=0.2)),
        "Flex": (0.1, simulate.as_flex),
        "15% absent": (0.25, partial(simulate.with_absent_genes, share=0.15, rng=rng)),
        "nuclei, fetal": (0.25, partial(simulate.as_nuclei, source=NUCLEAR_SOURCE)),
        "nuclei, heart": (0.25, partial(simulate.as_nuclei, source="heart_litvinukova2020")),
    }
    moves = pd.DataFrame({case: _changes(artefact)["move"] for case, (_, artefact) in cases.items()})
    yield "Largest move of a group's mean in each set, in classes", moves.groupby("set", sort=False).max()
    targets = pd.Series({case: target for case, (target, _) in cases.items()})
    summary = {"target": targets, "mean": moves.mean(), "largest": moves.max(), "share met": (moves < targets).mean()}
    yield f"Moves of all {len(moves)} groups of {MIN_GROUP} cells or more", pd.DataFrame(summary)


def missing_genes() -> Tables:
    """Relate coverage to the error of the scale, for the rule that withholds classes."""
    rng = np.random.default_rng(0)
    cases: dict[str, Artefact] = {"as given": lambda adata: adata}
    for share in (0.15, 0.3, 0.5, 0.7, 0.9):
        cases[f"{share:.0%} absent"] = partial(simulate.with_absent_genes, share=share, rng=rng)
    for count in (5000, 2000, 500):
        cases[f"{count} most variable"] = partial(_most_variable, count=count)
    for organism in ("rat", "pig", "opossum", "chicken", "xenopus", "zebrafish", "fly", "worm"):
        cases[f"genes of {organism}"] = partial(_with_orthologue, organism=organism)
    rows = {}
    for case, artefact in cases.items():
        changes = _changes(artefact)
        by_set = changes.groupby("set").first()
        rows[case] = {
            "least coverage": by_set["coverage"].min(),
            "median coverage": by_set["coverage"].median(),
            "mean move": changes["move"].mean(),
            "90% move": changes["move"].quantile(0.9),
            "Spearman": by_set["spearman"].mean(),
        }
    yield "With genes missing: coverage, moves in classes, and the known order", pd.DataFrame(rows).T


def _changes(artefact: Artefact) -> pd.DataFrame:
    tables = {}
    for name, original in ranked_sets().items():
        adata, before = _baseline(name)
        changed = artefact(adata)
        after = score_cells(model_without(name), on_model_genes(changed))["potency"].set_axis(original.obs_names)
        groups = (after - before).groupby(original.obs["label"], observed=True)
        moves = groups.mean()[groups.size() >= MIN_GROUP].abs() * len(CLASSES)
        tables[name] = moves.to_frame("move").assign(
            coverage=coverage(model_without(name), measured_genes(changed)),
            spearman=after.corr(original.obs["potency_rank"], method="spearman"),
        )
    return pd.concat(tables, names=["set"])


@cache
def _baseline(name: str) -> tuple[AnnData, np.ndarray]:
    adata = simulate.with_human_symbols(ranked_sets()[name])
    return adata, score_cells(model_without(name), on_model_genes(adata))["potency"].to_numpy()


def _most_variable(adata: AnnData, count: int) -> AnnData:
    """Keep the genes whose logged values are most dispersed, among those seen in a few cells."""
    logs = (1e4 * as_shares(adata.X)).log1p()
    means = logs.mean(axis=0)
    dispersions = (logs.power(2).mean(axis=0) - means**2) / (means + 0.01)
    return adata[:, np.argsort(-dispersions)[:count]]


def _with_orthologue(adata: AnnData, organism: str) -> AnnData:
    return adata[:, np.isin(human_entrez(adata.var), genes_with_orthologue(organism))]
