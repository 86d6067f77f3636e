#include "run/folder.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "run/csv_header.hpp"
#include "run/method_settings.hpp"
#include "run/output_folder.hpp"
#include "run/summary.hpp"

namespace stanchion::run {
namespace {

namespace fs = std::filesystem;

// Whatever is then done with the path will report any other trouble.
bool is_there(const fs::path& path) {
  std::error_code ignored;
  return fs::exists(path, ignored);
}

// Its last line is a comment, so that a whole file can be told from one that was cut short.
class ResultFile : public CsvFile {
 public:
  using CsvFile::CsvFile;

 private:
  void write_ending(const Ending& ending) override {
    text().comment(ending.note.empty() ? "End of the draws" : ending.note);
  }
};

}  // namespace

Folder::Folder(FolderOptions options, std::string name, Observer& observer)
    : folder_(std::move(options)), observer_(observer), path_(folder_.path), name_(std::move(name)) {
  if (is_there(path_)) lock();
}

void Folder::lock() {
  if (lock_ || folder_.guest) return;
  if (lock_.emplace(path_ / fmt::format(".{}.lock", name_)).held()) return;
  lock_.reset();
  throw Error(fmt::format("another run is still writing to '{}'", path_.string()));
}

void Folder::claim(const LoadedModel& model) {
  path_ = create_output_folder(path_, model.inputs().program);
  lock();
}

bool Folder::has_chains() const { return is_there(path_) && !find_chains(path_).empty(); }

void Folder::check_chains() const {
  if (folder_.overwrite || !has_chains()) return;
  throw Error(fmt::format(
      "'{}' already holds chains. Choose another --output, or pass --overwrite to replace them or --resume to go on",
      path_.string()));
}

void Folder::clear_chains() const {
  check_chains();
  remove_checkpoints(path_);
  std::ranges::for_each(find_chains(path_), remove_chain);
}

ChainFolder::ChainFolder(FolderOptions options, Observer& observer) : Folder(std::move(options), "chains", observer) {
  // A run that was killed before it wrote anything just begins.
  if (folder_.resume) recorded_seed_ = Checkpoints::recorded_seed(path());
  if (recorded_seed_ || folder_.guest) return;
  if (folder_.resume && has_chains()) {
    throw Error(fmt::format("cannot resume: '{}' holds chains but no checkpoint", path().string()));
  }
  check_chains();
}

RunIdentity ChainFolder::identity() const {
  RunIdentity identity = plan_->identity();
  identity.emplace_back("--save-metric", fmt::to_string(folder_.save_metric));
  identity.emplace_back("--format", folder_.binary ? "npy" : "csv");
  return identity;
}

void ChainFolder::plan(const SamplePlan& plan) {
  if (plan.options.save_diagnostics) throw Error("a folder of chains has no place for the sampler's diagnostic tables");
  plan_ = &plan;
  marks_.resize(plan.options.chains);
  if (recorded_seed_) checkpoints_.emplace(path(), identity());
}

std::optional<std::string> ChainFolder::restore(int id) {
  std::optional<std::string> saved = checkpoints_ ? checkpoints_->load(id) : std::nullopt;
  if (saved) marks_[id - plan_->options.first_id] = ChainFile::take_mark(*saved);
  return saved;
}

void ChainFolder::begin(const LoadedModel& model) {
  if (!recorded_seed_) {
    if (!folder_.guest) {
      claim(model);
      clear_chains();
      Checkpoints::record(path(), identity());
    }
    checkpoints_.emplace(path(), identity());
  }
  if (folder_.guest) return;
  checkpoints_->remove_temporary_files();
  observer_.message(Topic::kSetup, fmt::format("{} {} {} {}", recorded_seed_ ? "Resuming" : "Writing",
                                               counted(plan_->options.chains, "chain"), recorded_seed_ ? "in" : "to",
                                               path().string()));
}

std::unique_ptr<Table> ChainFolder::open(const TableInfo& info) {
  const SampleOptions& options = plan_->options;
  const fs::path file = chain_path(path(), info.id, folder_.binary);
  const std::optional<ChainFile::Mark>& mark = marks_[info.id - options.first_id];
  if (recorded_seed_ && !mark) remove_chain(file);
  const std::string init =
      options.initial_values.empty() ? fmt::to_string(options.chain.init_radius) : plan_->init_file(info.id);
  CsvFile::Layout layout{
      csv_header(info, method_settings(*plan_, info.id, folder_.save_metric), init, options.seed, file)};
  layout.header.push_back(
      fmt::format("stanchion_adaptation = {}", kAdaptationNames[static_cast<size_t>(options.chain.adaptation.method)]));
  if (folder_.binary) {
    layout.header.insert(layout.header.begin(),
                         fmt::format("{} = {}", io::kBinaryDrawsSetting, io::kBinaryDrawsVersion));
  }
  if (folder_.save_metric) layout.metric_path = metric_path(path(), info.id);
  return std::make_unique<ChainFile>(file, info, layout, *checkpoints_, mark);
}

void ChainFolder::discard() {
  folder_.overwrite = true;
  clear_chains();
  observer_.message(Topic::kWarning, fmt::format("The chains in '{}' have been removed.", path().string()));
}

ResultFolder::ResultFolder(FolderOptions folder, const MethodOptions& options, std::vector<std::string> files,
                           Settings settings, Observer& observer)
    : Folder(std::move(folder), fs::path(files.front()).stem().string(), observer),
      options_(options),
      files_(std::move(files)),
      settings_(std::move(settings)) {
  check_files();
}

ResultFolder::ResultFolder(FolderOptions folder, const OptimizeOptions& options, Observer& observer)
    : ResultFolder(
          std::move(folder), options, {"optimize.csv"},
          [&options](const TableInfo& /*info*/) {
            return method_settings(options.optimizer, options.jacobian, options.save_iterations);
          },
          observer) {}

ResultFolder::ResultFolder(FolderOptions folder, const LaplaceOptions& options, Observer& observer)
    : ResultFolder(
          std::move(folder), options,
          options.mode ? std::vector<std::string>{"laplace.csv"}
                       : std::vector<std::string>{"laplace.csv", "laplace_mode.csv"},
          [this, &options](const TableInfo& info) {
            if (info.kind == TableInfo::Kind::kOptimum)
              return method_settings(options.optimizer, options.jacobian, false);
            return method_settings(options, options.mode ? options.mode->file : (path() / files_.back()).string());
          },
          observer) {}

ResultFolder::ResultFolder(FolderOptions folder, const PathfinderOptions& options, Observer& observer)
    : ResultFolder(
          std::move(folder), options, {"pathfinder.csv"},
          [&options](const TableInfo& /*info*/) { return method_settings(options); }, observer) {
  if (options.save_paths) throw Error("a folder has no place for the draws of single paths");
}

ResultFolder::ResultFolder(FolderOptions folder, const VariationalOptions& options, Observer& observer)
    : ResultFolder(
          std::move(folder), options, {"variational.csv"},
          [&options](const TableInfo& /*info*/) { return method_settings(options); }, observer) {}

void ResultFolder::check_files() const {
  for (const std::string& file : files_) {
    if (path().empty() || folder_.overwrite || !is_there(path() / file)) continue;
    throw Error(fmt::format("'{}' exists. Choose another --output, or pass --overwrite to replace it",
                            (path() / file).string()));
  }
}

void ResultFolder::begin(const LoadedModel& model) {
  claim(model);
  check_files();
  for (const std::string& file : files_) remove_if_present(path() / file);
}

std::unique_ptr<Table> ResultFolder::open(const TableInfo& info) {
  const fs::path file = path() / (info.kind == TableInfo::Kind::kOptimum ? files_.back() : files_.front());
  const std::string init =
      options_.initial_values.empty() ? fmt::to_string(options_.init_radius) : options_.initial_values.front().file;
  observer_.message(Topic::kSetup, "Writing " + file.string());
  return std::make_unique<ResultFile>(file, info,
                                      CsvFile::Layout{csv_header(info, settings_(info), init, options_.seed, file)});
}

GeneratedFolder::GeneratedFolder(FolderOptions folder, const GenerateOptions& options, std::vector<fs::path> sources,
                                 Observer& observer)
    : Folder(std::move(folder), "chains", observer), options_(options), sources_(std::move(sources)) {
  if (!has_chains()) return;
  for (const fs::path& chain : find_chains(path())) {
    for (const fs::path& source : sources_) {
      if (std::error_code ignored; !fs::equivalent(chain, source, ignored)) continue;
      throw Error(fmt::format("'{}' holds the draws that are being read. Choose another --output", path().string()));
    }
  }
  check_chains();
}

void GeneratedFolder::begin(const LoadedModel& model) {
  claim(model);
  clear_chains();
  observer_.message(Topic::kSetup, fmt::format("Writing {} to {}", counted(sources_.size(), "chain"), path().string()));
}

std::unique_ptr<Table> GeneratedFolder::open(const TableInfo& info) {
  const fs::path file = chain_path(path(), info.id);
  const std::vector<std::string> method = generate_settings(sources_[info.id - options_.first_id].string());
  return std::make_unique<ResultFile>(file, info, CsvFile::Layout{csv_header(info, method, "2", options_.seed, file)});
}

}  // namespace stanchion::run
