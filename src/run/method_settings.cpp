#include "run/method_settings.hpp"

#include <fmt/core.h>

#include <array>

#include "run/csv_header.hpp"

namespace stanchion::run {
namespace {

using Algorithm = inference::OptimizerOptions::Algorithm;
using Method = inference::AdaptationOptions::Method;
using Shape = inference::AdaptationOptions::Shape;

void append_tolerances(const inference::OptimizerOptions& options, int indent, std::vector<std::string>& lines) {
  const auto add = [&](std::string_view key, double value) {
    lines.push_back(fmt::format("{:{}}{} = {}", "", indent, key, value));
  };
  if (options.algorithm == Algorithm::kNewton) return;
  add("init_alpha", options.init_alpha);
  add("tol_obj", options.tol_obj);
  add("tol_rel_obj", options.tol_rel_obj);
  add("tol_grad", options.tol_grad);
  add("tol_rel_grad", options.tol_rel_grad);
  add("tol_param", options.tol_param);
  if (options.algorithm == Algorithm::kLbfgs) add("history_size", options.history);
}

}  // namespace

std::vector<std::string> method_settings(const SamplePlan& plan, int chain, bool save_metric) {
  const SampleOptions& options = plan.options;
  const bool fixed_parameter = plan.fixed_parameters;
  const inference::AdaptationOptions adaptation = plan.chain_options(chain).adaptation;
  std::vector<std::string> lines = {
      "method = sample",
      "  sample",
      fmt::format("    num_samples = {}", options.chain.draws),
      fmt::format("    num_warmup = {}", options.chain.warmup),
      fmt::format("    save_warmup = {}", !fixed_parameter && options.save_warmup),
      fmt::format("    thin = {}", options.thin),
      "    adapt",
      fmt::format("      engaged = {}",
                  !fixed_parameter && options.chain.warmup > 0 && adaptation.method != Method::kNone),
      fmt::format("      gamma = {}", adaptation.gamma),
      fmt::format("      delta = {}", adaptation.delta),
      fmt::format("      kappa = {}", adaptation.kappa),
      fmt::format("      t0 = {}", adaptation.t0),
      fmt::format("      init_buffer = {}", adaptation.init_buffer),
      fmt::format("      term_buffer = {}", adaptation.term_buffer),
      fmt::format("      window = {}", adaptation.window),
      fmt::format("      save_metric = {}", save_metric),
      fmt::format("    algorithm = {}", fixed_parameter ? "fixed_param" : "hmc"),
  };
  if (!fixed_parameter) {
    const bool is_static = options.chain.integration_time > 0;
    const char* engine = is_static ? "static" : "nuts";
    const char* metric = plan.shape == Shape::kUnit ? "unit_e" : plan.shape == Shape::kDense ? "dense_e" : "diag_e";
    lines.insert(
        lines.end(),
        {"      hmc", fmt::format("        engine = {}", engine), fmt::format("          {}", engine),
         is_static ? fmt::format("            int_time = {}", options.chain.integration_time)
                   : fmt::format("            max_depth = {}", options.chain.max_depth),
         fmt::format("        metric = {}", metric), "        metric_file = " + as_header_text(plan.metric_file(chain)),
         fmt::format("        stepsize = {}", adaptation.step_size.value_or(1)),
         fmt::format("        stepsize_jitter = {}", options.chain.step_size_jitter)});
  }
  lines.emplace_back("    num_chains = 1");  // Readers take this to mean the chains that share the header's id.
  return lines;
}

std::vector<std::string> method_settings(const inference::OptimizerOptions& options, bool jacobian,
                                         bool save_iterations) {
  const std::string algorithm = kOptimizerNames[static_cast<size_t>(options.algorithm)];
  std::vector<std::string> lines = {"method = optimize", "  optimize", "    algorithm = " + algorithm,
                                    "      " + algorithm};
  append_tolerances(options, 8, lines);
  lines.insert(lines.end(),
               {fmt::format("    jacobian = {}", jacobian), fmt::format("    iter = {}", options.iterations),
                fmt::format("    save_iterations = {}", save_iterations)});
  return lines;
}

std::vector<std::string> method_settings(const LaplaceOptions& options, const std::string& mode_file) {
  return {"method = laplace",
          "  laplace",
          "    mode = " + as_header_text(mode_file),
          fmt::format("    jacobian = {}", options.jacobian),
          fmt::format("    draws = {}", options.draws),
          fmt::format("    calculate_lp = {}", options.calculate_lp)};
}

std::vector<std::string> method_settings(const PathfinderOptions& options) {
  std::vector<std::string> lines = {"method = pathfinder", "  pathfinder"};
  append_tolerances(options.optimizer, 4, lines);
  lines.insert(lines.end(), {
                                fmt::format("    num_psis_draws = {}", options.draws),
                                fmt::format("    num_paths = {}", options.paths),
                                fmt::format("    save_single_paths = {}", options.save_paths),
                                fmt::format("    psis_resample = {}", options.resample),
                                fmt::format("    calculate_lp = {}", options.calculate_lp),
                                fmt::format("    max_lbfgs_iters = {}", options.optimizer.iterations),
                                fmt::format("    num_draws = {}", options.path_draws),
                                fmt::format("    num_elbo_draws = {}", options.elbo_draws),
                            });
  return lines;
}

std::vector<std::string> method_settings(const VariationalOptions& options) {
  const inference::AdviOptions& advi = options.advi;
  const std::string algorithm = advi.full_rank ? "fullrank" : "meanfield";
  return {
      "method = variational",
      "  variational",
      "    algorithm = " + algorithm,
      "      " + algorithm,
      fmt::format("    iter = {}", advi.iterations),
      fmt::format("    grad_samples = {}", advi.gradient_draws),
      fmt::format("    elbo_samples = {}", advi.elbo_draws),
      fmt::format("    eta = {}", advi.eta > 0 ? advi.eta : 1),
      "    adapt",
      fmt::format("      engaged = {}", advi.eta == 0),
      fmt::format("      iter = {}", advi.adapt_iterations),
      fmt::format("    tol_rel_obj = {}", advi.tol_rel_obj),
      fmt::format("    eval_elbo = {}", advi.elbo_interval),
      fmt::format("    output_samples = {}", options.draws),
  };
}

std::vector<std::string> generate_settings(const std::string& source) {
  return {"method = generate_quantities", "  generate_quantities", "    fitted_params = " + as_header_text(source),
          "    num_chains = 1"};
}

}  // namespace stanchion::run
