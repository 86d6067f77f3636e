# cmdstanr's methods. test_r.py runs this in an empty folder, with CMDSTAN set.
library(cmdstanr)
near <- function(actual, expected, within) {
  if (!isTRUE(all(abs(actual - expected) < within))) stop(toString(actual), " is not ", toString(expected))
}
fails_with <- function(code, part) {
  said <- capture.output(type = "message", failure <- tryCatch(code, error = function(e) c(conditionMessage(e), e$stderr)))
  stopifnot(is.character(failure), grepl(part, paste(c(failure, said), collapse = "\n"), fixed = TRUE))
}
has_line <- function(fit, line) line %in% readLines(fit$output_files()[1])
stopifnot(Sys.which("g++") == "", cmdstan_version() == "2.39.0")
cmdstan_make_local(cpp_options = list("CXXFLAGS += -fpermissive", LDFLAGS_OPENCL = "-L/nowhere -lOpenCL"))

# theta is Beta(3, 9).
folder <- file.path(getwd(), "mes mod\u00e8les d'\u00e9t\u00e9")
dir.create(folder)
writeLines("real odds_of(real p) { return p / (1 - p); }", file.path(folder, "odds.stan"))
source <- file.path(folder, "a coin.stan")
writeLines('functions {
#include odds.stan
}
data { int N; array[N] int y; array[1] real prior; }
parameters { real<lower=0, upper=1> theta; }
model { theta ~ beta(prior[1], 1); profile("likelihood") { y ~ bernoulli(theta); } }
generated quantities { real odds = odds_of(theta); }', source)
data <- list(N = 10, y = c(1, 1, 0, 0, 0, 0, 0, 0, 0, 0), prior = 1)
model <- cmdstan_model(source, include_paths = folder)
stopifnot(model$check_syntax(), model$variables()$data$y$dimensions == 1)
stopifnot(any(grepl("^  int N;$", capture.output(model$format(canonicalize = list("braces"))))))

fit <- model$sample(data, seed = 1, parallel_chains = 2, save_warmup = TRUE, save_latent_dynamics = TRUE,
                    save_metric = TRUE, save_cmdstan_config = TRUE)
near(fit$summary("theta")$mean, 0.25, 0.015)
stopifnot(
  dim(fit$draws(inc_warmup = TRUE)) == c(2000, 4, 3), fit$return_codes() == 0, !is.na(fit$time()$chains$sampling),
  fit$diagnostic_summary()$num_divergent == 0, length(fit$inv_metric()) == 4, fit$profiles()[[1]]$autodiff_calls > 2000,
  file.exists(fit$latent_dynamics_files(), fit$metric_files(), fit$config_files()),
  has_line(fit, "# stanchion_adaptation = fisher"), fit$cmdstan_diagnose()$status == 0,
  grepl("theta", fit$cmdstan_summary()$stdout)
)
dense <- model$sample(data, seed = 1, chains = 1, metric = "dense_e", init = fit, refresh = 0)
stopifnot(has_line(dense, "# stanchion_adaptation = stan"), dense$metadata()$metric == "dense_e")
fixed <- model$sample(data, chains = 1, fixed_param = TRUE, iter_sampling = 3, init = list(list(theta = 0.2)))
near(fixed$draws("odds"), 0.25, 1e-7)

mode <- model$optimize(data, seed = 1, jacobian = TRUE)
near(mode$mle("theta"), 0.25, 1e-4)
near(median(model$laplace(data, seed = 1, mode = mode)$draws("theta")), 0.25, 0.02)
near(mean(model$pathfinder(data, seed = 1)$draws("theta")), 0.25, 0.02)
near(mean(model$variational(data, seed = 1)$draws("theta")), 0.25, 0.05)
near(model$diagnose(data, init = list(list(theta = 0.5)))$gradients()$model, -3, 1e-6)
near(as.vector(model$generate_quantities(fit, data)$draws("odds")),
     as.vector(fit$draws("odds", inc_warmup = TRUE)), 1e-4)

model <- cmdstan_model(source, force_recompile = TRUE, include_paths = folder,
                       cpp_options = list(stan_threads = TRUE, stan_opencl = TRUE))
shared <- model$sample(data, seed = 1, parallel_chains = 4, threads_per_chain = 2, opencl_ids = c(0, 0),
                       iter_warmup = 100, iter_sampling = 200)
near(shared$summary("theta")$mean, 0.25, 0.03)
stopifnot(!has_line(shared, "# stanchion_device = cpu"), shared$metadata()$threads_per_chain == 2)

fails_with(fit$init_model_methods(), "BridgeStan")
fails_with(fit$expose_functions(), "BridgeStan")
fails_with(cmdstan_model(write_stan_file("model { target += y; }")), "Semantic error")
file.create("f.hpp")
fails_with(cmdstan_model(write_stan_file("functions { real f(real x); }"), user_header = "f.hpp"), "external C++")
cat("All checks passed\n")
