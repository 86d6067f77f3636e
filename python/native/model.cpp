// A model's description, density and transforms.
#include "model.hpp"

#include <nanobind/stl/shared_ptr.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include <algorithm>

#include "arrays.hpp"
#include "model/variable.hpp"

namespace stanchion::python {
namespace {

using stan::BlockKind;
using Points = nb::ndarray<const double, nb::ndim<2>, nb::c_contig, nb::device::cpu>;
using Results = nb::ndarray<double, nb::c_contig, nb::device::cpu>;

constexpr std::array kBlocks = {BlockKind::Parameters, BlockKind::TransformedParameters,
                                BlockKind::GeneratedQuantities};
constexpr std::array kBlockNames = {"parameters", "transformed parameters", "generated quantities"};
// What `device="auto"` weighs a device's start-up against.
constexpr double kExpectedBatches = 1e4;

void require_points(const Model& model, const Points& points) {
  if (points.shape(1) != model->unconstrained_size()) throw nb::value_error("the points have the wrong size");
}

// Each thread that calls at the same time gets an evaluator of its own.
class Density {
 public:
  Density(Model model, model::Terms terms, const model::DeviceRequest& request)
      : model_(std::move(model)),
        terms_(terms),
        batch_(request.chains),
        gradient_(model_.loaded->gradient(request, terms)) {}

  // With `strict`, returns the reason for the first rejection.
  nb::str evaluate(const Points& points, const Results& values, const Results& gradients, bool strict) {
    require_points(model_, points);
    if (points.shape(0) > batch_ || values.size() != points.shape(0) || gradients.size() != points.size()) {
      throw nb::value_error("the results have the wrong size");
    }
    std::string rejection;
    {
      const WithoutGil released;
      const size_t size = points.shape(1);
      std::vector<model::Evaluation> batch(points.shape(0));
      for (size_t k = 0; k < batch.size(); ++k) batch[k] = {points.data() + k * size, gradients.data() + k * size};
      run(batch);
      for (size_t k = 0; k < batch.size(); ++k) {
        values.data()[k] = batch[k].rejected ? -std::numeric_limits<double>::infinity() : batch[k].log_density;
        if (!batch[k].rejected) continue;
        std::fill_n(batch[k].gradient, size, std::numeric_limits<double>::quiet_NaN());
        if (strict && rejection.empty()) rejection = model_->explain_rejection({batch[k].point, size}, terms_);
      }
    }
    return to_text(rejection);
  }

 private:
  void run(std::span<model::Evaluation> batch) {
    std::unique_ptr<model::Evaluator> evaluator;
    std::unique_lock lock(mutex_);
    if (!idle_.empty()) {
      evaluator = std::move(idle_.back());
      idle_.pop_back();
    }
    lock.unlock();
    if (!evaluator) evaluator = gradient_->evaluator();
    evaluator->evaluate(batch);
    lock.lock();
    idle_.push_back(std::move(evaluator));
  }

  Model model_;
  model::Terms terms_;
  size_t batch_;
  std::unique_ptr<model::Gradient> gradient_;
  std::mutex mutex_;
  std::vector<std::unique_ptr<model::Evaluator>> idle_;
};

Job compile_density(const Model& model, bool jacobian, bool constants, const std::string& device, int batch) {
  return Job([=](Watcher&) {
    const model::DeviceRequest request{.device = device, .chains = batch, .evaluations = kExpectedBatches};
    return deliver(std::make_shared<Density>(model, model::Terms{jacobian, constants}, request));
  });
}

// Delivers the columns, and the reason for a rejection, at which it stops.
Job constrain(const Model& model, const Points& points, size_t block, uint64_t seed) {
  require_points(model, points);
  const size_t count = points.shape(0), size = points.shape(1);
  const size_t width =
      std::array{model->parameter_columns(), model->first_generated_column(), model->column_names().size()}.at(block);
  const auto work = [=, coordinates = std::vector(points.data(), points.data() + count * size)](Watcher& watcher) {
    const auto writer = model->partial_writer(kBlocks[block]);
    std::vector<double> columns(count * width);
    Random random(seed, 0);
    std::string rejection;
    for (size_t k = 0; k < count && rejection.empty() && !watcher.cancelled(); ++k) {
      rejection = writer->write({coordinates.data() + k * size, size}, random, {columns.data() + k * width, width});
    }
    return [=, columns = std::move(columns)]() mutable {
      return nb::make_tuple(to_numpy(columns, {count, width}), to_text(rejection));
    };
  };
  return Job(work, model.prints);
}

Job unconstrain(const Model& model, const Data& values) {
  const auto work = [=](Watcher&) {
    std::vector<double> point(model->unconstrained_size());
    model->unconstrain_all(values.arrays, point);
    return deliver(std::move(point));
  };
  return Job(work, model.prints);
}

Messages prints_of(const Model& model) {
  nb::list list;
  model.prints->move_to(list);
  return list;
}

}  // namespace

const char* scalar_name(stan::Scalar scalar) {
  constexpr std::array kNames = {"void", "int", "real", "complex", "tuple"};
  return kNames.at(static_cast<size_t>(scalar));
}

void bind_models(nb::module_& module) {
  using model::Variable;
  nb::class_<Variable>(module, "Variable")
      .def_ro("name", &Variable::name)
      .def_ro("shape", &Variable::dims)
      .def_ro("members", &Variable::members)
      .def_prop_ro("scalar", [](const Variable& variable) { return scalar_name(variable.scalar); })
      .def_prop_ro("block", [](const Variable& variable) {
        return kBlockNames.at(std::ranges::find(kBlocks, variable.block) - kBlocks.begin());
      });

  nb::class_<Density>(module, "Density")
      .def("evaluate", &Density::evaluate, nb::arg("points"), nb::arg("values").noconvert(),
           nb::arg("gradients").noconvert(), nb::arg("strict"));

  nb::class_<Model> bound(module, "Model");
  bound.def_prop_ro("unconstrained_size", [](const Model& model) { return model->unconstrained_size(); })
      .def("unconstrained_names", [](const Model& model) { return model->unconstrained_names(); })
      .def("columns", [](const Model& model) { return model->column_names(); })
      .def("variables", [](const Model& model) { return model->variables(); })
      .def("messages", prints_of)
      .def("density", compile_density)
      .def("constrain", constrain)
      .def("unconstrain", unconstrain);
  bind_methods(bound);
}

}  // namespace stanchion::python
