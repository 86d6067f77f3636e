// Newton's method finds the mode of f(x) - x' K^-1 x / 2, in the weights a of x = K a. The gradients follow the adjoint
// method of Margossian, Vehtari, Simpson and Agrawal (2020).
#include "solvers/laplace.hpp"

#include <fmt/format.h>

#include <Eigen/Cholesky>
#include <cmath>
#include <utility>

#include "ir/likelihood.hpp"
#include "solvers/laplace_curvature.hpp"

namespace stanchion::solvers {
namespace {

using namespace ir::likelihood;
using Vector = Eigen::VectorXd;
using VectorView = Eigen::Map<Vector>;
using MatrixView = Eigen::Map<Eigen::MatrixXd>;

constexpr int kMaxHalvings = 60;
constexpr double kSufficientGain = 1e-4;
// A gain below this, relative to the objective, may be lost in the rounding of the likelihood's terms.
constexpr double kHiddenGain = 1e-7;
constexpr double kLeastTolerance = 1e-13;
// Old factors give a step for n^2 operations rather than n^3. One is tried for each so many latent variables, for as
// long as each cuts the decrement by this factor.
constexpr int64_t kLatentsPerCheapStep = 12;
constexpr double kCheapStepProgress = 0.25;

// The compiled derivatives of the likelihood, and their arguments.
class Likelihood {
 public:
  void bind(ir::RoutineCall& call, int64_t n) {
    const auto closure = call.operands.last(3);
    call_ = &call;
    for (int k = 0; k < kArgumentCount; ++k) {
      const bool packed = k >= kParameters && k <= kInts;
      const bool in_parameters = k == kParameterGradient || k == kParameterGradient1 || k == kParameterGradient12;
      sizes_[k] = packed ? closure[k - kParameters].size() : in_parameters ? closure[0].size() : n;
      storage_[k].resize(sizes_[k] + ir::kPadding / sizeof(double));
      arguments_[k] = storage_[k].data();
      if (packed) {
        std::copy_n(static_cast<const std::byte*>(closure[k - kParameters].data),
                    sizes_[k] * (k == kInts ? sizeof(int32_t) : sizeof(double)),
                    static_cast<std::byte*>(arguments_[k]));
      }
    }
  }

  VectorView operator[](Argument k) { return {storage_[k].data(), sizes_[k]}; }

  // Whether the likelihood accepts the point.
  bool try_second() {
    // An earlier trial may have left its failure there.
    call_->environment.message.clear();
    call_->environment.span = {};
    const ir::Status status = call_->callee(0).run(arguments_, call_->environment);
    if (status == ir::Status::Fatal) throw Failure{status};
    return status == ir::Status::Ok;
  }
  void second() {
    if (!try_second()) throw Failure{};
  }
  void third() {
    if (const ir::Status status = call_->callee(1).run(arguments_, call_->environment); status != ir::Status::Ok)
      throw Failure{status};
  }

 private:
  ir::RoutineCall* call_ = nullptr;
  std::array<std::vector<double>, kArgumentCount> storage_;
  std::array<int64_t, kArgumentCount> sizes_{};
  std::array<void*, kArgumentCount> arguments_{};
};

class Laplace : public Solver {
 protected:
  // Leaves the likelihood's argument at the mode, and the curvature factored there.
  void find_mode(ir::RoutineCall& call) {
    const auto inputs = call.operands.last(9);
    covariance_ = inputs[0].reals();
    n = inputs[0].dims[0];
    block_size = *inputs[1].ints();
    const double tolerance = std::max(*inputs[3].reals(), kLeastTolerance);
    const int max_steps = *inputs[4].ints();
    max_halvings_ = *inputs[5].ints();
    negligible_ = 1e-4 * tolerance * tolerance;
    f.bind(call, n);
    start_at({inputs[2].reals(), n});
    bool settled = false;
    for (int steps = 0;; ++steps) {
      const bool concave = factor();
      double decrement = find_direction();
      if (decrement < -kHiddenGain * scale()) fail("the covariance matrix is not positive semidefinite");
      if (concave && (settled || decrement <= negligible_)) break;
      if (decrement <= negligible_) fail("the search for the mode stopped at a point that is not a maximum");
      if (steps == max_steps) fail(fmt::format("the mode was not found in max_num_steps = {} steps", max_steps));
      // The step after which Stan stops. It squares the error, as far as rounding allows.
      settled = concave && decrement < 2 * tolerance;
      search_line(decrement);
      for (int64_t k = 0; concave && k <= n / kLatentsPerCheapStep; ++k) {
        const double before = std::exchange(decrement, find_direction());
        if (decrement <= negligible_ || decrement > kCheapStepProgress * before || !try_step(1, decrement, true)) break;
      }
    }
    f[kLatent] = point.latent;
    check_blocks();
  }

