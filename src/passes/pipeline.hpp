// From lowered IR to IR that is ready for a back end.
#pragma once

#include <memory>
#include <optional>
#include <string>

#include "passes/passes.hpp"

namespace stanchion::passes {

struct Shard;

struct PipelineOptions {
  std::optional<Derivative> derivative;
  // Runs what depends on data alone. Left empty for code that itself runs only once.
  Executor execute;
  bool optimize = true;
  bool keep_messages = false;      // Of checks. They hold checks in place, and keep their operands alive.
  std::optional<Tangent> tangent;  // Forward mode over the derivative.
  Shard* shard = nullptr;          // The part of the target that is kept. Needs a derivative, and no tangent.
};

// A module with the finished `entry` and what it calls.
std::unique_ptr<ir::Module> run_pipeline(const ir::Module& source, const std::string& entry,
                                         const PipelineOptions& options);

}  // namespace stanchion::passes
