#include "io/data.hpp"

#include <fmt/core.h>

#include "base/error.hpp"
#include "io/formats.hpp"

namespace stanchion::io {

Data read_data(const std::filesystem::path& path) {
  TextInput input(path);
  const std::string extension = path.extension().string();
  const bool is_rdump = extension == ".R" || extension == ".r" || extension == ".rdump" || extension == ".dump";
  return is_rdump ? parse_rdump(input) : parse_json(input);
}

std::vector<std::vector<double>> read_rows(const std::filesystem::path& path) {
  TextInput input(path);
  const Array array = parse_json_value(input, "list");
  if (!array.problem.empty()) throw Error(array.problem);
  if (array.dims == std::vector<int64_t>{0}) return {};
  if (array.dims.size() != 2) {
    throw Error(fmt::format("'{}' must hold a list of lists of numbers, such as [[0.5, 1], [2, -1]]", path.string()));
  }
  std::vector<std::vector<double>> rows(array.dims[0], std::vector<double>(array.dims[1]));
  for (size_t i = 0; i < rows.size(); ++i) {
    for (size_t j = 0; j < rows[i].size(); ++j) {
      const size_t at = i + j * rows.size();
      rows[i][j] = array.is_int ? array.ints[at] : array.reals[at];
    }
  }
  return rows;
}

}  // namespace stanchion::io
