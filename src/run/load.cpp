#include "run/load.hpp"

#include <utility>

#include "run/fingerprint.hpp"
#include "stan/frontend.hpp"

namespace stanchion::run {

stan::Program load_program(const Inputs& inputs, Observer& observer) {
  const std::vector<std::filesystem::path> include_paths(inputs.include_paths.begin(), inputs.include_paths.end());
  stan::Program program = inputs.text ? stan::load_program(SourceFile{inputs.program, *inputs.text}, include_paths)
                                      : stan::load_program(std::filesystem::path(inputs.program), include_paths);
  for (const std::string& note : program.notes) observer.message(Topic::kNote, note);
  return program;
}

LoadedModel::LoadedModel(Inputs inputs, uint64_t seed, Observer& observer, std::optional<io::Data> data)
    : inputs_(std::move(inputs)) {
  stan::Program program = load_program(inputs_, observer);
  if (!data) data = inputs_.data.empty() ? io::Data() : io::read_data(inputs_.data);
  build(std::move(program), std::move(*data),
        {.seed = seed, .print = [&observer](std::string_view line) { observer.print(line); }});
}

LoadedModel::LoadedModel(Inputs inputs, stan::Program program, io::Data data, model::Options options)
    : inputs_(std::move(inputs)) {
  build(std::move(program), std::move(data), std::move(options));
}

void LoadedModel::build(stan::Program program, io::Data data, model::Options options) {
  program_fingerprint_ = fingerprint(program);
  data_fingerprint_ = fingerprint(data);
  model_ = std::make_unique<model::Model>(std::move(program), std::move(data), std::move(options));
}

std::unique_ptr<model::Gradient> LoadedModel::gradient(const model::DeviceRequest& request, model::Terms terms) const {
  return model_->gradient(request, terms);
}

std::string describe_device(const model::Gradient& gradient) {
  std::string text = "Device " + gradient.device + ": " + gradient.reason;
  for (const std::string& note : gradient.notes) text += "\n" + note;
  return text;
}

std::string_view version() { return STANCHION_VERSION; }

}  // namespace stanchion::run
