// Plots of draws, as SVG. Values are finite and come one chain after another; `divergent` is empty or has a flag for
// each.
#pragma once

#include <span>
#include <string>
#include <string_view>

namespace stanchion::run {

// More chains than this could not be told apart, so plots by chain show only the first ones.
inline constexpr size_t kPlottedChains = 8;

struct Series {
  std::string_view name;
  std::span<const double> values;
};

std::string trace_plot(std::span<const double> values, size_t chains, std::span<const double> divergent);
std::string rank_plot(std::span<const double> values, size_t chains);
std::string marginal_plot(std::span<const double> values);
std::string pair_plot(const Series& x, const Series& y, std::span<const double> divergent);

std::string escape_html(std::string_view text);

}  // namespace stanchion::run
