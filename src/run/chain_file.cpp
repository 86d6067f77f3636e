#include "run/chain_file.hpp"

#include <fmt/chrono.h>
#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <ctime>

#include "run/output_folder.hpp"

namespace stanchion::run {
namespace {

constexpr std::array kSamplerColumns = {"lp__",         "accept_stat__", "stepsize__", "treedepth__",
                                        "n_leapfrog__", "divergent__",   "energy__"};
constexpr size_t kFixedParameterColumns = 2;

// CmdStanPy takes this word anywhere in the header for the name of the algorithm.
std::string as_text(std::string path) {
  for (size_t at = 0; (at = path.find("fixed_param", at)) != std::string::npos;) path.replace(at + 5, 1, "\\x5f");
  return path;
}

std::vector<std::string> method_settings(const SampleOptions& options, bool fixed_parameter) {
  const inference::AdaptationOptions& adaptation = options.chain.adaptation;
  std::vector<std::string> lines = {
      "method = sample",
      "  sample",
      fmt::format("    num_samples = {}", options.chain.draws),
      fmt::format("    num_warmup = {}", options.chain.warmup),
      fmt::format("    save_warmup = {}", !fixed_parameter && options.save_warmup),
      fmt::format("    thin = {}", options.thin),
      "    adapt",
      fmt::format("      engaged = {}", !fixed_parameter && options.chain.warmup > 0),
      fmt::format("      gamma = {}", adaptation.gamma),
      fmt::format("      delta = {}", adaptation.delta),
      fmt::format("      kappa = {}", adaptation.kappa),
      fmt::format("      t0 = {}", adaptation.t0),
      fmt::format("      init_buffer = {}", adaptation.init_buffer),
      fmt::format("      term_buffer = {}", adaptation.term_buffer),
      fmt::format("      window = {}", adaptation.window),
      "      save_metric = false",
      fmt::format("    algorithm = {}", fixed_parameter ? "fixed_param" : "hmc"),
  };
  if (!fixed_parameter) {
    lines.insert(lines.end(),
                 {"      hmc", "        engine = nuts", "          nuts",
                  fmt::format("            max_depth = {}", options.chain.max_depth), "        metric = diag_e",
                  "        metric_file = ", "        stepsize = 1", "        stepsize_jitter = 0"});
  }
  lines.emplace_back("    num_chains = 1");  // Readers take this to mean the chains that share the header's id.
  return lines;
}

std::vector<std::string> settings(const SampleOptions& options, bool fixed_parameter, int chain,
                                  const std::filesystem::path& path, const std::string& device) {
  std::vector<std::string> lines = {
      "stan_version_major = 2",
      "stan_version_minor = 39",
      "stan_version_patch = 0",
      fmt::format("model = {}_model", as_text(std::filesystem::path(options.inputs.program).stem().string())),
      fmt::format("start_datetime = {:%Y-%m-%d %H:%M:%S} UTC", fmt::gmtime(std::time(nullptr))),
  };
  std::ranges::move(method_settings(options, fixed_parameter), std::back_inserter(lines));
  const std::string init = options.init_file.empty() ? fmt::to_string(options.chain.init_radius) : options.init_file;
  lines.insert(lines.end(), {
                                fmt::format("id = {}", chain),
                                "data",
                                "  file = " + as_text(options.inputs.data),
                                "init = " + as_text(init),
                                "random",
                                fmt::format("  seed = {}", options.seed),
                                "output",
                                "  file = " + as_text(path.string()),
                                "  diagnostic_file = ",
                                "  refresh = 100",
                                "  sig_figs = 17",
                                "num_threads = 1",
                                fmt::format("stanchion_version = {}", version()),
                                "stanchion_device = " + device,
                                fmt::format("stanc_version = stanchion {}", version()),
                                "stancflags = ",
                            });
  return lines;
}

}  // namespace

ChainFile::ChainFile(const std::filesystem::path& folder, int chain, const SampleOptions& options,
                     const model::Model& model, const std::string& device)
    : writer_(chain_path(folder, chain)),
      sampler_columns_(model.unconstrained_size() == 0 ? kFixedParameterColumns : kSamplerColumns.size()),
      row_(sampler_columns_ + model.column_names().size()) {
  const bool fixed_parameter = model.unconstrained_size() == 0;
  for (const std::string& line : settings(options, fixed_parameter, chain, chain_path(folder, chain), device)) {
    writer_.comment(line);
  }
  std::vector<std::string> names(kSamplerColumns.begin(), kSamplerColumns.begin() + sampler_columns_);
  names.insert(names.end(), model.column_names().begin(), model.column_names().end());
  writer_.header(names);
  writer_.flush();
}

void ChainFile::write_row(const inference::Transition& transition) {
  const std::array<double, kSamplerColumns.size()> statistics = {transition.log_density,
                                                                 transition.accept_stat,
                                                                 transition.step_size,
                                                                 static_cast<double>(transition.depth),
                                                                 static_cast<double>(transition.leapfrogs),
                                                                 static_cast<double>(transition.divergent),
                                                                 transition.energy};
  std::copy_n(statistics.begin(), sampler_columns_, row_.begin());
  writer_.row(row_);
  // A slow chain can be looked at while it runs, and loses little if it is killed.
  if (const Clock::time_point now = Clock::now(); now - last_flush_ > std::chrono::seconds(1)) {
    writer_.flush();
    last_flush_ = now;
  }
}

void ChainFile::end_warmup(double step_size, std::span<const double> inverse_metric) {
  warmup_end_ = Clock::now();
  writer_.comment("Adaptation terminated");
  writer_.comment(fmt::format("Step size = {}", step_size));
  writer_.comment("Diagonal elements of inverse mass matrix:");
  writer_.comment(fmt::format("{}", fmt::join(inverse_metric, ", ")));
}

void ChainFile::end_sampling() {
  const double warmup = std::chrono::duration<double>(warmup_end_ - start_).count();
  const double sampling = std::chrono::duration<double>(Clock::now() - warmup_end_).count();
  writer_.comment("");
  writer_.comment(fmt::format(" Elapsed Time: {:.3f} seconds (Warm-up)", warmup));
  writer_.comment(fmt::format("               {:.3f} seconds (Sampling)", sampling));
  writer_.comment(fmt::format("               {:.3f} seconds (Total)", warmup + sampling));
  writer_.comment("");
  writer_.close();
}

}  // namespace stanchion::run
