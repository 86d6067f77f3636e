// Functions that take a function. reduce_sum and map_rect become loops; a solver's system is compiled on its own.
#include <algorithm>

#include "base/error.hpp"
#include "ir/analysis.hpp"
#include "ir/calls.hpp"
#include "stan/lower/lowering.hpp"

namespace stanchion::stan::lower {
namespace {

// Which of a solver's arguments are passed on to its function: from `first`, three of them or else all.
struct Solver {
  std::string_view prefix;
  std::string_view suffix;
  size_t first;
  bool three;
};

constexpr Solver kSolvers[] = {
    {"ode_adjoint", "", 15, false},  {"ode_", "_tol", 7, false},
    {"ode_", "", 4, false},          {"dae", "_tol", 8, false},
    {"dae", "", 5, false},           {"solve_", "_tol", 5, false},
    {"solve_", "", 2, false},        {"integrate_ode", "", 4, true},
    {"algebra_solver", "", 2, true}, {"integrate_1d_", "_tol", 6, false},
    {"integrate_1d_", "", 3, false}, {"integrate_1d", "", 3, true},
};

}  // namespace

std::optional<Value> Lowering::lower_higher_order(const Expr& expr) {
  const auto is_function = [](const Expr& arg) { return arg.type.scalar == Scalar::Function; };
  if (std::ranges::none_of(expr.args, is_function)) return std::nullopt;
  if (expr.name.starts_with("laplace_")) return lower_laplace(expr);
  if (!expr.args[0].function) throw Limitation(expr.span, expr.name + " with these arguments");
  std::vector<Value> args = lower_all(expr.args);
  b.span = expr.span;
  if (expr.name == "map_rect") return lower_map_rect(args);
  if (expr.name.starts_with("reduce_sum")) {
    const Value function = args[0];
    Node* grain = args[2].scalar;
    Node* size = args[1].dims[0];
    check(ir::CheckKind::Reject, b.op(Op::Lt, {b.integer(0), grain}),
          [&](Message& m) { m << expr.name << ": grainsize is " << grain << ", but must be positive"; });
    args[0] = args[1];
    args[1] = scalar_value(b.integer(1));
    args[2] = scalar_value(size);
    return lower_choice(
        b.op(Op::Lt, {b.integer(0), size}), [&] { return call(function.text, args, function.function); },
        [&] { return scalar_value(b.real(0)); });
  }
  const auto* solver = std::ranges::find_if(
      kSolvers, [&](const Solver& s) { return expr.name.starts_with(s.prefix) && expr.name.ends_with(s.suffix); });
  if (solver == std::end(kSolvers)) throw Limitation(expr.span, expr.name);
  const auto first = args.begin() + static_cast<ptrdiff_t>(solver->first);
  const auto last = solver->three ? first + 3 : args.end();
  Value& closure = args[0];
  const auto& parameters = closure.function->parameters;
  for (auto arg = first; arg != last; ++arg) {
    closure.members.push_back(freeze(promote(b, *arg, parameters[parameters.size() - (last - arg)].type)));
  }
  args.erase(first, last);
  return call(expr.name + "__", std::move(args));
}

Value Lowering::lower_map_rect(const std::vector<Value>& args) {
  Node* jobs = args[2].dims[0];
  for (const Value& data : {args[3], args[4]}) {
    check(ir::CheckKind::Fatal, b.op(Op::Eq, {data.dims[0], jobs}),
          [&](Message& m) { m << "map_rect: there are " << jobs << " jobs, but data for " << data.dims[0]; });
  }
  const Value shared = freeze(args[1]);
  const int depth = b.block()->depth;
  Node* loop = b.begin(Op::For, {jobs});
  b.enter(loop->blocks[0]);
  const auto own = [&](size_t k) { return element(b, args[k], {&loop, 1}); };
  const Value piece = call(args[0].text, {shared, own(2), own(3), own(4)}, args[0].function);
  Node* length = piece.dims[0];
  Node* all = nullptr;
  Node* start = nullptr;
  if (ir::is_within(length, loop)) {
    Node* filled = nullptr;
    emit_outside(b, depth, [&] {
      all = b.make(Op::Resizable, ir::Type::Real, {}, {.number = 1});
      b.store(filled = b.alloc(ir::Type::Int), {}, b.integer(0));
    });
    start = b.load(filled);
    b.store(filled, {}, b.add(start, length));
    b.make(Op::Resize, ir::Type::Void, {all, b.add(start, length)});
  } else {
    emit_outside(b, depth, [&] { all = b.alloc(ir::Type::Real, {b.mul(jobs, length)}); });
    start = b.mul(loop, length);
  }
  b.loops(piece.dims, [&](Indices k) { b.store(all, std::array{b.add(start, k[0])}, piece.at(k)); });
  b.leave();
  b.append(loop);
  Value result = buffer_value(b, piece.type, all);
  result.parameter = any_parameter(args);
  return result;
}

Value Lowering::closure_parameters(const Value& closure) { return pack(b, closure.members).parameters; }

// `bound` is the size of the state and then the closure's arguments.
std::string Lowering::outline_system(const Value& closure, const std::string& kind, const std::vector<Value>& bound,
                                     const Packed& packed) {
  ir::Module& module = *b.function().module;
  const FunctionDefinition& function = *closure.function;
  const std::string label = function.name + '.' + std::to_string(module.functions.size());
  Lowering inner(program_, constants_, module.add_function(label));
  ir::Builder& ib = inner.b;
  ib.span = b.span;
  std::vector<Value> args = unpack(ib, packed_arguments(ib, 1, &packed), bound, true);
  Node* size = args[0].scalar;
  args.erase(args.begin());

  const auto leading = std::span(function.parameters).first(function.parameters.size() - args.size());
  std::vector<Node*> starts{ib.integer(0)};
  for (const Parameter& parameter : leading)
    starts.push_back(ib.add(starts.back(), parameter.type.rank() > 0 ? size : ib.integer(1)));
  Value x = flat_argument(ib, 0, Scalar::Real, starts.back());
  x.parameter = true;
  for (size_t k = leading.size(); k-- > 0;) {
    const Selector slice{nullptr, size, [&ib, start = starts[k]](Node* i) { return ib.add(i, start); }};
    Value part = settle(ib, select(x, {leading[k].type.rank() > 0 ? slice : Selector{starts[k]}}));
    part.type = leading[k].type;
    args.insert(args.begin(), std::move(part));
  }
  const Value out = flat_argument(ib, ir::kSystemOutput, Scalar::Real, kind == "integrand" ? ib.integer(1) : size);
  const bool solves_itself = std::ranges::find(systems_, &function) != systems_.end();
  inner.systems_ = systems_;
  inner.systems_.push_back(&function);
  const Value result = solves_itself ? inner.call_outlined(function, closure.text, args)
                                     : inner.call(closure.text, std::move(args), &function);
  inner.require_same_dims(out, result, "the state and the result of " + function.name);
  copy(ib, out, result);
  return label;
}

void Lowering::lower_solver(const Expr& expr) {
  if (lower(expr.args.at(0)).text.starts_with("laplace_")) return lower_laplace_solver(expr);
  const Value closure = lower(expr.args.at(1));
  std::vector<Value> bound = closure.members;
  bound.insert(bound.begin(), lower(expr.args.at(3)));
  const Packed packed = pack(b, bound);
  const std::string system = outline_system(closure, lower(expr.args[2]).text, bound, packed);
  lower_routine(lower(expr.args[0]).text, std::span(expr.args).subspan(5), expr.args.at(4).integer, packed.buffers(),
                {system, system + std::string(ir::kJacobianSuffix)});
}

}  // namespace stanchion::stan::lower
