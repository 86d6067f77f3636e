#include "model/execution.hpp"

#include "base/error.hpp"
#include "device/cpu_program.hpp"
#include "ir/analysis.hpp"
#include "ir/calls.hpp"
#include "ir/interpreter.hpp"
#include "linalg/routines.hpp"
#include "linalg/special.hpp"
#include "solvers/routines.hpp"
#include "stan/lower/specialized_program.hpp"

namespace stanchion::model {
namespace {

// The interpreter does about this much work while LLVM starts up, and this much more for each node that it compiles.
constexpr double kWorkPerCompilation = 1e6;
constexpr double kWorkPerCompiledNode = 3e3;

bool has_loop_of_unknown_length(const ir::Function& function) {
  bool found = false;
  ir::walk(*function.body,
           [&](const ir::Node* node) { found |= node->op == ir::Op::For && node->args[0]->range.high >= 1e8; });
  return found;
}

}  // namespace

const ir::HostFunctions& host_functions() {
  static const ir::HostFunctions functions = [] {
    ir::HostFunctions all;
    ir::add_core_routines(all);
    ir::add_call_routines(all);
    linalg::add_routines(all);
    linalg::add_special_functions(all);
    solvers::add_solver_routines(all);
    return all;
  }();
  return functions;
}

std::unique_ptr<ir::Executable> make_executable(const ir::Function& function, double runs) {
  const double work = runs * ir::estimate_work(function);
  const double compilation = kWorkPerCompilation + kWorkPerCompiledNode * function.node_count();
  if (work < compilation && !has_loop_of_unknown_length(function)) return ir::interpret(function);
  return device::compile_for_cpu(function, {.quick = work < 100 * compilation});
}

std::unique_ptr<ir::Module> optimize(const ir::Module& lowered, const std::optional<passes::Derivative>& derivative,
                                     bool repeated, bool enabled, const std::optional<passes::Tangent>& tangent,
                                     passes::Shard* shard) {
  passes::PipelineOptions options{.derivative = derivative, .optimize = enabled, .tangent = tangent, .shard = shard};
  if (repeated) {
    options.execute = [](const ir::Function& function, ir::Environment& environment) {
      return make_executable(function, 1)->instantiate()->run({}, environment);
    };
  }
  return passes::run_pipeline(lowered, stan::lower::kEntry, options);
}

Failure Lowered::find_failure(std::span<void* const> arguments, Random* random) const {
  std::call_once(prepared_, [&] {
    finished_ = passes::run_pipeline(*module_, stan::lower::kEntry, {.optimize = false, .keep_messages = true});
    interpreter_ = ir::interpret(finished_->function(stan::lower::kEntry),
                                 [](const ir::Function& callee) { return device::compile_for_cpu(callee, {}); });
  });
  ir::Environment environment{.random = random, .receive = [](std::span<const ir::Operand>) {}};
  const ir::Status status = interpreter_->instantiate()->run(arguments, environment);
  const std::string& message = environment.message;
  const bool counts_from_zero = message.starts_with("index 0 is out of range") ||
                                message.find("] is 0, but must be greater than or equal to 1 (") != std::string::npos;
  return {status, message + (counts_from_zero ? ". Stan counts from 1: add 1 to indices that count from 0" : ""),
          environment.span};
}

void report(const Failure& failure, const ir::Environment& environment) {
  if (failure.status != ir::Status::Ok) throw Error(failure.span, failure.message);
  if (!environment.message.empty()) throw Error(environment.span, environment.message);
  throw InternalError("optimised code failed where the program does not");
}

void run_or_throw(const ir::Executable& executable, const Lowered& lowered, std::span<void* const> arguments,
                  ir::Environment environment) {
  Random again = *environment.random;
  if (executable.instantiate()->run(arguments, environment) != ir::Status::Ok) {
    report(lowered.find_failure(arguments, &again), environment);
  }
}

}  // namespace stanchion::model
