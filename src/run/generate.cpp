// Generated quantities for draws that were made earlier.
#include <fmt/core.h>

#include <algorithm>

#include "base/parallel.hpp"
#include "run/draws.hpp"
#include "run/initial_values.hpp"
#include "run/rows.hpp"
#include "run/stopwatch.hpp"
#include "run/validate.hpp"

namespace stanchion::run {
namespace {

void check_sizes(const std::vector<ParameterDraws>& chains, size_t width) {
  if (chains.empty()) throw Error("there are no chains of draws");
  for (const ParameterDraws& chain : chains) {
    if (chain.draws == 0) throw Error(fmt::format("'{}' has no draws", chain.name));
    if (chain.values.size() == chain.draws * width) continue;
    throw Error(fmt::format("'{}' has {} values, where {} draws of the parameters have {}", chain.name,
                            chain.values.size(), chain.draws, chain.draws * width));
  }
}

}  // namespace

std::vector<ParameterDraws> read_parameter_draws(const std::vector<std::filesystem::path>& tables,
                                                 const model::Model& model, int threads) {
  std::vector<ParameterDraws> chains(tables.size());
  run_tasks(tables.size(), threads, [&](size_t index, int /*worker*/) {
    const ChainDraws table(tables[index], kAllColumns);
    const std::vector<size_t> columns = locate_parameters(table.table.names, model, tables[index]);
    chains[index] = {tables[index].string(), table.size()};
    for (size_t draw = 0; draw < table.size(); ++draw) {
      for (const size_t column : columns) chains[index].values.push_back(table.at(draw, column));
    }
  });
  return chains;
}

void generate(const LoadedModel& model, const std::vector<ParameterDraws>& chains, const GenerateOptions& options,
              Output& output, Observer& observer) {
  const size_t first = options.all_columns ? 0 : model->first_generated_column();
  if (first == model->column_names().size()) throw Error("the program has no generated quantities");
  const size_t width = model->parameter_columns();
  check_sizes(chains, width);
  const int count = static_cast<int>(chains.size());
  validate(options, count);
  Stage stage{Stage::Kind::kGenerating};
  int64_t draws = 0;
  for (const ParameterDraws& chain : chains) {
    stage.ids.push_back(options.first_id + static_cast<int>(stage.ids.size()));
    stage.steps = std::max(stage.steps, static_cast<int64_t>(chain.draws));
    draws += static_cast<int64_t>(chain.draws);
  }
  Columns columns(model, options, {nullptr, kDrawsInABatch, static_cast<double>(draws), count, true, first}, observer);
  observer.message(Topic::kSetup, fmt::format("Seed {}", options.seed));

  output.begin(model);
  {
    const StageScope scope(observer, stage);
    run_tasks(chains.size(), options.thread_count(), [&](size_t index, int /*worker*/) {
      const ParameterDraws& chain = chains[index];
      const TableInfo info =
          columns.table(TableInfo::Kind::kGenerated, stage.ids[index], {}, static_cast<int64_t>(chain.draws));
      const auto subject = [&](int64_t row) { return fmt::format("Draw {} of '{}'", row, chain.name); };
      fill_table(columns, output, info, options.seed, subject, [&](RowWriter& rows) {
        const Stopwatch stopwatch;
        for (int64_t draw = 0; draw < info.rows; ++draw) {
          if (observer.cancelled()) throw Interrupted();
          rows.write({}, std::span(chain.values).subspan(draw * width, width));
          observer.advance(info.id, draw + 1, 0);
        }
        return Ending{stopwatch.seconds()};
      });
    });
  }
  if (columns.rejections() == draws) throw Error("the program rejects every draw");
  columns.report_rejections();
}

}  // namespace stanchion::run
