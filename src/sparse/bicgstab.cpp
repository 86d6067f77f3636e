#include "sparse/krylov.hpp"

namespace stanchion::sparse {
namespace {

// Van der Vorst's method, preconditioned on the right. Its shadow residual is random, since the first residual is
// often nearly orthogonal to the later ones.
class BiCgStab : public Krylov {
 public:
  BiCgStab(const Matrix& matrix, const Preconditioner& preconditioner) : Krylov(matrix, preconditioner, kScalars) {
    fill_randomly(device, shadow_, 1);
  }

 private:
  enum Scalar : uint8_t { kRho = kOwn, kAlpha, kOmega, kBeta, kScalars };

  void start() override {
    combine(device, p_, 1, r);
    fill(device, state.part(kRho, 1), dot(device, shadow_, r));
  }

  void iterate() override {
    precondition(z_);
    matrix.multiply(v_, z_);
    const auto find_alpha = [](Kernel& k, Value state, Value partials, Value groups) {
      const Value divisor = gather_sum(k, partials, groups);
      decide(k, state, [&] {
        state[kAlpha] = state[kRho] / divisor;
        stop_if(k, state, !is_finite(state[kAlpha]), kBreakdown);
      });
    };
    device.run("bicgstab_alpha", {}, find_alpha, state, device.partials(), leave_dot(device, shadow_, v_));
    move_along(z_, v_, kAlpha);

    precondition(z_);
    matrix.multiply(t_, z_);
    const auto dots = [](Kernel& k, Value t, Value r, Value partials) {
      const Place overlap = k.lane_variable(0.0);
      const Place square = k.lane_variable(0.0);
      k.elements([&](Value i) {
        overlap += t[i] * r[i];
        square += t[i] * t[i];
      });
      leave_sums(k, partials, {overlap, square});
    };
    device.run("bicgstab_dots", elements, dots, t_, r, device.partials());
    const auto find_omega = [](Kernel& k, Value state, Value partials, Value groups) {
      const Value overlap = gather_sum(k, partials, groups, 0, 2);
      const Value square = gather_sum(k, partials, groups, 1, 2);
      decide(k, state, [&] { state[kOmega] = select(square > 0, overlap / square, 0); });
    };
    device.run("bicgstab_omega", {}, find_omega, state, device.partials(), elements.groups());
    move_along(z_, t_, kOmega);
    judge_residual();
    turn();
  }

  void turn() {
    const auto find_beta = [](Kernel& k, Value state, Value partials, Value groups) {
      const Value rho = gather_sum(k, partials, groups);
      decide(k, state, [&] {
        state[kBeta] = rho / state[kRho] * (state[kAlpha] / state[kOmega]);
        state[kRho] = rho;
        stop_if(k, state, (rho == 0) | !is_finite(state[kBeta]), kBreakdown);
      });
    };
    device.run("bicgstab_beta", {}, find_beta, state, device.partials(), leave_dot(device, shadow_, r));
    const auto direction = [](Kernel& k, Value state, Value r, Value v, Value p, Value weights, Value input) {
      const Value beta = state[kBeta];
      const Value omega = state[kOmega];
      k.elements([&](Value i) {
        const Value next = r[i] + beta * (p[i] - omega * v[i]);
        input[i] = weights[i] * next;
        p[i] = next;
      });
    };
    device.run("bicgstab_direction", elements, direction, state, r, v_, p_, preconditioner.weights(),
               preconditioner.input());
  }

  const Buffer shadow_ = vector();
  const Buffer p_ = vector();
  const Buffer z_ = vector();
  const Buffer v_ = vector();
  const Buffer t_ = vector();
};

}  // namespace

std::unique_ptr<Krylov> make_bicgstab(const Matrix& matrix, const Preconditioner& preconditioner) {
  return std::make_unique<BiCgStab>(matrix, preconditioner);
}

}  // namespace stanchion::sparse
