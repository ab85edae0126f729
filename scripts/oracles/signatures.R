# Prints the limma and survival figures in tests/test_local_entropy.py and tests/test_survival.py.
# Usage: Rscript signatures.R FOLDER, where FOLDER has the two array cohorts of the reference data as CSV:
#
#   for name in ["bulk_breast_vantveer", "bulk_ovarian_gse19829"]:
#       cohort = anndata.read_h5ad(f"data/{name}.h5ad")
#       cohort.obs.to_csv(f"{name}_obs.csv")
#       cohort.to_df().T.set_axis(cohort.var.get("gene_symbols", cohort.var_names)).to_csv(f"{name}.csv")
library(limma)
library(survival)
options(digits = 10)

moderated <- function(values) {
  fit <- eBayes(lmFit(values, cbind(1, rep(1:0, c(3, 5)))))
  print(c(fit$df.prior, fit$s2.prior))
  print(cbind(fit$t[1:3, 2], fit$p.value[1:3, 2]))
}
waves <- sin(outer(1:40, 1:8, function(gene, cell) gene * cell^2 + gene^2))
moderated(waves * (1:40))
moderated(waves)
moderated(rbind(waves * (1:40), 1))

report <- function(cohort, formula = Surv(time, event) ~ scale(score)) {
  print(summary(coxph(formula, cohort))$coefficients[, c("coef", "se(coef)", "Pr(>|z|)")])
  quartile <- cut(cohort$score, quantile(cohort$score), include.lowest = TRUE)
  print(survdiff(Surv(time, event) ~ quartile, cohort)$pvalue)
  print(summary(survfit(Surv(time, event) ~ quartile, cohort), times = median(cohort$time), extend = TRUE)$surv)
}
i <- 1:80
made_up <- data.frame(score = sin(i), age = 50 + 10 * cos(3 * i), grade = factor(i %% 3), event = i %% 4 > 0)
made_up$time <- floor(((i * 37) %% 23) * exp(-made_up$score))
report(made_up, Surv(time, event) ~ scale(score) + age + grade)

sign <- c(CCNB2 = 1, BIRC5 = 1, CENPA = 1, TOP2A = 1, MKI67 = 1, BUB1 = 1, BCL2 = -1, ESR1 = -1, TGFB3 = -1, PGR = -1)
scored <- function(name) {
  path <- file.path(commandArgs(TRUE)[1], name)
  probes <- read.csv(paste0(path, ".csv"))
  genes <- sapply(names(sign), function(gene) colMeans(probes[probes[[1]] %in% gene, -1], na.rm = TRUE))
  cohort <- cbind(read.csv(paste0(path, "_obs.csv")), score = cor(t(genes), sign, use = "pairwise")[, 1])
  print(head(cohort$score, 3))
  cohort
}
breast <- scored("bulk_breast_vantveer")
report(breast)
breast$age <- as.numeric(sub(".*age\\.([0-9]+).*", "\\1", breast$info))
breast$er <- sub(".*erp\\.", "", breast$info)
breast <- transform(breast, event = event * (time <= 48), time = pmin(time, 48))
report(breast, Surv(time, event) ~ scale(score) + age + er)
report(scored("bulk_ovarian_gse19829"))
