// Knyazev's LOBPCG, with Hetmaniuk and Lehoucq's orthonormal basis. The Rayleigh-Ritz step is on an operator K, which
// is A, or with a shift B (A - shift B)^-1 B.
#include "sparse/eigen.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <numeric>

#include "sparse/direct.hpp"

namespace stanchion::sparse {
namespace {

HostEntries shifted_entries(const Matrix& a, const Matrix* b, double shift) {
  Device& device = a.device();
  const HostEntries left = download(device, a.entries());
  const HostEntries right = b ? download(device, b->entries()) : HostEntries{};
  HostEntries sum{left.rows, left.rows, {0}};
  const auto add = [&](int column, double value) {
    sum.indices.push_back(column);
    sum.values.push_back(value);
  };
  for (int row = 0; row < left.rows; ++row) {
    for (int at = left.starts[row]; at < left.starts[row + 1]; ++at) add(left.indices[at], left.values[at]);
    if (b) {
      for (int at = right.starts[row]; at < right.starts[row + 1]; ++at)
        add(right.indices[at], -shift * right.values[at]);
    } else {
      add(row, -shift);
    }
    sum.starts.push_back(static_cast<int32_t>(sum.indices.size()));
  }
  return gather_blocks(sum, 1);
}

class Lobpcg {
 public:
  Lobpcg(const Matrix& a, const Matrix* b, const EigenOptions& options)
      : device_(a.device()),
        a_(a),
        b_(b),
        options_(options),
        // The extra vectors keep a cluster at the end of those wanted from slowing them.
        block_(std::min(options.count + std::max(2, options.count / 4), a.size())),
        whole_(a.size() <= 5 * block_),
        basis_(device_, a.size(), whole_ ? std::max(a.size(), 3 * block_) : 3 * block_),
        k_basis_(device_, a.size(), basis_.count),
        b_basis_(b ? Columns(device_, a.size(), basis_.count) : basis_),
        scratch_(device_, a.size(), 2 * block_) {
    fill(device_, residual_, 1);
    a.multiply(product_, residual_, {.magnitudes = true});
    norm_of_a_ = largest_magnitude(device_, product_);
    if (!options.shift) {
      use(a.sign() > 0 ? Preconditioning::kMultigrid : Preconditioning::kJacobi);
    } else if (!factors_.factor(shifted_entries(a, b, *options.shift), true, device_.epsilon())) {
      throw SolveError(
          Failure::kSingular,
          fmt::format("the shift {} is an eigenvalue, so there are no factors: move it a little", *options.shift));
    }
  }

  Eigenpairs run() {
    start();
    for (int iteration = 0;; ++iteration) {
      if (options_.poll) options_.poll();
      Eigenpairs pairs{.iterations = iteration};
      int fresh = 0;
      int found = 0;
      for (int j = 0; j < block_; ++j) {
        if (j == options_.count && found == j) break;
        if (measure(j, pairs)) {
          found += j < options_.count;
          continue;
        }
        precondition(basis_[settled_ + fresh++]);
      }
      if (found == options_.count) return finish(pairs);
      if (iteration < options_.most_iterations) fresh = orthonormalize(fresh);
      if (iteration == options_.most_iterations || fresh == 0) {
        throw SolveError(
            fresh == 0 ? Failure::kStagnated : Failure::kIterations,
            fmt::format("only {} of {} eigenvalues converged in {} iterations. {}", found, options_.count, iteration,
                        fresh == 0 ? "Rounding errors allow no more: raise the tolerance."
                                   : "Raise the limit, or give a shift near the eigenvalues wanted."),
            {iteration});
      }
      rayleigh_ritz(fresh);
    }
  }

 private:
  void use(Preconditioning kind) {
    kind_ = kind;
    preconditioner_.emplace(a_, kind, options_.near_null_space);
  }

  void start() {
    const int count = whole_ ? a_.size() : block_;
    // Rows without mass are left out.
    const auto mask = [](Kernel& k, Value x, Value mass) {
      k.elements([&](Value i) { x[i] = select(mass[i] > 0, x[i], 0); });
    };
    for (int j = 0; j < count; ++j) {
      whole_ ? fill(device_, basis_[j].part(j, 1), 1) : fill_randomly(device_, basis_[j], j + 1);
      if (b_) device_.run("mask_massless", device_.elements(a_.size()), mask, basis_[j], b_->diagonal());
    }
    rayleigh_ritz(count);
  }

