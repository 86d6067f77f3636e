// Transformed parameters and generated quantities, on the device that suits them.
#pragma once

#include "device/placement.hpp"
#include "model/execution.hpp"
#include "model/model.hpp"

namespace stanchion::model {

struct DrawProgram {
  device::Sizes sizes;                                 // Of what a writer takes, and of its columns.
  std::function<std::unique_ptr<ir::Module>()> lower;  // SpecializedProgram::draw()
  const ir::Function& on_host;                         // The same, optimised.
  std::function<std::unique_ptr<DrawWriter>()> host_writer;
};

// What the program refers to, and the options, must outlive the result.
std::unique_ptr<Draws> compile_draws(DrawProgram program, DeviceRequest request, const Options& options);

// Optimised code has failed on these arguments. Runs the lowered code, which leaves NaN in the columns that it does
// not reach, and returns the message if that rejects. Throws Error if the program is wrong.
std::string redo_draw(const Lowered& lowered, std::span<double> point, std::span<double> columns, Random* random);

}  // namespace stanchion::model
