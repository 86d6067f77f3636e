#include "run/initial_values.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <set>
#include <string_view>

#include "base/error.hpp"
#include "run/draws.hpp"
#include "run/fingerprint.hpp"
#include "run/summary.hpp"

namespace stanchion::run {
namespace {

// A column such as "a.2:1.3.imag" is the element [1, 2, 1], counted from 0, of the entry "a.1" of a data file.
struct Place {
  explicit Place(std::string_view column) : entry(variable_of(column)) {
    for (size_t at = entry.size(); at < column.size();) {
      const size_t end = std::min(column.find_first_of(".:", at + 1), column.size());
      const std::string part(column.substr(at + 1, end - at - 1));
      if (column[at] == ':') {
        entry += '.' + part;
      } else {
        indices.push_back(part == "real" ? 0 : part == "imag" ? 1 : std::stoll(part) - 1);
      }
      at = end;
    }
  }

  std::string entry;
  std::vector<int64_t> indices;
};

std::vector<io::Data> read_initial_values(const std::filesystem::path& path, size_t count, const model::Model& model) {
  if (path.extension() != ".csv") return {io::read_data(path)};
  const ChainDraws draws(path, kAllColumns);
  if (draws.size() == 0) throw Error(fmt::format("'{}' has no draws", path.string()));
  const std::vector<size_t> columns = locate_parameters(draws.table.names, model, path);
  const size_t usable = draws.setting("method") == "optimize" ? 1 : draws.size();
  // Resampling repeats draws, and chains that start together would hide several modes from R-hat.
  std::set<std::vector<double>> seen;
  std::vector<io::Data> starts;
  for (size_t back = 1; back <= usable && starts.size() < count; ++back) {
    std::vector<double> values;
    for (const size_t column : columns) values.push_back(draws.at(draws.size() - back, column));
    if (seen.insert(values).second)
      starts.push_back(as_data(std::span(model.column_names()).first(values.size()), values));
  }
  for (size_t k = 0; starts.size() < count; ++k) starts.push_back(starts[k]);
  return starts;
}

}  // namespace

io::Data as_data(std::span<const std::string> columns, std::span<const double> values) {
  const std::vector<Place> places(columns.begin(), columns.end());
  io::Data data;
  for (const Place& place : places) {
    io::Array& array = data[place.entry];
    array.reals.push_back(0);
    array.dims = place.indices;  // The last column has the highest indices.
    for (int64_t& dim : array.dims) ++dim;
  }
  for (size_t k = 0; k < places.size(); ++k) {
    io::Array& array = data[places[k].entry];
    int64_t position = 0;
    for (size_t d = array.dims.size(); d-- > 0;) position = position * array.dims[d] + places[k].indices[d];
    array.reals[position] = values[k];
  }
  return data;
}

std::vector<size_t> locate_parameters(const std::vector<std::string>& names, const model::Model& model,
                                      const std::filesystem::path& path) {
  std::multimap<std::string_view, size_t> known;
  for (size_t k = 0; k < names.size(); ++k) known.emplace(names[k], k);
  std::vector<size_t> columns;
  for (const std::string& name : std::span(model.column_names()).first(model.parameter_columns())) {
    if (const size_t count = known.count(name); count != 1) {
      throw Error(fmt::format("'{}' has {} column for the parameter {}", path.string(),
                              count == 0 ? "no" : "more than one", stan_name(name)));
    }
    columns.push_back(known.find(name)->second);
  }
  return columns;
}

InitialValues::InitialValues(const std::vector<Values>& sources, size_t count, const model::Model& model) {
  for (const Values& source : sources) {
    if (source.data) {
      sets_.push_back(*source.data);
    } else {
      std::ranges::move(read_initial_values(source.file, sources.size() == 1 ? count : 1, model),
                        std::back_inserter(sets_));
    }
  }
}

uint64_t InitialValues::fingerprint() const {
  uint64_t result = 0;
  for (const io::Data& values : sets_) result = run::fingerprint(values, result);
  return result;
}

std::string explain_initial_attempt(const model::Model& model, const model::Evaluation& evaluation) {
  const size_t size = model.unconstrained_size();
  if (evaluation.rejected) return "was rejected:\n" + model.explain_rejection({evaluation.point, size});
  if (std::isnan(evaluation.log_density)) return "has a log density that is not a number.";
  if (std::isinf(evaluation.log_density)) return fmt::format("has a log density of {}.", evaluation.log_density);
  const std::span gradient(evaluation.gradient, size);
  const auto bad = std::ranges::find_if(gradient, [](double x) { return !std::isfinite(x); });
  return fmt::format("has a gradient that is not finite in unconstrained coordinate {}.", bad - gradient.begin() + 1);
}

std::string explain_initial_failure(const model::Model& model, const model::Evaluation& evaluation, int attempts) {
  return fmt::format(
      "initialisation failed{} {}\nCheck that the parameters' bounds match the model, or choose other initial values.",
      attempts == 1 ? ": the initial point" : fmt::format(" at {} random points. The last", attempts),
      explain_initial_attempt(model, evaluation));
}

}  // namespace stanchion::run
