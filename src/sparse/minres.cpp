#include <cmath>

#include "sparse/krylov.hpp"

namespace stanchion::sparse {
namespace {

// Paige and Saunders's method. It minimises the residual in the preconditioner's norm, so the residual itself is
// updated as well, to be judged by its length.
class Minres : public Krylov {
 public:
  Minres(const Matrix& matrix, const Preconditioner& preconditioner) : Krylov(matrix, preconditioner, kScalars) {}

 private:
  // The Lanczos coefficients; the last rotation, and what it left for the next column; that column of the triangle.
  enum Scalar : uint8_t {
    kAlpha = kOwn,
    kBeta,
    kOldBeta,
    kCosine,
    kSine,
    kRemaining,
    kNextAbove,
    kNextTwoAbove,
    kAbove,
    kTwoAbove,
    kPivot,
    kStep,
    kScalars
  };

  void start() override {
    for (const Buffer* vector : {&old_, &w_, &old_w_}) fill(device, *vector, 0);
    combine(device, lanczos_, 1, r);
    precondition(z_);
    const double beta = std::sqrt(dot(device, r, z_));
    const auto begin = [](Kernel& k, Value state, Value beta) {
      k.leader([&] {
        for (const Scalar scalar : {kBeta, kOldBeta, kRemaining}) state[scalar] = beta;
        state[kCosine] = -1;
        stop_if(k, state, !(beta > 0), kIndefinite);
      });
    };
    device.run("minres_begin", {}, begin, state, beta);
  }

  void iterate() override {
    extend();
    rotate();
    step();
  }

  // z is beta times the present basis vector.
  void extend() {
    const int groups = matrix.multiply(product_, z_, {.dots = true});
    const auto find_alpha = [](Kernel& k, Value state, Value partials, Value groups) {
      const Value sum = gather_sum(k, partials, groups);
      decide(k, state, [&] { state[kAlpha] = sum / state[kBeta] / state[kBeta]; });
    };
    device.run("minres_alpha", {}, find_alpha, state, device.partials(), groups);
    const auto recur = [](Kernel& k, Value state, Value product, Value lanczos, Value old, Value weights, Value input) {
      const Value inverse = 1 / state[kBeta];
      const Value alpha = state[kAlpha];
      const Value ratio = state[kBeta] / state[kOldBeta];
      k.elements([&](Value i) {
        const Value present = lanczos[i];
        const Value next = inverse * (product[i] - alpha * present) - ratio * old[i];
        input[i] = weights[i] * next;
        old[i] = present;
        lanczos[i] = next;
      });
    };
    device.run("minres_lanczos", elements, recur, state, product_, lanczos_, old_, preconditioner.weights(),
               preconditioner.input());
    precondition(product_);
  }

  void rotate() {
    const auto define = [](Kernel& k, Value state, Value partials, Value groups) {
      const Value square = gather_sum(k, partials, groups);
      decide(k, state, [&] {
        const Value beta = sqrt(square);
        const Value cosine = state[kCosine];
        const Value sine = state[kSine];
        const Value diagonal = sine * state[kNextAbove] - cosine * state[kAlpha];
        const Value pivot = sqrt(diagonal * diagonal + square);
        stop_if(k, state, square < 0, kIndefinite);
        stop_if(k, state, pivot == 0, kBreakdown);
        stop_if(k, state, !is_finite(pivot), kOverflow);
        state[kAbove] = cosine * state[kNextAbove] + sine * state[kAlpha];
        state[kTwoAbove] = state[kNextTwoAbove];
        state[kNextTwoAbove] = sine * beta;
        state[kNextAbove] = -cosine * beta;
        state[kPivot] = pivot;
        state[kCosine] = diagonal / pivot;
        state[kSine] = beta / pivot;
        state[kStep] = state[kCosine] * state[kRemaining];
        state[kRemaining] = state[kSine] * state[kRemaining];
        state[kOldBeta] = state[kBeta];
        state[kBeta] = beta;
      });
    };
    device.run("minres_rotate", {}, define, state, device.partials(), leave_dot(device, lanczos_, product_));
  }

  void step() {
    const auto move = [](Kernel& k, Value state, Value z, Value next_z, Value lanczos, Value w, Value old_w, Value x,
                         Value r, Value partials) {
      const Value inverse_beta = 1 / state[kOldBeta];
      const Value inverse_pivot = 1 / state[kPivot];
      const Value above = state[kAbove];
      const Value two_above = state[kTwoAbove];
      const Value length = state[kStep];
      const Value kept = state[kSine] * state[kSine];
      const Place square = k.lane_variable(0.0);
      k.when(is_running(state), [&] {
        k.elements([&](Value i) {
          const Value last = w[i];
          const Value direction = inverse_pivot * (inverse_beta * z[i] - two_above * old_w[i] - above * last);
          const Value residual = kept * r[i] - length * inverse_pivot * lanczos[i];
          const Value moved = x[i] + length * direction;
          z[i] = next_z[i];
          old_w[i] = last;
          w[i] = direction;
          x[i] = moved;
          r[i] = residual;
          square += residual * residual;
        });
      });
      leave_sums(k, partials, {square});
    };
    device.run("minres_step", elements, move, state, z_, product_, lanczos_, w_, old_w_, x, r, device.partials());
    judge_residual();
  }

  const Buffer lanczos_ = vector();
  const Buffer old_ = vector();
  const Buffer z_ = vector();
  const Buffer product_ = vector();  // A z, and then the next z.
  const Buffer w_ = vector();
  const Buffer old_w_ = vector();
};

}  // namespace

std::unique_ptr<Krylov> make_minres(const Matrix& matrix, const Preconditioner& preconditioner) {
  return std::make_unique<Minres>(matrix, preconditioner);
}

}  // namespace stanchion::sparse
