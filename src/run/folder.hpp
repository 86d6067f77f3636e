// The command line's output: a folder of files, as docs/files.md describes it.
#pragma once

#include <filesystem>
#include <functional>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "base/file_lock.hpp"
#include "run/chain_file.hpp"
#include "run/methods.hpp"
#include "run/sample.hpp"

namespace stanchion::run {

struct FolderOptions {
  std::string path;  // Empty for a new folder, named after the program.
  bool overwrite = false;

  // For sample.
  bool resume = false;
  bool binary = false;
  bool save_metric = false;
  double checkpoint_seconds = 30;
  // Another process of the same run owns the folder, and passes begin() first. This one only adds its chains.
  bool guest = false;
};

// The constructors throw Error if the run would replace files that it may not, or another run is writing them, so call
// them before the model is loaded. The folder changes only from begin() on. The options must outlive the object.
class Folder : public Output {
 public:
  // Empty until begin(), unless the options name it.
  const std::filesystem::path& path() const { return path_; }
  // Tells a guest, before its begin(), which folder the owner made.
  void join(std::filesystem::path path) { path_ = std::move(path); }

 protected:
  // `name` stands for the files that the run writes. Runs with different names can share a folder.
  Folder(FolderOptions options, std::string name, Observer& observer);
  // Creates the folder if it is missing, and keeps other runs out.
  void claim(const LoadedModel& model);
  // Leaves the folder without chains, or throws Error if they may not be replaced.
  void clear_chains() const;
  void check_chains() const;
  bool has_chains() const;

  FolderOptions folder_;
  Observer& observer_;

 private:
  void lock();

  std::filesystem::path path_;
  std::string name_;
  std::optional<FileLock> lock_;
};

// chain_1.csv, ..., with checkpoints.
class ChainFolder : public Folder {
 public:
  ChainFolder(FolderOptions options, Observer& observer);

  // That of the run which is being resumed.
  std::optional<uint64_t> recorded_seed() const { return recorded_seed_; }

  void plan(const SamplePlan& plan) override;
  std::optional<std::string> restore(int id) override;
  std::optional<double> checkpoint_seconds() const override { return folder_.checkpoint_seconds; }
  void begin(const LoadedModel& model) override;
  std::unique_ptr<Table> open(const TableInfo& info) override;
  void discard() override;

 private:
  RunIdentity identity() const;

  std::optional<uint64_t> recorded_seed_;
  const SamplePlan* plan_ = nullptr;
  std::optional<Checkpoints> checkpoints_;
  std::vector<std::optional<ChainFile::Mark>> marks_;  // From the first id on.
};

// optimize.csv, laplace.csv with laplace_mode.csv, pathfinder.csv or variational.csv.
class ResultFolder : public Folder {
 public:
  ResultFolder(FolderOptions folder, const OptimizeOptions& options, Observer& observer);
  ResultFolder(FolderOptions folder, const LaplaceOptions& options, Observer& observer);
  ResultFolder(FolderOptions folder, const PathfinderOptions& options, Observer& observer);
  ResultFolder(FolderOptions folder, const VariationalOptions& options, Observer& observer);

  std::filesystem::path result() const { return path() / files_.front(); }

  void begin(const LoadedModel& model) override;
  std::unique_ptr<Table> open(const TableInfo& info) override;

 private:
  using Settings = std::function<std::vector<std::string>(const TableInfo&)>;

  ResultFolder(FolderOptions folder, const MethodOptions& options, std::vector<std::string> files, Settings settings,
               Observer& observer);
  void check_files() const;

  const MethodOptions& options_;
  std::vector<std::string> files_;  // The result first.
  Settings settings_;
};

// chain_1.csv, ... of generated quantities, one for each of the `sources`.
class GeneratedFolder : public Folder {
 public:
  GeneratedFolder(FolderOptions folder, const GenerateOptions& options, std::vector<std::filesystem::path> sources,
                  Observer& observer);

  void begin(const LoadedModel& model) override;
  std::unique_ptr<Table> open(const TableInfo& info) override;

 private:
  const GenerateOptions& options_;
  std::vector<std::filesystem::path> sources_;
};

}  // namespace stanchion::run
