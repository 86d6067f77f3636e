#include "api/data.hpp"

#include <fmt/ranges.h>

#include <numeric>

#include "base/error.hpp"

namespace stanchion {
inline namespace api {

io::Data engine_data(Data data) {
  io::Data converted;
  for (auto& [name, array] : data) {
    const double size = std::accumulate(array.dims.begin(), array.dims.end(), 1.0, std::multiplies<>());
    if (size != static_cast<double>(array.values.size())) {
      throw Error(
          fmt::format("{} has dimensions [{}], but {} values", name, fmt::join(array.dims, ", "), array.values.size()));
    }
    converted[name] = {.dims = {array.dims.begin(), array.dims.end()}, .reals = std::move(array.values)};
  }
  return converted;
}

Data read_data(const std::filesystem::path& path) {
  Data data;
  for (auto& [name, array] : io::read_data(path)) {
    if (!array.problem.empty()) continue;
    if (array.is_int) array.reals.assign(array.ints.begin(), array.ints.end());
    data.emplace(name, Array({array.dims.begin(), array.dims.end()}, std::move(array.reals)));
  }
  return data;
}

}  // namespace api
}  // namespace stanchion
