// From a program and data, in files or in memory, to a model that serves any number of runs.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "model/model.hpp"
#include "run/observer.hpp"

namespace stanchion::run {

struct Inputs {
  std::string program;  // A file, or only a name for messages if there is a `text`.
  std::string data;     // A file; empty if there is none.
  std::vector<std::string> include_paths;
  std::optional<std::string> text;
};

// The program's notes go to the observer.
stan::Program load_program(const Inputs& inputs, Observer& observer);

// Several runs may use one at the same time.
class LoadedModel {
 public:
  // `seed` is for transformed data. The observer takes the program's prints, so it must outlive the model. `data`, if
  // given, stand in for the file. Throws Error.
  LoadedModel(Inputs inputs, uint64_t seed, Observer& observer, std::optional<io::Data> data = {});
  // For a program that is already checked. `inputs` only name it.
  LoadedModel(Inputs inputs, stan::Program program, io::Data data, model::Options options);
  virtual ~LoadedModel() = default;

  const model::Model& operator*() const { return *model_; }
  const model::Model* operator->() const { return model_.get(); }

  // Every run gets its gradient here, so a subclass can put another in its place.
  virtual std::unique_ptr<model::Gradient> gradient(const model::DeviceRequest& request, model::Terms terms) const;

  const Inputs& inputs() const { return inputs_; }
  uint64_t program_fingerprint() const { return program_fingerprint_; }
  uint64_t data_fingerprint() const { return data_fingerprint_; }

 private:
  void build(stan::Program program, io::Data data, model::Options options);

  Inputs inputs_;
  uint64_t program_fingerprint_ = 0;
  uint64_t data_fingerprint_ = 0;
  std::unique_ptr<model::Model> model_;
};

std::string describe_device(const model::Gradient& gradient);

std::string_view version();

}  // namespace stanchion::run
