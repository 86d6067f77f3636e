#include "run/csv_header.hpp"

#include <fmt/chrono.h>

#include <ctime>

#include "run/precision.hpp"

namespace stanchion::run {

// CmdStanPy takes this word anywhere in the header for the name of the algorithm.
std::string as_header_text(std::string path) {
  for (size_t at = 0; (at = path.find("fixed_param", at)) != std::string::npos;) path.replace(at + 5, 1, "\\x5f");
  return path;
}

std::vector<std::string> csv_header(const TableInfo& info, const std::vector<std::string>& method,
                                    const std::string& init, uint64_t seed, const std::filesystem::path& path) {
  const Inputs& inputs = info.model->inputs();
  std::vector<std::string> lines = {
      "stan_version_major = 2",
      "stan_version_minor = 39",
      "stan_version_patch = 0",
      fmt::format("model = {}_model", as_header_text(std::filesystem::path(inputs.program).stem().string())),
      fmt::format("start_datetime = {:%Y-%m-%d %H:%M:%S} UTC", fmt::gmtime(std::time(nullptr))),
  };
  lines.insert(lines.end(), method.begin(), method.end());
  lines.insert(lines.end(), {
                                fmt::format("id = {}", info.id),
                                "data",
                                "  file = " + as_header_text(inputs.data),
                                "init = " + as_header_text(init),
                                "random",
                                fmt::format("  seed = {}", seed),
                                "output",
                                "  file = " + as_header_text(path.string()),
                                "  diagnostic_file = ",
                                "  refresh = 100",
                                "  sig_figs = 17",
                                "num_threads = 1",
                                fmt::format("stanchion_version = {}", version()),
                                "stanchion_device = " + info.device,
                                fmt::format("stanchion_precision = {}", name_of(info.precision)),
                                fmt::format("stanc_version = stanchion {}", version()),
                                "stancflags = ",
                            });
  return lines;
}

}  // namespace stanchion::run