  MatrixView covariance() const { return {covariance_, n, n}; }
  void times_covariance(const Vector& x, double* out) const { multiply_covariance(n, covariance_, x.data(), out); }

  struct Point {
    Vector weights, latent;
    Vector residual;  // The gradient of the objective.
    Vector hessian;   // Of the likelihood: the first column of each block.
    double objective = 0;
  };

  int64_t n = 0;
  int64_t block_size = 0;
  Likelihood f;
  Curvature curvature;
  Point point;

 private:
  double scale() const { return 1 + std::abs(point.objective); }

  [[noreturn]] void fail(const std::string& message) {
    check_blocks();
    reject("in the Laplace approximation, " + message);
  }

  void select_column(int64_t k) {
    f[kDirection1].setZero();
    for (int64_t i = k; i < n; i += block_size) f[kDirection1][i] = 1;
  }

  // Completes a point from its weights, and says whether the likelihood accepts it.
  bool evaluate(Point& at) {
    times_covariance(at.weights, f[kLatent].data());
    select_column(0);
    if (!f.try_second()) return false;
    at.latent = f[kLatent];
    at.residual = f[kLatentGradient] - at.weights;
    at.hessian = f[kLatentGradient1];
    at.objective = f[kValue][0] - 0.5 * at.weights.dot(at.latent);
    return true;
  }

  static bool is_finite(const Point& at) { return std::isfinite(at.objective + at.residual.sum() + at.hessian.sum()); }

  void start_at(const VectorView& guess) {
    point.weights.setZero(n);
    if (!guess.isZero(0)) {
      // The ridge moves the guess into the range of a singular K.
      ridged_ = covariance();
      ridged_.diagonal().array() += 1e-10 * ridged_.diagonal().maxCoeff();
      const Eigen::LLT<Eigen::Ref<Eigen::MatrixXd>> factors(ridged_);
      if (factors.info() == Eigen::Success) point.weights = factors.solve(guess);
    }
    if (!evaluate(point)) throw Failure{};
    if (!is_finite(point))
      reject("in the Laplace approximation, the likelihood or its derivatives are not finite at the initial guess");
  }

  bool factor() {
    blocks_.resize(n, block_size);
    blocks_.col(0) = -point.hessian;
    f[kLatent] = point.latent;
    for (int64_t k = 1; k < block_size; ++k) {
      select_column(k);
      f.second();
      blocks_.col(k) = -f[kLatentGradient1];
    }
    if (!std::isfinite(blocks_.sum())) reject("in the Laplace approximation, the Hessian is not finite");
    return curvature.factor(n, block_size, covariance_, blocks_.data());
  }

  // Returns Newton's decrement, which is twice the gain that the step predicts.
  double find_direction() {
    step_ = point.residual;
    curvature.solve(step_.data());
    latent_step_.resize(n);
    times_covariance(step_, latent_step_.data());
    return point.residual.dot(latent_step_);
  }

  bool try_step(double length, double decrement, bool must_gain) {
    trial_.weights = point.weights + length * step_;
    if (!evaluate(trial_) || !is_finite(trial_)) return false;
    const double gain = trial_.objective - point.objective;
    // Where rounding hides the gain, the slope still shows whether the step went too far.
    const bool gains = gain >= kSufficientGain * length * decrement ||
                       (gain > -kHiddenGain * scale() &&
                        (decrement < kLeastTolerance || trial_.residual.dot(latent_step_) > -0.5 * decrement));
    if (must_gain && !gains) return false;
    std::swap(point, trial_);
    return true;
  }

