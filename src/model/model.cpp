#include "model/model.hpp"

#include <algorithm>
#include <map>
#include <mutex>

#include "base/error.hpp"
#include "base/system.hpp"
#include "ir/interpreter.hpp"
#include "model/binding.hpp"
#include "model/curvature.hpp"
#include "model/draws.hpp"
#include "model/gradient.hpp"
#include "model/variable.hpp"
#include "stan/lower/layout.hpp"
#include "stan/lower/specialized_program.hpp"

namespace stanchion::model {
namespace {

using stan::lower::kEntry;
using stan::lower::SpecializedProgram;

constexpr double kExpectedDraws = 4000;

void run_once(const Lowered& lowered, std::span<void* const> arguments, const SpecializedProgram::Receiver& receive,
              const Options& options) {
  const auto module = optimize(lowered.module(), {}, false, options.optimize);
  Random random(options.seed, 0);
  run_or_throw(*make_executable(module->function(kEntry), 1), lowered, arguments, {&random, options.print, receive});
}

Variable make_variable(const std::string& name, stan::BlockKind block, const stan::lower::Layout& layout) {
  Variable variable{name, block, layout.type.scalar, layout.dims};
  for (const stan::lower::Layout& member : layout.members) {
    variable.members.push_back(make_variable(name + '.' + std::to_string(variable.members.size() + 1), block, member));
  }
  return variable;
}

struct DrawCode {
  std::once_flag compiled;
  std::optional<Lowered> lowered;
  std::unique_ptr<ir::Module> module;
  std::unique_ptr<ir::Executable> executable;
};

class CompiledWriter : public DrawWriter {
 public:
  CompiledWriter(const DrawCode& code, const SpecializedProgram& program, const Options& options)
      : code_(code),
        instance_(code.executable->instantiate()),
        point_(padded(std::max(program.unconstrained_size(), program.column_names().size()))),
        columns_(padded(program.column_names().size())),
        environment_{.print = options.print} {}

  std::string write(std::span<const double> point, Random& random, std::span<double> columns) override {
    std::ranges::copy(point, point_.begin());
    const std::array<void*, 2> arguments{point_.data(), columns_.data()};
    const Random before = random;
    environment_.random = &random;
    std::string message;
    if (instance_->run(arguments, environment_) != ir::Status::Ok) {
      message = redo_draw(*code_.lowered, point_, columns_, &(random = before));
    }
    std::copy_n(columns_.begin(), columns.size(), columns.begin());
    return message;
  }

 private:
  const DrawCode& code_;
  std::unique_ptr<ir::Instance> instance_;
  std::vector<double> point_, columns_;
  ir::Environment environment_;
};

Options with_debug_switches(Options options) {
  options.optimize &= environment("STANCHION_OPTIMIZE") != "0";
  return options;
}

}  // namespace

struct Model::State {
  State(stan::Program source, io::Data data, Options chosen)
      : options(with_debug_switches(std::move(chosen))),
        host(bind_externals(source, options.externals)),
        program(std::move(source), std::move(data), host,
                [this](std::unique_ptr<ir::Module> module, const auto& receive) {
                  run_once(Lowered(std::move(module)), {}, receive, options);
                }),
        log_density(program.log_density()) {}

  const Lowered& density_with(Terms terms) {
    if (terms == Terms{}) return log_density;
    const std::lock_guard lock(variants_mutex);
    return variants.try_emplace(terms, program.log_density(terms.jacobian, terms.constants)).first->second;
  }

  std::unique_ptr<DrawWriter> writer(bool takes_columns) {
    return writer(takes_columns ? from_columns : from_point, [&] { return program.draw(takes_columns); });
  }

  std::unique_ptr<DrawWriter> writer(DrawCode& code, const std::function<std::unique_ptr<ir::Module>()>& lower) const {
    std::call_once(code.compiled, [&] {
      code.lowered.emplace(lower());
      code.module = optimize(code.lowered->module(), {}, true, options.optimize);
      const ir::Function& function = code.module->function(kEntry);
      code.executable = options.optimize ? make_executable(function, kExpectedDraws) : ir::interpret(function);
    });
    return std::make_unique<CompiledWriter>(code, program, options);
  }

