#include "linalg/routines.hpp"

#include <exception>

#include "linalg/lapack.hpp"
#include "linalg/operations.hpp"

namespace stanchion::linalg {
namespace {

// An exception cannot pass through compiled code.
template <void (*operation)(ir::RoutineCall&)>
ir::Status guarded(ir::RoutineCall& call) {
  try {
    operation(call);
    return ir::Status::Ok;
  } catch (const std::exception& error) {
    call.environment.message = error.what();
    return ir::Status::Fatal;
  }
}

}  // namespace

void add_routines(ir::HostFunctions& functions) {
  configure_lapack();
  functions.routines.insert({
      {"gemm", guarded<gemm>},
      {"cholesky", guarded<cholesky>},
      {"triangular_solve", guarded<triangular_solve>},
      {"cholesky_inverse", guarded<cholesky_inverse>},
      {"cholesky_adjoint", guarded<cholesky_adjoint>},
      {"lu", guarded<lu>},
      {"lu_solve", guarded<lu_solve>},
      {"qr", guarded<qr>},
      {"hermitian_eigen", guarded<hermitian_eigen>},
      {"eigen", guarded<eigen>},
      {"schur", guarded<schur>},
      {"svd", guarded<svd>},
      {"fft", guarded<fft>},
      {"sort_indices", guarded<sort_indices>},
  });
}

}  // namespace stanchion::linalg
