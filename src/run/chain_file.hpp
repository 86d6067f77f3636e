// One chain in a fit's folder: a CSV file or the same in binary, and its checkpoints.
#pragma once

#include <filesystem>
#include <optional>
#include <span>

#include "io/npy.hpp"
#include "run/checkpoint.hpp"
#include "run/csv_file.hpp"

namespace stanchion::run {

class ChainFile : public CsvFile {
 public:
  // How far the files had come at a checkpoint.
  struct Mark {
    int64_t text_size = 0;
    int64_t binary_size = 0;
  };

  // Removes the mark from what save() gave to the checkpoints.
  static Mark take_mark(std::string& saved);

  // Drops whatever follows `mark`. Without one, the chain's files must not exist. The path's ending gives the format.
  ChainFile(const std::filesystem::path& path, const TableInfo& info, const Layout& layout,
            const Checkpoints& checkpoints, const std::optional<Mark>& mark);

  void row(std::span<const double> values) override { binary_ ? binary_->row(values) : CsvFile::row(values); }
  void flush() override;
  void finish(const Ending& ending) override;
  void save(const std::string& state) override;

 private:
  const Checkpoints& checkpoints_;
  int id_;
  std::optional<io::NpyWriter> binary_;
  bool saved_;
  bool finished_ = false;
};

}  // namespace stanchion::run
