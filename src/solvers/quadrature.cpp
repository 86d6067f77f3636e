// Integrals in one dimension. The integrand and its derivatives in the parameters share their nodes.
#include <fmt/format.h>

#include <algorithm>
#include <boost/math/quadrature/gauss_kronrod.hpp>
#include <cmath>
#include <numbers>

#include "solvers/dense.hpp"
#include "solvers/solver.hpp"

namespace stanchion::solvers {
namespace {

constexpr double kEpsilon = std::numeric_limits<double>::epsilon();

// Of the integrand, or of one of its derivatives.
struct Estimate {
  double value = 0;
  double norm = 0;  // The integral of the magnitude.
  double error = 0;
};

struct Point {
  double x = 0;
  double complement = NAN;
  double weight = 1;
};

class Quadrature : public Solver {
 public:
  void solve(ir::RoutineCall& call) override {
    const auto operands = call.operands;
    const double a = *operands[2].reals();
    const double b = *operands[3].reals();
    relative_tolerance_ = *operands[4].reals();
    absolute_tolerance_ = *operands[5].reals();
    max_levels_ = *operands[6].ints();
    check_argument(a <= b, "the lower limit", a, "at most the upper limit");
    check_argument(a < b || std::isfinite(a), "each limit", a, "finite if they are equal");
    check_argument(relative_tolerance_ >= 0, "the relative tolerance", relative_tolerance_, "nonnegative");
    check_argument(absolute_tolerance_ >= 0, "the absolute tolerance", absolute_tolerance_, "nonnegative");
    check_argument(max_levels_ >= 0, "the number of refinements", max_levels_, "nonnegative");

    f_.bind(call, 2, 1);
    terms_.resize(1 + f_.parameter_count());
    result_.assign(terms_.size(), 0.0);
    if (a < b) integrate(a, b);
    *operands[0].reals() = result_[0];
    double* sensitivity = std::copy(result_.begin() + 1, result_.end(), operands[1].reals());
    *sensitivity++ = *operands[7].ints() ? -at_limit(a) : 0;
    *sensitivity = *operands[8].ints() ? at_limit(b) : 0;
  }

 protected:
  // Fills estimates_ and calls accept, once for each piece.
  virtual void integrate(double a, double b) = 0;
  virtual double complement_at_limit() const = 0;

  // Fills terms_, and says whether they are finite.
  bool sample(Point point) {
    f_.input()[0] = point.x;
    f_.input()[1] = point.complement;
    terms_.size() == 1 ? f_.evaluate() : f_.differentiate();
    const double value = *f_.output();
    terms_[0] = point.weight * value;
    for (size_t j = 1; j < terms_.size(); ++j) {
      // Where the integrand underflows, its derivative is often 0 times infinity.
      const double derivative = f_.gradient(0)[1 + j];
      terms_[j] = value == 0 && std::isnan(derivative) ? 0 : point.weight * derivative;
    }
    return std::isfinite(max_norm(terms_));
  }

  [[noreturn]] static void not_finite(double x) {
    reject(fmt::format("the integrand or its gradient is not finite at {:g}", x));
  }

  // A derivative may be nothing but the integrand's rounding, which never converges relative to itself.
  double allowance(std::span<const Estimate> estimates, size_t j) const {
    return std::max({relative_tolerance_ * estimates[j].norm, absolute_tolerance_, kEpsilon * estimates[0].norm});
  }

  const Estimate* unconverged() const {
    for (size_t j = 0; j < estimates_.size(); ++j) {
      if (!(estimates_[j].error <= allowance(estimates_, j))) return &estimates_[j];
    }
    return nullptr;
  }

  void accept() {
    if (const Estimate* estimate = unconverged()) {
      reject(fmt::format("the error estimate of {} is {:g}, above the relative tolerance {:g} times its norm {:g}",
                         estimate == estimates_.data() ? "the integral" : "the integral's gradient", estimate->error,
                         relative_tolerance_, estimate->norm));
    }
    for (size_t j = 0; j < result_.size(); ++j) result_[j] += estimates_[j].value;
  }

