#include "run/load.hpp"

#include <utility>

#include "run/fingerprint.hpp"
#include "stan/frontend.hpp"

namespace stanchion::run {

stan::Program load_program(const Inputs& inputs, Console& console) {
  stan::Program program = stan::load_program(std::filesystem::path(inputs.program),
                                             {inputs.include_paths.begin(), inputs.include_paths.end()});
  for (const std::string& note : program.notes) console.message(note);
  return program;
}

std::unique_ptr<model::Model> load_model(const Inputs& inputs, uint64_t seed, Console& console,
                                         Fingerprints* fingerprints) {
  stan::Program program = load_program(inputs, console);
  io::Data data = inputs.data.empty() ? io::Data() : io::read_data(inputs.data);
  if (fingerprints) *fingerprints = {fingerprint(program), fingerprint(data)};
  model::Options options;
  options.seed = seed;
  options.print = [&console](std::string_view line) { console.message(line); };
  return std::make_unique<model::Model>(std::move(program), std::move(data), std::move(options));
}

std::string describe_device(const model::Gradient& gradient) {
  return "Device " + gradient.device + ": " + gradient.reason;
}

std::string_view version() { return STANCHION_VERSION; }

}  // namespace stanchion::run
