#include "run/plots.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <utility>
#include <vector>

namespace stanchion::run {
namespace {

constexpr double kLeft = 56;
constexpr double kMargin = 8;
constexpr size_t kMostMarks = 1500;

struct Axis {
  double low = 0;
  double high = 1;
  bool logarithmic = false;  // The ends are then powers of ten.

  // A positive variable that spans orders of magnitude, as the scale in a funnel does, is clearer in logs.
  static Axis around(std::span<const double> values, bool may_be_logarithmic) {
    const auto [least, most] = std::ranges::minmax(values);
    if (may_be_logarithmic && least > 0 && most > 30 * least) return {std::log10(least), std::log10(most), true};
    const double padding = least == most ? std::max(1.0, std::abs(least)) / 2 : 0;
    return {least - padding, most + padding};
  }

  // Halving first keeps the widest range finite.
  double share(double value) const {
    const double result = ((logarithmic ? std::log10(value) : value) / 2 - low / 2) / (high / 2 - low / 2);
    return std::isfinite(result) ? std::clamp(result, 0.0, 1.0) : 0.5;
  }

  std::vector<std::pair<double, std::string>> ticks() const {
    const double rough = high / 5 - low / 5;
    const double unit = std::pow(10, std::floor(std::log10(rough)));
    double step = unit * (rough > 5 * unit ? 10 : rough > 2 * unit ? 5 : 2);
    if (logarithmic) step = std::ceil(step);
    std::vector<std::pair<double, std::string>> result;
    for (int k = 0; k < 6; ++k) {
      const double place = (std::ceil(low / step) + k) * step;
      if (!(place <= high)) break;
      const double value = logarithmic ? std::pow(10, place) : place;
      result.emplace_back(value, fmt::format("{:.6g}", value));
    }
    return result;
  }
};

class Canvas {
 public:
  Canvas(double width, double height, Axis x, Axis y, double left = kLeft, double below = 22)
      : width_(width), height_(height), left_(left), bottom_(height - below), x_(x), y_(y) {}

  std::string at(char command, double x, double y) const {
    return fmt::format("{}{:.1f} {:.1f}", command, across(x), up(y));
  }
  void path(std::string_view style, std::string_view commands) {
    body_ += fmt::format(R"(<path class="{}" d="{}"/>)", style, commands);
  }

  void label_x() {
    for (const auto& [value, text] : x_.ticks()) {
      path("grid", fmt::format("M{:.1f} {}V{}", across(value), kMargin, bottom_));
      label(across(value), bottom_ + 15, "middle", text);
    }
  }
  void label_y() {
    for (const auto& [value, text] : y_.ticks()) {
      path("grid", fmt::format("M{} {:.1f}H{}", left_, up(value), right()));
      label(left_ - 5, up(value) + 4, "end", text);
    }
  }
  void name_x(std::string_view name) { label((left_ + right()) / 2, height_ - 6, "middle", name); }
  void name_y(std::string_view name) {
    body_ += "<g transform=\"rotate(-90)\">";
    label(-(kMargin + bottom_) / 2, 12, "middle", name);
    body_ += "</g>";
  }

  std::string finish(std::string_view description) {
    path("frame", fmt::format("M{0} {1}H{2}V{3}H{0}Z", left_, kMargin, right(), bottom_));
    return fmt::format(R"(<svg width="{0}" height="{1}" viewBox="0 0 {0} {1}" role="img" aria-label="{2}">{3}</svg>)",
                       width_, height_, description, body_);
  }

 private:
  double right() const { return width_ - 2 * kMargin; }
  double across(double x) const { return std::lerp(left_, right(), x_.share(x)); }
  double up(double y) const { return std::lerp(bottom_, kMargin, y_.share(y)); }
  void label(double x, double y, std::string_view anchor, std::string_view text) {
    body_ += fmt::format(R"(<text x="{:.1f}" y="{:.1f}" text-anchor="{}">{}</text>)", x, y, anchor, escape_html(text));
  }

