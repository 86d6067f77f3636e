// The checkpoint folder of a fit: a record of what the run is, and the last saved state of each chain.
#pragma once

#include <filesystem>
#include <optional>
#include <string>

#include "run/sample_plan.hpp"

namespace stanchion::run {

class Checkpoints {
 public:
  // The seed of the run in a fit's folder; nothing if no run has begun there.
  static std::optional<uint64_t> recorded_seed(const std::filesystem::path& fit);
  static void record(const std::filesystem::path& fit, const RunIdentity& identity);

  // Throws Error, naming what differs, unless the recorded run is this one.
  Checkpoints(const std::filesystem::path& fit, const RunIdentity& identity);

  // Those that a kill during a save left behind. No other process may be saving.
  void remove_temporary_files() const;

  void save(int chain, const std::string& state) const;
  // Nothing if the chain has none yet. Throws Error if it is damaged or belongs elsewhere.
  std::optional<std::string> load(int chain) const;

 private:
  std::filesystem::path path(int chain) const;
  std::string header(int chain, std::string_view state) const;

  std::filesystem::path folder_;
  uint64_t identity_hash_;
};

}  // namespace stanchion::run
