// From points to the rows of a table, for every method.
#pragma once

#include <atomic>
#include <functional>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "run/options.hpp"
#include "run/output.hpp"

namespace stanchion::run {

// The largest batch of draws that a GPU is given, where they need not be written one by one.
inline constexpr int kDrawsInABatch = 4;

// A kind of event that may happen thousands of times: the first is explained and the rest are counted.
struct Tally {
  std::atomic<int64_t> count = 0;
  bool add_first() { return count.fetch_add(1, std::memory_order_relaxed) == 0; }
};

// The program's columns, as one run computes them. Any thread may use it.
class Columns {
 public:
  struct Work {
    const model::Gradient* gradient = nullptr;  // If it is on a GPU, the draws may join it there.
    int batch = 1;
    double draws = 1;  // In all.
    int strands = 1;
    bool from_columns = false;  // The parameters' columns stand for each point.
    size_t first = 0;           // Those before it are not kept.
  };

  // Throws Error if the options keep something that is not there.
  Columns(const LoadedModel& model, const RunOptions& options, const Work& work, Observer& observer);

  // For one thread at a time.
  std::unique_ptr<model::DrawWriter> writer() const { return draws_->writer(); }
  // Has the names of `statistics` and of the kept columns.
  TableInfo table(TableInfo::Kind kind, int id, std::vector<std::string> statistics, int64_t rows) const;

  const model::Draws& draws() const { return *draws_; }
  int64_t rejections() const { return rejections_.count; }
  void report_rejections() const;

 private:
  friend class RowWriter;

  const LoadedModel& model_;
  Observer& observer_;
  std::vector<size_t> kept_;
  std::unique_ptr<model::Draws> draws_;
  Tally rejections_;
};

// For one thread at a time.
class RowWriter {
 public:
  // Rows reach the table `batch` at a time. `subject` names a row in messages, given its number from 1.
  RowWriter(Columns& columns, model::DrawWriter& writer, Table& table, Random& random, size_t batch,
            std::function<std::string(int64_t)> subject);

  void write(std::span<const double> statistics, std::span<const double> point);
  // Writes the rows that wait for their batch.
  void drain();
  // All of the program's columns in the last row, if the batch is 1.
  std::span<const double> last_columns() const { return slots_.front().columns; }

 private:
  struct Slot {
    std::vector<double> point;
    std::vector<double> columns;
    std::vector<double> row;
  };

  Columns& columns_;
  model::DrawWriter& writer_;
  Table& table_;
  Random& random_;
  std::function<std::string(int64_t)> subject_;
  std::vector<Slot> slots_;
  std::vector<model::Draw> waiting_;
  int64_t written_ = 0;
};

// Opens a table, lets `fill` write its rows, and finishes it with what that returns. If `fill` throws, the table keeps
// the rows so far.
void fill_table(Columns& columns, Output& output, const TableInfo& info, uint64_t seed,
                std::function<std::string(int64_t)> subject, const std::function<Ending(RowWriter&)>& fill);

}  // namespace stanchion::run
