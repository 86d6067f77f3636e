// Calls: inlining, and the vectorised forms of functions that are written for one element.
#include <algorithm>

#include "base/error.hpp"
#include "stan/lower/external.hpp"
#include "stan/lower/lowering.hpp"

namespace stanchion::stan::lower {
namespace {

// Deeper than any chain of library functions; reached only by a mistake there.
constexpr size_t kMaxInlineDepth = 200;
constexpr int kMaxInlinedCalls = 500'000;

bool has_adjoint(const FunctionDefinition& function) {
  return std::ranges::any_of(function.body->body, [](const Stmt& s) { return s.kind == StmtKind::Adjoint; });
}

Value cheap(ir::Builder& b, Value value) {
  for (Value& member : value.members) member = cheap(b, std::move(member));
  return value.costly && value.at ? store(b, value) : value;
}

}  // namespace

Value Lowering::lower_call(const Expr& expr) {
  if (!expr.function) {
    if (expr.name == "target") return scalar_value(target ? b.load(target) : b.real(0), true);
    auto special = in_library() ? lower_intrinsic(expr) : lower_higher_order(expr);
    if (special) return std::move(*special);
  }
  std::vector<Value> args = lower_all(expr.args);
  (in_library() ? library_span_ : b.span) = expr.span;
  return call(expr.name, std::move(args), expr.function);
}

Value Lowering::call(std::string_view name, std::vector<Value> args, const FunctionDefinition* defined) {
  if (defined) {
    for (size_t k = 0; k < args.size(); ++k) args[k] = promote(b, std::move(args[k]), defined->parameters[k].type);
    if (std::ranges::find(frames_, defined, &Frame::function) != frames_.end())
      return call_outlined(*defined, name, args);
    const SourceSpan span = b.span;
    Value result = inline_body(*defined, name, std::move(args), defined->result.type);
    b.span = span;
    return result;
  }
  std::vector<Type> types;
  types.reserve(args.size());
  for (const Value& arg : args) types.push_back(arg.type);
  const std::optional<Match> match = best_match(library_functions(name), types);
  if (!match) {
    std::string signature;
    for (const Type& type : types) signature += (signature.empty() ? "" : ", ") + to_string(type);
    signature = std::string(name) + "(" + signature + ")";
    if (!in_library()) throw Limitation(b.span, signature);
    fail_in_library(library_span_, "no function " + signature);
  }
  for (size_t k = 0; k < args.size(); ++k) {
    args[k] = promote(b, std::move(args[k]), match->parameters[k]);
    if (match->mapping != Mapping::None && !match->mapped[k]) args[k] = cheap(b, std::move(args[k]));
  }
  if (match->mapping == Mapping::None) return inline_body(*match->function, name, std::move(args), match->result);
  const Value* first = nullptr;
  for (size_t k = 0; k < args.size(); ++k) {
    if (!match->mapped[k]) continue;
    if (!first) first = &args[k];
    const auto outline = [&](const Value& v) {
      return match->mapping == Mapping::Elementwise ? Value{v.type, v.dims}
                                                    : Value{{Scalar::Real, Shape::Vector}, {v.dims[0]}};
    };
    require_same_dims(outline(*first), outline(args[k]), std::string(in_library() ? frame().called_as : name));
  }
  return match->mapping == Mapping::Elementwise ? map_elements(*match, name, std::move(args))
                                                : map_density(*match, name, args);
}

Value Lowering::inline_body(const FunctionDefinition& function, std::string_view name, std::vector<Value> args,
                            const Type& result_type) {
  if (function.annotation == Annotation::Kernel && !(frames_.size() == 1 && frame().function == &function)) {
    return call_kernel(function, args);
  }
  if (frames_.size() > kMaxInlineDepth) {
    if (function.in_library) fail_in_library(function.span, "endless recursion");
    throw Limitation(b.span, "calls nested more than " + std::to_string(kMaxInlineDepth) + " deep");
  }
  if (++inlined_calls_ > kMaxInlinedCalls) {
    throw Limitation(b.span,
                     "programs with more than " + std::to_string(kMaxInlinedCalls) + " calls once all are inlined");
  }
  if (!function.body) return call_external(*this, function, args);
  const bool changes_target = name.ends_with("_lp") || name.ends_with("_jacobian");
  const bool parameter = any_parameter(args) || (changes_target && target && !function.in_library);
  const bool drops = frame().drops_constants && !name.ends_with("_lpdf") && !name.ends_with("_lpmf");
  const std::string_view called_as = in_library() && !frame().called_as.empty() ? frame().called_as : function.name;
  frames_.push_back({&function, called_as, drops, parameter, {}, {{b.block()->depth}}, result_type});
  frame().returns.emplace(b);
  for (Value& arg : args) arg = cheap(b, std::move(arg));
  if (function.in_library && parameter && !in_adjoint_ && has_adjoint(function)) hide_derivatives(args);
  for (size_t k = 0; k < args.size(); ++k) bind(function.parameters[k].name, std::move(args[k]));
  const Flow flow = lower(*function.body);
  if (flow != Flow::Jumps && !function.in_library && result_type.scalar != Scalar::Void) {
    Node* running = frame().regions[0].running;
    check(ir::CheckKind::Reject, running ? b.op(Op::Eq, {b.load(running), b.integer(0)}) : b.boolean(false),
          [&](Message& m) { m << function.name << " ended without returning a value"; });
  }
  Value result;
  if (frame().result) {
    result = std::move(*frame().result);
  } else if (result_type.scalar != Scalar::Void) {
    result = frame().returns->empty() ? empty_value(b, result_type) : frame().returns->finish();
  }
  if (!frame().differentiable.empty()) {
    result.origin = std::make_shared<Origin>(Origin{function.name, frame().differentiable[0]});
  }
  frames_.pop_back();
  if (result.type.rank() != result_type.rank())
    fail_in_library(function.span, "this returns " + to_string(result.type));
  result.type = result_type;
  mark_parameter(result, parameter);
  return result;
}

Value Lowering::call_kernel(const FunctionDefinition& function, const std::vector<Value>& args) {
  std::string name = function.name;
  std::vector<Node*> operands;
  for (const Value& arg : args) {
    if (!arg.scalar) fail_in_library(function.span, "a kernel takes ints and reals");
    operands.push_back(arg.scalar);
    name += arg.type.scalar == Scalar::Int ? 'i' : 'r';
  }
  ir::Module& module = *b.function().module;
  if (!module.functions.contains(name)) {
    ir::Function& kernel = module.add_function(name);
    Lowering inner(program_, constants_, kernel);
    inner.frame().function = &function;
    std::vector<Value> parameters;
    for (const Node* operand : operands) {
      parameters.push_back(
          scalar_value(inner.b.make(Op::Parameter, operand->type, {}, {.number = std::ssize(parameters)})));
    }
    kernel.result = inner.inline_body(function, function.name, std::move(parameters), function.result.type).scalar;
  }
  return scalar_value(b.make(Op::Call, element_type(function.result.type), std::move(operands), {.name = name}),
                      any_parameter(args));
}

Value Lowering::map_elements(const Match& match, std::string_view name, std::vector<Value> args) {
  Value result{match.result};
  for (size_t k = args.size(); k-- > 0;) {
    result.derive_from(args[k]);
    if (match.mapped[k]) result.dims.assign(args[k].dims.begin(), args[k].dims.begin() + args[k].type.rank());
  }
  result.costly = true;
  result.parameter &= has_reals(result.type);
  const size_t rank = result.dims.size();
  if (result.is_complex()) result.dims.push_back(b.integer(2));
  const auto captured = std::make_shared<const std::pair<Match, std::vector<Value>>>(match, std::move(args));
  result.at = [this, captured, name = std::string(name), rank, span = b.span](Indices indices) {
    const auto& [chosen, operands] = *captured;
    std::vector<Value> elements;
    elements.reserve(operands.size());
    for (size_t k = 0; k < operands.size(); ++k) {
      elements.push_back(chosen.mapped[k] ? element(b, operands[k], indices.first(rank)) : operands[k]);
    }
    const SourceSpan outer = std::exchange(b.span, span);
    Node* value =
        inline_body(*chosen.function, name, std::move(elements), {chosen.result.scalar}).at(indices.subspan(rank));
    b.span = outer;
    return value;
  };
  const bool has_effects = name.ends_with("_jacobian") || name.ends_with("_rng");
  return has_effects ? store(b, result) : result;
}

Value Lowering::map_density(const Match& match, std::string_view name, const std::vector<Value>& args) {
  Node* count = args[std::ranges::find(match.mapped, true) - match.mapped.begin()].dims[0];
  Type one = match.result;
  if (match.mapping == Mapping::Array) --one.array_rank;
  const auto apply = [&](Node* index) {
    std::vector<Value> elements;
    for (size_t k = 0; k < args.size(); ++k)
      elements.push_back(match.mapped[k] ? element(b, args[k], {&index, 1}) : args[k]);
    return inline_body(*match.function, name, std::move(elements), one);
  };
  if (match.mapping == Mapping::Array) return collect(count, apply);
  Node* total = b.alloc(ir::Type::Real);
  b.store(total, {}, b.real(match.mapping == Mapping::Sum ? 0 : 1));
  b.loop(count, [&](Node* index) {
    Node* term = apply(index).scalar;
    match.mapping == Mapping::Sum ? b.accumulate(total, {}, term) : b.store(total, {}, b.mul(b.load(total), term));
  });
  return scalar_value(b.load(total), any_parameter(args));
}

}  // namespace stanchion::stan::lower
