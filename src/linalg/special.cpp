#include "linalg/special.hpp"

#include <boost/math/special_functions/bessel.hpp>
#include <boost/math/special_functions/beta.hpp>
#include <boost/math/special_functions/lambert_w.hpp>
#include <boost/math/special_functions/owens_t.hpp>
#include <cmath>
#include <exception>
#include <limits>

namespace stanchion::linalg {
namespace {

namespace math = boost::math;
namespace policies = boost::math::policies;

using Policy = policies::policy<policies::promote_double<false>, policies::overflow_error<policies::ignore_error>>;

// Outside a function's domain, or where its method fails, the result is NaN.
template <int arity, auto function>
double guarded(const double* arguments) {
  constexpr double kNan = std::numeric_limits<double>::quiet_NaN();
  for (int i = 0; i < arity; ++i) {
    if (std::isnan(arguments[i])) return kNan;
  }
  try {
    return function(arguments);
  } catch (const std::exception&) {
    return kNan;
  }
}

double bessel_j(const double* x) { return math::cyl_bessel_j(static_cast<int>(x[0]), x[1], Policy()); }
double bessel_y(const double* x) { return math::cyl_neumann(static_cast<int>(x[0]), x[1], Policy()); }
double bessel_i(const double* x) { return math::cyl_bessel_i(std::abs(x[0]), x[1], Policy()); }
double bessel_k(const double* x) { return math::cyl_bessel_k(std::abs(x[0]), x[1], Policy()); }
double owens_t(const double* x) { return math::owens_t(x[0], x[1], Policy()); }
double lambert_w0(const double* x) { return math::lambert_w0(x[0], Policy()); }
double lambert_wm1(const double* x) { return math::lambert_wm1(x[0], Policy()); }
double inverse_incomplete_beta(const double* x) { return math::ibeta_inv(x[0], x[1], x[2], Policy()); }

}  // namespace

void add_special_functions(ir::HostFunctions& host) {
  host.scalars.insert({
      {"bessel_j", guarded<2, bessel_j>},
      {"bessel_y", guarded<2, bessel_y>},
      {"bessel_i", guarded<2, bessel_i>},
      {"bessel_k", guarded<2, bessel_k>},
      {"owens_t", guarded<2, owens_t>},
      {"lambert_w0", guarded<1, lambert_w0>},
      {"lambert_wm1", guarded<1, lambert_wm1>},
      {"inverse_incomplete_beta", guarded<3, inverse_incomplete_beta>},
  });
}

}  // namespace stanchion::linalg
