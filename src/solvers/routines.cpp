#include "solvers/routines.hpp"

#include "solvers/laplace.hpp"
#include "solvers/solver.hpp"

namespace stanchion::solvers {
namespace {

template <std::unique_ptr<Solver> (*make)()>
ir::Status run(ir::RoutineCall& call) {
  try {
    if (!call.state) call.state = make();
    static_cast<Solver&>(*call.state).solve(call);
    return ir::Status::Ok;
  } catch (const Failure& failure) {
    if (!failure.message.empty()) call.environment.message = failure.message;
    return failure.status;
  } catch (const std::exception& error) {
    call.environment.message = error.what();
    return ir::Status::Fatal;
  }
}

}  // namespace

void add_solver_routines(ir::HostFunctions& host) {
  host.routines.insert({
      {"ode_rk45", run<make_dormand_prince>},
      {"ode_ckrk", run<make_cash_karp>},
      {"ode_adams", run<make_adams>},
      {"ode_bdf", run<make_bdf>},
      {"dae", run<make_dae>},
      {"solve_newton", run<make_newton>},
      {"solve_powell", run<make_powell>},
      {"double_exponential", run<make_double_exponential>},
      {"gauss_kronrod", run<make_gauss_kronrod>},
      {"laplace_density", run<make_laplace_density>},
      {"laplace_posterior", run<make_laplace_posterior>},
      {"laplace_draw", run<make_laplace_draw>},
  });
}

}  // namespace stanchion::solvers
