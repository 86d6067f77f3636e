// The embedded Laplace approximation. The covariance function is inlined, and the likelihood is compiled on its own
// (see ir/likelihood.hpp). library/solvers/laplace.stan does the rest.
#include "ir/likelihood.hpp"
#include "stan/lower/lowering.hpp"

namespace stanchion::stan::lower {
namespace {

// Any function can name the module's data. They are not packed, so that the likelihood is specialised on them.
bool is_module_data(const Value& leaf) { return leaf.buffer && leaf.buffer->op == Op::Data && !leaf.parameter; }

Value rebuild(const Value& model, const std::function<Value(const Value&)>& leaf) {
  if (!model.is_tuple()) return leaf(model);
  Value tuple{model.type};
  for (const Value& member : model.members) tuple.members.push_back(rebuild(member, leaf));
  tuple.dims.assign(tuple.members[0].dims.begin(), tuple.members[0].dims.begin() + model.type.array_rank);
  return tuple;
}

Value closure_of(const Expr& name, std::vector<Value> arguments) {
  return {.type = {Scalar::Function}, .members = std::move(arguments), .text = name.name, .function = name.function};
}

}  // namespace

Value Lowering::lower_laplace(const Expr& expr) {
  const std::span<const Expr> args = expr.args;
  const bool has_options = expr.name.find("_tol") != std::string::npos;
  const auto shared = args.last(has_options ? 4 : 3);  // From the block size on.
  Value likelihood;
  if (args[0].type.scalar == Scalar::Function) {
    likelihood = closure_of(args[0], lower(args[1]).members);
  } else {
    likelihood = {.type = {Scalar::Function}, .members = lower_all(args.first(args.size() - shared.size()))};
    for (const std::string family : {"poisson_log", "bernoulli_logit", "neg_binomial_2_log"}) {
      if (expr.name.find(family) != std::string::npos) likelihood.text = "grouped_" + family + "__";
    }
  }
  likelihood = freeze(std::move(likelihood));
  const Value block_size = lower(shared[0]);
  std::vector<Value> covariance_arguments = lower(shared[2]).members;
  b.span = expr.span;
  const Value covariance = freeze(call(shared[1].name, std::move(covariance_arguments), shared[1].function));
  const Value options =
      has_options ? lower(shared[3]) : call("generate_laplace_options", {scalar_value(covariance.dims[0])});
  b.span = expr.span;
  std::vector<Value> operands{likelihood, block_size, covariance, options};
  if (expr.name.starts_with("laplace_marginal")) return call("laplace_density__", std::move(operands));
  if (expr.name.ends_with("_rng")) return call("laplace_draw__", std::move(operands));
  return call("laplace_solve__", std::move(operands));
}

void Lowering::lower_laplace_solver(const Expr& expr) {
  const Value closure = lower(expr.args.at(1));
  std::vector<Value> bound{lower(expr.args.at(3))};
  for (const Value& member : closure.members) {
    for_each_leaf(member, [&](const Value& leaf) {
      if (!is_module_data(leaf)) bound.push_back(leaf);
    });
  }
  const Packed packed = pack(b, bound);

  ir::Module& module = *b.function().module;
  const std::string label = closure.text + '.' + std::to_string(module.functions.size());
  Lowering inner(program_, constants_, module.add_function(label));
  inner.higher_order = true;
  ir::Builder& ib = inner.b;
  ib.span = b.span;
  const std::vector<Value> received =
      unpack(ib, packed_arguments(ib, ir::likelihood::kParameters, &packed), bound, true);
  auto next = received.begin();
  std::vector<Value> args{flat_argument(ib, ir::likelihood::kLatent, Scalar::Real, (next++)->scalar)};
  args[0].parameter = true;
  for (const Value& member : closure.members) {
    args.push_back(rebuild(member, [&](const Value& leaf) {
      return is_module_data(leaf) ? settle(ib, buffer_value(ib, leaf.type, ib.data(leaf.buffer->number))) : *next++;
    }));
  }
  inner.target = ib.make(Op::Argument, ir::Type::Real, {}, {.number = ir::likelihood::kValue});
  ib.store(inner.target, {}, ib.real(0));
  inner.add_to_target(inner.call(closure.text, std::move(args), closure.function));

  std::vector<std::string> callees{label + std::string(ir::likelihood::kSecondSuffix)};
  if (lower(expr.args.at(2)).text == "third") callees.push_back(label + std::string(ir::likelihood::kThirdSuffix));
  lower_routine(lower(expr.args[0]).text, std::span(expr.args).subspan(5), expr.args.at(4).integer, packed.buffers(),
                std::move(callees));
}

}  // namespace stanchion::stan::lower
