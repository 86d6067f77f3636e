#include "sparse/preconditioner.hpp"

#include <cmath>

#include "base/error.hpp"
#include "sparse/dense.hpp"
#include "sparse/prolongation.hpp"
#include "sparse/smoother.hpp"
#include "sparse/vectors.hpp"

namespace stanchion::sparse {
namespace {

constexpr int kLargestDense = 256;
constexpr double kPoorestCoarsening = 0.8;
// Of the interpolation, over a bound on the spectral radius. Theory has 4/3 over the radius itself.
constexpr double kDamping = 1.6;

// Where the diagonal is zero, as in the constraints of a saddle point, this estimates that of the Schur complement.
Buffer stand_in_diagonal(Device& device, const Csr& matrix, const Buffer& diagonal) {
  Buffer result = make_vector(device, diagonal.size);
  const auto define = [](Kernel& k, CsrView a, Value diagonal, Value result) {
    k.items([&](Value i) {
      const Value row = i / a.height;
      const Place schur = k.variable(0.0);
      const Place largest = k.variable(0.0);
      a.for_row(row, [&](Value at) {
        for (int c = 0; c < a.width; ++c) {
          const Value entry = abs(a.values[(at * a.height + i - row * a.height) * a.width + c]);
          const Value pivot = abs(diagonal[a.indices[at] * a.width + c]);
          schur += select(pivot > 0, entry / pivot * entry, 0);
          largest = max(largest, entry);
        }
      });
      result[i] = select(diagonal[i] != 0, diagonal[i], select(schur > 0, schur, largest));
    });
  };
  device.run("stand_in_diagonal", device.items(diagonal.size), define, matrix, diagonal, result);
  return result;
}

// If many entries are only rounding errors, set-up is quicker without them.
Csr without_roundings(Device& device, const Csr& matrix, const Buffer& scale) {
  if (matrix.area() > 1) return matrix;
  const auto define = [](Kernel& k, CsrView a, CsrView kept, Value scale, bool fills) {
    k.items([&](Value row) {
      const auto matters = [&](const Value& at) { return exceeds_rounding(a, row, at, scale, scale); };
      const Place next = k.variable(fills ? Value(kept.starts[row]) : 0);
      if (!fills) {
        a.for_row(row, [&](Value at) { next += matters(at); });
        kept.starts[row] = next;
        return;
      }
      const Value end = kept.starts[row + 1];
      const Place at = k.variable(a.starts[row]);
      k.repeat([&] { return next < end; },
               [&] {
                 const Value step = matters(at);
                 kept.indices[next] = a.indices[at];
                 kept.at(next) = a.at(at);
                 next += step;
                 at += 1;
               });
    });
  };
  Csr kept = matrix;
  kept.starts = device.allocate(Type::Int, matrix.rows + 1);
  device.run("count_significant", device.items(matrix.rows), define, matrix, kept, scale, false);
  const int count = accumulate_counts(device, kept.starts);
  if (count > 0.6 * matrix.blocks()) return matrix;
  kept.indices = device.allocate(Type::Int, count);
  kept.values = device.allocate(device.real(), count);
  device.run("keep_significant", device.items(matrix.rows), define, matrix, kept, scale, true);
  return kept;
}

// A vector that the matrix takes to zero, or none. The matrix and its inverse are scaled and transposed.
std::vector<double> lost_direction(const Dense& matrix, const Dense& inverse, const std::vector<double>& scales) {
  Dense probe(1, matrix.rows);
  for (int i = 0; i < matrix.rows; ++i) probe(0, i) = scales[i] > 0 ? 2 + std::sin(i) : 0;
  const Dense found = product(product(probe, matrix), inverse);
  bool loses = false;
  for (int i = 0; i < matrix.rows; ++i) {
    loses = loses || std::abs(probe(0, i) - found(0, i)) > 0.01;
    probe(0, i) = (probe(0, i) - found(0, i)) * scales[i];
  }
  return loses ? probe.values : std::vector<double>{};
}

Operator dense_inverse(Device& device, const Csr& matrix, const Buffer& scale, int sign, std::vector<double>& lost) {
  const HostEntries entries = download(device, matrix);
  const std::vector<double> scales = read_vector(device, scale);
  const int size = entries.rows;
  Dense dense(size, size);
  for (int row = 0; row < size; ++row) {
    for (int at = entries.starts[row]; at < entries.starts[row + 1]; ++at) {
      dense(entries.indices[at], row) = sign * entries.values[at] * scales[row] * scales[entries.indices[at]];
    }
  }
  // That is the transpose, so the columns of its inverse are the rows wanted.
  const double negligible = device.real() == Type::Double ? 1e-12 : 1e-6;
  const Dense inverted = generalized_inverse(dense, negligible);
  lost = lost_direction(dense, inverted, scales);
  HostEntries inverse{size, size, {0}, {}, inverted.values};
  for (int row = 0; row < size; ++row) {
    for (int column = 0; column < size; ++column) inverse.indices.push_back(column);
    inverse.starts.push_back((row + 1) * size);
  }
  // Its entries may be huge and cancel, so they keep the full precision.
  return Operator::of_lasting(device, upload(device, inverse), device.real());
}

}  // namespace

struct Preconditioner::Level {
  // These last while the interpolation is kept.
  Csr prolongation;
  Csr restriction;
  Buffer negligible;  // Diagonal entries up to these belong to unknowns that take no part.

