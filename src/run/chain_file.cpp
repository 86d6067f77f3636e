#include "run/chain_file.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "run/csv_header.hpp"
#include "run/metric_file.hpp"
#include "run/output_folder.hpp"

namespace stanchion::run {
namespace {

using Method = inference::AdaptationOptions::Method;
using Shape = inference::AdaptationOptions::Shape;

constexpr std::array kSamplerColumns = {"lp__",         "accept_stat__", "stepsize__", "treedepth__",
                                        "n_leapfrog__", "divergent__",   "energy__"};
constexpr size_t kFixedParameterColumns = 2;

std::vector<std::string> method_settings(const SamplePlan& plan, int chain) {
  const SampleOptions& options = plan.options;
  const bool fixed_parameter = plan.fixed_parameter;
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
      fmt::format("      save_metric = {}", options.save_metric),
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
         fmt::format("        stepsize = {}", adaptation.step_size.value_or(1)), "        stepsize_jitter = 0"});
  }
  lines.emplace_back("    num_chains = 1");  // Readers take this to mean the chains that share the header's id.
  return lines;
}

std::vector<std::string> settings(const SamplePlan& plan, int chain, const std::filesystem::path& path) {
  const SampleOptions& options = plan.options;
  const std::string init =
      options.init_files.empty() ? fmt::to_string(options.chain.init_radius) : plan.init_file(chain);
  std::vector<std::string> lines =
      CsvHeader{options.inputs, method_settings(plan, chain), chain, init, options.seed, path, plan.device}.lines();
  lines.push_back(
      fmt::format("stanchion_adaptation = {}", kAdaptationNames[static_cast<size_t>(options.chain.adaptation.method)]));
  return lines;
}

std::filesystem::path text_path(const std::filesystem::path& folder, int chain, bool binary) {
  return binary ? io::description_path(chain_path(folder, chain, true)) : chain_path(folder, chain);
}

}  // namespace

ChainFile::ChainFile(const std::filesystem::path& folder, int chain, const SamplePlan& plan,
                     const std::optional<Mark>& mark)
    : plan_(plan),
      metric_path_(metric_path(folder, chain)),
      text_(text_path(folder, chain, plan.options.binary), mark ? std::optional(mark->text_size) : std::nullopt),
      sampler_columns_(plan.fixed_parameter ? kFixedParameterColumns : kSamplerColumns.size()),
      columns_(plan.model.column_names().size()),
      row_(sampler_columns_ + plan.kept_columns.size()) {
  const std::filesystem::path path = chain_path(folder, chain, plan.options.binary);
  if (mark) {
    earlier_seconds_ = mark->seconds;
    warmup_seconds_ = mark->warmup_seconds;
  } else {
    if (plan.options.binary) text_.comment(fmt::format("{} = {}", io::kBinaryDrawsSetting, io::kBinaryDrawsVersion));
    for (const std::string& line : settings(plan, chain, path)) text_.comment(line);
    std::vector<std::string> names(kSamplerColumns.begin(), kSamplerColumns.begin() + sampler_columns_);
    for (const size_t column : plan.kept_columns) names.push_back(plan.model.column_names()[column]);
    text_.header(names);
    text_.flush();
  }
  if (plan.options.binary) binary_.emplace(path, row_.size(), mark ? std::optional(mark->binary_size) : std::nullopt);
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
  for (size_t i = 0; i < plan_.kept_columns.size(); ++i) row_[sampler_columns_ + i] = columns_[plan_.kept_columns[i]];
  binary_ ? binary_->row(row_) : text_.row(row_);
}

double ChainFile::seconds() const {
  return earlier_seconds_ + std::chrono::duration<double>(Clock::now() - start_).count();
}

void ChainFile::end_warmup(double step_size, const inference::Metric& metric) {
  warmup_seconds_ = seconds();
  text_.comment("Adaptation terminated");
  text_.comment(fmt::format("Step size = {}", step_size));
  if (plan_.shape == Shape::kUnit) {
    text_.comment("No free parameters for unit metric");
  } else if (plan_.shape == Shape::kDense) {
    text_.comment("Elements of inverse mass matrix:");
    const inference::Matrix inverse = metric.inverse();
    for (size_t j = 0; j < inverse.columns(); ++j)
      text_.comment(fmt::format("{}", fmt::join(inverse.column(j), inverse.column(j) + inverse.rows(), ", ")));
  } else {
    text_.comment("Diagonal elements of inverse mass matrix:");
    text_.comment(fmt::format("{}", fmt::join(metric.inverse_diagonal(), ", ")));
  }
  if (plan_.options.save_metric) write_metric_file(metric_path_, metric, step_size);
}

void ChainFile::end_sampling() {
  const double total = seconds();
  if (binary_) binary_->flush();  // The times say that the chain is whole.
  text_.comment("");
  text_.comment(fmt::format(" Elapsed Time: {:.3f} seconds (Warm-up)", warmup_seconds_));
  text_.comment(fmt::format("               {:.3f} seconds (Sampling)", total - warmup_seconds_));
  text_.comment(fmt::format("               {:.3f} seconds (Total)", total));
  text_.comment("");
}

void ChainFile::flush() {
  if (binary_) binary_->flush();
  text_.flush();
}

ChainFile::Mark ChainFile::mark(bool durable) {
  flush();
  if (durable) text_.file().sync();
  if (durable && binary_) binary_->file().sync();
  return {text_.file().position(), binary_ ? binary_->file().position() : 0, seconds(), warmup_seconds_};
}

void ChainFile::close() {
  if (binary_) binary_->file().close();
  text_.close();
}

}  // namespace stanchion::run
