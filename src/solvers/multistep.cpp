// Implicit multistep methods: CVODE for ODEs and IDA for DAEs.
#include <cvode/cvode.h>
#include <fmt/format.h>
#include <ida/ida.h>

#include <exception>
#include <optional>
#include <utility>

#include "base/error.hpp"
#include "solvers/initial_value_problem.hpp"
#include "solvers/sundials.hpp"

namespace stanchion::solvers {
namespace {

constexpr int kMaxErrorTestFailures = 20;
constexpr int kMaxConvergenceFailures = 50;

void expect_success(int flag) {
  if (flag < 0) throw InternalError(fmt::format("SUNDIALS could not be set up (flag {})", flag));
}

class Multistep : public Solver {
 public:
  explicit Multistep(InitialValueProblem::Kind kind, void (*free)(void**)) : kind_(kind), free_(free) {}
  ~Multistep() override { free_(&memory_); }

  void solve(ir::RoutineCall& call) override {
    problem_.bind(call, kind_);
    if (!objects_ || objects_->n != problem_.n || objects_->width != problem_.width) {
      free_(&memory_);
      objects_.emplace(problem_.n, problem_.width);
    }
    double* state = NV_DATA_S(objects_->state);
    problem_.initial_state(state);
    start();
    for (size_t index = 0; index < problem_.times.size(); ++index) {
      const bool repeated = index > 0 && problem_.times[index] == problem_.times[index - 1];
      const int flag = repeated ? 0 : advance(problem_.times[index]);
      if (failure_) std::rethrow_exception(std::exchange(failure_, nullptr));
      if (flag == CV_TOO_MUCH_WORK) problem_.too_many_steps(index);  // IDA's flag is the same.
      if (flag < 0) reject(fmt::format("the solver failed before time {:g} ({})", problem_.times[index], name(flag)));
      problem_.record(index, state);
    }
  }

 protected:
  virtual void start() = 0;
  virtual int advance(double time) = 0;
  virtual char* flag_name(int flag) = 0;

  // Exceptions must not pass through SUNDIALS. A positive result asks it for a shorter step.
  static int callback(void* data, const auto& body) {
    auto& self = *static_cast<Multistep*>(data);
    try {
      return body(self.problem_) ? 0 : 1;
    } catch (...) {
      self.failure_ = std::current_exception();
      return -1;
    }
  }

  static int evaluate(double t, N_Vector state, N_Vector slope, N_Vector out, void* data) {
    return callback(data, [&](InitialValueProblem& problem) {
      problem.evaluate(t, NV_DATA_S(state), slope ? NV_DATA_S(slope) : nullptr, NV_DATA_S(out));
      return std::all_of(NV_DATA_S(out), NV_DATA_S(out) + problem.size(), [](double x) { return std::isfinite(x); });
    });
  }

  // The derivative in y, plus that in y' times `slope_factor`.
  static int jacobian(double t, double slope_factor, N_Vector state, N_Vector slope, SUNMatrix matrix, void* data) {
    return callback(data, [&](InitialValueProblem& problem) {
      const int64_t n = problem.n;
      problem.set_input(t, NV_DATA_S(state));
      if (slope) problem.set_input(t, NV_DATA_S(slope), 1);
      problem.f.differentiate();
      for (int64_t i = 0; i < n; ++i) {
        const double* row = problem.f.gradient(i) + 1;
        for (int64_t k = 0; k < n; ++k) {
          // This matrix only steers the iteration, so an infinite slope, as of sqrt at 0, need not end it.
          const double entry = row[k] + (slope ? slope_factor * row[n + k] : 0);
          SM_DATA_D(matrix)[i * n + k] = std::isfinite(entry) ? entry : 0;
        }
      }
      return true;
    });
  }

  static int error_weights(N_Vector state, N_Vector weights, void* data) {
    const InitialValueProblem& problem = static_cast<Multistep*>(data)->problem_;
    for (int64_t i = 0; i < problem.size(); ++i) {
      NV_Ith_S(weights, i) =
          1 / (problem.absolute_tolerance + problem.relative_tolerance * std::abs(NV_Ith_S(state, i)));
    }
    return 0;
  }

  InitialValueProblem problem_;
  std::optional<SundialsObjects> objects_;
  void* memory_ = nullptr;

 private:
  std::string name(int flag) { return std::unique_ptr<char, void (*)(void*)>(flag_name(flag), std::free).get(); }

  InitialValueProblem::Kind kind_;
  void (*free_)(void**);
  std::exception_ptr failure_;
};

class Cvode final : public Multistep {
 public:
  explicit Cvode(int method) : Multistep(InitialValueProblem::Kind::Ode, CVodeFree), method_(method) {}

