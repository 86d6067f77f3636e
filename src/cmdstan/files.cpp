#include "cmdstan/files.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <limits>

#include "cmdstan/console.hpp"
#include "cmdstan/text.hpp"
#include "run/csv_file.hpp"

namespace stanchion::cmdstan {
namespace {

using inference::Termination;
using Kind = run::TableInfo::Kind;

constexpr double kNan = std::numeric_limits<double>::quiet_NaN();

std::vector<std::string> timing_lines(const std::vector<std::pair<double, std::string_view>>& parts, bool indented) {
  std::vector<std::string> lines = {""};
  for (const auto& [seconds, label] : parts) {
    lines.push_back(fmt::format("{}{:14}{:.3f} seconds ({})", indented ? " " : "",
                                lines.size() == 1 ? "Elapsed Time:" : "", seconds, label));
  }
  lines.emplace_back();
  return lines;
}

// Ends as CmdStan's files do, and repeats on the console the times that clients read there.
class ResultFile : public run::CsvFile {
 public:
  ResultFile(const std::string& path, const run::TableInfo& info, const Layout& layout)
      : CsvFile(path, info, layout), kind_(info.kind) {}

  void row(std::span<const double> values) override {
    if (kind_ == Kind::kOptimum) termination_ = static_cast<Termination>(static_cast<int>(values[1]));
    CsvFile::row(values);
  }

  void finish(const run::Ending& ending) override {
    CsvFile::finish(ending);
    if (kind_ == Kind::kChain || kind_ == Kind::kGenerated) say(fmt::to_string(fmt::join(closing(ending), "\n")));
  }

 protected:
  void write_ending(const run::Ending& ending) override {
    for (const std::string& line : closing(ending)) text().comment(line);
  }

 private:
  std::vector<std::string> closing(const run::Ending& ending) const {
    const double first = ending.warmup_seconds;
    const double total = ending.seconds;
    switch (kind_) {
      case Kind::kChain:
      case Kind::kDiagnostics:
        return timing_lines({{first, "Warm-up"}, {total - first, "Sampling"}, {total, "Total"}}, true);
      case Kind::kPathfinder:
        return timing_lines({{first, "Pathfinders"}, {total - first, "PSIS"}, {total, "Total"}}, false);
      case Kind::kPath: return timing_lines({{total, "Pathfinder"}, {total, "Total"}}, false);
      case Kind::kGenerated: return timing_lines({{total, "Generated Quantities"}}, true);
      case Kind::kOptimum: return {replaced(describe_termination(termination_), "\n  ", "")};
      default: return {};
    }
  }

  Kind kind_;
  Termination termination_ = Termination::kRunning;
};

// A table whose rows have other statistics in CmdStan than here.
class RestatedFile : public ResultFile {
 public:
  // `info` has the names that are written, and `dropped` counts the statistics in the rows that come in.
  RestatedFile(const std::string& path, const run::TableInfo& info, const Layout& layout, size_t dropped)
      : ResultFile(path, info, layout), dropped_(dropped) {}

 protected:
  void write(std::initializer_list<double> statistics, std::span<const double> values) {
    row_ = statistics;
    row_.insert(row_.end(), values.begin() + static_cast<ptrdiff_t>(dropped_), values.end());
    ResultFile::row(row_);
  }

 private:
  size_t dropped_;
  std::vector<double> row_;
};

class StaticChain : public RestatedFile {
 public:
  using RestatedFile::RestatedFile;
  void row(std::span<const double> values) override {
    write({values[0], values[1], values[2], integration_time, values[6]}, values);
  }

  double integration_time = 0;
};

class PathlessDraws : public RestatedFile {
 public:
  using RestatedFile::RestatedFile;
  void row(std::span<const double> values) override { write({values[0], values[1]}, values); }
};

class IdleChain : public RestatedFile {
 public:
  IdleChain(const std::string& path, const run::TableInfo& info, const Layout& layout, int64_t warmup_rows)
      : RestatedFile(path, info, layout, info.statistics), warmup_rows_(warmup_rows) {}

  void row(std::span<const double> values) override {
    pass_warmup();
    write({0, 0, kNan, 0, 0, 0, 0}, values);
  }

  void finish(const run::Ending& ending) override {
    pass_warmup();
    RestatedFile::finish(ending);
  }

 private:
  void pass_warmup() {
    if (warmup_rows_-- == 0) end_warmup(kNan, {});
  }

