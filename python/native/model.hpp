// A model, as Python holds it.
#pragma once

#include <memory>

#include "job.hpp"
#include "run/load.hpp"

namespace stanchion::python {

// Cheap to copy, so that each job can own the model that it uses.
struct Model {
  std::shared_ptr<Mailbox> prints;
  std::shared_ptr<const run::LoadedModel> loaded;

  const model::Model* operator->() const { return &**loaded; }
};

const char* scalar_name(stan::Scalar scalar);
void bind_methods(nb::class_<Model>& model);

}  // namespace stanchion::python
