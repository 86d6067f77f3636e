// The passes, one to a file. pipeline.cpp gives their order. Those that return bool say whether they changed anything.
#pragma once

#include <functional>

#include "ir/builder.hpp"
#include "ir/runtime.hpp"

namespace stanchion::passes {

// Rebuilds the function, so that the builder folds, shares and hoists; forwards stored values to loads; and unrolls
// short loops. Speculative hoisting also drops Linearized and Reverse: it is for code that will not be differentiated.
void simplify(ir::Function& function, ir::Hoisting hoisting);

// Removes what cannot reach an argument, a check or an output.
void remove_dead_code(ir::Function& function);

// Removes writes that nothing reads, and gives a loop its own copy of a buffer that it uses as scratch.
bool remove_dead_stores(ir::Function& function);

// Moves a buffer into the one loop that uses it, without the dimension that this loop runs over.
bool contract_buffers(ir::Function& function);

// Uses a buffer in place of its copy, if it is not needed again or neither changes. Not for use before
// differentiation, where a copy may have an adjoint of its own.
bool forward_copies(ir::Function& function);

// Lets calls of a routine on the same operands share one result.
bool share_routines(ir::Function& function);

// Takes out of a sequential loop, into maps, the work that its recurrence does not involve.
bool split_recurrences(ir::Function& function);

// Gives a buffer of varying size its largest size, if that is small, so that SIMD lanes and GPU threads can have it.
void bound_buffers(ir::Function& function);

// Moves out of a loop the inner loops and routines that give the same result in every iteration.
bool hoist_loops(ir::Function& function, ir::Hoisting hoisting);

// Transposes a buffer if long maps run along another dimension than its fastest.
void choose_layouts(ir::Function& function);

// Moves a map's scatter-adds to the end of its body: the loads after one wait until its addresses are known.
void scatter_late(ir::Function& function);

// Turns `x = x + y` into an Accumulate, which does not order the iterations of a loop.
bool recognize_sums(ir::Function& function);

// Marks each loop whose iterations are independent as a map.
void raise_loops(ir::Function& function);

// Fills a tall matrix row by row, so that its loop can fuse with those that use the rows.
bool interchange_loops(ir::Function& function, ir::Hoisting hoisting);

// Joins maps over the same range that pass elements from one to the other, or read the same data.
bool fuse_loops(ir::Function& function);

// Adds the terms of a sum straight to the target, if that is all the sum is for. Their adjoint is then known to be a
// constant, so that value and gradient can share one loop.
bool direct_sums(ir::Function& function, int target_argument);

// Moves dear expressions of data and loop indices into tables, which `precompute` then fills.
bool tabulate(ir::Function& function);

// Computes a dear value of a long loop once for each level of the one integer of the data with which it varies, as in
// lgamma(y[n] + phi) or log(sigma[g[n]]). Not for use before differentiation.
bool tabulate_levels(ir::Function& function);

using Executor = std::function<ir::Status(ir::Function&, ir::Environment&)>;
// Runs the statements that depend on data alone, and makes their results data.
bool precompute(ir::Function& function, const Executor& execute);

// Replaces the rows of a likelihood by fewer, weighted ones, where the data allow: identical rows merge, and a sum of
// squared residuals needs only as many rows as it has columns.
bool compress_rows(ir::Function& function, int target_argument, const Executor& execute);

struct Derivative {
  std::map<int, int> gradient_arguments;  // For each input argument, the argument that gets its gradient.
  int target_argument = 0;                // The scalar that is differentiated.
  bool again = false;                     // The result will be differentiated too, so it keeps Linearized.
};
// Reverse mode. The function goes on to compute the target as well.
void differentiate(ir::Function& function, const Derivative& derivative);

// For each of these arguments, the new argument that holds its tangent.
struct Tangent {
  std::map<int, int> inputs;
  std::map<int, int> outputs;
};
// Forward mode. The function goes on to compute its outputs, and can be differentiated again in either mode.
void add_tangent(ir::Function& function, const Tangent& tangent);

// Throws Limitation if the outputs depend on the inputs through a kernel, a routine or a value whose derivative is
// hidden. The library covers these for first derivatives only. add_tangent checks this itself, and differentiate does
// not.
void require_smooth(const ir::Function& function, const Tangent& tangent);

// Where the partials of a Linearized use its bare value, makes them use the whole node, which has a derivative.
void expose_partials(ir::Function& function);

// Turns a system of equations into the function that also gives its Jacobian; ir/calls.hpp has the arguments of both.
void add_jacobian(ir::Function& function,
                  const std::function<void(ir::Function&, const Derivative&)>& differentiate_row);

}  // namespace stanchion::passes