  int64_t warmup_rows_;
};

// Before 2.24, brms asks cmdstanr for path__ as a variable, which fails, as it does with CmdStan. The comment that brms
// puts at the head of its programs is the only sign of it that reaches us.
bool reader_fails_on_path(std::string_view source) {
  constexpr std::string_view kMark = "// generated with brms 2.";
  if (!source.starts_with(kMark)) return false;
  source.remove_prefix(kMark.size());
  const std::optional<double> minor = parse_number(source.substr(0, source.find('.')));
  return minor && *minor < 24;
}

run::TableInfo restated(run::TableInfo info, std::initializer_list<std::string> statistics) {
  info.names.erase(info.names.begin(), info.names.begin() + static_cast<ptrdiff_t>(info.statistics));
  info.names.insert(info.names.begin(), statistics);
  return info;
}

}  // namespace

std::string describe_termination(Termination termination) {
  const auto converged = [](std::string_view measure) {
    return fmt::format("Optimization terminated normally: \n  Convergence detected: {} is below tolerance", measure);
  };
  switch (termination) {
    case Termination::kSmallStep: return converged("the change in the parameters");
    case Termination::kSmallRise: return converged("the change in the objective");
    case Termination::kSmallRelativeRise: return converged("the relative change in the objective");
    case Termination::kSmallGradient: return converged("the norm of the gradient");
    case Termination::kSmallRelativeGradient: return converged("the relative gradient");
    case Termination::kIterationLimit: return "Optimization terminated normally: \n  Maximum number of iterations hit";
    default: return "Optimization terminated with error: \n  Line search failed to find a higher point";
  }
}

std::string Files::only_file() const { return tagged(invocation_.output("file").value, "", ".csv"); }

void Files::add_missing_chains() const {
  for (const char* argument : {"file", "diagnostic_file"}) {
    const std::string& names = invocation_.output(argument).value;
    if (names.empty()) continue;
    try {
      for (const std::string& path : invocation_.chain_files(names, "", ".csv")) {
        if (std::filesystem::exists(path)) continue;
        io::CsvWriter file(path, {});
        for (const std::string& line : invocation_.header("none", {})) file.comment(line);
        file.close();
      }
    } catch (const std::runtime_error&) {
      return;  // The first failure is the one to report.
    }
  }
}

std::string Files::path_of(const run::TableInfo& info) const {
  const auto of_chain = [&](std::string_view argument, std::string_view tag) {
    return invocation_.chain_files(invocation_.output(argument).value, tag, ".csv")
        .at(info.id - invocation_["id"].integer());
  };
  switch (info.kind) {
    case Kind::kChain:
    case Kind::kGenerated: return of_chain("file", "");
    case Kind::kDiagnostics: return of_chain("diagnostic_file", "");
    case Kind::kPath: return of_chain("file", "_path");
    default: return only_file();
  }
}

std::unique_ptr<run::Table> Files::open(const run::TableInfo& info) {
  const std::string path = path_of(info);
  run::CsvFile::Layout layout{
      .header = invocation_.header(info.device, info.precision), .digits = invocation_.digits(), .replace = true};
  layout.header.insert(layout.header.end() - 2, further_header.begin(), further_header.end());
  if (info.kind != Kind::kDiagnostics) draws_ += info.rows;
  if (info.kind == Kind::kPathfinder && reader_fails_on_path(invocation_.source())) {
    return std::make_unique<PathlessDraws>(path, restated(info, {"lp_approx__", "lp__"}), layout, info.statistics);
  }
  const Argument& method = invocation_.method();
  if (method.value != "sample" || method["algorithm"].value != "hmc")
    return std::make_unique<ResultFile>(path, info, layout);

  if (info.kind == Kind::kChain && method["adapt"]["save_metric"].is_true()) {
    layout.metric_path = invocation_.chain_files(invocation_.output("file").value, "_metric", ".json")
                             .at(info.id - invocation_["id"].integer());
  }
  if (idle_warmup_rows) {
    return std::make_unique<IdleChain>(path,
                                       restated(info, {"lp__", "accept_stat__", "stepsize__", "treedepth__",
                                                       "n_leapfrog__", "divergent__", "energy__"}),
                                       layout, *idle_warmup_rows);
  }
  const Argument& engine = method["algorithm"]["engine"];
  if (engine.value == "nuts") return std::make_unique<ResultFile>(path, info, layout);
  auto chain = std::make_unique<StaticChain>(
      path, restated(info, {"lp__", "accept_stat__", "stepsize__", "int_time__", "energy__"}), layout, info.statistics);
  chain->integration_time = engine["int_time"].real();
  return chain;
}

}  // namespace stanchion::cmdstan
