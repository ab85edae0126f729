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


def false_hits(n_shuffles):
    """Shuffle the score over real cells, so that no gene follows it, and count the genes that are called."""
    adata, rng = anndata.read_h5ad(shared_folder() / "data" / "pbmc_zheng.h5ad")[::3].copy(), np.random.default_rng(0)
    scp.tl.signalling_entropy(adata)
    print(f"{n_shuffles} shuffles over {adata.n_obs:,} cells of pbmc_zheng\n")
    print(
        "| Predictor | calibrate | Genes with p < 0.05 | False genes per run | Runs with any |\n|---|---|---:|---:|---:|"
    )
    for top_state, calibrate in product([False, True], repeat=2):
        runs = []
        for _ in range(n_shuffles):
            score = adata.obs["signalling_entropy"] = rng.permutation(adata.obs["signalling_entropy"])
            adata.obs["potency_state"] = np.where(score > np.quantile(score, 0.95), "PS1", "PS2")
            scp.tl.rank_genes_potency(adata, top_state=top_state, calibrate=calibrate)
            genes = scp.get.rank_genes_potency(adata).dropna(subset="t")
            runs.append([(genes["pvalue"] < 0.05).mean(), genes["significant"].sum(), genes["significant"].any()])
        small, hits, any_hit = np.mean(runs, axis=0)
        print(f"| {'Top 5%' if top_state else 'Score'} | {calibrate} | {small:.1%} | {hits:.2f} | {any_hit:.1%} |")


def main():
    print("| Call | First, CPU ms | Again, CPU ms |\n|---|---:|---:|")
    for label, name, call in CASES:
        command = [sys.executable, "-c", TIMER.format(call=call), shared_folder() / "data" / f"{name}.h5ad"]
        first, again = map(float, subprocess.run(command, capture_output=True, check=True).stdout.split())
        print(f"| {label} | {1000 * first:.0f} | {1000 * again:.0f} |")


if __name__ == "__main__":
    main()
