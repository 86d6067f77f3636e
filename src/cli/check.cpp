#include <fmt/core.h>

#include "cli/commands.hpp"
#include "run/console.hpp"

namespace stanchion::cli {

void check(const run::Inputs& inputs) {
  run::Console console;
  if (inputs.data.empty()) {
    run::load_program(inputs, console);
    fmt::print("{}: no errors\n", inputs.program);
  } else {
    const run::LoadedModel model(inputs, 1, console);
    fmt::print("{}: no errors with {} (unconstrained parameters: {})\n", inputs.program, inputs.data,
               model->unconstrained_size());
  }
}

}  // namespace stanchion::cli
