// Roots of systems of equations, and their derivatives by the implicit function theorem.
#include <fmt/format.h>

#include <unsupported/Eigen/NonLinearOptimization>

#include "solvers/dense.hpp"
#include "solvers/solver.hpp"

namespace stanchion::solvers {
namespace {

class RootFinder : public Solver {
 public:
  void solve(ir::RoutineCall& call) override {
    const auto guess = reals_of(call.operands[2]);
    step_tolerance_ = *call.operands[3].reals();
    function_tolerance_ = *call.operands[4].reals();
    const double step_limit = *call.operands[5].reals();
    check_finite("the initial guess", guess);
    check_argument(step_tolerance_ >= 0, "the step tolerance", step_tolerance_, "nonnegative");
    check_argument(function_tolerance_ >= 0, "the function tolerance", function_tolerance_, "nonnegative");
    check_argument(step_limit >= 1, "max_num_steps", step_limit, "positive");
    max_steps_ = static_cast<int64_t>(std::min(step_limit, 1e18));

    n_ = std::ssize(guess);
    f_.bind(call, n_, n_);
    y_ = Eigen::Map<const Eigen::VectorXd>(guess.data(), n_);
    step_.resize(n_);
    inverse_.resize(n_ * n_);
    find();
    const bool regular = polish();
    std::copy_n(y_.data(), n_, call.operands[0].reals());
    write_sensitivities(reals_of(call.operands[1]), regular);
  }

 protected:
  // Moves y_ to a root, or rejects.
  virtual void find() = 0;

  Eigen::Map<Eigen::VectorXd> input() { return {f_.input(), n_}; }
  Eigen::Map<const Eigen::VectorXd> residual() const { return {f_.output(), n_}; }

  // Linearises at y_. False if the Jacobian is singular.
  bool find_newton_step() {
    input() = y_;
    f_.differentiate();
    if (!algebra_.invert(n_, f_.gradient(0), f_.gradient_size(), inverse_.data())) return false;
    step_.setZero();
    add_product(n_, 1, inverse_.data(), n_, f_.output(), step_.data());
    return true;
  }

  double relative_step() const { return (step_.array().abs() / (1 + y_.array().abs())).maxCoeff(); }

  double residual_after(double fraction) {
    input() = y_ - fraction * step_;
    f_.evaluate();
    return residual().norm();
  }

  [[noreturn]] void too_many_steps() const {
    reject(fmt::format("the solver found no root within max_num_steps ({}) steps", max_steps_));
  }

  [[noreturn]] void stalled(double norm) const {
    reject(fmt::format("the solver stalled where the norm of the function is {:g}, above the function tolerance {:g}",
                       norm, function_tolerance_));
  }

  UserFunction f_;
  int64_t n_ = 0;
  double step_tolerance_ = 0;
  double function_tolerance_ = 0;
  int64_t max_steps_ = 0;
  Eigen::VectorXd y_, step_;

 private:
  // A few more Newton steps reach full precision, and so make the root a smooth function of the parameters.
  // Leaves the function linearised at y_.
  bool polish() {
    constexpr int kMaxSteps = 4;
    for (int steps = 0; find_newton_step(); ++steps) {
      const bool negligible = (step_.array().abs() <= 1e-15 * y_.array().abs()).all();
      if (steps == kMaxSteps || negligible || relative_step() > 0.01) return true;
      const double before = residual().norm();
      if (!(residual_after(1) < before)) return true;
      y_ -= step_;
    }
    return false;
  }

  void write_sensitivities(std::span<double> out, bool regular) const {
    const int64_t count = f_.parameter_count();
    std::ranges::fill(out, regular ? 0 : NAN);
    for (int64_t i = 0; i < n_; ++i) {
      for (int64_t k = 0; k < n_; ++k) {
        for (int64_t j = 0; j < count; ++j) out[i * count + j] -= inverse_[i * n_ + k] * f_.gradient(k)[n_ + j];
      }
    }
  }

  DenseAlgebra algebra_;
  std::vector<double> inverse_;
};

class Newton final : public RootFinder {
  void find() override {
    for (int64_t steps = 0;; ++steps) {
      const bool regular = find_newton_step();
      const double norm = residual().norm();
      if (max_norm({f_.output(), static_cast<size_t>(n_)}) <= function_tolerance_) return;
      if (steps == max_steps_) too_many_steps();
      if (!regular || !std::isfinite(norm)) reject("the solver met a singular Jacobian, or a value that is not finite");
      double fraction = 1;
      while (!(residual_after(fraction) <= (1 - 1e-4 * fraction) * norm)) {
        fraction /= 2;
        if (fraction > 1e-12) continue;
        // Rounding can keep a badly scaled function above its tolerance even at the root.
        if (relative_step() <= step_tolerance_) return;
        stalled(norm);
      }
      y_ -= fraction * step_;
    }
  }
};

// MINPACK's hybrid method, whose operator() and df give the function and its Jacobian.
class Powell final : public RootFinder {
 public:
  int operator()(const Eigen::VectorXd& y, Eigen::VectorXd& out) {
    input() = y;
    f_.evaluate();
    out = residual();
    return 0;
  }

  int df(const Eigen::VectorXd& y, Eigen::MatrixXd& out) {
    input() = y;
    f_.differentiate();
    out = Eigen::Map<const Eigen::MatrixXd>(f_.gradient(0), f_.gradient_size(), n_).topRows(n_).transpose();
    return 0;
  }

 private:
  void find() override {
    hybrid_.parameters.xtol = step_tolerance_;
    hybrid_.parameters.maxfev = max_steps_;
    if (hybrid_.solve(y_) == Eigen::HybridNonLinearSolverSpace::TooManyFunctionEvaluation) too_many_steps();
    if (!(hybrid_.fnorm <= function_tolerance_)) stalled(hybrid_.fnorm);
  }

  Eigen::HybridNonLinearSolver<Powell> hybrid_{*this};
};

}  // namespace

std::unique_ptr<Solver> make_newton() { return std::make_unique<Newton>(); }
std::unique_ptr<Solver> make_powell() { return std::make_unique<Powell>(); }

}  // namespace stanchion::solvers
