// Generated quantities for draws that were made earlier.
#include <fmt/core.h>

#include <atomic>

#include "base/error.hpp"
#include "base/parallel.hpp"
#include "run/csv_header.hpp"
#include "run/draws.hpp"
#include "run/initial_values.hpp"
#include "run/output_folder.hpp"
#include "run/summary.hpp"
#include "run/target.hpp"

namespace stanchion::run {
namespace {

struct Source {
  std::filesystem::path path;
  size_t draws = 0;
  std::vector<double> parameters;  // Draw after draw.
};

Source read_source(const std::filesystem::path& path, const model::Model& model) {
  const ChainDraws table(path, kAllColumns);
  const std::vector<size_t> columns = locate_parameters(table.table.names, model, path);
  if (table.size() == 0) throw Error(fmt::format("'{}' has no draws", path.string()));
  Source source{path, table.size()};
  for (size_t draw = 0; draw < table.size(); ++draw) {
    for (const size_t column : columns) source.parameters.push_back(table.at(draw, column));
  }
  return source;
}

SampleOptions folder_options(const GenerateOptions& options) {
  SampleOptions result;
  result.inputs = options.inputs;
  result.output = options.output;
  result.overwrite = options.overwrite;
  return result;
}

}  // namespace

std::filesystem::path generate(const GenerateOptions& options, Console& console) {
  const std::vector<std::filesystem::path> tables = find_tables(options.from);
  std::error_code ignored;
  if (std::filesystem::is_directory(options.output, ignored)) {
    for (const std::filesystem::path& chain : find_chains(options.output)) {
      if (!std::filesystem::equivalent(chain, tables[0], ignored)) continue;
      throw Error(fmt::format("'{}' holds the draws that are being read. Choose another --output", options.output));
    }
  }
  check_output_folder(folder_options(options));
  const auto model = load_model(options.inputs, options.seed, console);
  const size_t first = model->first_generated_column();
  if (first == model->column_names().size()) throw Error("the program has no generated quantities");
  std::vector<Source> sources(tables.size());
  run_tasks(tables.size(), thread_count(options),
            [&](size_t index, int /*worker*/) { sources[index] = read_source(tables[index], *model); });
  console.message(fmt::format("Seed {}", options.seed));

  std::filesystem::path folder = prepare_output_folder(folder_options(options));
  std::atomic<size_t> draws = 0;
  std::atomic<size_t> rejections = 0;
  run_tasks(sources.size(), thread_count(options), [&](size_t index, int /*worker*/) {
    const Source& source = sources[index];
    const int id = static_cast<int>(index) + 1;
    const std::filesystem::path path = chain_path(folder, id);
    const std::vector<std::string> method = {"method = generate_quantities", "  generate_quantities",
                                             "    fitted_params = " + as_header_text(source.path.string()),
                                             "    num_chains = 1"};
    io::CsvWriter file(path);
    for (const std::string& line : CsvHeader{options.inputs, method, id, "2", options.seed, path, "cpu"}.lines()) {
      file.comment(line);
    }
    file.header(std::span(model->column_names()).subspan(first));
    const auto completer = model->draw_completer();
    Random random = output_stream(options.seed, id);
    std::vector<double> row(model->column_names().size());
    const size_t width = model->parameter_columns();
    for (size_t draw = 0; draw < source.draws; ++draw) {
      const std::string rejection =
          completer->write(std::span(source.parameters).subspan(draw * width, width), random, row);
      if (!rejection.empty() && rejections++ == 0) {
        console.message(fmt::format("Draw {} of '{}' was rejected, so its columns are nan:\n{}", draw + 1,
                                    source.path.string(), rejection));
      }
      file.row(std::span(row).subspan(first));
    }
    file.close();
    draws += source.draws;
  });
  if (rejections == draws) throw Error("the program rejects every draw");
  if (rejections > 1) console.message(fmt::format("{} draws were rejected in all.", rejections.load()));
  console.message(fmt::format("Wrote {} to {}", counted(draws, "draw"), folder.string()));
  return folder;
}

}  // namespace stanchion::run
