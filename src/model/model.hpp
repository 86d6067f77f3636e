// A Stan program compiled for one data set.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "base/random.hpp"
#include "io/data.hpp"
#include "stan/ast.hpp"

namespace stanchion::device {
struct Explanation;
}

namespace stanchion::model {

struct Options {
  uint64_t seed = 1;                                 // For random numbers in transformed data.
  std::function<void(std::string_view line)> print;  // Takes the program's print statements, from any thread.
  bool optimize = true;
};

struct DeviceRequest {
  std::string device = "auto";  // auto, cpu, cuda[:N,...] or opencl[:N,...]
  int chains = 4;               // The largest batch.
  double evaluations = 1;       // How many batches are expected, against which `auto` weighs a device's start-up.
  bool require_device = false;  // Fail if a loop over independent rows would stay on the host.
  int threads = 1;              // For each evaluator on the CPU.
};

// What the log density includes.
struct Terms {
  bool jacobian = true;
  bool constants = false;  // Those that `~` drops.

  auto operator<=>(const Terms&) const = default;
};

struct Evaluation {
  const double* point = nullptr;
  double* gradient = nullptr;
  double log_density = 0;
  bool rejected = false;
};

// For one thread at a time. Throws Error when the program itself is wrong at a point, as with a bad index.
class Evaluator {
 public:
  virtual ~Evaluator() = default;
  virtual void evaluate(std::span<Evaluation> batch) = 0;
};

// The gradient, compiled for one device.
class Gradient {
 public:
  virtual ~Gradient() = default;
  virtual std::unique_ptr<Evaluator> evaluator() const = 0;
  // Also times each step at the point, unless that is null.
  virtual device::Explanation explain(const double* point) const = 0;

  std::string device;    // "cpu", "cuda:0", ...
  std::string reason;    // One line for the user: what the device is, and why it was chosen.
  bool batched = false;  // All chains should share one evaluator. Otherwise each thread takes its own.
  double work = 0;       // Scalar operations in one evaluation, roughly.
};

// Turns points into draws, for one thread at a time.
class DrawWriter {
 public:
  virtual ~DrawWriter() = default;
  // Fills one value for each column. If the program rejects, those not yet computed are NaN and the message is
  // returned; otherwise the result is empty. Throws Error like an Evaluator.
  virtual std::string write(std::span<const double> point, Random& random, std::span<double> columns) = 0;
};

// Every method may be called from several threads at once. What they return must not outlive the model.
class Model {
 public:
  // Checks the data against their declarations and runs transformed data. Throws Error.
  Model(stan::Program program, io::Data data, Options options);
  ~Model();

  size_t unconstrained_size() const;
  // Parameters, transformed parameters and generated quantities, as CmdStan's CSV names and orders them.
  const std::vector<std::string>& column_names() const;
  const std::vector<bool>& column_is_int() const;
  size_t parameter_columns() const;
  size_t first_generated_column() const;

  std::unique_ptr<Gradient> gradient(const DeviceRequest& request, Terms terms = {}) const;
  std::unique_ptr<DrawWriter> draw_writer() const;
  // Takes the parameters' columns in place of a point, and rejects values outside their support.
  std::unique_ptr<DrawWriter> draw_completer() const;

  // Overwrites the coordinates of the parameters that `values` names. Throws Error for a value outside its support.
  void unconstrain(const io::Data& values, std::span<double> point) const;

  // Stan's message for a rejected point, with its place in the program. Costs about a hundred gradients.
  std::string explain_rejection(std::span<const double> point) const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace stanchion::model