  int max_levels_ = 0;
  std::vector<double> terms_;
  std::vector<Estimate> estimates_;

 private:
  double at_limit(double x) {
    if (std::isinf(x)) return 0;
    f_.input()[0] = x;
    f_.input()[1] = complement_at_limit();
    f_.evaluate();
    return *f_.output();
  }

  UserFunction f_;
  double relative_tolerance_ = 0;
  double absolute_tolerance_ = 0;
  std::vector<double> result_;
};

// The trapezoid rule in t, after the tanh-sinh, exp-sinh or sinh-sinh substitution.
class DoubleExponential final : public Quadrature {
  double complement_at_limit() const override { return 0; }

  void integrate(double a, double b) override {
    gives_complement_ = std::isfinite(a) && std::isfinite(b);
    if (a < 0 && b > 0 && (std::isfinite(a) || std::isfinite(b))) {
      integrate_piece(a, 0);
      integrate_piece(0, b);
    } else {
      integrate_piece(a, b);
    }
  }

  Point point_at(double a, double b, double t) const {
    const double growth = std::exp(t);
    const double u = std::numbers::pi / 4 * (growth - 1 / growth);
    const double du = std::numbers::pi / 4 * (growth + 1 / growth);
    if (std::isinf(a) && std::isinf(b)) return {std::sinh(u), NAN, du * std::cosh(u)};
    if (std::isinf(a) || std::isinf(b)) {
      const double distance = std::exp(u);
      return {std::isinf(b) ? a + distance : b - distance, NAN, du * distance};
    }
    const double decay = std::exp(-2 * std::abs(u));
    const double distance = (b - a) * decay / (1 + decay);
    const double complement = t < 0 ? -distance : distance;
    return {(t < 0 ? a : b) - complement, gives_complement_ ? complement : NAN, 2 * du * distance / (1 + decay)};
  }

  // Adds the nodes from `first` outwards, `spacing` apart, with the weight h.
  void add_side(double a, double b, double first, double spacing, double h) {
    constexpr double kReach = 6.1;  // Where the distance to a finite limit is about to underflow.
    bool negligible = false;
    for (double t = first; std::abs(t) <= kReach; t += spacing) {
      const Point point = point_at(a, b, t);
      const bool on_limit = point.x == a || point.x == b;
      if (on_limit && negligible) return;
      if (!sample(point)) {
        // Far in a tail that has died out, overflow says nothing about the integral.
        if (on_limit || (negligible && std::abs(t) >= 2)) return;
        not_finite(point.x);
      }
      negligible = true;
      for (size_t j = 0; j < terms_.size(); ++j) {
        estimates_[j].value += h * terms_[j];
        estimates_[j].norm += h * std::abs(terms_[j]);
        negligible = negligible && std::abs(terms_[j]) <= kEpsilon * estimates_[j].norm;
      }
    }
  }

  void integrate_piece(double a, double b) {
    // Coarse levels can agree by chance, above all when they see nothing but zeros.
    constexpr int kFirstTrusted = 3;
    constexpr int kFirstTrustedForZero = 8;
    constexpr int kDeepest = 24;
    estimates_.assign(terms_.size(), {});
    double h = 0.5;
    add_side(a, b, 0, h, h);
    add_side(a, b, -h, -h, h);
    for (int level = 1; level <= std::clamp(max_levels_, 1, kDeepest); ++level) {
      for (Estimate& estimate : estimates_) estimate = {estimate.value / 2, estimate.norm / 2, estimate.value};
      h /= 2;
      add_side(a, b, h, 2 * h, h);
      add_side(a, b, -h, -2 * h, h);
      for (Estimate& estimate : estimates_) estimate.error = std::abs(estimate.value - estimate.error);
      if (level >= (estimates_[0].norm == 0 ? kFirstTrustedForZero : kFirstTrusted) && !unconverged()) break;
    }
    accept();
  }

