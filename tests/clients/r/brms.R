# brms through cmdstanr. test_r.py runs this in an empty folder, with CMDSTAN set.
suppressPackageStartupMessages(library(brms))
options(brms.backend = "cmdstanr")
stopifnot(Sys.which("g++") == "")

set.seed(1)
n <- 300
data <- data.frame(x = rnorm(n), group = factor(sample(8, n, replace = TRUE)))
eta <- 0.3 + 0.8 * data$x
data$height <- rnorm(n, eta + rnorm(8, 0, 0.5)[data$group])
data$alive <- rbinom(n, 1, plogis(eta))
data$count <- rpois(n, exp(eta))
data$weight <- rgamma(n, 5, 5 / exp(eta))
data$grade <- cut(eta + rlogis(n), c(-Inf, -1, 0, 1, Inf), ordered_result = TRUE)

# The slope's posterior is close to the classical estimate and its standard error.
check <- function(classical, formula, family, ...) {
  fit <- brm(formula, data, family, chains = 2, iter = 700, warmup = 200, seed = 1, refresh = 0, ...)
  slope <- summary(fit)$fixed["x", ]
  expected <- coef(summary(classical))["x", ]
  stopifnot(
    abs(slope$Estimate - expected[[1]]) < 0.4 * expected[[2]], abs(slope$Est.Error / expected[[2]] - 1) < 0.25,
    slope$Rhat < 1.05, dim(posterior_predict(fit, ndraws = 20)) == c(20, n)
  )
  estimates <- loo(fit)$estimates
  stopifnot(abs(estimates["looic", 1] - AIC(classical)) < 6)
  invisible(fit)
}
code_has <- function(fit, part) grepl(part, stancode(fit), fixed = TRUE)

check(lm(height ~ x + group, data), height ~ x + (1 | group), gaussian(), control = list(adapt_delta = 0.9))
threaded <- check(glm(count ~ x, poisson, data), count ~ x, poisson(), threads = threading(2))
stopifnot(code_has(threaded, "reduce_sum"))
check(glm(weight ~ x, Gamma("log"), data), weight ~ x, Gamma("log"))
check(glm(alive ~ x, binomial, data), alive ~ x, bernoulli(), opencl = opencl(c(0, 0)), cores = 2, output_dir = getwd())
stopifnot(!"# stanchion_device = cpu" %in% readLines(list.files(pattern = "[.]csv$")[1]))

ordinal <- brm(grade ~ x, data, cumulative(), chains = 2, iter = 700, warmup = 200, seed = 1, refresh = 0)
slope <- summary(ordinal)$fixed["x", ]
stopifnot(
  abs(slope$Estimate - 0.8) < 3 * slope$Est.Error, slope$Est.Error < 0.15, slope$Rhat < 1.05,
  setequal(posterior_predict(ordinal, ndraws = 20), 1:4), abs(loo(ordinal)$estimates["p_loo", 1] - 4) < 1
)

expected <- coef(glm(count ~ x, poisson, data))[["x"]]
for (algorithm in c("meanfield", "pathfinder", "laplace")) {
  fit <- brm(count ~ x, data, poisson(), algorithm = algorithm, seed = 1, refresh = 0)
  stopifnot(abs(fixef(fit)["x", "Estimate"] - expected) < 0.1)
}
cat("All checks passed\n")
