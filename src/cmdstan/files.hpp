// The CSV files of a built model, under the names that its arguments give.
#pragma once

#include <atomic>

#include "cmdstan/invocation.hpp"
#include "inference/optimizer.hpp"
#include "run/output.hpp"

namespace stanchion::cmdstan {

class Files : public run::Output {
 public:
  explicit Files(const Invocation& invocation) : invocation_(invocation) {}

  std::unique_ptr<run::Table> open(const run::TableInfo& info) override;

  // After a failure, gives each chain that has no file one with only the header. cmdstanr cannot save the other chains'
  // files unless all are there.
  void add_missing_chains() const;

  // The file of a method that writes only one.
  std::string only_file() const;
  // That the tables opened so far have, once they are whole.
  int64_t draws() const { return draws_; }

  std::vector<std::string> further_header;
  // Set if the arguments ask for HMC but the program has no parameters. Clients still expect HMC's layout, and take so
  // many of the rows for warm-up.
  std::optional<int64_t> idle_warmup_rows;

 private:
  std::string path_of(const run::TableInfo& info) const;

  const Invocation& invocation_;
  std::atomic<int64_t> draws_ = 0;
};

// Two lines, by the first of which cmdstanr judges the run.
std::string describe_termination(inference::Termination termination);

}  // namespace stanchion::cmdstan
