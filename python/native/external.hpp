// What a Stan function without a body is bound to, as Python holds it.
#pragma once

#include "ir/external.hpp"

namespace stanchion::python {

// Copies own the object without Python, so a job may outlive the interpreter's reference.
struct External {
  std::shared_ptr<const ir::External> shared;
};

}  // namespace stanchion::python
