// IR as machine code in this process.
#pragma once

#include <memory>

#include "ir/runtime.hpp"

namespace stanchion::device {

struct CpuOptions {
  bool quick = false;  // For code that runs once: compiles several times faster, and does not vectorise.
  int threads = 1;     // For the long loops of each instance. Results do not depend on it.
};

// The function and its module must outlive the result, and the result its instances. Uses the code cache.
std::unique_ptr<ir::Executable> compile_for_cpu(const ir::Function& function, const CpuOptions& options = {});

}  // namespace stanchion::device
