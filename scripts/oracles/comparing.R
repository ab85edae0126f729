# Prints the figures in tests/test_compare_potency.py. Usage: Rscript comparing.R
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
