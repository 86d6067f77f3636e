// Optimises and runs lowered code, and finds out why it failed.
#pragma once

#include <memory>
#include <mutex>

#include "ir/runtime.hpp"
#include "passes/pipeline.hpp"

namespace stanchion::model {

// Everything that the library may call on the host.
const ir::HostFunctions& host_functions();

// Interprets code that would take longer to compile than to run `runs` times.
std::unique_ptr<ir::Executable> make_executable(const ir::Function& function, double runs);

// The pipeline, with what depends on data alone run ahead if the code is to be `repeated`.
std::unique_ptr<ir::Module> optimize(const ir::Module& lowered, const std::optional<passes::Derivative>& derivative,
                                     bool repeated, bool enabled, const std::optional<passes::Tangent>& tangent = {},
                                     passes::Shard* shard = nullptr);

struct Failure {
  ir::Status status = ir::Status::Ok;
  std::string message;
  SourceSpan span;
};

// Lowered code. It has the messages that optimised code lacks, so it is run again to explain a failure.
class Lowered {
 public:
  explicit Lowered(std::unique_ptr<ir::Module> module) : module_(std::move(module)) {}
  const ir::Module& module() const { return *module_; }

  // Does not repeat the prints. May be called from several threads.
  Failure find_failure(std::span<void* const> arguments, Random* random) const;

 private:
  std::unique_ptr<ir::Module> module_;
  mutable std::once_flag prepared_;
  mutable std::unique_ptr<ir::Module> finished_;
  mutable std::unique_ptr<ir::Executable> interpreter_;
};

// Throws the error that a run with this environment ended in.
[[noreturn]] void report(const Failure& failure, const ir::Environment& environment);

// Runs the optimised form of `lowered` once. The environment must have a random stream.
void run_or_throw(const ir::Executable& executable, const Lowered& lowered, std::span<void* const> arguments,
                  ir::Environment environment);

}  // namespace stanchion::model
