#include "run/progress.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <utility>

namespace stanchion::run {
namespace {

constexpr size_t kMostBars = 12;

struct Wording {
  const char* title;
  const char* strand;
  bool may_end_early = false;
  const char* objective = nullptr;
};

const Wording& wording_of(const Stage& stage) {
  static constexpr std::array<Wording, 8> kWordings = {{
      {"Progress", "Chain"},
      {"Optimising", nullptr, true, "log density"},
      {"Measuring the curvature", nullptr},
      {"Following paths", "Path", true},
      {"Choosing eta", nullptr, true},
      {"Fitting", nullptr, true, "ELBO"},
      {"Drawing", nullptr},
      {"Generating", "Chain"},
  }};
  return kWordings[static_cast<size_t>(stage.kind)];
}

std::string clock_time(double seconds) {
  const auto whole = static_cast<int64_t>(seconds);
  if (whole < 3600) return fmt::format("{}:{:02}", whole / 60, whole % 60);
  return fmt::format("{}:{:02}:{:02}", whole / 3600, whole / 60 % 60, whole % 60);
}

std::string divergence_note(int64_t count) { return count > 0 ? fmt::format(", {} divergent", count) : ""; }

}  // namespace

Progress::Progress(Stage stage) : stage_(std::move(stage)), strands_(stage_.ids.size()) {
  stage_.steps = std::max<int64_t>(stage_.steps, 1);
}

void Progress::update(int id, int64_t steps, int64_t divergences) {
  Counters& strand = strands_[std::ranges::lower_bound(stage_.ids, id) - stage_.ids.begin()];
  strand.steps.store(steps, std::memory_order_relaxed);
  strand.divergences.store(divergences, std::memory_order_relaxed);
}

Progress::Totals Progress::totals(size_t first, size_t end) const {
  Totals totals;
  for (size_t i = first; i < end; ++i) {
    const int64_t done = strands_[i].steps;
    totals.fraction += static_cast<double>(done) / static_cast<double>(stage_.steps) / static_cast<double>(end - first);
    totals.divergences += strands_[i].divergences;
    totals.warming_up |= done < stage_.warmup;
  }
  return totals;
}

std::string Progress::bars(int width) const {
  const int length = std::clamp(width - 45, 5, 40);
  const char* name = wording_of(stage_).strand;
  std::string text;
  const auto add_line = [&](const std::string& line) { text += line.substr(0, width - 1) + '\n'; };
  for (size_t i = 0; i < strands_.size() && strands_.size() <= kMostBars; ++i) {
    const Totals strand = totals(i, i + 1);
    const char* phase = strand.warming_up ? " warm-up" : stage_.kind == Stage::Kind::kSampling ? " sampling" : "";
    add_line(fmt::format("{}[{:<{}}] {:3}%{}{}", name ? fmt::format("{} {:<2} ", name, stage_.ids[i]) : "",
                         std::string(static_cast<size_t>(strand.fraction * length), '='), length,
                         static_cast<int>(100 * strand.fraction), strand.fraction == 1 ? " done" : phase,
                         divergence_note(strand.divergences)));
  }
  add_line(overview());
  return text;
}

std::string Progress::overview() const {
  const Wording& wording = wording_of(stage_);
  const Totals all = totals(0, strands_.size());
  const double elapsed = seconds();
  const std::string done = wording.may_end_early && strands_.size() == 1
                               ? fmt::format("iteration {}", strands_[0].steps.load())
                               : fmt::format("{}%", static_cast<int>(100 * all.fraction));
  std::string line = fmt::format("{}: {} after {}", wording.title, done, clock_time(elapsed));
  const double resumed =
      static_cast<double>(stage_.resumed) / static_cast<double>(stage_.steps) / static_cast<double>(strands_.size());
  if (const double gained = all.fraction - resumed; gained >= (wording.may_end_early ? 1e-3 : 1e-2)) {
    line += fmt::format(", {} {} left", wording.may_end_early ? "up to" : "about",
                        clock_time(elapsed * (1 - all.fraction) / gained));
  }
  if (const double value = objective_; wording.objective && !std::isnan(value)) {
    line += fmt::format(", {} {:.8g}", wording.objective, value);
  }
  return line + divergence_note(all.divergences);
}

}  // namespace stanchion::run
