# Prints the mclust figures in tests/test_states.py. Usage: Rscript states.R REFERENCE_FOLDER
suppressMessages(library(mclust))
options(digits = 10)
mclust.options(subset = 1e6)  # Start from all values, not from a random subset.
converged <- emControl(tol = c(1e-13, 1e-13), itmax = c(1e5, 1e5))
report <- function(y, sizes = 1:5) {
  fit <- Mclust(y, G = sizes, control = converged, verbose = FALSE)
  print(fit$BIC[, ])
  print(table(fit$classification))
  print(list(weight = fit$parameters$pro, mean = fit$parameters$mean, sd = sqrt(fit$parameters$variance$sigmasq)))
}
logit <- function(s) log2(s / (1 - s))

# Normal quantiles, which any language reproduces.
report(c(qnorm(ppoints(300), 0, 1), qnorm(ppoints(150), 3, 0.5), qnorm(ppoints(50), 6, 0.8)), 1:3)
folder <- commandArgs(TRUE)[1]
report(logit(read.delim(file.path(folder, "chu_scent.tsv"))$sr_pc2012))
report(logit(read.delim(file.path(folder, "breast_ind4.tsv"))$sr))
