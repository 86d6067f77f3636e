#include "codegen/gpu/dense.hpp"

#include <algorithm>
#include <set>

#include "codegen/gpu/dense_kernels.hpp"
#include "ir/analysis.hpp"

namespace stanchion::codegen::gpu {
namespace {

using Update = BlockKernel::Update;

// Rows of an inverse factor that one launch multiplies.
constexpr int kBand = 8 * kPanel;

Strided strided(const Matrix& matrix, bool transposed = false) {
  const Strided plain{matrix.storage, matrix.offset, 1, matrix.rows};
  return transposed ? plain.transposed() : plain;
}

void factorize(Context& context, Strided a, int n, Place info) {
  BlockKernel factor = BlockKernel::factor(context, a, info);
  BlockKernel substitute = BlockKernel::substitute(context, a.transposed(), a);
  BlockKernel update = BlockKernel::product(context, a, a, a.transposed(), Update::Subtract, true);
  for (int first = 0; first < n; first += kPanel) {
    const int size = std::min(kPanel, n - first);
    const int next = first + size;
    factor.launch({first, size, first, size});
    substitute.launch({first, size, next, n - next});
    update.launch({next, n - next, next, n - next, first, size});
  }
}

// With `x_is_lower`, the zeros above the diagonal of x are skipped.
void solve_lower(Context& context, Strided x, Strided triangle, int n, int columns, bool x_is_lower = false) {
  BlockKernel substitute = BlockKernel::substitute(context, x, triangle);
  BlockKernel update = BlockKernel::product(context, x, triangle, x, Update::Subtract, false);
  for (int first = 0; first < n; first += kPanel) {
    const int size = std::min(kPanel, n - first);
    const int next = first + size;
    const int width = x_is_lower ? next : columns;
    substitute.launch({first, size, 0, width});
    update.launch({next, n - next, 0, width, first, size});
  }
}

void solve(Context& context, const Dense& routine) {
  const bool from_right = routine.flags[0];
  const Matrix& unknowns = routine.operands[0];
  const int n = routine.operands[1].rows;
  Strided x = strided(unknowns, from_right);
  Strided triangle = strided(routine.operands[1]);
  if (from_right != routine.flags[1]) {
    // An upper triangle is a lower one when both of its indices run backwards.
    triangle = triangle.upside_down(n).transposed().upside_down(n);
    x = x.upside_down(n);
  }
  solve_lower(context, x, triangle, n, from_right ? unknowns.rows : unknowns.columns);
}

// With W the inverse of the factor, the result is W' W.
void invert(Context& context, Strided a, int n) {
  const Strided inverse{context.plan.add({.name = "inverse factor", .size = int64_t{n} * n}), 0, 1, n};
  context.plan.steps.emplace_back(Transfer{Transfer::Kind::Clear, inverse.storage});
  KernelWriter w(context, 1);
  w.stride_loop(w.worker, kWorkers, w.integer(n),
                [&](Node* i) { w.store(w.storage(inverse.storage), w.times(i, n + 1), w.b.real(1)); });
  w.finish("an identity matrix");
  solve_lower(context, inverse, a, n, n, true);

  // The last band of W is the only one that reaches every column.
  const int last = (n - 1) / kBand * kBand;
  BlockKernel::product(context, a, inverse.transposed(), inverse, Update::Set, true)
      .launch({0, n, 0, n, last, n - last});
  BlockKernel add = BlockKernel::product(context, a, inverse.transposed(), inverse, Update::Add, true);
  for (int first = 0; first < last; first += kBand) add.launch({0, first + kBand, 0, first + kBand, first, kBand});
}

void add_steps(Context& context, const Dense& routine) {
  const std::vector<Matrix>& operands = routine.operands;
  const Matrix& out = operands[0];
  switch (routine.kind) {
    case Dense::Kind::Gemm:
      return BlockKernel::product(context, strided(out), strided(operands[1], routine.flags[0]),
                                  strided(operands[2], routine.flags[1]), Update::Set, false)
          .launch({0, out.rows, 0, out.columns, 0, routine.flags[0] ? operands[1].rows : operands[1].columns});
    case Dense::Kind::Cholesky:
      return factorize(context, strided(out), out.rows, {operands[1].storage, operands[1].offset});
    case Dense::Kind::TriangularSolve: return solve(context, routine);
    case Dense::Kind::CholeskyInverse: return invert(context, strided(out), out.rows);
  }
}

}  // namespace

void add_dense_kernels(Context& context, const Dense& routine) {
  const size_t first = context.plan.steps.size();
  add_steps(context, routine);
  std::set<const ir::Function*> seen;
  for (const Step& step : std::span(context.plan.steps).subspan(first)) {
    const auto* kernel = std::get_if<Kernel>(&step);
    if (!kernel || !seen.insert(kernel->function.get()).second) continue;
    ir::walk(*kernel->function->body, [&](Node* node) { node->span = routine.span; });
  }
}

}  // namespace stanchion::codegen::gpu
