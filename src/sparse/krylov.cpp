#include "sparse/krylov.hpp"

#include <algorithm>

namespace stanchion::sparse {

Krylov::Krylov(const Matrix& matrix, const Preconditioner& preconditioner, int scalars)
    : r(make_vector(matrix.device(), matrix.size())),
      x(make_vector(matrix.device(), matrix.size())),
      device(matrix.device()),
      matrix(matrix),
      preconditioner(preconditioner),
      state(make_vector(device, scalars)),
      elements(device.elements(matrix.size())) {}

Krylov::Ending Krylov::run(double target, int most_iterations, const std::function<void()>& poll) {
  if (!launches_) {
    // Asking a GPU whether it is done costs as much as an iteration of a small system.
    constexpr int kEntriesInSubmission = 8'000'000;
    const int batch = device.gpu() ? std::clamp(kEntriesInSubmission / matrix.entries().values.size, 1, 4) : 1;
    launches_ = device.record([&] {
      for (int k = 0; k < batch; ++k) iterate();
    });
  }
  fill(device, state, 0);
  fill(device, x, 0);
  const auto begin = [](Kernel& k, Value state, Value target, Value limit) {
    k.leader([&] {
      state[kTarget] = target;
      state[kLimit] = limit;
    });
  };
  // A count in float32 stops rising at 2^24.
  device.run("begin_iteration", {}, begin, state, target, std::min(most_iterations, 1 << 24));
  weigh(device, preconditioner.input(), 1, preconditioner.weights(), r);
  start();
  std::array<double, 2> progress{kRunning, 0};
  while (static_cast<int>(progress[kStatus]) == kRunning) {
    if (poll) poll();
    launches_();
    device.download(progress, state);
  }
  finish();
  return {static_cast<Status>(progress[kStatus]), static_cast<int>(progress[kIterations])};
}

void Krylov::stop_if(Kernel& k, const Value& state, const Value& condition, Status status) {
  k.when(is_running(state) & condition, [&] { state[kStatus] = status; });
}

void Krylov::decide(Kernel& k, const Value& state, const Kernel::Block& body) {
  k.leader([&] { k.when(is_running(state), body); });
}

void Krylov::end_iteration(Kernel& k, const Value& state, const Value& residual) {
  constexpr double kHopeless = 1e10;
  state[kIterations] += 1;
  stop_if(k, state, residual <= state[kTarget], kReached);
  stop_if(k, state, !is_finite(residual), kOverflow);
  stop_if(k, state, residual > kHopeless, kDiverged);
  stop_if(k, state, state[kIterations] >= state[kLimit], kExhausted);
}

void Krylov::precondition(const Buffer& z) const {
  weigh(device, z, preconditioner.gain(), preconditioner.weights(), preconditioner.cycle());
}

void Krylov::move_along(const Buffer& p, const Buffer& q, int slot) const {
  const auto move = [](Kernel& k, Value state, Value slot, Value p, Value q, Value x, Value r, Value weights,
                       Value input, Value partials) {
    const Value alpha = state[slot];
    const Place square = k.lane_variable(0.0);
    k.when(is_running(state), [&] {
      k.elements([&](Value i) {
        const Value residual = r[i] - alpha * q[i];
        const Value weighted = weights[i] * residual;
        x[i] += alpha * p[i];
        r[i] = residual;
        input[i] = weighted;
        square += residual * residual;
      });
    });
    leave_sums(k, partials, {square});
  };
  device.run("move_along", elements, move, state, slot, p, q, x, r, preconditioner.weights(), preconditioner.input(),
             device.partials());
}

void Krylov::judge_residual() const {
  const auto judge = [](Kernel& k, Value state, Value partials, Value groups) {
    const Value square = gather_sum(k, partials, groups);
    decide(k, state, [&] { end_iteration(k, state, sqrt(square)); });
  };
  device.run("judge_residual", {}, judge, state, device.partials(), elements.groups());
}

}  // namespace stanchion::sparse