  void unconstrain(const io::Data& values, std::span<double> point, bool require_all) const {
    std::vector<double> result = padded(point.size());
    std::ranges::copy(point, result.begin());
    run_once(Lowered(program.unconstrain(values, require_all)), std::array<void*, 1>{result.data()}, {}, options);
    std::copy_n(result.begin(), point.size(), point.begin());
  }

  Options options;
  ir::HostFunctions host;
  SpecializedProgram program;
  Lowered log_density;
  std::mutex variants_mutex;
  std::map<Terms, Lowered> variants;
  DrawCode from_point, from_columns, to_parameters, to_transformed, to_point;
};

Model::Model(stan::Program program, io::Data data, Options options) {
  require_bound(program, options.externals);
  state_ = std::make_unique<State>(std::move(program), std::move(data), std::move(options));
}

Model::~Model() = default;

size_t Model::unconstrained_size() const { return state_->program.unconstrained_size(); }
const std::vector<std::string>& Model::column_names() const { return state_->program.column_names(); }
const std::vector<bool>& Model::column_is_int() const { return state_->program.column_is_int(); }
size_t Model::parameter_columns() const {
  return state_->program.columns_before(stan::BlockKind::TransformedParameters);
}
size_t Model::first_generated_column() const {
  return state_->program.columns_before(stan::BlockKind::GeneratedQuantities);
}

std::vector<Variable> Model::variables() const {
  std::vector<Variable> variables;
  state_->program.for_each_output([&](const std::string& name, stan::BlockKind block, const auto& layout) {
    variables.push_back(make_variable(name, block, layout));
  });
  return variables;
}

std::vector<std::string> Model::unconstrained_names() const { return state_->program.unconstrained_names(); }

std::unique_ptr<Curvature> Model::curvature(Terms terms) const {
  const auto lowered = state_->program.log_density(terms.jacobian, terms.constants, true);
  return std::make_unique<Curvature>(*lowered, unconstrained_size(), state_->options.optimize);
}

std::unique_ptr<Gradient> Model::gradient(const DeviceRequest& request, Terms terms) const {
  return compile_gradient(state_->density_with(terms), unconstrained_size(), request, state_->options);
}

std::unique_ptr<Draws> Model::draws(const DeviceRequest& request, bool from_columns) const {
  const auto host_writer = [this, from_columns] { return state_->writer(from_columns); };
  host_writer();  // Which makes the module.
  const DrawCode& code = from_columns ? state_->from_columns : state_->from_point;
  const auto taken = static_cast<int64_t>(from_columns ? parameter_columns() : unconstrained_size());
  const auto lower = [this, from_columns] { return state_->program.draw(from_columns); };
  return compile_draws({{taken, std::ssize(column_names())}, lower, code.module->function(kEntry), host_writer},
                       request, state_->options);
}

std::unique_ptr<DrawWriter> Model::draw_writer() const { return state_->writer(false); }
std::unique_ptr<DrawWriter> Model::draw_completer() const { return state_->writer(true); }

std::unique_ptr<DrawWriter> Model::partial_writer(stan::BlockKind last) const {
  if (last == stan::BlockKind::GeneratedQuantities) return draw_writer();
  DrawCode& code = last == stan::BlockKind::Parameters ? state_->to_parameters : state_->to_transformed;
  return state_->writer(code, [&] { return state_->program.draw(false, last); });
}

std::unique_ptr<DrawWriter> Model::unconstrainer() const {
  return state_->writer(state_->to_point, [&] { return state_->program.unconstrain_columns(); });
}

void Model::unconstrain(const io::Data& values, std::span<double> point) const {
  state_->unconstrain(values, point, false);
}

void Model::unconstrain_all(const io::Data& values, std::span<double> point) const {
  state_->unconstrain(values, point, true);
}

std::string Model::explain_rejection(std::span<const double> point, Terms terms) const {
  const Failure failure = find_failure_at(state_->density_with(terms), point);
  if (failure.status == ir::Status::Ok)
    return "the point was rejected, but only just: a check failed by a rounding error";
  return describe(failure.span, "rejected", failure.message);
}

}  // namespace stanchion::model
