// Variables' scopes and control flow. The IR has no jumps, so break, continue and return clear flags.
#include <algorithm>

#include "base/error.hpp"
#include "stan/lower/lowering.hpp"

namespace stanchion::stan::lower {
namespace {

Node* new_flag(ir::Builder& b) {
  Node* flag = b.alloc(ir::Type::Int);
  b.store(flag, {}, b.integer(1));
  return flag;
}

}  // namespace

Value constant_value(ir::Builder& b, const Constant& constant) {
  if (constant.members.empty()) return settle(b, buffer_value(b, constant.type, b.data(constant.data)));
  Value tuple{constant.type};
  for (const Constant& member : constant.members) tuple.members.push_back(constant_value(b, member));
  const auto& dims = tuple.members[0].dims;
  tuple.dims.assign(dims.begin(), dims.begin() + constant.type.array_rank);
  return tuple;
}

Lowering::Lowering(const Program& program, const Constants& constants, ir::Function& function)
    : b(function), program_(program), constants_(constants), frames_(1) {
  frame().regions.emplace_back();
}

Variable* Lowering::find(std::string_view name) {
  auto& variables = frame().variables;
  const auto found =
      std::find_if(variables.rbegin(), variables.rend(), [&](const Variable& v) { return v.name == name; });
  return found == variables.rend() ? nullptr : &*found;
}

void Lowering::bind(std::string_view name, Value value) {
  if (!value.buffer && !value.dims.empty() && !value.last_copy && is_frozen(value))
    value.last_copy = std::make_shared<Node*>();
  frame().variables.push_back({name, std::nullopt, std::move(value)});
}

Value Lowering::read(std::string_view name, SourceSpan span) {
  if (const Variable* variable = find(name)) return variable->known ? *variable->known : settle(b, *variable->storage);
  const auto constant = constants_.find(name);
  if (constant == constants_.end() || frame().function) fail_in_library(span, "no variable " + std::string(name));
  return constant_value(b, constant->second);
}

void Lowering::release(const Variable& variable) {
  if (variable.storage) for_each_leaf(*variable.storage, [&](const Value& leaf) { assignable_.erase(leaf.buffer); });
}

void Lowering::forget_assigned(std::span<const Stmt> statements) {
  for (const Stmt& statement : statements) {
    for (const std::string_view name : facts_.of(statement).assigned) {
      if (Variable* variable = find(name); variable && variable->storage) variable->known.reset();
    }
  }
}

void Lowering::add_to_target(const Value& value) {
  const Value real = promote(b, value, {Scalar::Real});
  for_each_element(b, real, [&](Indices indices) {
    Node* term = real.at(indices);
    if (target) b.accumulate(target, {}, term);
  });
}

Flow Lowering::lower_scope(const std::function<Flow()>& body) {
  const size_t outer = frame().variables.size();
  const Flow flow = body();
  for (auto& variables = frame().variables; variables.size() > outer; variables.pop_back()) release(variables.back());
  return flow;
}

Flow Lowering::lower_statements(std::span<const Stmt> statements) {
  const size_t first_variable = frame().variables.size();
  for (size_t k = 0; k < statements.size(); ++k) {
    const Stmt& statement = statements[k];
    const auto rest = statements.subspan(k + 1);
    const auto assigned_later = [&](std::string_view name) {
      return std::ranges::any_of(rest, [&](const Stmt& later) { return facts_.of(later).assigns(name); });
    };
    if (!in_library()) b.span = statement.span;
    if (statement.kind == StmtKind::Declare) {
      if (!try_declare_running_total(statement, rest)) lower_declaration(statement, assigned_later(statement.name));
      continue;
    }
    // After `if (c) return x;` the rest is the else branch, which needs no flag.
    if (statement.kind == StmtKind::If && statement.body.size() == 1 && facts_.of(statement.body[0]).always_jumps) {
      return lower_if(statement, rest);
    }
    const Flow flow = lower(statement);
    if (flow == Flow::Jumps) return flow;
    for (const std::string_view name : facts_.of(statement).assigned) {
      for (size_t v = first_variable; v < frame().variables.size(); ++v) {
        if (frame().variables[v].name == name && !assigned_later(name)) release(frame().variables[v]);
      }
    }
    if (flow == Flow::MayJump) {
      Flow after = Flow::Falls;
      if (rest.empty()) return flow;
      b.branch(b.op(Op::Ne, {b.load(frame().regions.back().running), b.integer(0)}),
               [&] { after = lower_scope([&] { return lower_statements(rest); }); });
      forget_assigned(rest);
      return after == Flow::Jumps ? Flow::Jumps : Flow::MayJump;
    }
  }
  return Flow::Falls;
}

Flow Lowering::lower_if(const Stmt& statement, std::span<const Stmt> rest) {
  Node* condition = lower_condition(statement.exprs[0]);
  const std::span<const Stmt> body = statement.body;
  const std::span<const Stmt> sides[] = {body.first(1), body.size() > 1 ? body.subspan(1) : rest};
  const auto lower_side = [&](int k) { return lower_scope([&] { return lower_statements(sides[k]); }); };
  if (const auto known = ir::constant_int(condition)) return lower_side(*known != 0 ? 0 : 1);
  Flow flows[2] = {};
  const auto run = [&](int k) {
    flows[k] = lower_side(k);
    forget_assigned(sides[k]);
  };
  b.branch(condition, [&] { run(0); }, [&] { run(1); });
  return flows[0] == flows[1] ? flows[0] : Flow::MayJump;
}

Flow Lowering::lower_loop(const Stmt& statement, Node* count, const std::function<Flow(Node*)>& iteration) {
  const StatementFacts& inside = facts_.of(statement.body[0]);
  const bool stops = ir::constant_int(count) == ir::kUnbounded || inside.breaks || inside.returns;
  Node* again = stops ? new_flag(b) : nullptr;
  forget_assigned(statement.body);
  const auto body = [&](Node* index) {
    frame().regions.push_back({b.block()->depth, nullptr, again});
    lower_scope([&] { return iteration(index); });
    frame().regions.pop_back();
  };
  b.loop(count, body, again);
  if (statement.kind == StmtKind::While && !in_library()) {
    b.span = statement.span;
    check(ir::CheckKind::Reject, b.op(Op::Eq, {b.load(again), b.integer(0)}),
          [&](Message& m) { m << "this loop did not end in " << count << " iterations"; });
  }
  forget_assigned(statement.body);
  return inside.returns && frame().regions.back().running ? Flow::MayJump : Flow::Falls;
}

Flow Lowering::lower_or_stop(Node* condition, const std::function<void()>& body) {
  Node* again = frame().regions.back().again;
  b.branch(condition, body, [&] { b.store(again, {}, b.integer(0)); });
  return Flow::Falls;
}

Flow Lowering::lower_while(const Stmt& statement) {
  return lower_loop(statement, b.integer(ir::kUnbounded), [&](Node*) {
    return lower_or_stop(lower_condition(statement.exprs[0]), [&] { lower_statements(statement.body); });
  });
}

// Stan evaluates the upper bound before each iteration, which matters only if the body can change it.
Flow Lowering::lower_for(const Stmt& statement) {
  const Expr& bound = statement.exprs[1];
  const bool moves = std::ranges::any_of(facts_.of(statement.body[0]).assigned,
                                         [&](std::string_view name) { return reads_contents(bound, name); });
  Node* first = lower_int(statement.exprs[0]);
  Node* count = moves ? b.integer(ir::kUnbounded) : b.add(b.sub(lower_int(bound), first), 1);
  return lower_loop(statement, count, [&](Node* index) {
    Node* position = b.add(index, first);
    Node* goes_on = moves ? b.op(Op::Le, {position, lower_int(bound)}) : nullptr;
    bind(statement.name, scalar_value(position));
    const auto body = [&] { return lower_statements(statement.body); };
    return moves ? lower_or_stop(goes_on, body) : body();
  });
}

// Stan reads each element when its turn comes, so it sees what the body has assigned.
Flow Lowering::lower_for_each(const Stmt& statement) {
  const Expr& source = statement.exprs[0];
  const bool changes = std::ranges::any_of(facts_.of(statement.body[0]).assigned,
                                           [&](std::string_view name) { return mentions(source, name); });
  const auto is_matrix = [](const Value& v) { return v.type.array_rank == 0 && v.type.shape == Shape::Matrix; };
  const auto length = [&](const Value& v) { return is_matrix(v) ? b.mul(v.dims[0], v.dims[1]) : v.dims[0]; };
  const auto visit = [&](const Value& container, Node* k) {
    Node* rows = container.dims[0];
    const auto indices =
        is_matrix(container) ? std::vector{b.op(Op::Rem, {k, rows}), b.op(Op::Div, {k, rows})} : std::vector{k};
    bind(statement.name, freeze(element(b, container, indices)));
    return lower_statements(statement.body);
  };
  if (!changes) {
    const Value container = freeze(lower(source));
    return lower_loop(statement, length(container), [&](Node* k) { return visit(container, k); });
  }
  return lower_loop(statement, b.integer(ir::kUnbounded), [&](Node* k) {
    const Value container = lower(source);
    return lower_or_stop(b.op(Op::Lt, {k, length(container)}), [&] { visit(container, k); });
  });
}

Flow Lowering::lower_jump(const Stmt& statement) {
  Frame& current = frame();
  const bool returns = statement.kind == StmtKind::Return;
  const bool certain = current.regions.size() == 1 && b.block()->depth == current.regions[0].depth;
  if (returns && !statement.exprs.empty()) {
    Value value = promote(b, lower(statement.exprs[0]), current.result_type);
    if (certain && current.returns->empty()) {
      current.result = std::move(value);
    } else {
      current.returns->add(value);
    }
  }
  if (certain) return Flow::Jumps;
  for (size_t k = returns ? 0 : current.regions.size() - 1; k < current.regions.size(); ++k) {
    Region& region = current.regions[k];
    if (!region.running) emit_outside(b, region.depth, [&] { region.running = new_flag(b); });
    b.store(region.running, {}, b.integer(0));
    if (region.again && statement.kind != StmtKind::Continue) b.store(region.again, {}, b.integer(0));
  }
  return Flow::Jumps;
}

void Lowering::lower_output(const Stmt& statement) {
  Message message;
  for (const Expr& part : statement.exprs) append(message, lower(part));
  if (!in_library()) b.span = statement.span;
  if (statement.kind == StmtKind::Print) {
    b.make(Op::Print, ir::Type::Void, message.operands, {.text = message.text});
    return;
  }
  const auto kind = statement.kind == StmtKind::Reject ? ir::CheckKind::Reject : ir::CheckKind::Fatal;
  check(kind, b.boolean(false), [&](Message& out) { out = message; });
}

Flow Lowering::lower(const Stmt& statement) {
  switch (statement.kind) {
    case StmtKind::Assign: lower_assignment(statement); break;
    case StmtKind::Target: add_to_target(lower(statement.exprs[0])); break;
    case StmtKind::Jacobian:
      if (const Value term = lower(statement.exprs[0]); jacobian) add_to_target(term);
      break;
    case StmtKind::Tilde: lower_tilde(statement); break;
    case StmtKind::Call: lower(statement.exprs[0]); break;
    case StmtKind::Block:
    case StmtKind::Profile: return lower_scope([&] { return lower_statements(statement.body); });
    case StmtKind::If: return lower_if(statement, {});
    case StmtKind::While: return lower_while(statement);
    case StmtKind::ForEach: return lower_for_each(statement);
    case StmtKind::For: return lower_for(statement);
    case StmtKind::Break:
    case StmtKind::Continue:
    case StmtKind::Return: return lower_jump(statement);
    case StmtKind::Print:
    case StmtKind::Reject:
    case StmtKind::FatalError: lower_output(statement); break;
    case StmtKind::Adjoint: lower_adjoint(statement); break;
    case StmtKind::Declare:
    case StmtKind::Skip: break;
  }
  return Flow::Falls;
}

}  // namespace stanchion::stan::lower
