// What all solvers share: their life cycle, their failures, and calls to the program's function.
#pragma once

#include <memory>
#include <span>
#include <string>
#include <vector>

#include "ir/runtime.hpp"

namespace stanchion::solvers {

// Thrown inside a solver, and returned as a status by its routine. No message if the program's function failed.
struct Failure {
  ir::Status status = ir::Status::Rejected;
  std::string message;
};

[[noreturn]] void reject(std::string message);
void check_argument(bool condition, std::string_view name, double value, std::string_view requirement);
void check_finite(std::string_view name, std::span<const double> values);

inline std::span<double> reals_of(const ir::Operand& operand) {
  return {operand.reals(), static_cast<size_t>(operand.size())};
}

// Keeps its memory between calls, but nothing that affects a result. The operands of each are in docs/solvers.md.
class Solver : public ir::RoutineState {
 public:
  virtual void solve(ir::RoutineCall& call) = 0;
};

std::unique_ptr<Solver> make_dormand_prince();
std::unique_ptr<Solver> make_cash_karp();
std::unique_ptr<Solver> make_adams();
std::unique_ptr<Solver> make_bdf();
std::unique_ptr<Solver> make_dae();
std::unique_ptr<Solver> make_newton();
std::unique_ptr<Solver> make_powell();
std::unique_ptr<Solver> make_double_exponential();
std::unique_ptr<Solver> make_gauss_kronrod();

// The program's function, closed over the last three operands: parameters, other reals and ints.
class UserFunction {
 public:
  void bind(ir::RoutineCall& call, int64_t inputs, int64_t outputs);

  int64_t parameter_count() const { return gradient_size_ - inputs_; }
  double* input() { return x_.data(); }
  const double* output() const { return out_.data(); }
  // Of one output, in the inputs and then the parameters. The next output's follows it.
  const double* gradient(int64_t output) const { return jacobian_.data() + output * gradient_size_; }
  int64_t gradient_size() const { return gradient_size_; }

  void evaluate() { run(0); }
  // Evaluates too.
  void differentiate() { run(1); }

 private:
  void run(int callee) {
    if (!callees_[callee]) callees_[callee] = &call_->callee(callee);
    const ir::Status status = callees_[callee]->run(std::span(arguments_).first(5 + callee), call_->environment);
    if (status != ir::Status::Ok) throw Failure{status};
  }

  ir::RoutineCall* call_ = nullptr;
  std::array<ir::Instance*, 2> callees_{};
  std::array<void*, 6> arguments_{};
  int64_t inputs_ = 0;
  int64_t gradient_size_ = 0;
  std::vector<double> x_, parameters_, reals_, out_, jacobian_;
  std::vector<int32_t> ints_;
};

}  // namespace stanchion::solvers