  double width_, height_, left_, bottom_;
  Axis x_, y_;
  std::string body_;
};

// At most kMostMarks, evenly spread, of the draws that did or did not diverge.
std::vector<size_t> pick(size_t count, std::span<const double> divergent, bool diverged) {
  std::vector<size_t> all;
  for (size_t i = 0; i < count; ++i) {
    if ((!divergent.empty() && divergent[i] >= 1) == diverged) all.push_back(i);
  }
  std::vector<size_t> some(std::min(all.size(), kMostMarks));
  for (size_t k = 0; k < some.size(); ++k) some[k] = all[k * all.size() / some.size()];
  return some;
}

// The outline of a histogram that fills the axis.
std::string outline(const Canvas& canvas, const std::vector<double>& counts, const Axis& axis) {
  std::string commands = canvas.at('M', axis.low, 0);
  const auto edge = [&](size_t k) {
    return std::lerp(axis.low, axis.high, static_cast<double>(k) / static_cast<double>(counts.size()));
  };
  for (size_t k = 0; k < counts.size(); ++k)
    commands += canvas.at('L', edge(k), counts[k]) + canvas.at('L', edge(k + 1), counts[k]);
  return commands + canvas.at('L', axis.high, 0);
}

void count_in(std::vector<double>& bins, double share) {
  ++bins[std::min(bins.size() - 1, static_cast<size_t>(share * static_cast<double>(bins.size())))];
}

}  // namespace

std::string trace_plot(std::span<const double> values, size_t chains, std::span<const double> divergent) {
  constexpr size_t kBuckets = 250;
  const size_t length = values.size() / chains;
  const Axis range = Axis::around(values, false);
  Canvas canvas(480, 150, {0, static_cast<double>(length)}, range);
  canvas.label_x();
  canvas.label_y();
  // Each bucket shows its lowest and highest draw, so that no excursion is lost.
  const size_t bucket = (length + kBuckets - 1) / kBuckets;
  for (size_t chain = 0; chain < std::min(chains, kPlottedChains); ++chain) {
    const auto draws = values.subspan(chain * length, length);
    std::string commands;
    for (size_t first = 0; first < length; first += bucket) {
      const auto [low, high] = std::ranges::minmax_element(draws.subspan(first, std::min(bucket, length - first)));
      for (const auto draw : {std::min(low, high), std::max(low, high)}) {
        commands += canvas.at(commands.empty() ? 'M' : 'L', static_cast<double>(draw - draws.begin() + 1), *draw);
      }
    }
    canvas.path(fmt::format("trace c{}", chain), commands);
  }
  std::string rug;
  for (const size_t i : pick(values.size(), divergent, true)) {
    rug += canvas.at('M', static_cast<double>(i % length + 1), range.low) + "v4";
  }
  canvas.path("rug", rug);
  return canvas.finish("Trace");
}

std::string rank_plot(std::span<const double> values, size_t chains) {
  constexpr size_t kBins = 20;
  const size_t length = values.size() / chains;
  std::vector<double> sorted(values.begin(), values.end());
  std::ranges::sort(sorted);
  std::vector counts(std::min(chains, kPlottedChains), std::vector<double>(kBins));
  for (size_t i = 0; i < counts.size() * length; ++i) {
    const auto [first, last] = std::ranges::equal_range(sorted, values[i]);
    // Ties are spread over their ranks, so that a discrete variable looks flat too.
    const double offset = std::fmod(static_cast<double>(i + 1) * 0.6180339887498949, 1.0);
    const double rank = static_cast<double>(first - sorted.begin()) + offset * static_cast<double>(last - first);
    count_in(counts[i / length], rank / static_cast<double>(sorted.size()));
  }
  const double even = static_cast<double>(length) / kBins;
  double top = 2 * even;
  for (const auto& chain : counts) top = std::max(top, 1.05 * std::ranges::max(chain));
  Canvas canvas(270, 150, {}, {0, top}, 2 * kMargin);
  canvas.name_x("rank among all chains");
  for (size_t chain = 0; chain < counts.size(); ++chain)
    canvas.path(fmt::format("c{}", chain), outline(canvas, counts[chain], {}));
  canvas.path("even", canvas.at('M', 0, even) + canvas.at('L', 1, even));
  return canvas.finish("Rank plot");
}

std::string marginal_plot(std::span<const double> values) {
  const Axis range = Axis::around(values, false);
  std::vector<double> counts(40);
  for (const double value : values) count_in(counts, range.share(value));
  Canvas canvas(290, 150, range, {0, 1.05 * std::ranges::max(counts)}, 2 * kMargin);
  canvas.label_x();
  canvas.path("bars", outline(canvas, counts, range));
  return canvas.finish("Histogram");
}

std::string pair_plot(const Series& x, const Series& y, std::span<const double> divergent) {
  Canvas canvas(346, 290, Axis::around(x.values, true), Axis::around(y.values, true), kLeft + 10, 40);
  canvas.label_x();
  canvas.label_y();
  canvas.name_x(x.name);
  canvas.name_y(y.name);
  for (const bool diverged : {false, true}) {
    std::string dots;
    for (const size_t i : pick(x.values.size(), divergent, diverged))
      dots += canvas.at('M', x.values[i], y.values[i]) + "h0";
    canvas.path(diverged ? "dots divergent" : "dots", dots);
  }
  return canvas.finish("Scatter plot");
}

std::string escape_html(std::string_view text) {
  std::string escaped;
  for (const char c : text) {
    if (std::string_view("&<>\"'").find(c) == std::string_view::npos) {
      escaped += c;
    } else {
      escaped += fmt::format("&#{};", static_cast<int>(c));
    }
  }
  return escaped;
}

}  // namespace stanchion::run