  void solve_shifted(const Buffer& x, const Buffer& b) {
    std::vector<double> values = read_vector(device_, b);
    factors_.solve(values);
    device_.upload(x, values);
  }

  void precondition(const Buffer& z) {
    options_.shift ? solve_shifted(z, residual_) : preconditioner_->apply(z, residual_);
    const double length = norm(device_, z);
    if (length > 0) combine(device_, z, 1 / length, z);
  }

  void apply_b(int j) {
    if (b_) b_->multiply(b_basis_[j], basis_[j]);
  }

  void apply_k(int j) {
    if (!options_.shift) return void(a_.multiply(k_basis_[j], basis_[j]));
    solve_shifted(b_ ? product_ : k_basis_[j], b_basis_[j]);
    if (b_) b_->multiply(k_basis_[j], product_);
  }

  // Adds the Rayleigh quotient of vector j to `pairs`, and leaves its true residual. Returns whether that is small.
  bool measure(int j, Eigenpairs& pairs) {
    const Buffer x = basis_[j];
    const Buffer ax = options_.shift ? product_ : k_basis_[j];
    apply_b(j);
    a_.multiply(ax, x);
    const double value = dot(device_, x, ax) / dot(device_, x, b_basis_[j]);
    if (!std::isfinite(value)) throw SolveError(Failure::kNotFinite, "the search for eigenvalues overflowed");
    combine(device_, residual_, 1, ax);
    combine(device_, residual_, -value, b_basis_[j], 1);
    const double length = norm(device_, residual_);
    const double mass = norm(device_, b_basis_[j]);
    pairs.values.push_back(value);
    pairs.residuals.push_back(length / mass);
    const double tolerance = options_.tolerance.value_or(device_.real() == Type::Double ? 1e-8 : 1e-4);
    if (length <= tolerance * std::abs(value) * mass) return true;
    // An eigenvalue near 0 has no relative accuracy to reach.
    const double rounding = (device_.real() == Type::Double ? 1024 : 8) * device_.epsilon();
    if (length > rounding * norm_of_a_ * norm(device_, x)) return false;
    a_.multiply(product_, x, {.magnitudes = true});
    return length <= rounding * norm(device_, product_);
  }

  // Replaces columns from `first` on by their mixture.
  void remix(const Columns& columns, int first, const Dense& mixture) {
    mix(device_, scratch_, columns.range(first, mixture.rows), mixture);
    combine(device_, columns.range(first, mixture.columns).all, 1, scratch_.all);
  }

  double negligible() const { return 1e3 * device_.epsilon(); }

  // Makes the new vectors orthonormal to the rest and to each other. Returns how many are left.
  int orthonormalize(int fresh) {
    const Columns vectors = basis_.range(settled_, fresh);
    Dense overlaps = inner_products(device_, b_basis_.range(0, settled_), vectors);
    for (double& overlap : overlaps.values) overlap = -overlap;
    mix(device_, vectors, basis_.range(0, settled_), overlaps, true);
    for (int j = 0; j < fresh; ++j) apply_b(settled_ + j);
    const Dense mixture = orthonormalizer(gram(vectors, b_basis_.range(settled_, fresh)), negligible());
    remix(basis_, settled_, mixture);
    return mixture.columns;
  }

  Dense gram(const Columns& vectors, const Columns& b_vectors) {
    Dense products = inner_products(device_, vectors, b_vectors);
    const std::vector<double> values = symmetric_spectrum(products).values;
    if (!(values.front() >= -std::sqrt(negligible()) * std::abs(values.back()))) {
      throw SolveError(Failure::kIndefinite, "the mass matrix is not positive definite");
    }
    return products;
  }

