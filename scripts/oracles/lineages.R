# SCENT's gene choice, PAM and partial correlations on the intestine data, for tests/tl/test_landmarks.py.
#
#   python -c "import scpotency as scp; a = scp.datasets.intestine(); \
#     a.to_df().set_axis(a.obs['label']).to_csv('intestine.csv')"
#   Rscript scripts/oracles/lineages.R intestine.csv
library(cluster)
library(corpcor)
options(digits = 10)

table <- read.csv(commandArgs(TRUE)[1], check.names = FALSE)
zone <- table[[1]]
counts <- as.matrix(table[-1])
logs <- log2(counts / rowSums(counts) * 1e4 + 1)
logs <- logs[, apply(logs, 2, sd) > 0]

decomposed <- svd(scale(logs))
eigenvalues <- decomposed$d^2 / (nrow(logs) - 1)
significant <- which(eigenvalues > (1 + sqrt(ncol(logs) / nrow(logs)))^2)
top <- function(component) head(order(-abs(decomposed$v[, component])), floor(0.05 * ncol(logs)))
genes <- sort(unique(unlist(lapply(significant, top))))
cat("components", length(significant), "genes", length(genes), "\n")
cat("eigenvalues", eigenvalues[1:3], "\n")

# Rounding decides between genes whose loadings tie, so the rest uses genes that can be named exactly.
genes <- which(colSums(logs > 0) >= 100)
distances <- as.dist((1 - cor(t(logs[, genes]))) / 2)
for (k in 2:9) {
  fit <- pam(distances, k)
  cat("k", k, "cost", fit$objective["swap"], "silhouette", fit$silinfo$avg.width, "medoids", sort(fit$id.med - 1))
  cat("\n")
}

centroids <- t(rowsum(logs[, genes], zone) / as.vector(table(zone)))
partial <- cor2pcor(cor(centroids))
cat("zones", colnames(centroids), "\npartial", partial[lower.tri(partial)], "\n")

# A centroid that is the mean of two others makes the correlation matrix singular.
partial <- cor2pcor(cor(cbind(centroids[, 1:3], rowMeans(centroids[, 1:2]))))
cat("singular", partial[lower.tri(partial)], "\n")
