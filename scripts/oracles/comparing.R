# Prints the figures in tests/tl/test_compare_potency.py. Usage: Rscript comparing.R
options(digits = 12)
i <- 1:120
group <- ifelse(i %% 3 == 0, "a", "b")
cycle <- cos(i) + (group == "a")
batch <- factor(i %% 4)
score <- sin(7 * i) + 0.5 * cycle + 0.2 * (batch == 1)
donor <- (i - 1) %/% 15

print(wilcox.test(round(score, 1) ~ group)[c("statistic", "p.value")])
print(wilcox.test(score[1:30] ~ group[1:30])[c("statistic", "p.value")])
print(summary(lm(score ~ I(group == "a") + cycle + batch))$coefficients[2, ])
means <- tapply(score, list(donor, group), mean)
print(wilcox.test(means[, "a"], means[, "b"], paired = TRUE)$p.value)
print(wilcox.test(means[, "a"], means[, "b"])$p.value)

# The figures in tests/tl/test_conditions.py: six donors of unequal size, in two conditions, with three cell types.
library(limma)
i <- 1:441
donor <- findInterval(i - 1, c(0, 21, 63, 126, 210, 315))
type <- i %% 3
score <- sin(7 * i) * (1 + type / 2) + 0.3 * cos(donor * (type + 2)) + 0.5 * (donor %% 2) * (type == 0)
treated <- 1:6 %% 2
age <- c(30, 52, 41, 47, 63, 35)
means <- tapply(score, list(type, donor), mean)
sizes <- table(type, donor)
cell_variance <- tapply((score - ave(score, type, donor))^2, type, sum) / (rowSums(sizes) - 6)
for (design in list(cbind(1, treated), cbind(1, treated, age))) {
  by_cells <- lapply(1:3, function(k) lm(means[k, ] ~ design - 1, weights = c(sizes[k, ]) / cell_variance[k]))
  df <- sum(sapply(by_cells, df.residual))
  information <- sum(sapply(1:3, function(k) (1 - hatvalues(by_cells[[k]])) %*% sizes[k, ]))
  lambda <- (max(0, sum(sapply(by_cells, deviance)) - df) + sqrt(2 * df)) / information
  fit <- lmFit(means, design, weights = unclass(1 / (c(cell_variance) * (lambda + 1 / sizes))))
  prior <- squeezeVar(fit$sigma^2, fit$df.residual)
  print(list(difference = fit$coefficients[, 2], unscaled = fit$stdev.unscaled[, 2], variance = fit$sigma^2,
             prior_df = prior$df.prior, prior_variance = prior$var.prior))
}
