#include "cli/sparse.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "base/system.hpp"
#include "io/matrix_market.hpp"
#include "sparse/eigen.hpp"
#include "sparse/prolongation.hpp"

namespace stanchion::cli {
namespace {

using sparse::Buffer;
using Vectors = std::vector<std::vector<double>>;

sparse::HostMatrix view(const io::MarketMatrix& m) { return {m.rows, m.columns, m.starts, m.indices, m.values}; }

// The matrix on its device, with what multigrid needs to know of it.
class Problem {
 public:
  explicit Problem(const SparseOptions& options) : Problem(options, io::read_matrix_market(options.matrix)) {}

  std::vector<Buffer> read_vectors(const std::string& path) {
    if (path.empty()) return {};
    const io::MarketMatrix file = io::read_matrix_market(path);
    if (file.rows != matrix.size() || file.columns == 0) {
      throw Error(fmt::format("{} is {} x {}, but needs the matrix's {} rows, and a column for each vector", path,
                              file.rows, file.columns, matrix.size()));
    }
    return to_device(file.dense_columns());
  }

  sparse::Device device;
  const io::MarketMatrix points;
  const sparse::Matrix matrix;
  const std::vector<Buffer> near_null_space;

 private:
  Problem(const SparseOptions& options, const io::MarketMatrix& entries)
      : device({sparse::choose_device(options.device, std::ssize(entries.values)), options.threads, options.precision}),
        points(options.coordinates.empty() ? io::MarketMatrix{} : io::read_matrix_market(options.coordinates)),
        matrix(device, view(entries), options.block_size > 0 ? options.block_size : std::max(points.columns, 1)),
        near_null_space(options.coordinates.empty() ? read_vectors(options.near_null_space)
                                                    : rigid_body_modes(options.coordinates)) {}

  std::vector<Buffer> to_device(const Vectors& vectors) {
    std::vector<Buffer> buffers;
    for (const std::vector<double>& vector : vectors) buffers.push_back(make_vector(device, vector));
    return buffers;
  }

  std::vector<Buffer> rigid_body_modes(const std::string& path) {
    if (int64_t{points.rows} * points.columns != matrix.size()) {
      throw Error(fmt::format("{} has {} points of {} coordinates, but the matrix has {} rows", path, points.rows,
                              points.columns, matrix.size()));
    }
    const Vectors axes = points.dense_columns();
    std::vector<double> coordinates;
    for (int point = 0; point < points.rows; ++point) {
      for (const std::vector<double>& axis : axes) coordinates.push_back(axis[point]);
    }
    return to_device(sparse::rigid_body_modes(coordinates, points.columns));
  }
};

void refuse_to_overwrite_input(const SparseOptions& options) {
  for (const std::string& input :
       {options.matrix, options.second, options.coordinates, options.near_null_space, options.null_space}) {
    if (std::error_code ignored; std::filesystem::equivalent(input, options.output, ignored)) {
      throw Error(fmt::format("the output would replace the input {}: give it another name", input));
    }
  }
}

void write_vectors(const std::string& path, const Vectors& vectors) {
  const std::string text = io::format_matrix_market(vectors);
  if (path.empty()) return fmt::print("{}", text);
  File file(path, File::Mode::kReplace);
  file.write(text);
  file.close();
}

}  // namespace

void solve(const SparseOptions& options) {
  refuse_to_overwrite_input(options);
  Problem problem(options);
  sparse::Device& device = problem.device;
  std::vector<Buffer> right_sides = problem.read_vectors(options.second);
  if (right_sides.empty()) fill(device, right_sides.emplace_back(make_vector(device, problem.matrix.size())), 1);
  sparse::Solver solver(problem.matrix, {options.method, options.preconditioner, options.restart,
                                         problem.near_null_space, problem.read_vectors(options.null_space)});
  sparse::Request request{.tolerance = options.tolerance, .transposed = options.transposed};
  if (options.most_iterations > 0) request.most_iterations = options.most_iterations;
  const Buffer x = make_vector(device, problem.matrix.size());
  Vectors solutions;
  for (const Buffer& b : right_sides) {
    const sparse::Report report = solver.solve(b, x, request);
    fmt::print(stderr, "Solved on {}: method {}, preconditioner {}, iterations {}, relative residual {:.2g}\n",
               device.name(), name_of(solver.method()), name_of(solver.preconditioning()), report.iterations,
               report.residual);
    solutions.push_back(read_vector(device, x));
  }
  write_vectors(options.output, solutions);
}

void eigs(const SparseOptions& options) {
  refuse_to_overwrite_input(options);
  Problem problem(options);
  std::optional<sparse::Matrix> mass;
  if (!options.second.empty()) mass.emplace(problem.device, view(io::read_matrix_market(options.second)));
  sparse::EigenOptions request{options.count, options.shift, options.tolerance};
  if (options.most_iterations > 0) request.most_iterations = options.most_iterations;
  request.near_null_space = problem.near_null_space;
  const sparse::Eigenpairs pairs = find_eigenpairs(problem.matrix, mass ? &*mass : nullptr, request);
  fmt::print(stderr, "Solved on {}: iterations {}, largest residual {:.2g}\n", problem.device.name(), pairs.iterations,
             std::ranges::max(pairs.residuals));
  if (!options.output.empty()) {
    Vectors vectors;
    for (const Buffer& vector : pairs.vectors) vectors.push_back(read_vector(problem.device, vector));
    write_vectors(options.output, vectors);
  }
  fmt::print("{}\n", fmt::join(pairs.values, "\n"));
}

}  // namespace stanchion::cli
