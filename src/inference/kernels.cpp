#include "inference/kernels.hpp"

#ifdef __x86_64__
#define WIDEST_SIMD __attribute__((target_clones("avx2", "default")))
#else
#define WIDEST_SIMD
#endif

namespace stanchion::inference {
namespace {

using Lanes [[gnu::vector_size(sizeof(Block)), gnu::aligned(alignof(double)), gnu::may_alias]] = double;

[[gnu::always_inline]] inline Lanes* lanes(void* values) { return static_cast<Lanes*>(values); }
[[gnu::always_inline]] inline const Lanes* lanes(const void* values) { return static_cast<const Lanes*>(values); }
[[gnu::always_inline]] inline double total(const Lanes& x) { return (x[0] + x[2]) + (x[1] + x[3]); }

[[gnu::always_inline]] inline void project_inline(const Columns& columns, const Lanes* vector, double* weights) {
  const size_t blocks = columns.blocks;
  const Lanes* column = lanes(columns.values);
  size_t j = 0;
  for (; j + 4 <= columns.count; j += 4, column += 4 * blocks) {
    Lanes a = {}, b = {}, c = {}, d = {};
    for (size_t i = 0; i < blocks; ++i) {
      a += vector[i] * column[i];
      b += vector[i] * column[i + blocks];
      c += vector[i] * column[i + 2 * blocks];
      d += vector[i] * column[i + 3 * blocks];
    }
    *lanes(weights + j) = Lanes{total(a), total(b), total(c), total(d)};
  }
  for (; j < columns.count; ++j, column += blocks) {
    Lanes sum = {};
    for (size_t i = 0; i < blocks; ++i) sum += vector[i] * column[i];
    weights[j] = total(sum);
  }
}

// From the last column to the first, so as to begin with those that a projection has just left in the cache.
[[gnu::always_inline]] inline void combine_inline(const Columns& columns, const double* weights, Lanes* sum) {
  const size_t blocks = columns.blocks;
  size_t j = columns.count;
  while (j % 4 != 0) {
    const double weight = weights[--j];
    const Lanes* column = lanes(columns.values) + j * blocks;
    for (size_t i = 0; i < blocks; ++i) sum[i] += weight * column[i];
  }
  while (j > 0) {
    j -= 4;
    const Lanes* column = lanes(columns.values) + j * blocks;
    const double a = weights[j], b = weights[j + 1], c = weights[j + 2], d = weights[j + 3];
    for (size_t i = 0; i < blocks; ++i) {
      sum[i] += (a * column[i] + b * column[i + blocks]) + (c * column[i + 2 * blocks] + d * column[i + 3 * blocks]);
    }
  }
}

[[gnu::always_inline]] inline void stretch(const Factor& factor, Lanes* vector) {
  double* weights = coordinates(factor.scratch + factor.columns.blocks);
  project_inline(factor.columns, vector, weights);
  for (size_t j = 0; j < factor.columns.count; ++j) weights[j] *= factor.stretch[j];
  combine_inline(factor.columns, weights, vector);
}

[[gnu::always_inline]] inline void set_force_inline(PhasePoint& point, const Factor& factor) {
  Lanes* scaled = lanes(factor.stretch ? point.force : factor.scratch);
  const Lanes* scale = lanes(factor.scale);
  const Lanes* gradient = lanes(point.gradient);
  for (size_t i = 0, blocks = factor.columns.blocks; i < blocks; ++i) scaled[i] = scale[i] * gradient[i];
  if (factor.stretch) {
    stretch(factor, scaled);
  } else {
    project_inline(factor.columns, scaled, coordinates(point.force));
  }
}

}  // namespace

WIDEST_SIMD void project(const Columns& columns, const double* padded, double* weights) {
  project_inline(columns, lanes(padded), weights);
}

WIDEST_SIMD void add_combination(const Columns& columns, const double* weights, double* padded) {
  combine_inline(columns, weights, lanes(padded));
}

WIDEST_SIMD void set_force(PhasePoint& point, const Factor& factor) { set_force_inline(point, factor); }

WIDEST_SIMD void begin_leapfrog(const PhasePoint& from, PhasePoint& to, const Factor& factor, double step) {
  const size_t blocks = factor.columns.blocks;
  const Lanes* momentum = lanes(from.momentum);
  const Lanes* force = lanes(from.force);
  Lanes* midway = lanes(to.momentum);
  Lanes* velocity = lanes(factor.scratch);
  const bool dense = !factor.stretch;
  for (size_t i = 0; i < blocks; ++i) {
    midway[i] = momentum[i] + 0.5 * step * force[i];
    velocity[i] = dense ? Lanes{} : midway[i];
  }
  if (dense) {
    combine_inline(factor.columns, coordinates(to.momentum), velocity);
  } else {
    stretch(factor, velocity);
  }
  const Lanes* scale = lanes(factor.scale);
  const Lanes* position = lanes(from.position);
  Lanes* new_position = lanes(to.position);
  for (size_t i = 0; i < blocks; ++i) new_position[i] = position[i] + step * scale[i] * velocity[i];
}

WIDEST_SIMD double end_leapfrog(PhasePoint& point, const Factor& factor, double step) {
  set_force_inline(point, factor);
  const Lanes* force = lanes(point.force);
  Lanes* momentum = lanes(point.momentum);
  Lanes squares = {};
  for (size_t i = 0, blocks = factor.columns.blocks; i < blocks; ++i) {
    const Lanes updated = momentum[i] + 0.5 * step * force[i];
    momentum[i] = updated;
    squares += updated * updated;
  }
  return 0.5 * total(squares);
}

WIDEST_SIMD void begin_leapfrog(const PhasePoint& from, PhasePoint& to, const Block* scale, double step,
                                size_t blocks) {
  const Lanes* position = lanes(from.position);
  const Lanes* momentum = lanes(from.momentum);
  const Lanes* gradient = lanes(from.gradient);
  Lanes* new_position = lanes(to.position);
  Lanes* new_momentum = lanes(to.momentum);
  for (size_t i = 0; i < blocks; ++i) {
    const Lanes stride = step * lanes(scale)[i];
    const Lanes midway = momentum[i] + 0.5 * stride * gradient[i];
    new_momentum[i] = midway;
    new_position[i] = position[i] + stride * midway;
  }
}

WIDEST_SIMD double end_leapfrog(PhasePoint& point, const Block* scale, double step, size_t blocks) {
  const Lanes* gradient = lanes(point.gradient);
  Lanes* momentum = lanes(point.momentum);
  Lanes squares = {};
  for (size_t i = 0; i < blocks; ++i) {
    const Lanes updated = momentum[i] + 0.5 * step * lanes(scale)[i] * gradient[i];
    momentum[i] = updated;
    squares += updated * updated;
  }
  return 0.5 * total(squares);
}

WIDEST_SIMD bool joins_in_u_turn(const Segment& earlier, const Segment& later, Block* momentum_sum, size_t blocks) {
  const Lanes* a = lanes(earlier.first->momentum);
  const Lanes* d = lanes(later.last->momentum);
  Lanes whole_a = {}, whole_d = {};
  if (earlier.first == earlier.last) {  // Half of all joins are of two points, where the three checks are one.
    for (size_t i = 0; i < blocks; ++i) {
      const Lanes whole = a[i] + d[i];
      whole_a += whole * a[i];
      whole_d += whole * d[i];
      lanes(momentum_sum)[i] = whole;
    }
    return !(total(whole_a) > 0 && total(whole_d) > 0);
  }
  const Lanes* b = lanes(earlier.last->momentum);
  const Lanes* c = lanes(later.first->momentum);
  const Lanes* earlier_sum = lanes(earlier.momentum_sum);
  const Lanes* later_sum = lanes(later.momentum_sum);
  Lanes head_a = {}, head_c = {}, tail_b = {}, tail_d = {};
  for (size_t i = 0; i < blocks; ++i) {
    const Lanes whole = earlier_sum[i] + later_sum[i];
    const Lanes head = earlier_sum[i] + c[i];
    const Lanes tail = later_sum[i] + b[i];
    whole_a += whole * a[i];
    whole_d += whole * d[i];
    head_a += head * a[i];
    head_c += head * c[i];
    tail_b += tail * b[i];
    tail_d += tail * d[i];
    lanes(momentum_sum)[i] = whole;
  }
  return !(total(whole_a) > 0 && total(whole_d) > 0 && total(head_a) > 0 && total(head_c) > 0 && total(tail_b) > 0 &&
           total(tail_d) > 0);
}

WIDEST_SIMD double dot(const double* left, const double* right, size_t size) {
  Lanes even = {}, odd = {};
  size_t i = 0;
  for (; i + 2 * Block::kSize <= size; i += 2 * Block::kSize) {
    even += lanes(left + i)[0] * lanes(right + i)[0];
    odd += lanes(left + i)[1] * lanes(right + i)[1];
  }
  even += odd;
  double sum = total(even);
  for (; i < size; ++i) sum += left[i] * right[i];
  return sum;
}

}  // namespace stanchion::inference
