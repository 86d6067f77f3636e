#include "sparse/columns.hpp"
#include "sparse/krylov.hpp"

namespace stanchion::sparse {
namespace {

// One cycle of Saad's flexible GMRES, with classical Gram-Schmidt done twice. Kernels take the present column from the
// count of iterations.
class Gmres : public Krylov {
 public:
  Gmres(const Matrix& matrix, const Preconditioner& preconditioner, int restart)
      : Krylov(matrix, preconditioner, kOwn + 1),
        restart_(restart),
        basis_(device, matrix.size(), restart + 1),
        directions_(device, matrix.size(), restart),
        partials_(device.allocate(device.real(), int64_t{restart} * elements.groups())),
        triangle_(make_vector(device, restart * restart)) {}

 private:
  enum Scalar : uint8_t { kLength = kOwn };

  static Value column_of(const Value& state) { return as(Type::Int, state[kIterations]); }
  // The basis vectors so far, or none once the method has stopped.
  static Value count_of(const Value& state) { return select(is_running(state), column_of(state) + 1, 0); }

  void start() override {
    combine(device, basis_[0], 1, r);
    fill(device, triangle_, 0);
    fill(device, right_side_.part(0, 1), 1);
  }

  void iterate() override {
    const auto keep = [](Kernel& k, Value state, Value gain, Value weights, Value output, Value z, Value directions,
                         Value stride) {
      const Value first = column_of(state) * stride;
      k.when(is_running(state), [&] {
        k.elements([&](Value i) {
          const Value value = gain * weights[i] * output[i];
          z[i] = value;
          directions[first + i] = value;
        });
      });
    };
    device.run("gmres_direction", elements, keep, state, preconditioner.gain(), preconditioner.weights(),
               preconditioner.cycle(), z_, directions_.all, directions_.stride);
    matrix.multiply(r, z_);
    orthogonalize();
    orthogonalize();
    rotate();
    const auto extend = [](Kernel& k, Value state, Value w, Value basis, Value stride, Value weights, Value input) {
      const Value first = column_of(state) * stride;
      const Value inverse = 1 / state[kLength];
      k.when(is_running(state), [&] {
        k.elements([&](Value i) {
          const Value value = inverse * w[i];
          input[i] = weights[i] * value;
          basis[first + i] = value;
        });
      });
    };
    device.run("gmres_extend", elements, extend, state, r, basis_.all, basis_.stride, preconditioner.weights(),
               preconditioner.input());
  }

  void orthogonalize() {
    const auto dots = [](Kernel& k, Value state, Value w, Value basis, Value stride, Value restart, Value partials) {
      k.loop(0, count_of(state), [&](Value j) {
        const Place sum = k.lane_variable(0.0);
        k.elements([&](Value i) { sum += w[i] * basis[j * stride + i]; });
        const Value total = k.total(sum);
        k.leader([&] { partials[k.group() * restart + j] = total; });
      });
    };
    device.run("gmres_dots", elements, dots, state, r, basis_.all, basis_.stride, restart_, partials_);
    const auto gather = [](Kernel& k, Value state, Value partials, Value groups, Value restart, Value overlaps,
                           Value triangle) {
      const Value j = k.group();
      const Value needed = j < count_of(state);
      const Value sum = gather_sum(k, partials, select(needed, groups, 0), j, restart);
      k.leader([&] {
        overlaps[j] = sum;
        k.when(needed, [&] { triangle[column_of(state) * restart + j] += sum; });
      });
    };
    device.run("gmres_overlaps", {restart_, 1}, gather, state, partials_, elements.groups(), restart_, overlaps_,
               triangle_);
    const auto subtract = [](Kernel& k, Value state, Value w, Value basis, Value stride, Value overlaps,
                             Value partials) {
      const Value count = count_of(state);
      const Place square = k.lane_variable(0.0);
      k.elements([&](Value i) {
        const Place rest = k.lane_variable(w[i]);
        k.loop(0, count, [&](Value j) { rest -= overlaps[j] * basis[j * stride + i]; });
        w[i] = rest;
        square += rest * rest;
      });
      leave_sums(k, partials, {square});
    };
    device.run("gmres_subtract", elements, subtract, state, r, basis_.all, basis_.stride, overlaps_, device.partials());
  }

  void rotate() {
    const auto define = [](Kernel& k, Value state, Value partials, Value groups, Value restart, Value triangle,
                           Value cosines, Value sines, Value right_side, Value epsilon) {
      const Value square = gather_sum(k, partials, groups);
      decide(k, state, [&] {
        const Value j = column_of(state);
        const auto column = [&](const Value& i) { return triangle[j * restart + i]; };
        const Place size = k.variable(0.0);
        k.loop(0, j, [&](Value i) {
          const Value upper = column(i);
          const Value lower = column(i + 1);
          column(i) = cosines[i] * upper + sines[i] * lower;
          column(i + 1) = cosines[i] * lower - sines[i] * upper;
          size += abs(upper);
        });
        const Value pivot = sqrt(column(j) * column(j) + square);
        stop_if(k, state, !is_finite(pivot), kOverflow);
        stop_if(k, state, pivot <= epsilon * size, kBreakdown);
        k.when(is_running(state), [&] {
          state[kLength] = sqrt(square);
          cosines[j] = column(j) / pivot;
          sines[j] = state[kLength] / pivot;
          column(j) = pivot;
          right_side[j + 1] = -sines[j] * right_side[j];
          right_side[j] = cosines[j] * right_side[j];
          end_iteration(k, state, abs(right_side[j + 1]));
          stop_if(k, state, j + 1 == restart, kRestart);
        });
      });
    };
    device.run("gmres_rotate", {}, define, state, device.partials(), elements.groups(), restart_, triangle_, cosines_,
               sines_, right_side_, device.epsilon());
  }

  void finish() override {
    const auto substitute = [](Kernel& k, Value state, Value restart, Value triangle, Value y) {
      k.leader([&] {
        k.loop(0, column_of(state), [&](Value done) {
          const Value j = column_of(state) - 1 - done;
          y[j] = y[j] / triangle[j * restart + j];
          k.loop(0, j, [&](Value i) { y[i] -= triangle[j * restart + i] * y[j]; });
        });
      });
    };
    device.run("gmres_substitute", {}, substitute, state, restart_, triangle_, right_side_);
    const auto assemble = [](Kernel& k, Value state, Value y, Value directions, Value stride, Value x) {
      const Value count = column_of(state);
      k.elements([&](Value i) {
        const Place sum = k.lane_variable(0.0);
        k.loop(0, count, [&](Value j) { sum += y[j] * directions[j * stride + i]; });
        x[i] = sum;
      });
    };
    device.run("gmres_solution", elements, assemble, state, right_side_, directions_.all, directions_.stride, x);
  }

  const int restart_;
  const Columns basis_;
  const Columns directions_;
  const Buffer partials_;
  const Buffer triangle_;
  const Buffer z_ = vector();
  const Buffer overlaps_ = make_vector(device, restart_);
  const Buffer cosines_ = make_vector(device, restart_);
  const Buffer sines_ = make_vector(device, restart_);
  const Buffer right_side_ = make_vector(device, restart_ + 1);
};

}  // namespace

std::unique_ptr<Krylov> make_gmres(const Matrix& matrix, const Preconditioner& preconditioner, int restart) {
  return std::make_unique<Gmres>(matrix, preconditioner, restart);
}

}  // namespace stanchion::sparse
