// The subcommands, apart from the parsing of their options. Each throws Error when the input or the run fails.
#pragma once

#include <string>
#include <utility>
#include <vector>

#include "run/folder.hpp"
#include "stan/format.hpp"

namespace stanchion::cli {

struct Files {
  run::Inputs inputs;
  run::FolderOptions folder;
  bool shard = false;
};

struct SampleOptions : run::SampleOptions, Files {
  bool seed_given = true;  // If not, a resumed run keeps its own.
};
struct OptimizeOptions : run::OptimizeOptions, Files {};
struct LaplaceOptions : run::LaplaceOptions, Files {};
struct PathfinderOptions : run::PathfinderOptions, Files {};
struct VariationalOptions : run::VariationalOptions, Files {};
struct GradientTestOptions : run::GradientTestOptions, Files {};
struct GenerateOptions : run::GenerateOptions, Files {
  std::string from;  // A folder of chains, or one table.
};

struct LogProbOptions {
  run::Inputs inputs;
  std::string points;
  std::string device = "auto";
  device::Precision precision = device::Precision::kFloat64;
  bool require_device = false;
  bool time = false;
  int chains = 0;  // 0 if not given.
  int threads = 0;
  uint64_t seed = 1;
  bool shard = false;
  std::pair<int, int> only_shard{1, 1};  // Which, of how many.
};

struct ExplainOptions {
  run::Inputs inputs;
  std::string device = "auto";
  device::Precision precision = device::Precision::kFloat64;
  int chains = 4;
  bool profile = false;
};

struct FormatOptions {
  std::vector<std::string> programs;
  stan::FormatOptions style;
  bool in_place = false;
  bool check = false;
};

struct DiagnoseOptions {
  std::string fit;
  bool json = false;
};

struct ReportOptions {
  std::string fit;
  std::string output;  // Empty for a file beside the draws.
  std::vector<std::string> variables;
};

struct SummaryOptions {
  std::string folder;
  bool csv = false;
};

void check(const run::Inputs& inputs);
void devices(bool json);
void doctor(bool json);
void explain(const ExplainOptions& options);
void format(const FormatOptions& options);
void log_prob(const LogProbOptions& options);
void sample(const SampleOptions& options);
void summary(const SummaryOptions& options);

void optimize(const OptimizeOptions& options);
void laplace(const LaplaceOptions& options);
void pathfinder(const PathfinderOptions& options);
void variational(const VariationalOptions& options);
void generate(const GenerateOptions& options);
void test_gradient(const GradientTestOptions& options);
void diagnose(const DiagnoseOptions& options);
void report(const ReportOptions& options);

}  // namespace stanchion::cli
