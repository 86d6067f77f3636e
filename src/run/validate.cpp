#include "run/validate.hpp"

#include <fmt/core.h>

#include <cmath>
#include <limits>
#include <utility>

namespace stanchion::run {
namespace {

constexpr int kLargest = std::numeric_limits<int>::max();

void require(bool holds, std::string_view what, double value, std::string_view range) {
  if (!holds) throw Error(fmt::format("{} must be {}, not {}", what, range, value));
}

void count(std::string_view what, int value, int least, int most = kLargest) {
  require(value >= least && value <= most, what, value,
          most == kLargest ? fmt::format("at least {}", least) : fmt::format("from {} to {}", least, most));
}

void positive(std::string_view what, double value) {
  require(std::isfinite(value) && value > 0, what, value, "a positive number");
}

void not_negative(std::string_view what, double value) {
  require(std::isfinite(value) && value >= 0, what, value, "a positive number or 0");
}

void one_or_each(const std::vector<Values>& list, std::string_view what, int strands) {
  if (list.size() <= 1 || std::cmp_equal(list.size(), strands)) return;
  throw Error(fmt::format("there are {} {}, where {} {} needed. Give one for all, or one for each", list.size(), what,
                          strands, strands == 1 ? "is" : "are"));
}

void validate(const inference::OptimizerOptions& options) {
  count("the number of iterations", options.iterations, 1);
  count("the length of the history", options.history, 1, kMostHistory);
  positive("init_alpha", options.init_alpha);
  not_negative("tol_obj", options.tol_obj);
  not_negative("tol_rel_obj", options.tol_rel_obj);
  not_negative("tol_grad", options.tol_grad);
  not_negative("tol_rel_grad", options.tol_rel_grad);
  not_negative("tol_param", options.tol_param);
}

void validate(const inference::AdaptationOptions& options) {
  require(options.delta > 0 && options.delta < 1, "the target acceptance rate", options.delta, "between 0 and 1");
  if (options.step_size) positive("the step size", *options.step_size);
  positive("gamma", options.gamma);
  positive("kappa", options.kappa);
  positive("t0", options.t0);
  count("init_buffer", options.init_buffer, 0);
  count("term_buffer", options.term_buffer, 0);
  count("window", options.window, 0);
}

}  // namespace

void validate(const RunOptions& options, int strands) {
  count("the first id", options.first_id, 0, kLargest - strands - 1);
  count("the number of threads", options.threads, 0);
  one_or_each(options.initial_values, "sets of initial values", strands);
}

void validate(const MethodOptions& options, int strands) {
  validate(static_cast<const RunOptions&>(options), strands);
  not_negative("the radius of initial values", options.init_radius);
}

void validate(const SampleOptions& options) {
  const inference::ChainOptions& chain = options.chain;
  count("the number of chains", options.chains, 1, kMostChains);
  validate(options, options.chains);
  one_or_each(options.metrics, "metrics", options.chains);
  int least = options.first_id;
  for (const int id : options.only) {
    count("the id of a chain", id, least, options.first_id + options.chains - 1);
    least = id + 1;
  }
  count("the number of warm-up iterations", chain.warmup, 0);
  count("the number of draws", chain.draws, 0);
  count("the thinning interval", options.thin, 1);
  count("the largest tree depth", chain.max_depth, 1, kDeepestTree);
  not_negative("the radius of initial values", chain.init_radius);
  not_negative("the integration time", chain.integration_time);
  require(chain.step_size_jitter >= 0 && chain.step_size_jitter <= 1, "the step size's jitter", chain.step_size_jitter,
          "from 0 to 1");
  validate(chain.adaptation);
}

void validate(const OptimizeOptions& options) {
  validate(options, 1);
  validate(options.optimizer);
}

void validate(const LaplaceOptions& options) {
  validate(options, 1);
  validate(options.optimizer);
  count("the number of draws", options.draws, 1);
}

void validate(const PathfinderOptions& options) {
  count("the number of paths", options.paths, 1, kMostChains);
  validate(options, options.paths);
  validate(options.optimizer);
  count("the number of draws", options.draws, 1);
  count("the number of draws from each path", options.path_draws, 1);
  count("the number of draws for the ELBO", options.elbo_draws, 1);
}

void validate(const VariationalOptions& options) {
  const inference::AdviOptions& advi = options.advi;
  validate(options, 1);
  count("the number of draws", options.draws, 0);
  count("the number of iterations", advi.iterations, 1);
  count("the number of draws for each gradient", advi.gradient_draws, 1);
  count("the number of draws for the ELBO", advi.elbo_draws, 1);
  count("the number of iterations between ELBOs", advi.elbo_interval, 1);
  count("the number of iterations in a trial", advi.adapt_iterations, 1);
  not_negative("eta", advi.eta);
  not_negative("tol_rel_obj", advi.tol_rel_obj);
}

void validate(const GradientTestOptions& options) {
  validate(options, 1);
  positive("epsilon", options.epsilon);
  positive("the largest error", options.error);
}

}  // namespace stanchion::run
