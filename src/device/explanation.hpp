// How a gradient runs, in words for the user.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "base/source.hpp"

namespace stanchion::ir {
class Function;
struct Module;
struct Node;
}  // namespace stanchion::ir
namespace stanchion::codegen::gpu {
struct Plan;
}

namespace stanchion::device {

struct Explanation {
  struct Source {
    SourceSpan span;     // Of one operation.
    double repeats = 1;  // In one run of its step, roughly.
  };
  struct Step {
    std::string what;  // Where it runs, and why.
    std::vector<Source> sources;
    std::vector<std::pair<SourceSpan, std::string>> inner_loops;
    std::optional<double> seconds;
  };
  struct Buffer {
    std::string name;
    uint64_t bytes = 0;
    bool constant = false;  // All chains share it.
  };

  std::vector<Step> steps;
  std::vector<Buffer> buffers;
  uint64_t working_bytes = 0;  // For all that is not constant, after sharing.
  int chains = 1;              // That the sizes and times are for.
};

// Times the steps on one thread at `point`, unless that is null. Throws Error if the program fails there.
Explanation explain_on_cpu(const ir::Function& gradient, size_t point_size, const double* point);

// Why these statements are not run on a GPU.
std::string why_on_host(const ir::Module& module, std::span<ir::Node* const> statements);

// `seconds` is empty, or has a time for each step.
Explanation explain_plan(const codegen::gpu::Plan& plan, std::span<const double> seconds);

}  // namespace stanchion::device