  bool gives_complement_ = false;
};

// Bisection with the 21-point Kronrod rule, whose error the 10-point Gauss rule estimates.
class GaussKronrod final : public Quadrature {
  double complement_at_limit() const override { return NAN; }

  void integrate(double a, double b) override {
    a_ = a;
    b_ = b;
    const bool finite = std::isfinite(a) && std::isfinite(b);
    const double low = finite ? a : std::isinf(a) && std::isinf(b) ? -1 : 0;
    const double high = finite ? b : 1;
    apply_rule(low, high);
    estimates_ = local_;
    // The first pass takes its tolerance from one rule's norm, which a peak can inflate.
    for (int pass = 0; pass < 2 && unconverged(); ++pass) {
      whole_ = estimates_;
      std::ranges::fill(estimates_, Estimate{});
      bisect(low, high, 0);
    }
    accept();
  }

  Point point_at(double t) const {
    if (std::isfinite(a_) && std::isfinite(b_)) return {t};
    if (std::isinf(a_) && std::isinf(b_)) {
      const double scale = 1 / (1 - t * t);
      return {t * scale, NAN, (1 + t * t) * scale * scale};
    }
    const double distance = (1 - t) / t;
    return {std::isinf(b_) ? a_ + distance : b_ - distance, NAN, 1 / (t * t)};
  }

  void apply_rule(double low, double high) {
    using Kronrod = boost::math::quadrature::gauss_kronrod<double, 21>;
    using Gauss = boost::math::quadrature::gauss<double, 10>;
    const double radius = (high - low) / 2;
    local_.assign(terms_.size(), {});
    for (int i = -10; i <= 10; ++i) {
      const int node = std::abs(i);
      const Point point = point_at(low + radius + std::copysign(Kronrod::abscissa()[node], i) * radius);
      if (!sample(point)) not_finite(point.x);
      const double weight = radius * Kronrod::weights()[node];
      const double gauss_weight = node % 2 == 1 ? radius * Gauss::weights()[node / 2] : 0;
      for (size_t j = 0; j < terms_.size(); ++j) {
        local_[j].value += weight * terms_[j];
        local_[j].norm += weight * std::abs(terms_[j]);
        local_[j].error += (weight - gauss_weight) * terms_[j];
      }
    }
    for (Estimate& estimate : local_) estimate.error = std::abs(estimate.error);
  }

  // Half of the tolerance goes to intervals by their norms, and half by their widths.
  void bisect(double low, double high, int depth) {
    constexpr int kDeepest = 50;
    apply_rule(low, high);
    bool converged = true;
    for (size_t j = 0; j < local_.size(); ++j) {
      const double share = std::max(std::ldexp(1.0, -depth), whole_[j].norm > 0 ? local_[j].norm / whole_[j].norm : 0);
      converged = converged && local_[j].error <= share / 2 * allowance(whole_, j);
    }
    if (!converged && depth < std::min(max_levels_, kDeepest)) {
      bisect(low, (low + high) / 2, depth + 1);
      bisect((low + high) / 2, high, depth + 1);
      return;
    }
    for (size_t j = 0; j < local_.size(); ++j) {
      estimates_[j].value += local_[j].value;
      estimates_[j].norm += local_[j].norm;
      estimates_[j].error += local_[j].error;
    }
  }

  double a_ = 0;
  double b_ = 0;
  std::vector<Estimate> local_, whole_;
};

}  // namespace

std::unique_ptr<Solver> make_double_exponential() { return std::make_unique<DoubleExponential>(); }
std::unique_ptr<Solver> make_gauss_kronrod() { return std::make_unique<GaussKronrod>(); }

}  // namespace stanchion::solvers
