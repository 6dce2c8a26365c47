# Simulates inputs, and saves what ashr and limma make of them. Run it in this folder:
#   Rscript make_reference.R      (needs ashr, limma and statmod)
library(ashr)
library(limma)
set.seed(1)

save <- function(table, name) {
  numbers <- sapply(table, is.numeric)
  table[numbers] <- lapply(table[numbers], signif, 11)
  write.csv(table, name, row.names = FALSE, quote = FALSE)
}

n <- 150
se <- signif(exp(rnorm(n, -0.7, 0.5)), 4)
effect <- ifelse(runif(n) < 0.5, 0, rt(n, 4) - 0.5)
estimate <- signif(effect + se * rnorm(n), 4)
save(data.frame(estimate, se), "inputs.csv")

normal <- normalmix(c(0.5, 0.3, 0.2), c(0, 0, 0), c(0, 0.5, 2))
uniform <- unimix(c(0.5, 0.3, 0.2), c(0, -1, -6), c(0, 1, 6))
half <- unimix(c(0.4, 0.3, 0.1, 0.2), c(0, -1, -12, 0), c(0, 0, 0, 16))
cases <- list(
  "fixed-normal" = list(g = normal, fixg = TRUE),
  "fixed-uniform" = list(g = uniform, fixg = TRUE),
  "fixed-half" = list(g = half, fixg = TRUE),
  "fixed-uniform-t" = list(g = uniform, fixg = TRUE, df = 4),
  "fixed-normal-alpha" = list(g = normal, fixg = TRUE, alpha = 1),
  "normal" = list(mixcompdist = "normal"),
  "uniform" = list(mixcompdist = "uniform"),
  "half" = list(mixcompdist = "halfuniform"),
  "uniform-t" = list(mixcompdist = "uniform", df = 4),
  "normal-alpha" = list(mixcompdist = "normal", alpha = 0.5),
  "normal-no-null" = list(mixcompdist = "normal", method = "shrink")
)
rows <- fits <- NULL
for (case in names(cases)) {
  fit <- do.call(ash, c(list(estimate, se), cases[[case]]))
  rows <- rbind(rows, with(fit$result, data.frame(
    case, mean = PosteriorMean, sd = PosteriorSD, lfsr, lfdr, svalue, qvalue
  )))
  fits <- rbind(fits, data.frame(case, log_likelihood = fit$loglik, null_weight = get_pi0(fit)))
}
save(rows, "ashr-rows.csv")
save(fits, "ashr-fits.csv")

n <- 200
intensity <- signif(runif(n, 4, 14), 4)
variance <- exp(-0.2 * intensity) * 8 / rchisq(n, 8) * rchisq(n, 4) / 4
variance[1:4] <- 200 * variance[1:4]
variance <- signif(variance, 4)
plain <- squeezeVar(variance, 4)
trend <- squeezeVar(variance, 4, covariate = intensity)
robust <- squeezeVar(variance, 4, robust = TRUE)
both <- squeezeVar(variance, 4, covariate = intensity, robust = TRUE)
save(data.frame(variance, intensity, plain = plain, trend = trend, robust = robust, both = both), "limma.csv")
writeLines(paste(c("ashr", "limma"), c(packageVersion("ashr"), packageVersion("limma"))), "versions.txt")
