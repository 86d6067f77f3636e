#include "run/csv_file.hpp"

#include <fmt/core.h>

#include "run/metric_file.hpp"

namespace stanchion::run {

CsvFile::CsvFile(const std::filesystem::path& path, const TableInfo& info, const Layout& layout,
                 std::optional<int64_t> kept)
    : text_(path, {kept, layout.replace, layout.digits}),
      kind_(info.kind),
      metric_shape_(info.metric_shape),
      metric_path_(layout.metric_path) {
  if (kept) return;
  for (const std::string& line : layout.header) text_.comment(line);
  text_.header(info.names);
  if (info.tuned_eta) {
    text_.comment("Stepsize adaptation complete.");
    text_.comment("eta = ", {&*info.tuned_eta, 1});
  }
  text_.flush();
}

void CsvFile::end_warmup(double step_size, const inference::Metric& metric) {
  using Shape = inference::AdaptationOptions::Shape;
  text_.comment("Adaptation terminated");
  text_.comment("Step size = ", {&step_size, 1});
  if (metric_shape_ == Shape::kUnit) {
    text_.comment("No free parameters for unit metric");
  } else if (metric_shape_ == Shape::kDense) {
    text_.comment("Elements of inverse mass matrix:");
    const inference::Matrix inverse = metric.inverse();
    for (size_t j = 0; j < inverse.columns(); ++j) text_.comment("", {inverse.column(j), inverse.rows()});
  } else {
    text_.comment("Diagonal elements of inverse mass matrix:");
    text_.comment("", metric.inverse_diagonal());
  }
  if (!metric_path_.empty()) write_metric_file(metric_path_, metric, step_size, metric_shape_ == Shape::kUnit);
}

void CsvFile::finish(const Ending& ending) {
  write_ending(ending);
  text_.close();
}

void CsvFile::write_ending(const Ending& ending) {
  if (!ending.note.empty()) text_.comment(ending.note);
  if (kind_ != TableInfo::Kind::kChain && kind_ != TableInfo::Kind::kDiagnostics) return;
  text_.comment("");
  text_.comment(fmt::format(" Elapsed Time: {:.3f} seconds (Warm-up)", ending.warmup_seconds));
  text_.comment(fmt::format("               {:.3f} seconds (Sampling)", ending.seconds - ending.warmup_seconds));
  text_.comment(fmt::format("               {:.3f} seconds (Total)", ending.seconds));
  text_.comment("");
}

}  // namespace stanchion::run
