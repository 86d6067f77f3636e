// Optimises and runs lowered code, and finds out why it failed.
#pragma once

#include <memory>

#include "ir/runtime.hpp"
#include "passes/pipeline.hpp"

namespace stanchion::model {

// Everything that the library may call on the host.
const ir::HostFunctions& host_functions();

// Interprets code that would take longer to compile than to run `runs` times.
std::unique_ptr<ir::Executable> make_executable(const ir::Function& function, double runs);

// The pipeline, with what depends on data alone run ahead if the code is to be `repeated`.
std::unique_ptr<ir::Module> optimize(const ir::Module& lowered, const std::optional<passes::Derivative>& derivative,
                                     bool repeated, bool enabled);

struct Failure {
  ir::Status status = ir::Status::Ok;
  std::string message;
  SourceSpan span;
};

// Runs the lowered code, which has the messages that optimised code lacks, without repeating its prints.
Failure find_failure(const ir::Module& lowered, std::span<void* const> arguments, Random* random);

}  // namespace stanchion::model
