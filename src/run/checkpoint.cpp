#include "run/checkpoint.hpp"

#include <fmt/format.h>

#include <charconv>
#include <map>
#include <sstream>

#include "base/error.hpp"
#include "base/system.hpp"
#include "run/fingerprint.hpp"
#include "run/output_folder.hpp"

namespace stanchion::run {
namespace {

namespace fs = std::filesystem;

// Raise this whenever a transfer() function changes.
constexpr std::string_view kFirstLine = "stanchion checkpoint 1";

fs::path record_path(const fs::path& fit) { return checkpoint_folder(fit) / "run.txt"; }

std::string as_text(const RunIdentity& identity) {
  std::string text = fmt::format("{}\n", kFirstLine);
  for (const auto& [name, value] : identity) text += fmt::format("{} = {}\n", name, value);
  return text;
}

std::map<std::string, std::string> read_record(const fs::path& fit) {
  std::istringstream lines(read_file(record_path(fit)));
  std::string line;
  if (!std::getline(lines, line) || line != kFirstLine) {
    throw Error(fmt::format("cannot resume: '{}' is in another format version. This Stanchion reads '{}'",
                            record_path(fit).string(), kFirstLine));
  }
  std::map<std::string, std::string> record;
  while (std::getline(lines, line)) {
    if (const size_t equals = line.find(" = "); equals != std::string::npos)
      record[line.substr(0, equals)] = line.substr(equals + 3);
  }
  return record;
}

}  // namespace

std::optional<uint64_t> Checkpoints::recorded_seed(const fs::path& fit) {
  if (std::error_code ignored; !fs::exists(record_path(fit), ignored)) return std::nullopt;
  const std::string text = read_record(fit)["--seed"];
  uint64_t seed = 0;  // A damaged one fails the comparison later.
  std::from_chars(text.data(), text.data() + text.size(), seed);
  return seed;
}

void Checkpoints::record(const fs::path& fit, const RunIdentity& identity) {
  write_file_atomically(record_path(fit), as_text(identity));
}

Checkpoints::Checkpoints(const fs::path& fit, const RunIdentity& identity)
    : folder_(checkpoint_folder(fit)), identity_hash_(fingerprint(as_text(identity))) {
  std::map<std::string, std::string> record = read_record(fit);
  std::string differences;
  for (const auto& [name, value] : identity) {
    if (record[name] != value) differences += fmt::format("\n  {}: was {}, is now {}", name, record[name], value);
  }
  if (!differences.empty()) {
    throw Error(fmt::format("cannot resume: the checkpoint in '{}' is from another run.{}", fit.string(), differences));
  }
}

void Checkpoints::remove_temporary_files() const {
  std::error_code ignored;
  for (const fs::directory_entry& entry : fs::directory_iterator(folder_, ignored)) {
    if (entry.path().extension() == ".tmp") fs::remove(entry.path(), ignored);
  }
}

fs::path Checkpoints::path(int chain) const { return folder_ / fmt::format("chain_{}.bin", chain); }

std::string Checkpoints::header(int chain, std::string_view state) const {
  return fmt::format("{}\n{:016x}\n", kFirstLine, fingerprint(state, identity_hash_ + chain));
}

void Checkpoints::save(int chain, const std::string& state) const {
  write_file_atomically(path(chain), header(chain, state) + state);
}

std::optional<std::string> Checkpoints::load(int chain) const {
  if (std::error_code ignored; !fs::exists(path(chain), ignored)) return std::nullopt;
  const std::string contents = read_file(path(chain));
  std::string state = contents.substr(std::min(header(chain, {}).size(), contents.size()));
  if (contents.starts_with(header(chain, state))) return state;
  throw Error(fmt::format(
      "cannot resume: '{}' is damaged or from another run. Remove it to run that chain again from its start",
      path(chain).string()));
}

}  // namespace stanchion::run