  // The basis becomes the best `block_` vectors of its span, and then the directions in which they have just moved.
  void rayleigh_ritz(int fresh) {
    const int size = settled_ + fresh;
    for (int j = settled_; j < size; ++j) {
      apply_b(j);
      apply_k(j);
    }
    const Columns vectors = basis_.range(0, size);
    const Dense mass = gram(vectors, b_basis_.range(0, size));
    const Dense frame = orthonormalizer(mass, std::sqrt(negligible()));
    if (frame.columns < options_.count) {
      throw Error(
          fmt::format("{} eigenvalues are wanted, but the mass matrix has the rank {}", options_.count, frame.columns));
    }
    const Dense stiffness = inner_products(device_, vectors, k_basis_.range(0, size));
    const auto [values, ritz] = symmetric_spectrum(product(transposed(frame), product(stiffness, frame)));
    std::vector<int> order(values.size());
    std::iota(order.begin(), order.end(), 0);
    if (options_.shift) std::ranges::stable_sort(order, {}, [&values = values](int j) { return -std::abs(values[j]); });
    block_ = std::min(block_, frame.columns);
    const Dense all = product(frame, ritz);
    const auto pick = [&](int first, int count) {
      Dense picked(size, count);
      for (int j = 0; j < count; ++j)
        std::copy_n(&all.values[size_t{1} * order[first + j] * size], size, &picked(0, j));
      return picked;
    };
    Dense mixture = pick(0, block_);
    if (settled_ > 0 && frame.columns > block_) {
      Dense moves = mixture;
      for (int j = 0; j < block_; ++j) std::fill_n(&moves(0, j), block_, 0.0);
      const Dense others = pick(block_, frame.columns - block_);
      Dense turns = product(transposed(others), product(mass, moves));
      turns = product(turns, orthonormalizer(product(transposed(turns), turns), std::sqrt(negligible())));
      const Dense directions = product(others, turns);
      mixture.values.insert(mixture.values.end(), directions.values.begin(), directions.values.end());
      mixture.columns += directions.columns;
    }
    remix(basis_, 0, mixture);
    remix(k_basis_, 0, mixture);
    if (b_) remix(b_basis_, 0, mixture);
    settled_ = mixture.columns;
    // Multigrid for an indefinite matrix would lead to the eigenvalues near 0.
    const bool indefinite = values.front() < -std::sqrt(negligible()) * std::abs(values.back());
    if (indefinite && kind_ == Preconditioning::kMultigrid) use(Preconditioning::kJacobi);
  }

  Eigenpairs finish(const Eigenpairs& found) {
    std::vector<int> order(options_.count);
    std::iota(order.begin(), order.end(), 0);
    std::ranges::stable_sort(order, {}, [&](int j) { return found.values[j]; });
    Eigenpairs pairs{.iterations = found.iterations};
    for (const int j : order) {
      pairs.values.push_back(found.values[j]);
      pairs.residuals.push_back(found.residuals[j]);
      combine(device_, pairs.vectors.emplace_back(make_vector(device_, a_.size())), 1, basis_[j]);
    }
    return pairs;
  }

  Device& device_;
  const Matrix& a_;
  const Matrix* b_;
  const EigenOptions& options_;
  int block_;
  const bool whole_;  // The first basis spans everything.
  const Columns basis_;
  const Columns k_basis_;
  const Columns b_basis_;
  const Columns scratch_;
  const Buffer residual_ = make_vector(device_, a_.size());
  const Buffer product_ = make_vector(device_, a_.size());
  int settled_ = 0;  // The basis's columns before the new ones.
  double norm_of_a_ = 0;
  Preconditioning kind_ = Preconditioning::kNone;
  std::optional<Preconditioner> preconditioner_;
  Factors factors_;
};

}  // namespace

Eigenpairs find_eigenpairs(const Matrix& a, const Matrix* b, const EigenOptions& options) {
  if (b && b->size() != a.size()) {
    throw Error(fmt::format("the mass matrix has {} rows, but the matrix has {}", b->size(), a.size()));
  }
  if (!a.symmetric() || (b && !b->symmetric())) {
    throw Error(
        fmt::format("the {}matrix is not symmetric, as it must be for eigenvalues", a.symmetric() ? "mass " : ""));
  }
  if (options.count < 1 || options.count > a.size()) {
    throw Error(fmt::format("the number of eigenvalues is {}, but must be from 1 to {}", options.count, a.size()));
  }
  if (!std::isfinite(options.shift.value_or(0))) throw Error("the shift must be finite");
  Request{.tolerance = options.tolerance, .most_iterations = options.most_iterations}.check();
  for (const Buffer& vector : options.near_null_space) a.check_size(vector, "a near-null vector");
  if (b && std::ranges::min(read_vector(a.device(), b->diagonal())) < 0) {
    throw SolveError(Failure::kIndefinite,
                     "the mass matrix is not positive definite: its diagonal has a negative entry");
  }
  return Lobpcg(a, b, options).run();
}

}  // namespace stanchion::sparse
