#include "run/target.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <limits>
#include <utility>

#include "base/error.hpp"
#include "run/csv_header.hpp"
#include "run/initial_values.hpp"

namespace stanchion::run {
namespace {

constexpr int kMostInitialAttempts = 100;

const std::filesystem::path& cleared(const std::filesystem::path& path, bool overwrite) {
  std::error_code ignored;  // Creating the file will report it.
  if (overwrite) std::filesystem::remove(path, ignored);
  return path;
}

}  // namespace

int thread_count(const MethodOptions& options) { return options.threads > 0 ? options.threads : core_count(); }

Target::Target(const MethodOptions& options, const Work& work, Console& console)
    : options(options), console(console), model(load_model(options.inputs, options.seed, console)) {
  if (model->unconstrained_size() == 0) {
    throw Error("the program has no parameters. Use `stanchion sample` to run its generated quantities");
  }
  if (!options.init_file.empty()) initial_values_ = read_initial_values(options.init_file, work.starts, *model);
  gradient = model->gradient({.device = options.device,
                              .chains = work.batch,
                              .evaluations = work.batches,
                              .threads = std::max(thread_count(options) / work.starts, 1)},
                             work.terms);
  console.message(describe_device(*gradient));
  console.message(fmt::format("Seed {}", options.seed));
}

inference::Density Target::density() const {
  return [evaluator = std::shared_ptr(gradient->evaluator())](std::span<inference::Point> points) {
    std::vector<model::Evaluation> batch;
    for (inference::Point& point : points) {
      point.gradient.resize(point.position.size());
      batch.push_back({point.position.data(), point.gradient.data()});
    }
    evaluator->evaluate(batch);
    for (size_t k = 0; k < batch.size(); ++k) {
      const bool unusable = batch[k].rejected || std::isnan(batch[k].log_density);
      points[k].log_density = unusable ? -std::numeric_limits<double>::infinity() : batch[k].log_density;
    }
  };
}

inference::Point Target::initial_point(const inference::Density& density, size_t start, Random& random) const {
  inference::Point point;
  int attempts = 0;
  for (; attempts < kMostInitialAttempts; ++attempts) {
    inference::Vector position(model->unconstrained_size());
    for (double& x : position) x = std::lerp(-options.init_radius, options.init_radius, random.uniform());
    if (!initial_values_.empty()) model->unconstrain(initial_values_[start % initial_values_.size()], position);
    if (position == point.position) break;  // Nothing is left to chance.
    point = inference::evaluate(density, std::move(position));
    if (point.is_finite()) return point;
  }
  model::Evaluation last{point.position.data(), point.gradient.data()};
  gradient->evaluator()->evaluate({&last, 1});
  throw Error(explain_initial_failure(*model, last, attempts));
}

void check_result_file(const MethodOptions& options, const std::string& name) {
  const std::filesystem::path path = std::filesystem::path(options.output) / name;
  std::error_code ignored;
  if (options.output.empty() || options.overwrite || !std::filesystem::exists(path, ignored)) return;
  throw Error(fmt::format("'{}' exists. Choose another --output, or pass --overwrite to replace it", path.string()));
}

ResultFile::ResultFile(const Target& target, const std::filesystem::path& path, std::vector<std::string> method,
                       std::vector<std::string> names)
    : target_(target),
      path_(path),
      writer_(target.model->draw_writer()),
      file_(cleared(path, target.options.overwrite)),
      random_(output_stream(target.options.seed, 1)) {
  const MethodOptions& options = target.options;
  const std::string init = options.init_file.empty() ? fmt::to_string(options.init_radius) : options.init_file;
  const CsvHeader header{options.inputs, std::move(method), 1, init, options.seed, path, target.gradient->device};
  for (const std::string& line : header.lines()) file_.comment(line);
  names.insert(names.end(), target.model->column_names().begin(), target.model->column_names().end());
  file_.header(names);
  row_.resize(names.size());
}

void ResultFile::write(std::initializer_list<double> statistics, std::span<const double> point) {
  std::ranges::copy(statistics, row_.begin());
  const std::string rejection = writer_->write(point, random_, std::span(row_).subspan(statistics.size()));
  if (!rejection.empty() && rejections_++ == 0) {
    target_.console.message("A draw was rejected, so some of its columns are nan:\n" + rejection);
  }
  file_.row(row_);
}

void ResultFile::close() {
  file_.close();
  if (rejections_ > 1) target_.console.message(fmt::format("{} draws were rejected in all.", rejections_));
  target_.console.message("Wrote " + path_.string());
}

}  // namespace stanchion::run
