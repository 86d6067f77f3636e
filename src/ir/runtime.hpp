// What running code sees of the host, whether it is interpreted or compiled.
#pragma once

#include <array>
#include <functional>
#include <memory>
#include <span>
#include <string>
#include <unordered_map>

#include "base/random.hpp"
#include "ir/ir.hpp"

namespace stanchion::ir {

// Compiled code may report Fatal where a Reject came first in program order; the interpreter never does.
enum class Status : int32_t { Ok, Rejected, Fatal };

inline constexpr int kMaxRank = 12;

// A buffer, or a scalar as one element without dimensions. The first index runs fastest. Ints have 32 bits.
struct Operand {
  void* data = nullptr;
  Type type = Type::Real;
  int32_t rank = 0;
  std::array<int64_t, kMaxRank> dims{};

  double* reals() const { return static_cast<double*>(data); }
  int32_t* ints() const { return static_cast<int32_t*>(data); }
  int64_t size() const;
};

// The surroundings of one run.
struct Environment {
  Random* random = nullptr;
  std::function<void(std::string_view line)> print;                // May be empty.
  std::function<void(std::span<const Operand> operands)> receive;  // Takes what the routine "export" is given.
  // Why the run failed, and where. Compiled code leaves these empty after a failed Check.
  std::string message;
  SourceSpan span;
  // For the routines of calls.hpp.
  int call_depth = 0;
  std::array<std::vector<std::byte>, 3> returned;
};

// A function with the working memory for one thread. After the first run it allocates only to grow.
class Instance {
 public:
  virtual ~Instance() = default;
  virtual Status run(std::span<void* const> arguments, Environment& environment) = 0;
};

// Makes instances, from any thread.
class Executable {
 public:
  virtual ~Executable() = default;
  virtual std::unique_ptr<Instance> instantiate() const = 0;
};

// Whatever a routine keeps between its calls from one Routine node of one instance, so as not to allocate again.
struct RoutineState {
  virtual ~RoutineState() = default;
};

struct RoutineCall {
  std::span<const Operand> operands;
  std::function<Instance&(int callee)> callee;  // By position in the node's `text`; made on first use.
  Environment& environment;
  std::unique_ptr<RoutineState>& state;
};

// A routine that fails sets environment.message. Neither kind of host function throws.
using Routine = std::function<Status(RoutineCall& call)>;
using ScalarFunction = double (*)(const double* arguments);

class External;

struct HostFunctions {
  std::unordered_map<std::string, Routine> routines;
  std::unordered_map<std::string, ScalarFunction> scalars;
  std::unordered_map<std::string, std::shared_ptr<const External>> externals;  // See external.hpp.
};

// Adds the routine "export", which passes its operands to Environment::receive.
void add_core_routines(HostFunctions& host);

// The message of a Check or a Print.
std::string format_message(std::span<const std::string> text, std::span<const Operand> operands);

}  // namespace stanchion::ir
