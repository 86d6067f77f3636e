// A Stan program compiled for one data set.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "base/random.hpp"
#include "device/request.hpp"
#include "io/data.hpp"
#include "stan/ast.hpp"

namespace stanchion::device {
struct Explanation;
class PhaseSpace;
}  // namespace stanchion::device

namespace stanchion::ir {
class External;
}

namespace stanchion::model {

struct Options {
  uint64_t seed = 1;                                 // For random numbers in transformed data.
  std::function<void(std::string_view line)> print;  // Takes the program's print statements, from any thread.
  bool optimize = true;
  // What the functions without a body stand for, by name.
  std::vector<std::pair<std::string, std::shared_ptr<const ir::External>>> externals;
};

using DeviceRequest = device::Request;
class Curvature;
struct Variable;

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
  // If set, its pending leapfrog step is taken, and the point and the gradient stay on the device.
  device::PhaseSpace* space = nullptr;
};

// For one thread at a time. Throws Error when the program itself is wrong at a point, as with a bad index.
class Evaluator {
 public:
  virtual ~Evaluator() = default;
  virtual void evaluate(std::span<Evaluation> batch) = 0;
  // The vectors of a chain, counted from 0, which last as long as the evaluator. Null unless Gradient::keeps_vectors.
  virtual device::PhaseSpace* phase_space(int /*chain*/) { return nullptr; }
};

// The gradient, compiled for one device.
class Gradient {
 public:
  virtual ~Gradient() = default;
  virtual std::unique_ptr<Evaluator> evaluator() const = 0;
  // Also times each step at the point, unless that is null.
  virtual device::Explanation explain(const double* point) const = 0;

  std::string device;          // "cpu", "cuda:0", ...
  std::string reason;          // One line for the user: what the device is, and why it was chosen.
  bool batched = false;        // All chains should share one evaluator. Otherwise each thread takes its own.
  double work = 0;             // Scalar operations in one evaluation, roughly.
  bool keeps_vectors = false;  // DeviceRequest::kept_vectors is granted.
  device::Precision precision = device::Precision::kFloat64;
  int shards = 1;                  // The processes that share each evaluation.
  std::vector<std::string> notes;  // For the user: what was split among shards, and what was not.
};

// The arguments and the result of DrawWriter::write.
struct Draw {
  std::span<const double> point;
  Random* random = nullptr;
  std::span<double> columns;
  std::string rejection;
};

// Turns points into draws, for one thread at a time.
class DrawWriter {
 public:
  virtual ~DrawWriter() = default;
  // Fills one value for each column. If the program rejects, those not yet computed are NaN and the message is
  // returned; otherwise the result is empty. Throws Error like an Evaluator.
  virtual std::string write(std::span<const double> point, Random& random, std::span<double> columns) = 0;
  // The same as writing one after another, so draws may share a stream.
  virtual void write_batch(std::span<Draw> draws) {
    for (Draw& draw : draws) draw.rejection = write(draw.point, *draw.random, draw.columns);
  }
};

// Transformed parameters and generated quantities, compiled for one device.
class Draws {
 public:
  virtual ~Draws() = default;
  // Must not outlive this. On a GPU, writers take turns.
  virtual std::unique_ptr<DrawWriter> writer() const = 0;
  virtual device::Explanation explain() const = 0;

  std::string device = "cpu";
  std::string reason;  // As in Gradient.
  int batch = 1;       // So many draws are best written at once.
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
  std::vector<Variable> variables() const;
  std::vector<std::string> unconstrained_names() const;

  std::unique_ptr<Gradient> gradient(const DeviceRequest& request, Terms terms = {}) const;
  // Exact Hessian-vector products, on the CPU. Throws Limitation.
  std::unique_ptr<Curvature> curvature(Terms terms) const;

  // Small ones stay on the CPU whatever the request. With `from_columns`, its writers are like draw_completer().
  std::unique_ptr<Draws> draws(const DeviceRequest& request, bool from_columns = false) const;
  // This and the other writers below run on the CPU.
  std::unique_ptr<DrawWriter> draw_writer() const;
  // Takes the parameters' columns in place of a point, and rejects values outside their support.
  std::unique_ptr<DrawWriter> draw_completer() const;
  // Runs the blocks up to and including `last`, and fills their columns.
  std::unique_ptr<DrawWriter> partial_writer(stan::BlockKind last) const;
  // Turns the parameters' columns into a point, and rejects values outside their support.
  std::unique_ptr<DrawWriter> unconstrainer() const;

  // Overwrites the coordinates of the parameters that `values` names. Throws Error for a value outside its support.
  void unconstrain(const io::Data& values, std::span<double> point) const;
  // The same, but throws Error for a parameter that `values` lacks.
  void unconstrain_all(const io::Data& values, std::span<double> point) const;

  // Stan's message for a rejected point, with its place in the program. Costs about a hundred gradients.
  std::string explain_rejection(std::span<const double> point, Terms terms = {}) const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace stanchion::model
