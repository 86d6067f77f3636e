// Explicit Runge-Kutta pairs of orders 5 and 4.
#include <fmt/format.h>

#include <cmath>
#include <utility>

#include "solvers/initial_value_problem.hpp"

namespace stanchion::solvers {
namespace {

// The last stage is at the step's result, and is the first stage of the next step.
constexpr int kStages = 7;
using Weights = std::array<double, kStages>;

struct Tableau {
  Weights nodes;
  std::array<Weights, kStages> stages;
  Weights embedded;  // The result of order 4.
  Weights dense;     // The quartic term of an interpolant of order 4. Without one, steps end at the output times.
};

constexpr Tableau kDormandPrince{
    {0, 1.0 / 5, 3.0 / 10, 4.0 / 5, 8.0 / 9, 1, 1},
    {{{},
      {1.0 / 5},
      {3.0 / 40, 9.0 / 40},
      {44.0 / 45, -56.0 / 15, 32.0 / 9},
      {19372.0 / 6561, -25360.0 / 2187, 64448.0 / 6561, -212.0 / 729},
      {9017.0 / 3168, -355.0 / 33, 46732.0 / 5247, 49.0 / 176, -5103.0 / 18656},
      {35.0 / 384, 0, 500.0 / 1113, 125.0 / 192, -2187.0 / 6784, 11.0 / 84}}},
    {5179.0 / 57600, 0, 7571.0 / 16695, 393.0 / 640, -92097.0 / 339200, 187.0 / 2100, 1.0 / 40},
    {-12715105075.0 / 11282082432, 0, 87487479700.0 / 32700410799, -10690763975.0 / 1880347072,
     701980252875.0 / 199316789632, -1453857185.0 / 822651844, 69997945.0 / 29380423}};

constexpr Tableau kCashKarp{{0, 1.0 / 5, 3.0 / 10, 3.0 / 5, 1, 7.0 / 8, 1},
                            {{{},
                              {1.0 / 5},
                              {3.0 / 40, 9.0 / 40},
                              {3.0 / 10, -9.0 / 10, 6.0 / 5},
                              {-11.0 / 54, 5.0 / 2, -70.0 / 27, 35.0 / 27},
                              {1631.0 / 55296, 175.0 / 512, 575.0 / 13824, 44275.0 / 110592, 253.0 / 4096},
                              {37.0 / 378, 0, 250.0 / 621, 125.0 / 594, 0, 512.0 / 1771}}},
                            {2825.0 / 27648, 0, 18575.0 / 48384, 13525.0 / 55296, 277.0 / 14336, 1.0 / 4},
                            {}};

constexpr Weights error_weights(const Tableau& tableau) {
  Weights weights{};
  for (int s = 0; s < kStages; ++s) weights[s] = tableau.stages.back()[s] - tableau.embedded[s];
  return weights;
}

template <const Tableau& kTableau>
class RungeKutta final : public Solver {
 public:
  void solve(ir::RoutineCall& call) override {
    problem_.bind(call, InitialValueProblem::Kind::Ode);
    size_ = problem_.size();
    storage_.resize((kStages + 3) * size_);
    for (int s = 0; s < kStages; ++s) k_[s] = &storage_[s * size_];
    state_ = k_.back() + size_;
    next_ = state_ + size_;
    scratch_ = next_ + size_;
    problem_.initial_state(state_);
    problem_.evaluate(problem_.t0, state_, nullptr, k_[0]);
    integrate();
  }

 private:
  static constexpr bool kInterpolates = kTableau.dense[0] != 0;

  // The step control is that of Stan, so that a program's tolerances and max_num_steps suit this solver too.
  void integrate() {
    const auto times = problem_.times;
    double t = problem_.t0;
    double proposal = 0.1;
    int64_t steps = 0;
    for (size_t index = 0; index < times.size();) {
      const double stop = kInterpolates ? times.back() : times[index];
      const bool lands = t + proposal >= stop;
      const double h = lands ? stop - t : proposal;
      if (t + h == t) reject(fmt::format("the step size fell to nothing at time {:g}", t));
      const double error = attempt(t, h);
      if (!(error <= 1)) {
        proposal = h * (std::isfinite(error) ? std::max(0.9 / std::cbrt(error), 0.2) : 0.2);
        continue;
      }
      if (++steps > problem_.max_steps) problem_.too_many_steps(index);
      const double end = lands ? stop : t + h;
      for (; index < times.size() && times[index] <= end; ++index, steps = 0) {
        problem_.record(index, times[index] == end ? next_ : interpolate(h, (times[index] - t) / h));
      }
      if (error < 0.5) proposal = std::max(proposal, h * 0.9 * std::pow(std::max(error, 1.0 / 3125), -0.2));
      t = end;
      std::swap(state_, next_);
      std::swap(k_.front(), k_.back());
    }
  }

  template <int kCount>
  static double combine(const Weights& weights, const std::array<double*, kStages>& k, int64_t i) {
    double sum = weights[0] * k[0][i];
#pragma GCC unroll kStages
    for (int s = 1; s < kCount; ++s) {
      if (weights[s] != 0) sum += weights[s] * k[s][i];
    }
    return sum;
  }

  template <int kStage>
  void stages_from(double t, double h) {
    const auto k = k_;
#pragma GCC ivdep
    for (int64_t i = 0; i < size_; ++i) next_[i] = state_[i] + h * combine<kStage>(kTableau.stages[kStage], k, i);
    problem_.evaluate(t + kTableau.nodes[kStage] * h, next_, nullptr, k[kStage]);
    if constexpr (kStage + 1 < kStages) stages_from<kStage + 1>(t, h);
  }

  // Fills next_, and returns the largest error in units of the tolerance.
  double attempt(double t, double h) {
    static constexpr Weights kError = error_weights(kTableau);
    stages_from<1>(t, h);
    const auto k = k_;
    const double absolute = problem_.absolute_tolerance;
    const double relative = problem_.relative_tolerance;
#pragma GCC ivdep
    for (int64_t i = 0; i < size_; ++i) {
      const double scale = absolute + relative * (std::abs(state_[i]) + h * std::abs(k[0][i]));
      scratch_[i] = h * combine<kStages>(kError, k, i) / scale;
    }
    return max_norm({scratch_, static_cast<size_t>(size_)});
  }

  const double* interpolate(double h, double fraction) {
    const auto k = k_;
    const double rest = 1 - fraction;
#pragma GCC ivdep
    for (int64_t i = 0; i < size_; ++i) {
      const double change = next_[i] - state_[i];
      const double quadratic = h * k[0][i] - change;
      const double cubic = change - h * k.back()[i] - quadratic;
      const double quartic = h * combine<kStages>(kTableau.dense, k, i);
      scratch_[i] = state_[i] + fraction * (change + rest * (quadratic + fraction * (cubic + rest * quartic)));
    }
    return scratch_;
  }

  InitialValueProblem problem_;
  int64_t size_ = 0;
  std::vector<double> storage_;
  std::array<double*, kStages> k_{};
  double* state_ = nullptr;
  double* next_ = nullptr;
  double* scratch_ = nullptr;
};

}  // namespace

std::unique_ptr<Solver> make_dormand_prince() { return std::make_unique<RungeKutta<kDormandPrince>>(); }
std::unique_ptr<Solver> make_cash_karp() { return std::make_unique<RungeKutta<kCashKarp>>(); }

}  // namespace stanchion::solvers