  void search_line(double decrement) {
    for (int halvings = 0; halvings <= kMaxHalvings; ++halvings) {
      if (try_step(std::ldexp(1.0, -halvings), decrement, halvings < max_halvings_)) return;
    }
    fail("no step towards the mode improves the density");
  }

  // Too small a block size would give a wrong answer. One product with an irregular vector reveals it.
  void check_blocks() {
    if (block_size == n) return;
    f[kLatent] = point.latent;
    VectorView probe = f[kDirection1];
    for (int64_t i = 0; i < n; ++i) probe[i] = 1 + std::sqrt(static_cast<double>(i % 1009));
    f.second();
    double error = 0;
    double size = 0;
    for (int64_t i = 0; i < n; ++i) {
      const double expected = -blocks_.row(i).dot(probe.segment(i - i % block_size, block_size));
      error += std::abs(f[kLatentGradient1][i] - expected);
      size += std::abs(expected) + 1e-6;
    }
    if (error > 1e-6 * size)
      reject(fmt::format("hessian_block_size is {}, but the Hessian of the likelihood has elements outside such blocks",
                         block_size));
  }

  double* covariance_ = nullptr;
  int max_halvings_ = 0;
  double negligible_ = 0;  // A decrement.
  Point trial_;
  Vector step_, latent_step_;
  Eigen::MatrixXd blocks_, ridged_;
};

class Density : public Laplace {
 public:
  void solve(ir::RoutineCall& call) override {
    find_mode(call);
    *call.operands[0].reals() = point.objective - curvature.half_log_determinant();
    if (call.operands[1].size() == 0) return;
    MatrixView in_covariance(call.operands[1].reals(), n, n);
    VectorView in_parameters(call.operands[2].reals(), call.operands[2].size());
    MatrixView& r = in_covariance;
    curvature.invert(r.data());

    // The gradient of the log determinant's term, with the mode held fixed and in the mode.
    in_parameters.setZero();
    in_mode_.setZero(n);
    for (int64_t k = 0; k < block_size; ++k) {
      curvature.trace_directions(k, f[kDirection1].data(), f[kDirection2].data());
      f.third();
      in_parameters += 0.5 * f[kParameterGradient12];
      in_mode_ += 0.5 * f[kLatentGradient12];
    }
    // The mode moves with both K and the parameters. This is the adjoint of the equation that defines it.
    product_.resize(n);
    times_covariance(in_mode_, product_.data());
    in_mode_.noalias() -= r * product_;
    if (in_parameters.size() > 0) {
      times_covariance(in_mode_, f[kDirection1].data());
      f.third();
      in_parameters += f[kParameterGradient] + f[kParameterGradient1];
    }
    const Vector& a = point.weights;
    for (int64_t j = 0; j < n; ++j)
      in_covariance.col(j) = 0.5 * ((a[j] + in_mode_[j]) * a + a[j] * in_mode_ - r.col(j));
  }

 private:
  Vector in_mode_, product_;
};

class Posterior : public Laplace {
 public:
  void solve(ir::RoutineCall& call) override {
    find_mode(call);
    VectorView(call.operands[0].reals(), n) = point.latent;
    curvature.posterior_covariance(call.operands[1].reals());
  }
};

class Draw : public Laplace {
 public:
  void solve(ir::RoutineCall& call) override {
    find_mode(call);
    posterior_.resize(n, n);
    curvature.posterior_covariance(posterior_.data());
    // With pivots, as the posterior covariance is singular whenever K is.
    factors_.compute(posterior_);
    VectorView draw(call.operands[0].reals(), n);
    draw.array() *= factors_.vectorD().array().max(0).sqrt();
    offset_.noalias() = factors_.matrixL() * draw;
    draw = factors_.transpositionsP().transpose() * offset_;
    draw += point.latent;
  }

 private:
  Eigen::MatrixXd posterior_;
  Eigen::LDLT<Eigen::MatrixXd> factors_;
  Vector offset_;
};

}  // namespace

std::unique_ptr<Solver> make_laplace_density() { return std::make_unique<Density>(); }
std::unique_ptr<Solver> make_laplace_posterior() { return std::make_unique<Posterior>(); }
std::unique_ptr<Solver> make_laplace_draw() { return std::make_unique<Draw>(); }

}  // namespace stanchion::solvers
