// The subcommands for sparse matrices.
#pragma once

#include <optional>
#include <string>

#include "sparse/choices.hpp"

namespace stanchion::cli {

struct SparseOptions {
  std::string matrix;
  std::string second;  // The right-hand sides, or the mass matrix.
  std::string output;
  std::string near_null_space;
  std::string coordinates;
  int block_size = 0;  // 0 if not given, as for the next two.
  int most_iterations = 0;
  int threads = 0;
  std::optional<double> tolerance;
  std::string device = "auto";
  sparse::Precision precision = sparse::Precision::kAuto;

  sparse::Method method = sparse::Method::kAuto;
  sparse::Preconditioning preconditioner = sparse::Preconditioning::kAuto;
  int restart = 30;
  std::string null_space;
  bool transposed = false;

  int count = 6;
  std::optional<double> shift;
};

void solve(const SparseOptions& options);
void eigs(const SparseOptions& options);

}  // namespace stanchion::cli
