#include "inference/diagnostics.hpp"

#include <algorithm>
#include <boost/math/special_functions/erf.hpp>
#include <boost/sort/pdqsort/pdqsort.hpp>
#include <cmath>
#include <numbers>
#include <numeric>

#include "inference/autocovariance.hpp"
#include "inference/kernels.hpp"

namespace stanchion::inference {
namespace {

constexpr size_t kFewestDraws = 4;
// Most chains forget within a few lags, and this many direct sums cost about as much as the transforms.
constexpr size_t kDirectLags = 256;

double mean_of(std::span<const double> values) {
  return std::reduce(values.begin(), values.end()) / static_cast<double>(values.size());
}

double variance_of(std::span<const double> values, double mean) {
  double squares = 0;
  for (const double value : values) squares += (value - mean) * (value - mean);
  return squares / static_cast<double>(values.size() - 1);
}

}  // namespace

Summarizer::Summarizer(size_t chains, size_t draws_per_chain)
    : length_(draws_per_chain), half_(length_ / 2), series_(2 * chains * half_), means_(2 * chains) {
  const auto size = static_cast<double>(series_.size());
  for (size_t twice_rank = 0; twice_rank + 1 < 2 * series_.size(); ++twice_rank) {
    const double level = (0.5 * static_cast<double>(twice_rank) + 0.625) / (size + 0.25);
    normal_scores_.push_back(-std::numbers::sqrt2 * boost::math::erfc_inv(2 * level));
  }
}

Summary Summarizer::summarize(std::span<const double> draws) {
  Summary summary;
  summary.mean = mean_of(draws);
  if (draws.empty() || std::ranges::any_of(draws, [](double x) { return std::isnan(x); })) return summary;

  sorted_.clear();
  int64_t place = 0;
  for (size_t begin = 0; begin < draws.size(); begin += length_) {
    for (size_t i = 0; i < length_; ++i) {
      const bool is_middle = length_ % 2 == 1 && i == half_;
      sorted_.push_back({draws[begin + i], is_middle ? -1 : place++});
    }
  }
  boost::sort::pdqsort_branchless(sorted_.begin(), sorted_.end(),
                                  [](const Ranked& a, const Ranked& b) { return a.value < b.value; });
  std::ranges::transform(Summary::kLevels, summary.quantiles.begin(), [&](double level) {
    const double at = level * static_cast<double>(sorted_.size() - 1);
    const double below = sorted_[static_cast<size_t>(at)].value;
    const double above = sorted_[static_cast<size_t>(std::ceil(at))].value;
    return below == above ? below : std::lerp(below, above, at - std::floor(at));
  });
  if (!std::isfinite(summary.mean)) return summary;
  if (sorted_.front().value == sorted_.back().value) {
    summary.mean = draws[0];
    if (draws.size() > 1) summary.sd = 0;
    return summary;
  }
  summary.sd = std::sqrt(variance_of(draws, summary.mean));
  if (length_ < kFewestDraws) return summary;

  if (length_ % 2 == 1) std::erase_if(sorted_, [](const Ranked& draw) { return draw.place < 0; });
  for (const Ranked& draw : sorted_) series_[draw.place] = draw.value;
  summary.mcse = summary.sd / std::sqrt(effective_size(centre_series()));

  for (const double quantile : {summary.quantiles.front(), summary.quantiles.back()}) {
    for (const Ranked& draw : sorted_) series_[draw.place] = static_cast<double>(draw.value <= quantile);
    summary.ess_tail = std::fmin(summary.ess_tail, effective_size(centre_series()));
  }

  score_ranks(sorted_);
  const Variances bulk = centre_series();
  summary.ess_bulk = effective_size(bulk);
  fold();
  score_ranks(folded_);
  summary.rhat = std::fmax(bulk.rhat(), centre_series().rhat());
  return summary;
}

void Summarizer::score_ranks(std::span<const Ranked> sorted) {
  for (size_t first = 0, end = 0; first < sorted.size(); first = end) {
    while (end < sorted.size() && sorted[end].value == sorted[first].value) ++end;
    for (size_t i = first; i < end; ++i) series_[sorted[i].place] = normal_scores_[first + end - 1];
  }
}

// Distances from the median, in order: a merge of the two sides, rather than a second sort.
void Summarizer::fold() {
  size_t above = sorted_.size() / 2;
  size_t below = above;
  const double median = (sorted_[above - 1].value + sorted_[above].value) / 2;
  folded_.resize(sorted_.size());
  for (Ranked& next : folded_) {
    const bool take_above =
        below == 0 || (above < sorted_.size() && sorted_[above].value - median < median - sorted_[below - 1].value);
    const Ranked& draw = sorted_[take_above ? above++ : --below];
    next = {std::abs(draw.value - median), draw.place};
  }
}

double Summarizer::Variances::rhat() const { return std::sqrt(total / within); }

Summarizer::Variances Summarizer::centre_series() {
  for (size_t i = 0; i < means_.size(); ++i) {
    const std::span<double> half = std::span(series_).subspan(i * half_, half_);
    const double mean = means_[i] = mean_of(half);
    for (double& value : half) value -= mean;
  }
  const double squares = dot(series_.data(), series_.data(), series_.size());
  return {.within = squares / static_cast<double>(series_.size() - means_.size()),
          .total = squares / static_cast<double>(series_.size()) + variance_of(means_, mean_of(means_))};
}

// Sums autocorrelations in pairs while the pairs stay positive, and keeps them decreasing (Geyer 1992).
double Summarizer::effective_size(Variances variances) {
  if (!(variances.total > 0)) return Summary::kUnknown;
  const auto size = static_cast<double>(series_.size());
  std::vector<double> all_lags;
  const auto correlation = [&](size_t lag) {
    double products = 0;
    if (lag < kDirectLags) {
      for (size_t at = 0; at < series_.size(); at += half_)
        products += dot(&series_[at], &series_[at + lag], half_ - lag);
    } else {
      if (all_lags.empty()) all_lags = lagged_products(series_, half_);
      products = all_lags[lag];
    }
    return 1 - (variances.within - products / size) / variances.total;
  };
  double even = 1;
  double pair = even + correlation(1);
  double smallest_pair = pair;
  double time = -1;
  for (size_t lag = 2; lag + 2 < half_ && pair > 0; lag += 2) {
    smallest_pair = std::min(smallest_pair, pair);
    time += 2 * smallest_pair;
    even = correlation(lag);
    pair = even + correlation(lag + 1);
  }
  if (even > 0 || pair >= 0) time += even;
  return size / std::max(time, 1 / std::log10(size));
}

}  // namespace stanchion::inference
