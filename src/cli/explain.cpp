#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <set>
#include <utility>

#include "base/error.hpp"
#include "cli/commands.hpp"
#include "device/explanation.hpp"
#include "inference/chain.hpp"
#include "run/console.hpp"

namespace stanchion::cli {
namespace {

using device::Explanation;

constexpr double kEvaluationsInAFit = 40'000;  // As `sample` reckons for its defaults.
constexpr double kDrawsInAChain = 1000;
constexpr size_t kBuffersShown = 12;

std::string size_text(uint64_t bytes) {
  const auto size = static_cast<double>(bytes);
  if (bytes < 1 << 10) return fmt::format("{} B", bytes);
  return bytes < 1 << 20 ? fmt::format("{:.1f} KiB", size * 0x1p-10) : fmt::format("{:.1f} MiB", size * 0x1p-20);
}

std::string_view line_text(SourceSpan span) {
  const std::string_view text = span.file->text;
  const size_t begin = text.find_first_not_of(" \t", text.substr(0, span.begin).rfind('\n') + 1);
  return text.substr(begin, text.find_first_of("\r\n", begin) - begin);
}

std::vector<double> find_point(const model::Model& model, const model::Gradient& gradient) {
  std::vector<double> point(model.unconstrained_size()), slopes(point.size());
  const auto evaluator = gradient.evaluator();
  Random random(1, 1);
  for (int attempt = 0; attempt < 100; ++attempt) {
    for (double& x : point) x = (attempt < 50 ? 0.5 : 2) * (2 * random.uniform() - 1);
    model::Evaluation evaluation{point.data(), slopes.data()};
    evaluator->evaluate({&evaluation, 1});
    if (!evaluation.rejected && std::isfinite(evaluation.log_density)) return point;
  }
  throw Error("--profile needs a point with a finite log density, and 100 random ones had none");
}

void print_lines(const Explanation& explanation) {
  struct Line {
    SourceSpan span;
    std::vector<std::string> notes;
  };
  std::map<std::pair<std::string, int>, Line> lines;
  const auto note = [&](SourceSpan span, const std::string& text) {
    if (!span.file) return;
    Line& line = lines.try_emplace({span.file->path, line_of(span)}, Line{span}).first->second;
    if (std::ranges::find(line.notes, text) == line.notes.end()) line.notes.push_back(text);
  };
  double total = 0;
  for (const Explanation::Step& step : explanation.steps) total += step.seconds.value_or(0);
  std::vector<std::string> others;
  for (size_t k = 0; k < explanation.steps.size(); ++k) {
    const Explanation::Step& step = explanation.steps[k];
    const std::string time = step.seconds ? fmt::format(" ({:.2f} us, {:.0f}%)", *step.seconds * 1e6,
                                                        total > 0 ? 100 * *step.seconds / total : 0)
                                          : "";
    const std::string text = fmt::format("step {}{}: {}", k + 1, time, step.what);
    if (step.sources.empty()) others.push_back(text);
    std::set<std::pair<const SourceFile*, uint32_t>> seen;
    for (const auto& [span, repeats] : step.sources) {
      if (seen.emplace(span.file, span.begin).second) note(span, text);
    }
    for (const auto& [span, what] : step.inner_loops) note(span, fmt::format("inside step {}: {}", k + 1, what));
  }
  const SourceFile* file = nullptr;
  for (const auto& [place, line] : lines) {
    if (std::exchange(file, line.span.file) != line.span.file) fmt::print("\n{}\n", place.first);
    fmt::print("{:>5} | {}\n          {}\n", place.second, line_text(line.span), fmt::join(line.notes, "\n          "));
  }
  if (!others.empty()) fmt::print("\nSteps without a line\n  {}\n", fmt::join(others, "\n  "));
  if (total > 0) fmt::print("\nAll steps: {:.2f} us\n", total * 1e6);
}

void print_memory(Explanation explanation) {
  uint64_t constant = 0;
  for (const Explanation::Buffer& buffer : explanation.buffers) constant += buffer.constant ? buffer.bytes : 0;
  fmt::print("\nMemory: {} of constants, and {} to work in for {} chain{}\n", size_text(constant),
             size_text(explanation.working_bytes), explanation.chains, explanation.chains == 1 ? "" : "s");
  std::erase_if(explanation.buffers, [](const auto& buffer) { return buffer.bytes == 0; });
  std::ranges::stable_sort(explanation.buffers, std::greater(), &Explanation::Buffer::bytes);
  const size_t shown = std::min(explanation.buffers.size(), kBuffersShown);
  for (const Explanation::Buffer& buffer : std::span(explanation.buffers).first(shown)) {
    fmt::print("{:>12}  {:<8}  {}\n", size_text(buffer.bytes), buffer.constant ? "constant" : "working",
               buffer.name.empty() ? "(unnamed)" : buffer.name);
  }
  if (shown < explanation.buffers.size()) fmt::print("  and {} smaller\n", explanation.buffers.size() - shown);
}

void explain_draws(const model::Model& model, const ExplainOptions& options, const model::Gradient* gradient) {
  if (model.column_names().size() == model.parameter_columns()) return;
  const auto draws = model.draws({.device = gradient && gradient->batched ? gradient->device : options.device,
                                  .chains = 1,
                                  .evaluations = kDrawsInAChain * options.chains,
                                  .threads = options.chains});
  fmt::print("\nEach draw's transformed parameters and generated quantities\nDevice {}: {}\n", draws->device,
             draws->reason);
  if (draws->device == "cpu") return;
  const Explanation explanation = draws->explain();
  print_lines(explanation);
  print_memory(explanation);
}

}  // namespace

void explain(const ExplainOptions& options) {
  run::Console console;
  const run::LoadedModel model(options.inputs, 1, console);
  if (model->unconstrained_size() == 0) {
    fmt::print("The program has no parameters, so it has no gradient.\n");
    return explain_draws(*model, options, nullptr);
  }
  const auto gradient =
      model->gradient({.device = options.device,
                       .chains = options.chains,
                       .evaluations = kEvaluationsInAFit,
                       .precision = options.precision,
                       .kept_vectors = inference::vectors_for_device(model->unconstrained_size(), {})});
  const std::vector<double> point = options.profile ? find_point(*model, *gradient) : std::vector<double>();
  const Explanation explanation = gradient->explain(options.profile ? point.data() : nullptr);
  fmt::print("{}\n", run::describe_device(*gradient));
  print_lines(explanation);
  fmt::print(
      "\nLines with the same step run together. Other lines cost nothing in a gradient, or were merged into these.\n"
      "Transformed data run once, on the CPU.\n");
  print_memory(explanation);
  explain_draws(*model, options, gradient.get());
}

}  // namespace stanchion::cli
