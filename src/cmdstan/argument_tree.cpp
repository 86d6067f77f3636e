// The names, order and defaults are those of CmdStan 2.39, as clients read them back from the output's header.
#include "cmdstan/arguments.hpp"

namespace stanchion::cmdstan {
namespace {

using Kind = Argument::Kind;
using Arguments = std::vector<Argument>;
using Text = const char*;

constexpr double kLargestInt = std::numeric_limits<int>::max();

Argument group(Text name, Text help, Arguments children = {}) {
  return {Kind::kGroup, name, help, "", std::move(children)};
}
Argument word(Text name, Text help) { return {Kind::kWord, name, help}; }
Argument text(Text name, Text fallback, Text help) { return {Kind::kText, name, help, fallback}; }
Argument boolean(Text name, bool fallback, Text help) {
  return {Kind::kBoolean, name, help, fallback ? "true" : "false"};
}

// The first option is the default.
Argument choice(Text name, Text help, Arguments options) {
  std::string fallback = options.front().name;
  return {Kind::kChoice, name, help, std::move(fallback), std::move(options)};
}

Argument integer(Text name, Text fallback, double low, Text help, double high = kLargestInt) {
  return {Kind::kInteger, name, help, fallback, {}, low, high};
}

Argument real(Text name, Text fallback, Text help, double high = std::numeric_limits<double>::infinity()) {
  return {Kind::kReal, name, help, fallback, {}, 0, high};
}

Argument positive(Text name, Text fallback, Text help, double high = std::numeric_limits<double>::infinity()) {
  return {Kind::kReal, name, help, fallback, {}, 0, high, true};
}

Argument chain_count() { return integer("num_chains", "1", 1, "Chains in this process"); }

Argument hmc() {
  return group(
      "hmc", "Hamiltonian Monte Carlo",
      {choice("engine", "How long a trajectory is",
              {group("nuts", "Until it turns back", {integer("max_depth", "10", 1, "The deepest tree")}),
               group("static", "Fixed", {positive("int_time", "6.283185307179586", "Its length")})}),
       choice("metric", "The form of the metric",
              {word("diag_e", "Diagonal"), word("unit_e", "The identity"), word("dense_e", "Dense")}),
       text("metric_file", "", "A file with the first inv_metric"), positive("stepsize", "1", "The first step size"),
       real("stepsize_jitter", "0", "The share by which each step size varies at random", 1)});
}

Argument sample() {
  Argument adapt = group(
      "adapt", "Warm-up",
      {boolean("engaged", true, "Whether it tunes the sampler"), positive("gamma", "0.05", "Dual averaging's scale"),
       positive("delta", "0.8", "The mean acceptance to aim for", 1),
       positive("kappa", "0.75", "Dual averaging's exponent"), positive("t0", "10", "Dual averaging's offset"),
       integer("init_buffer", "75", 0, "Iterations before the first window"),
       integer("term_buffer", "50", 0, "Iterations after the last window"),
       integer("window", "25", 0, "Iterations in the first window"),
       boolean("save_metric", false, "Also writes the tuned metric as JSON")});
  return group(
      "sample", "Draws from the posterior",
      {integer("num_samples", "1000", 0, "Iterations after warm-up"),
       integer("num_warmup", "1000", 0, "Iterations of warm-up"),
       boolean("save_warmup", false, "Also writes the warm-up"),
       integer("thin", "1", 1, "Writes one iteration in so many"), std::move(adapt),
       choice("algorithm", "The sampler", {hmc(), word("fixed_param", "Parameters keep their initial values")}),
       chain_count()});
}

Arguments quasi_newton(bool limited_memory) {
  Arguments arguments = {positive("init_alpha", "0.001", "The first step's length"),
                         real("tol_obj", "1e-12", "Stops at this change in the density"),
                         real("tol_rel_obj", "10000", "Stops at this relative change in it, in epsilons"),
                         real("tol_grad", "1e-08", "Stops at this norm of the gradient"),
                         real("tol_rel_grad", "10000000", "Stops at this relative gradient, in epsilons"),
                         real("tol_param", "1e-08", "Stops at this change in the parameters")};
  if (limited_memory) arguments.push_back(integer("history_size", "5", 1, "The steps remembered"));
  return arguments;
}

Argument jacobian(bool fallback) { return boolean("jacobian", fallback, "Includes the transforms' Jacobian"); }
Argument calculate_lp() { return boolean("calculate_lp", true, "Evaluates the log density of each draw"); }

Argument optimize() {
  return group("optimize", "Finds a mode",
               {choice("algorithm", "The optimiser",
                       {group("lbfgs", "L-BFGS", quasi_newton(true)), group("bfgs", "BFGS", quasi_newton(false)),
                        group("newton", "Newton's method")}),
                jacobian(false), integer("iter", "2000", 1, "The most iterations"),
                boolean("save_iterations", false, "Also writes the points on the way")});
}

Argument variational() {
  return group(
      "variational", "Fits a normal approximation by ADVI",
      {choice("algorithm", "Its covariance", {group("meanfield", "Diagonal"), group("fullrank", "Dense")}),
       integer("iter", "10000", 1, "The most iterations"), integer("grad_samples", "1", 1, "Draws for each gradient"),
       integer("elbo_samples", "100", 1, "Draws for each ELBO"),
       positive("eta", "1", "The scale of the steps, unless it is adapted"),
       group("adapt", "The choice of eta",
             {boolean("engaged", true, "Whether trials choose it"), integer("iter", "50", 1, "Iterations in a trial")}),
       positive("tol_rel_obj", "0.01", "Stops at this relative change in the ELBO"),
       integer("eval_elbo", "100", 1, "Iterations between ELBOs"),
       integer("output_samples", "1000", 0, "Draws to write")});
}

Argument pathfinder() {
  Arguments arguments = quasi_newton(true);
  arguments.insert(
      arguments.end(),
      {integer("num_psis_draws", "1000", 1, "Draws to write after resampling"), integer("num_paths", "4", 1, "Paths"),
       boolean("save_single_paths", false, "Also writes each path's draws and iterates"),
       boolean("psis_resample", true, "Resamples the draws of several paths"), calculate_lp(),
       integer("max_lbfgs_iters", "1000", 1, "The most iterations on a path"),
       integer("num_draws", "1000", 1, "Draws from each path"),
       integer("num_elbo_draws", "25", 1, "Draws for each ELBO")});
  return group("pathfinder", "Fits normal approximations along paths of L-BFGS", std::move(arguments));
}

Argument methods() {
  Argument gradient =
      group("gradient", "Against finite differences",
            {positive("epsilon", "1e-06", "Their step"), positive("error", "1e-06", "The largest error allowed")});
  return choice("method", "What to do; `sample` is short for `method=sample`",
                {sample(), optimize(), variational(),
                 group("diagnose", "Tests the model", {choice("test", "The test", {std::move(gradient)})}),
                 group("generate_quantities", "Runs generated quantities for earlier draws",
                       {text("fitted_params", "", "Their CSV file"), chain_count()}),
                 pathfinder(),
                 group("log_prob", "Evaluates the log density and its gradient",
                       {text("unconstrained_params", "", "A data file with the points as params_r"),
                        text("constrained_params", "", "A data file with the parameters, or a CSV file of draws"),
                        jacobian(true)}),
                 group("laplace", "Draws from the normal approximation at a mode",
                       {text("mode", "", "The CSV file from optimize, or a data file"), jacobian(true),
                        integer("draws", "1000", 0, "Draws to write"), calculate_lp()})});
}

}  // namespace

Argument argument_tree() {
  Argument output =
      group("output", "Results",
            {text("file", "output.csv", "The draws; several chains add _ID, or take names between commas"),
             text("diagnostic_file", "", "The method's inner quantities"),
             integer("refresh", "100", 0, "Iterations between lines of progress"),
             integer("sig_figs", "8", -1, "Significant digits; -1 is the default", 18),
             text("profile_file", "profile.csv", "The times of profile blocks"),
             boolean("save_cmdstan_config", false, "Also writes these arguments as JSON")});
  return group("", "",
               {methods(), integer("id", "1", 0, "The first chain's number, which picks its random stream"),
                group("data", "The data", {text("file", "", "JSON or R dump")}),
                text("init", "2", "The radius of random initial values, or a file of them"),
                group("random", "Random numbers",
                      {integer("seed", "-1", -1, "The seed; -1 picks one", std::numeric_limits<uint32_t>::max())}),
                std::move(output), integer("num_threads", "1", -1, "Threads; -1 is one for each core"),
                group("opencl", "An OpenCL device",
                      {integer("device", "-1", -1, "Its number on its platform"),
                       integer("platform", "-1", -1, "The platform's number")})});
}

}  // namespace stanchion::cmdstan
