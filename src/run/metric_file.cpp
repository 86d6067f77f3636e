#include "run/metric_file.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <cmath>
#include <utility>

#include "base/error.hpp"
#include "base/system.hpp"
#include "io/json_text.hpp"

namespace stanchion::run {
namespace {

using inference::Matrix;
using inference::Metric;
using Shape = inference::AdaptationOptions::Shape;

constexpr double kRounding = 1e-5;  // Files may have as few as six digits.

class Reader {
 public:
  Reader(const io::Data& file, const std::string& path, size_t size) : file_(file), path_(path), size_(size) {}

  [[noreturn]] void fail(std::string_view problem) const {
    throw Error(fmt::format("the metric file '{}' {}", path_, problem));
  }

  Metric metric() const {
    const bool dense = array("inv_metric").dims.size() > 1;
    std::optional<Metric> metric = dense ? inference::dense_metric(symmetric_inverse())
                                         : inference::diagonal_metric(values("inv_metric", {size_}));
    if (!metric) fail("has an inv_metric that is not positive definite");
    if (!dense && file_.contains("low_rank_axes")) add_low_rank(*metric);
    return std::move(*metric);
  }

  double step_size() const {
    const double value = values("stepsize", {}).front();
    if (!std::isfinite(value) || value <= 0) fail("has a stepsize that is not positive");
    return value;
  }

 private:
  const io::Array& array(const std::string& name) const {
    const auto found = file_.find(name);
    if (found == file_.end()) fail("has no " + name);
    if (!found->second.problem.empty()) throw Error(found->second.problem);
    return found->second;
  }

  std::vector<double> values(const std::string& name, const std::vector<size_t>& dims) const {
    const io::Array& found = array(name);
    if (std::vector<size_t>(found.dims.begin(), found.dims.end()) != dims) {
      fail(fmt::format("has {} of size [{}], where the program needs [{}]", name, fmt::join(found.dims, ", "),
                       fmt::join(dims, ", ")));
    }
    return found.is_int ? std::vector<double>(found.ints.begin(), found.ints.end()) : found.reals;
  }

  // A column for each of the file's rows.
  Matrix matrix(const std::string& name, size_t count) const {
    const std::vector<double> elements = values(name, {count, size_});
    Matrix result(size_, count);
    for (size_t k = 0; k < elements.size(); ++k) result(k / count, k % count) = elements[k];
    return result;
  }

  Matrix symmetric_inverse() const {
    Matrix a = matrix("inv_metric", size_);
    for (size_t j = 0; j < size_; ++j) {
      for (size_t i = 0; i < j; ++i) {
        if (!(std::abs(a(i, j) - a(j, i)) <= kRounding * std::sqrt(std::abs(a(i, i) * a(j, j)))))
          fail("has an inv_metric that is not symmetric");
      }
    }
    return a;
  }

  void add_low_rank(Metric& metric) const {
    const std::vector<int64_t>& dims = array("low_rank_axes").dims;
    const size_t rank = dims.empty() ? 1 : dims.front();
    metric.form = Metric::Form::kLowRank;
    metric.columns = matrix("low_rank_axes", rank);
    const Matrix overlaps = cross_product(metric.columns, metric.columns);
    for (size_t k = 0; k < rank * rank; ++k) {
      if (!(std::abs(overlaps(k / rank, k % rank) - (k / rank == k % rank)) <= kRounding))
        fail("has low_rank_axes that are not orthonormal");
    }
    for (const double variance : values("low_rank_variances", {rank})) {
      if (!std::isfinite(variance) || variance <= 0) fail("has low_rank_variances that are not positive");
      metric.stretch.push_back(std::sqrt(variance) - 1);
    }
  }

  const io::Data& file_;
  const std::string& path_;
  size_t size_;
};

std::string columns_as_json(const Matrix& a) {
  std::vector<std::string> lists;
  for (size_t j = 0; j < a.columns(); ++j)
    lists.push_back(fmt::format("[{}]", fmt::join(a.column(j), a.column(j) + a.rows(), ", ")));
  return fmt::format("[\n{}]", fmt::join(lists, ",\n"));
}

std::string squares_as_json(std::vector<double> values, double offset) {
  for (double& value : values) value = (value + offset) * (value + offset);
  return fmt::format("[{}]", fmt::join(values, ", "));
}

}  // namespace

void apply_metric_file(const io::Data& file, const std::string& path, size_t size,
                       inference::AdaptationOptions& options) {
  const Reader reader(file, path, size);
  options.metric = reader.metric();
  if (options.shape == Shape::kUnit) reader.fail("cannot be used with --metric unit");
  if (options.shape == Shape::kDiagonal && options.metric->form != Metric::Form::kDiagonal)
    reader.fail("is not diagonal, as --metric diag needs");
  if (!options.step_size && file.contains("stepsize")) options.step_size = reader.step_size();
}

void write_metric_file(const std::filesystem::path& path, const Metric& metric, double step_size, bool is_unit) {
  const bool dense = metric.form == Metric::Form::kDense;
  std::string text =
      fmt::format("{{\"stepsize\": {},\n\"metric_type\": \"{}\",\n\"inv_metric\": {}", io::json_number(step_size),
                  is_unit ? "unit_e"
                  : dense ? "dense_e"
                          : "diag_e",
                  dense ? columns_as_json(metric.inverse()) : squares_as_json(metric.scale, 0));
  if (metric.form == Metric::Form::kLowRank) {
    text += fmt::format(",\n\"low_rank_variances\": {},\n\"low_rank_axes\": {}", squares_as_json(metric.stretch, 1),
                        columns_as_json(metric.columns));
  }
  // In place: a kill would leave a temporary file behind, whereas a resumed run writes this one again.
  File file(path, File::Mode::kReplace);
  file.write(text + "}\n");
  file.close();
}

}  // namespace stanchion::run
