"""List the genes that nearly every cell type expresses well. Joined data sets are told by their absence.

python scripts/potency_model/housekeeping.py src/scpotency/datasets/housekeeping_genes.txt
"""

import argparse
from pathlib import Path

import numpy as np
from genes import model_genes
from studies import labelled_profiles, ranked_sets

N_GENES = 400
PERCENTILE = 3  # A gene is as good as its share in the cell types that have least of it.
MEASURED_IN = 0.8  # Of the profiles.


def main() -> None:
    """Run the command."""
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("output", type=Path)
    output = parser.parse_args().output
    profiles = labelled_profiles()
    is_used = ~profiles.obs["source"].isin(list(ranked_sets()))  # The single cells are kept for testing.
    shares, sources = profiles.shares[is_used], profiles.obs["source"][is_used].to_numpy()
    for source in np.unique(sources):
        rows = sources == source
        shares[np.ix_(rows, ~shares[rows].any(axis=0))] = np.nan  # The study did not measure these.
    is_common = np.isfinite(shares).mean(axis=0) >= MEASURED_IN
    lowest = np.nanpercentile(shares[:, is_common], PERCENTILE, axis=0)
    best = model_genes().to_numpy()[is_common][np.argsort(-lowest, kind="stable")[:N_GENES]]
    np.savetxt(output, np.sort(best), "%d", header="Human Entrez IDs, from scripts/potency_model/housekeeping.py")


if __name__ == "__main__":
    main()
