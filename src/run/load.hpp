// From file names to a model.
#pragma once

#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "model/model.hpp"
#include "run/console.hpp"

namespace stanchion::run {

struct Inputs {
  std::string program;
  std::string data;  // Empty if there are none.
  std::vector<std::string> include_paths;
};

struct Fingerprints {
  uint64_t program = 0;
  uint64_t data = 0;
};

// The program's notes go to the console.
stan::Program load_program(const Inputs& inputs, Console& console);

// So do its print statements: the console must outlive the model.
std::unique_ptr<model::Model> load_model(const Inputs& inputs, uint64_t seed, Console& console,
                                         Fingerprints* fingerprints = nullptr);

std::string describe_device(const model::Gradient& gradient);

std::string_view version();

}  // namespace stanchion::run
