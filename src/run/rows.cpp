#include "run/rows.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "run/streams.hpp"

namespace stanchion::run {
namespace {

std::vector<size_t> choose_columns(const std::vector<std::string>& columns, size_t first,
                                   const std::vector<std::string>& keep) {
  std::vector<bool> chosen(columns.size(), keep.empty());
  for (const std::string& name : keep) {
    bool found = name == "lp__";
    for (size_t i = first; i < columns.size(); ++i) {
      if (!columns[i].starts_with(name)) continue;
      const char next = columns[i][name.size()];
      if (next == '\0' || next == '.' || next == ':') chosen[i] = found = true;
    }
    if (!found) throw Error(fmt::format("cannot keep '{}': the draws have no such variable or column", name));
  }
  std::vector<size_t> kept;
  for (size_t i = first; i < columns.size(); ++i) {
    if (chosen[i]) kept.push_back(i);
  }
  return kept;
}

model::DeviceRequest request_for(const RunOptions& options, const Columns::Work& work) {
  model::DeviceRequest request = options.request(work.batch, work.draws / work.batch, work.strands);
  request.threads = work.strands;
  // That device has started already, but a single draw would not repay compiling for it.
  if (work.gradient && work.gradient->device != "cpu" && work.draws > 1) request.device = work.gradient->device;
  return request;
}

}  // namespace

Columns::Columns(const LoadedModel& model, const RunOptions& options, const Work& work, Observer& observer)
    : model_(model),
      observer_(observer),
      kept_(choose_columns(model->column_names(), work.first, options.keep)),
      draws_(model->draws(request_for(options, work), work.from_columns)) {
  if (draws_->device == "cpu") return;
  observer.message(Topic::kSetup, fmt::format("Device {} computes the draws: {}", draws_->device, draws_->reason));
}

TableInfo Columns::table(TableInfo::Kind kind, int id, std::vector<std::string> statistics, int64_t rows) const {
  TableInfo info{.kind = kind, .id = id, .model = &model_, .device = draws_->device, .names = std::move(statistics)};
  info.statistics = info.names.size();
  info.rows = rows;
  for (const size_t column : kept_) info.names.push_back(model_->column_names()[column]);
  return info;
}

void Columns::report_rejections() const {
  if (rejections() <= 1) return;
  observer_.message(Topic::kRejection,
                    fmt::format("{} draws were rejected in all while their columns were computed.", rejections()));
}

RowWriter::RowWriter(Columns& columns, model::DrawWriter& writer, Table& table, Random& random, size_t batch,
                     std::function<std::string(int64_t)> subject)
    : columns_(columns),
      writer_(writer),
      table_(table),
      random_(random),
      subject_(std::move(subject)),
      slots_(batch, {.columns = std::vector<double>(columns.model_->column_names().size())}) {}

void RowWriter::write(std::span<const double> statistics, std::span<const double> point) {
  Slot& slot = slots_[waiting_.size()];
  slot.point.assign(point.begin(), point.end());
  slot.row.resize(statistics.size() + columns_.kept_.size());
  std::ranges::copy(statistics, slot.row.begin());
  waiting_.push_back({slot.point, &random_, slot.columns});
  if (waiting_.size() == slots_.size()) drain();
}

void RowWriter::drain() {
  if (waiting_.empty()) return;
  writer_.write_batch(waiting_);
  const std::vector<size_t>& kept = columns_.kept_;
  for (size_t k = 0; k < waiting_.size(); ++k) {
    ++written_;
    if (const std::string& rejection = waiting_[k].rejection; !rejection.empty() && columns_.rejections_.add_first()) {
      columns_.observer_.message(Topic::kRejection, fmt::format("{} was rejected, so some of its columns are nan:\n{}",
                                                                subject_(written_), rejection));
    }
    Slot& slot = slots_[k];
    const std::span values = std::span(slot.row).last(kept.size());
    for (size_t i = 0; i < kept.size(); ++i) values[i] = slot.columns[kept[i]];
    table_.row(slot.row);
  }
  waiting_.clear();
}

void fill_table(Columns& columns, Output& output, const TableInfo& info, uint64_t seed,
                std::function<std::string(int64_t)> subject, const std::function<Ending(RowWriter&)>& fill) {
  const auto writer = columns.writer();
  const auto table = output.open(info);
  Random random = output_stream(seed, info.id);
  RowWriter rows(columns, *writer, *table, random, columns.draws().batch, std::move(subject));
  Ending ending;
  try {
    ending = fill(rows);
    rows.drain();
  } catch (const Interrupted&) {
    rows.drain();
    table->flush();
    throw Interrupted("interrupted. The draws so far are kept");
  } catch (const Error&) {
    table->flush();
    throw;
  }
  table->finish(ending);
}

}  // namespace stanchion::run
