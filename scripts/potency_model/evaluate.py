"""Print the accuracy and robustness of absolute potency, always with the scored study left out.

python scripts/potency_model/evaluate.py
"""

import warnings

import check_accuracy
import check_noise
import check_robustness
import scanpy as sc

CHECKS = [
    check_accuracy.order,
    check_accuracy.scale,
    check_accuracy.calls,
    check_accuracy.dividing_cells,
    check_robustness.artefacts,
    check_robustness.missing_genes,
    check_noise.standard_errors,
    check_noise.shallow_cells,
    check_noise.smoothing,
]


def main() -> None:
    """Run the command."""
    warnings.filterwarnings("ignore", "Variable names are not unique")
    warnings.filterwarnings("ignore", "An input array is constant")  # The smallest panels leave few cells scored.
    warnings.filterwarnings("ignore", ".* too few to score")  # The tables count these cells.
    sc.settings.verbosity = 0
    for check in CHECKS:
        for title, table in check():
            print(f"## {title}\n\n{table.to_string(float_format='{:.3f}'.format)}\n", flush=True)


if __name__ == "__main__":
    main()
