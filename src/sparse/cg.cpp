#include "sparse/krylov.hpp"

namespace stanchion::sparse {
namespace {

// Conjugate gradients in the flexible form, which bears the rounding errors of a float32 preconditioner.
class Cg : public Krylov {
 public:
  Cg(const Matrix& matrix, const Preconditioner& preconditioner) : Krylov(matrix, preconditioner, kScalars) {}

 private:
  enum Scalar : uint8_t { kRz = kOwn, kAlpha, kBeta, kScalars };

  void start() override {
    fill(device, p_, 0);
    fill(device, q_, 0);
  }

  void iterate() override {
    turn();
    const int groups = matrix.multiply(q_, p_, {.dots = true});
    const auto find_alpha = [](Kernel& k, Value state, Value partials, Value groups, Value sign) {
      const Value curvature = gather_sum(k, partials, groups);
      decide(k, state, [&] {
        stop_if(k, state, !is_finite(curvature), kOverflow);
        stop_if(k, state, (sign * curvature <= 0) | (state[kRz] <= 0), kIndefinite);
        state[kAlpha] = state[kRz] / curvature;
      });
    };
    device.run("cg_alpha", {}, find_alpha, state, device.partials(), groups, matrix.sign() < 0 ? -1 : 1);
    move_along(p_, q_, kAlpha);
    judge_residual();
  }

  // p = z + beta p
  void turn() {
    const Buffer& output = preconditioner.cycle();
    const auto dots = [](Kernel& k, Value gain, Value weights, Value output, Value r, Value q, Value partials) {
      const Place rz = k.lane_variable(0.0);
      const Place qz = k.lane_variable(0.0);
      k.elements([&](Value i) {
        const Value z = gain * weights[i] * output[i];
        rz += r[i] * z;
        qz += q[i] * z;
      });
      leave_sums(k, partials, {rz, qz});
    };
    device.run("cg_dots", elements, dots, preconditioner.gain(), preconditioner.weights(), output, r, q_,
               device.partials());
    const auto find_beta = [](Kernel& k, Value state, Value partials, Value groups) {
      const Value rz = gather_sum(k, partials, groups, 0, 2);
      const Value qz = gather_sum(k, partials, groups, 1, 2);
      decide(k, state, [&] {
        state[kBeta] = select(state[kIterations] > 0, -state[kAlpha] * qz / state[kRz], 0);
        state[kRz] = rz;
      });
    };
    device.run("cg_beta", {}, find_beta, state, device.partials(), elements.groups());
    const auto direction = [](Kernel& k, Value state, Value gain, Value weights, Value output, Value p) {
      const Value beta = state[kBeta];
      k.elements([&](Value i) { p[i] = gain * weights[i] * output[i] + beta * p[i]; });
    };
    device.run("cg_direction", elements, direction, state, preconditioner.gain(), preconditioner.weights(), output, p_);
  }

  const Buffer p_ = vector();
  const Buffer q_ = vector();
};

}  // namespace

std::unique_ptr<Krylov> make_cg(const Matrix& matrix, const Preconditioner& preconditioner) {
  return std::make_unique<Cg>(matrix, preconditioner);
}

}  // namespace stanchion::sparse
