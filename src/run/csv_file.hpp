// A table as a CSV file laid out as CmdStan's, so that the same tools read it.
#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "io/stan_csv.hpp"
#include "run/output.hpp"

namespace stanchion::run {

class CsvFile : public Table {
 public:
  struct Layout {
    std::vector<std::string> header;    // The comments above the names.
    int digits = 0;                     // Significant ones; 0 for as many as it takes to read the same number back.
    bool replace = false;               // Otherwise the file must not exist.
    std::filesystem::path metric_path;  // If not empty, the end of warm-up also writes the metric there.
  };

  // Goes on after the first `kept` bytes of the file, if that is given.
  CsvFile(const std::filesystem::path& path, const TableInfo& info, const Layout& layout,
          std::optional<int64_t> kept = {});

  void row(std::span<const double> values) override { text_.row(values); }
  void end_warmup(double step_size, const inference::Metric& metric) override;
  void flush() override { text_.flush(); }
  void finish(const Ending& ending) override;

 protected:
  // A chain's times, or the note.
  virtual void write_ending(const Ending& ending);
  io::CsvWriter& text() { return text_; }

 private:
  io::CsvWriter text_;
  TableInfo::Kind kind_;
  std::optional<inference::AdaptationOptions::Shape> metric_shape_;
  std::filesystem::path metric_path_;
};

}  // namespace stanchion::run
