#include "run/output_folder.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <string_view>
#include <utility>

#include "base/error.hpp"
#include "io/npy.hpp"

namespace stanchion::run {
namespace {

namespace fs = std::filesystem;

void throw_if(std::error_code error, std::string_view action, const fs::path& path) {
  if (error) throw Error(fmt::format("cannot {} '{}': {}", action, path.string(), error.message()));
}

bool is_chain(const fs::path& path) {
  constexpr std::string_view kPrefix = "chain_";
  const std::string stem = path.stem().string();
  return (path.extension() == ".csv" || path.extension() == ".npy") && stem.starts_with(kPrefix) &&
         stem.size() > kPrefix.size() && stem.find_first_not_of("0123456789", kPrefix.size()) == std::string::npos;
}

fs::path metric_beside(const fs::path& chain) { return chain.parent_path() / (chain.stem().string() + "_metric.json"); }

// Creating a folder claims its name, even against another run that starts at the same moment.
fs::path create_fresh_folder(const std::string& stem) {
  for (int number = 1;; ++number) {
    fs::path folder = fmt::format("{}-fit-{}", stem, number);
    std::error_code error;
    if (fs::create_directory(folder, error)) return folder;
    if (error != std::errc::file_exists) throw_if(error, "create", folder);
  }
}

}  // namespace

fs::path chain_path(const fs::path& folder, int chain, bool binary) {
  return folder / fmt::format("chain_{}.{}", chain, binary ? "npy" : "csv");
}

fs::path metric_path(const fs::path& folder, int chain) { return metric_beside(chain_path(folder, chain)); }

fs::path checkpoint_folder(const fs::path& folder) { return folder / "checkpoint"; }

void remove_if_present(const fs::path& path) {
  std::error_code error;
  fs::remove(path, error);
  throw_if(error, "remove", path);
}

void remove_chain(const fs::path& chain) {
  if (chain.extension() == ".npy") remove_if_present(io::description_path(chain));
  remove_if_present(metric_beside(chain));
  remove_if_present(chain);
}

std::vector<fs::path> find_chains(const fs::path& folder) {
  std::error_code error;
  std::vector<fs::path> chains;
  for (const fs::directory_entry& entry : fs::directory_iterator(folder, error)) {
    if (is_chain(entry.path())) chains.push_back(entry.path());
  }
  throw_if(error, "read the folder", folder);
  std::ranges::sort(chains, {}, [](const fs::path& path) { return std::pair(path.native().size(), path.native()); });
  return chains;
}

// Only the files that a run writes, since the folder may be the user's own.
void remove_checkpoints(const fs::path& folder) {
  remove_if_present(checkpoint_folder(folder) / "run.txt");
  std::error_code ignored;
  for (const fs::directory_entry& entry : fs::directory_iterator(checkpoint_folder(folder), ignored)) {
    if (entry.path().filename().string().starts_with("chain_")) remove_if_present(entry.path());
  }
}

fs::path create_output_folder(const fs::path& output, const fs::path& program) {
  if (output.empty()) return create_fresh_folder(program.stem().string());
  std::error_code error;
  fs::create_directories(output, error);
  throw_if(error, "create", output);
  return output;
}

}  // namespace stanchion::run
