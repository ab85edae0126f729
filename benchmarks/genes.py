"""Time gene mapping and the embedded resources, in a new process and when repeated."""

import subprocess
import sys

from _tools import shared_folder

TIMER = """
import sys, time, anndata, scpotency as scp
map_genes = scp.pp.map_genes
adata = anndata.AnnData(var=anndata.read_h5ad(sys.argv[1], backed="r").var)
for _ in range(2):
    start = time.process_time()
    {call}
    print(time.process_time() - start)
"""

CASES = [
    ("`pp.map_genes`, 19,097 human symbols", "esc_chu", "map_genes(adata)"),
    ("`pp.map_genes`, 23,536 mouse symbols", "marrow_grun", "map_genes(adata)"),
    ("`pp.map_genes`, 33,387 Ensembl IDs with symbols", "cellxgene_liver_b", "map_genes(adata)"),
    ("`datasets.intestine`", "esc_chu", "scp.datasets.intestine()"),
    ("`datasets.ppi_network`", "esc_chu", "scp.datasets.ppi_network()"),
]


def main():
    print("| Call | First, CPU ms | Again, CPU ms |\n|---|---:|---:|")
    for label, name, call in CASES:
        command = [sys.executable, "-c", TIMER.format(call=call), shared_folder() / "data" / f"{name}.h5ad"]
        first, again = map(float, subprocess.run(command, capture_output=True, check=True).stdout.split())
        print(f"| {label} | {1000 * first:.0f} | {1000 * again:.0f} |")


if __name__ == "__main__":
    main()