  LevelSize size{};
  Buffer scale;    // |diagonal|^-1/2
  Buffer unscale;  // Its inverse.
  bool dense = false;
  Operator matrix;           // Its inverse if it is dense.
  std::vector<double> lost;  // A null vector, if it is dense and has one.
  double radius = 1;
  Smoother smoother;
  Operator up;
  Operator down;
  Buffer b;
  Buffer x;
  Buffer spare;
};

Preconditioner::Preconditioner(const Matrix& matrix, Preconditioning kind, std::vector<Buffer> near_null)
    : device_(matrix.device()),
      matrix_(matrix),
      kind_(kind),
      type_(kind < Preconditioning::kChebyshev ? device_.real() : device_.rough()),
      near_null_(std::move(near_null)) {
  update(false);
}

Preconditioner::~Preconditioner() = default;

void Preconditioner::update(bool keep_interpolation) {
  if (matrix_.sign() == 0 && kind_ >= Preconditioning::kChebyshev) {
    throw Error(
        "multigrid and Chebyshev need a diagonal of one sign, without zeros, so this matrix is indefinite: use the "
        "method direct, or minres or gmres with the preconditioner jacobi");
  }
  sign_ = matrix_.sign() < 0 ? -1 : 1;
  if (!keep_interpolation) levels_.clear();
  device_.expect_repeats(keep_interpolation);
  for (Level& level : levels_) level = {level.prolongation, level.restriction, level.negligible};
  levels_.resize(std::max<size_t>(levels_.size(), 1));
  Csr entries = matrix_.entries();
  Buffer diagonal = matrix_.sign() != 0 ? matrix_.diagonal() : stand_in_diagonal(device_, entries, matrix_.diagonal());
  const bool coarsens = !keep_interpolation && kind_ == Preconditioning::kMultigrid;
  Buffer near_null = coarsens ? interleave(device_, near_null_, matrix_.size(), entries.height) : Buffer{};
  find_scales(levels_[0], entries, diagonal);
  find_weights();
  for (size_t depth = 0; depth < levels_.size(); ++depth) {
    // Smoothing the interpolation of blocks needs the spectrum. Scalars are laid out once most memory is free again.
    const bool scalar = entries.area() == 1 && near_null_.size() <= 1;
    if (!scalar) prepare(levels_[depth], entries);
    const bool tries = coarsens && !levels_[depth].dense;
    Csr coarse;
    if (tries || depth + 1 < levels_.size()) {
      const Csr fine = depth == 0 ? without_roundings(device_, entries, levels_[0].scale) : entries;
      if (Level next; tries && coarsen(levels_[depth], next, fine, diagonal, near_null)) {
        levels_.push_back(std::move(next));
      }
      if (depth + 1 < levels_.size()) {
        coarse = multiply(device_, levels_[depth].restriction, fine, levels_[depth].prolongation);
      }
    }
    Level& level = levels_[depth];
    if (scalar) prepare(level, entries);
    if (!coarse.starts) break;
    Level& next = levels_[depth + 1];
    entries = std::move(coarse);
    diagonal = find_diagonal(device_, entries);
    find_scales(next, entries, diagonal);
    level.up = Operator::of_lasting(device_, level.prolongation, type_, {level.unscale, next.scale});
    level.down = Operator::of_lasting(device_, level.restriction, type_, {next.scale, level.unscale});
  }
  for (Level& level : levels_) level.scale = level.unscale = {};
  if (!keep_interpolation && !device_.gpu()) device_.trim();
}

void Preconditioner::find_scales(Level& level, const Csr& entries, const Buffer& diagonal) {
  const int size = diagonal.size;
  level.size = {size, entries.values.size};
  level.dense = kind_ == Preconditioning::kMultigrid && size <= kLargestDense;
  level.scale = make_vector(device_, size);
  level.unscale = make_vector(device_, size);
  const auto define = [](Kernel& k, Value diagonal, Value negligible, Value share, Value scale, Value unscale) {
    k.elements([&](Value i) {
      const Value takes_part = abs(diagonal[i]) > share * negligible[i];
      const Value root = sqrt(abs(diagonal[i]));
      scale[i] = select(takes_part, 1 / root, 0);
      unscale[i] = select(takes_part, root, 0);
    });
  };
  device_.run("find_scales", device_.elements(size), define, diagonal, level.negligible ? level.negligible : diagonal,
              level.negligible ? 1.0 : 0.0, level.scale, level.unscale);
}

void Preconditioner::prepare(Level& level, const Csr& entries) {
  const int size = level.size.rows;
  level.b = make_vector(device_, size, type_);
  if (kind_ < Preconditioning::kChebyshev) return;
  level.x = make_vector(device_, size, type_);
  if (level.dense) {
    level.matrix = dense_inverse(device_, entries, level.scale, sign_, level.lost);
    return;
  }
  level.spare = make_vector(device_, size, type_);
  const Scaling scaling{level.scale, level.scale, 1.0 * sign_};
  level.matrix = level.negligible ? Operator(device_, entries, type_, scaling)
                                  : Operator::of_lasting(device_, entries, type_, scaling);
  const double radius = level.radius = spectral_radius(device_, level.matrix, level.b, matrix_.symmetric());
  // Coarse levels are cheap, and get a step more.
  const bool alone = kind_ == Preconditioning::kChebyshev;
  const int degree = alone ? 4 : level.negligible ? 3 : 2;
  // Chebyshev's polynomials grow quickly away from the real axis.
  level.smoother = matrix_.symmetric() ? Smoother(degree, radius / (alone ? 30 : 8), radius)
                                       : Smoother(degree, 0.7 * radius, 0.7 * radius);
}

void Preconditioner::find_weights() {
  const Buffer& scale = levels_[0].scale;
  const double largest = largest_magnitude(device_, scale);
  gain_ = largest * largest;
  weights_ = {};
  weights_ = make_vector(device_, scale.size, type_);
  if (kind_ == Preconditioning::kNone) return fill(device_, weights_, 1);
  combine(device_, weights_, 1 / largest, scale);
}

bool Preconditioner::coarsen(Level& level, Level& next, const Csr& entries, const Buffer& diagonal, Buffer& near_null) {
  Csr strong = strong_couplings(device_, entries, level.scale, sign_, near_null);
  const Aggregates aggregates = aggregate(device_, strong);
  const int vectors = near_null.size / level.size.rows;
  if (aggregates.count == 0 || 1.0 * aggregates.count * vectors > kPoorestCoarsening * level.size.rows) return false;
  // Smoothing along strong couplings alone keeps the coarse matrices sparse, but holds only one vector exactly.
  const bool scalar = near_null.size == entries.rows;
  if (!scalar) strong = {};
  const Tentative tentative = tentative_prolongation(device_, aggregates, near_null, entries.height, diagonal);
  near_null = tentative.near_null;
  const Csr& plain = tentative.prolongation;
  level.prolongation = scalar ? smooth_prolongation(device_, strong, plain, sign_ * kDamping, {})
                              : smooth_prolongation(device_, entries, plain, kDamping / level.radius, diagonal);
  // In a graph that is unlike a mesh, an aggregate has so many neighbours that smoothing would fill the coarse matrix.
  constexpr int64_t kMostNeighbours = 40;
  if (level.prolongation.blocks() > 0.6 * (scalar ? strong : entries).blocks() &&
      multiply(device_, transposed_view(device_, plain), level.prolongation).blocks() >
          kMostNeighbours * aggregates.count) {
    level.prolongation = plain;
  }
  strong = {};
  level.restriction = transposed_view(device_, level.prolongation);
  next.negligible = tentative.negligible;
  return true;
}

const Buffer& Preconditioner::input() const { return levels_[0].b; }

const Buffer& Preconditioner::cycle(size_t depth) const {
  const Level& level = levels_[depth];
  if (kind_ < Preconditioning::kChebyshev) return level.b;
  if (level.dense) {
    level.matrix.multiply(level.x, level.b);
    return level.x;
  }
  const Buffer* x = &level.x;
  const Buffer* spare = &level.spare;
  level.smoother.from_zero(level.matrix, level.b, x, spare);
  if (kind_ == Preconditioning::kChebyshev) return *x;
  if (depth + 1 < levels_.size()) {
    level.matrix.multiply(*spare, *x, {.product = -1, .extra = 1, .b = &level.b});
    level.down.multiply(levels_[depth + 1].b, *spare);
    level.up.multiply(*x, cycle(depth + 1), {.old = 1});
  }
  level.smoother.improve(level.matrix, level.b, x, spare);
  return *x;
}

void Preconditioner::apply(const Buffer& z, const Buffer& r) const {
  const double length = norm(device_, r);
  if (length == 0) return fill(device_, z, 0);
  weigh(device_, input(), 1 / length, weights_, r);
  weigh(device_, z, sign_ * gain_ * length, weights_, cycle());
}

Buffer Preconditioner::suspected_null_vector() const {
  if (levels_.back().lost.empty()) return {};
  Buffer vector = make_vector(device_, levels_.back().lost);
  for (auto level = levels_.rbegin() + 1; level != levels_.rend(); ++level) {
    const Buffer finer = make_vector(device_, level->size.rows);
    Operator::of_lasting(device_, level->prolongation, device_.real()).multiply(finer, vector);
    vector = finer;
  }
  return largest_magnitude(device_, vector) > 0 ? vector : Buffer{};
}

std::vector<LevelSize> Preconditioner::levels() const {
  std::vector<LevelSize> sizes;
  for (const Level& level : levels_) sizes.push_back(level.size);
  return sizes;
}

}  // namespace stanchion::sparse
