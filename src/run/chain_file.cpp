#include "run/chain_file.hpp"

#include <cstring>

namespace stanchion::run {
namespace {

bool is_binary(const std::filesystem::path& path) { return path.extension() == ".npy"; }

}  // namespace

ChainFile::Mark ChainFile::take_mark(std::string& saved) {
  Mark mark;
  if (saved.size() < sizeof mark) throw Error("cannot resume: a checkpoint is too short");
  std::memcpy(&mark, saved.data(), sizeof mark);
  saved.erase(0, sizeof mark);
  return mark;
}

ChainFile::ChainFile(const std::filesystem::path& path, const TableInfo& info, const Layout& layout,
                     const Checkpoints& checkpoints, const std::optional<Mark>& mark)
    : CsvFile(is_binary(path) ? io::description_path(path) : path, info, layout,
              mark ? std::optional(mark->text_size) : std::nullopt),
      checkpoints_(checkpoints),
      id_(info.id),
      saved_(mark.has_value()) {
  if (is_binary(path)) binary_.emplace(path, info.names.size(), mark ? std::optional(mark->binary_size) : std::nullopt);
}

void ChainFile::flush() {
  if (binary_) binary_->flush();
  text().flush();
}

void ChainFile::finish(const Ending& ending) {
  flush();  // The times say that the chain is whole.
  write_ending(ending);
  finished_ = true;
}

void ChainFile::save(const std::string& state) {
  flush();
  // A power cut must not lose what the mark counts. But a chain that ends before its first checkpoint is too quick to
  // be worth a wait for the disk.
  if (!finished_ || saved_) {
    text().file().sync();
    if (binary_) binary_->file().sync();
  }
  const Mark mark{text().file().position(), binary_ ? binary_->file().position() : 0};
  if (finished_) {
    text().close();
    if (binary_) binary_->file().close();
  }
  checkpoints_.save(id_, std::string(reinterpret_cast<const char*>(&mark), sizeof mark) + state);
  saved_ = true;
}

}  // namespace stanchion::run