 private:
  void create() {
    const auto derivative = [](double t, N_Vector y, N_Vector out, void* data) {
      return evaluate(t, y, nullptr, out, data);
    };
    const auto newton = [](double t, N_Vector y, N_Vector, SUNMatrix out, void* data, N_Vector, N_Vector, N_Vector) {
      return jacobian(t, 0, y, nullptr, out, data);
    };
    memory_ = CVodeCreate(method_, objects_->context);
    expect_success(CVodeInit(memory_, derivative, problem_.t0, objects_->state));
    expect_success(CVodeSetUserData(memory_, static_cast<Multistep*>(this)));
    expect_success(CVodeSetErrFile(memory_, nullptr));
    expect_success(CVodeWFtolerances(memory_, error_weights));
    expect_success(CVodeSetLinearSolver(memory_, objects_->linear_solver, objects_->matrix));
    expect_success(CVodeSetJacFn(memory_, newton));
    expect_success(CVodeSetMaxErrTestFails(memory_, kMaxErrorTestFailures));
    expect_success(CVodeSetMaxConvFails(memory_, kMaxConvergenceFailures));
  }

  void start() override {
    if (!memory_) create();
    expect_success(CVodeReInit(memory_, problem_.t0, objects_->state));
    expect_success(CVodeSetMaxNumSteps(memory_, problem_.max_steps));
  }

  int advance(double time) override { return CVode(memory_, time, objects_->state, &time, CV_NORMAL); }
  char* flag_name(int flag) override { return CVodeGetReturnFlagName(flag); }

  int method_;
};

class Ida final : public Multistep {
 public:
  Ida() : Multistep(InitialValueProblem::Kind::Dae, IDAFree) {}

 private:
  void create() {
    const auto newton = [](double t, double factor, N_Vector y, N_Vector slope, N_Vector, SUNMatrix out, void* data,
                           N_Vector, N_Vector, N_Vector) { return jacobian(t, factor, y, slope, out, data); };
    memory_ = IDACreate(objects_->context);
    expect_success(IDAInit(memory_, evaluate, problem_.t0, objects_->state, objects_->slope));
    expect_success(IDASetUserData(memory_, static_cast<Multistep*>(this)));
    expect_success(IDASetErrFile(memory_, nullptr));
    expect_success(IDAWFtolerances(memory_, error_weights));
    expect_success(IDASetLinearSolver(memory_, objects_->linear_solver, objects_->matrix));
    expect_success(IDASetJacFn(memory_, newton));
    expect_success(IDASetMaxErrTestFails(memory_, kMaxErrorTestFailures));
    expect_success(IDASetMaxConvFails(memory_, kMaxConvergenceFailures));
  }

  // Makes the initial sensitivities obey the linearised equations. With Q the projection on the algebraic equations,
  // A = F_y' + Q F_y is regular at index 1, and a correction through it leaves the differential variables alone.
  void make_sensitivities_consistent(double* state, double* slope) {
    const int64_t n = problem_.n;
    const int64_t width = problem_.width;
    workspace_.assign(3 * n * n + 3 * n * width, 0.0);
    double* projection = workspace_.data();
    double* matrix = projection + n * n;
    double* inverse = matrix + n * n;
    double* residual = inverse + n * n;
    double* projected = residual + n * width;
    double* correction = projected + n * width;
    const auto subtract_solution = [&](const double* right, double* target) {
      std::fill_n(correction, n * width, 0.0);
      add_product(n, width, inverse, n, right, correction);
      for (int64_t i = 0; i < n * width; ++i) target[i] -= i % width == 0 ? 0 : correction[i];
    };

    const UserFunction& f = problem_.f;
    problem_.evaluate(problem_.t0, state, slope, residual);
    algebra_.left_null_projection(n, f.gradient(0) + 1 + n, f.gradient_size(), projection);
    for (int64_t i = 0; i < n; ++i) {
      for (int64_t j = 0; j < n; ++j) {
        matrix[i * n + j] = f.gradient(i)[1 + n + j];
        for (int64_t k = 0; k < n; ++k) matrix[i * n + j] += projection[i * n + k] * f.gradient(k)[1 + j];
      }
    }
    if (!algebra_.invert(n, matrix, n, inverse)) return;
    add_product(n, width, projection, n, residual, projected);
    subtract_solution(projected, state);
    problem_.evaluate(problem_.t0, state, slope, residual);
    subtract_solution(residual, slope);
  }

  void start() override {
    double* slope = NV_DATA_S(objects_->slope);
    std::fill_n(slope, problem_.size(), 0.0);
    for (int64_t i = 0; i < problem_.n; ++i) slope[i * problem_.width] = problem_.initial_slope[i];
    if (problem_.width > 1) make_sensitivities_consistent(NV_DATA_S(objects_->state), slope);
    if (!memory_) create();
    expect_success(IDAReInit(memory_, problem_.t0, objects_->state, objects_->slope));
    expect_success(IDASetMaxNumSteps(memory_, problem_.max_steps));
  }

  int advance(double time) override {
    return IDASolve(memory_, time, &time, objects_->state, objects_->slope, IDA_NORMAL);
  }
  char* flag_name(int flag) override { return IDAGetReturnFlagName(flag); }

  DenseAlgebra algebra_;
  std::vector<double> workspace_;
};

}  // namespace

std::unique_ptr<Solver> make_adams() { return std::make_unique<Cvode>(CV_ADAMS); }
std::unique_ptr<Solver> make_bdf() { return std::make_unique<Cvode>(CV_BDF); }
std::unique_ptr<Solver> make_dae() { return std::make_unique<Ida>(); }

}  // namespace stanchion::solvers
