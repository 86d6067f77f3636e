#include "ir/builder.hpp"

#include <algorithm>
#include <bit>

#include "ir/analysis.hpp"
#include "ir/fold.hpp"
#include "ir/range.hpp"

namespace stanchion::ir {
namespace {

int depth_of(const Node* node) {
  if (node->op == Op::For) return node->blocks[0]->depth;
  return node->parent ? node->parent->depth : 0;
}

bool is_loop(const Block* block) { return block->owner && block->owner->op == Op::For; }

bool surely_runs(const Block* block) {
  return is_loop(block) && block->owner->args.size() == 1 && block->owner->args[0]->range.low >= 1;
}

size_t hash_of(Op op, const std::vector<Node*>& args, const Attributes& attributes) {
  auto hash = static_cast<size_t>(op);
  const auto mix = [&](uint64_t value) { hash = std::rotl(hash ^ value, 23) * 0x9E3779B97F4A7C15; };
  for (const Node* arg : args) mix(arg->id);
  mix(attributes.number);
  mix(std::bit_cast<uint64_t>(attributes.real));
  return hash;
}

bool same_value(const Node& node, Op op, Type type, const std::vector<Node*>& args, const Attributes& attributes) {
  return node.op == op && node.type == type && node.args == args && node.number == attributes.number &&
         std::bit_cast<uint64_t>(node.real) == std::bit_cast<uint64_t>(attributes.real) && node.name == attributes.name;
}

std::vector<Node*> access_args(Node* buffer, std::span<Node* const> indices, Node* value = nullptr) {
  std::vector<Node*> args;
  args.reserve(indices.size() + 2);
  args.push_back(buffer);
  args.insert(args.end(), indices.begin(), indices.end());
  if (value) args.push_back(value);
  return args;
}

}  // namespace

Builder::Builder(Function& function, Hoisting hoisting)
    : function_(&function), hoisting_(hoisting), open_{function.body} {}

Node* Builder::integer(int64_t value) { return shared(Op::Const, Type::Int, {}, {.number = value}, 0); }
Node* Builder::real(double value) { return shared(Op::Const, Type::Real, {}, {.real = value}, 0); }
Node* Builder::boolean(bool value) { return shared(Op::Const, Type::Bool, {}, {.number = value ? 1 : 0}, 0); }

Node* Builder::create(Op op, Type type, std::vector<Node*> args, const Attributes& attributes, int depth) {
  Node* node = function_->new_node(op, type);
  static_cast<Attributes&>(*node) = attributes;
  if (!node->span.file) node->span = span;
  node->args = std::move(args);
  node->range = infer_range(*function_->module, *node);
  if (op != Op::Const && depth >= 0) {
    node->parent = open_[depth];
    node->parent->nodes.push_back(node);
  }
  return node;
}

bool Builder::visible(const Node* node) const {
  return !node->parent || (node->parent->depth < std::ssize(open_) && open_[node->parent->depth] == node->parent);
}

Node* Builder::shared(Op op, Type type, std::vector<Node*> args, const Attributes& attributes, int depth) {
  const size_t hash = hash_of(op, args, attributes);
  for (auto [entry, last] = values_.equal_range(hash); entry != last;) {
    if (!visible(entry->second)) {
      entry = values_.erase(entry);
    } else if (same_value(*entry->second, op, type, args, attributes)) {
      return entry->second;
    } else {
      ++entry;
    }
  }
  return values_.emplace(hash, create(op, type, std::move(args), attributes, depth))->second;
}

int Builder::earliest_depth(std::span<Node* const> args, bool speculate, int outermost) const {
  int best = block()->depth;
  if (hoisting_ == Hoisting::None) return best;
  for (const Node* arg : args) outermost = std::max(outermost, depth_of(arg));
  // Leaving a branch pays only on the way out of a loop.
  for (int depth = best; depth > outermost && (speculate || surely_runs(open_[depth])); --depth) {
    if (is_loop(open_[depth])) best = depth - 1;
  }
  return best;
}

Node* Builder::make(Op op, Type type, std::vector<Node*> args, const Attributes& attributes) {
  if (op >= Op::Add && op <= Op::HostCall) {
    if (Node* simpler = fold(*this, op, type, args, attributes)) return simpler;
    const int depth = earliest_depth(args, type != Type::Real || hoisting_ == Hoisting::Speculative);
    Node* node = shared(op, type, std::move(args), attributes, depth);
    const bool single_value = type == Type::Int && node->range.low == node->range.high;
    return single_value ? integer(static_cast<int64_t>(node->range.low)) : node;
  }
  switch (op) {
    case Op::Const:
    case Op::Parameter:
    case Op::Data: return shared(op, type, std::move(args), attributes, 0);
    case Op::Argument: return create(op, type, std::move(args), attributes, 0);
    case Op::Load: {
      if (args[0]->op != Op::Data) break;
      const auto indices = std::span(args).subspan(1);
      if (Node* element = fold_data_load(*this, args[0], indices)) return element;
      const int depth = in_bounds(args[0], indices) ? earliest_depth(indices, true) : block()->depth;
      return shared(op, type, std::move(args), {}, depth);
    }
    case Op::Check: {
      if (constant_int(args[0]) == 1) return nullptr;
      // A check with a message stays in its place, so that the first message is the right one.
      if (!attributes.text.empty()) break;
      if (args[0]->op == Op::And) {
        make(op, type, {args[0]->args[0]}, attributes);
        return make(op, type, {args[0]->args[1]}, attributes);
      }
      const int depth = earliest_depth(args, false);
      return shared(op, type, std::move(args), attributes, depth);
    }
    case Op::Accumulate:
      if (args.back()->op == Op::Const && args.back()->real == 0 && args.back()->number == 0) return nullptr;
      break;
    default: break;
  }
  return create(op, type, std::move(args), attributes, block()->depth);
}

Node* Builder::op(Op op, std::vector<Node*> args) {
  Type type = args.back()->type;
  if (op >= Op::Lt && op <= Op::Ne) type = Type::Bool;
  if (op == Op::ToReal || op == Op::FromBits) type = Type::Real;
  if (op == Op::ToInt || op == Op::ToBits) type = Type::Int;
  return make(op, type, std::move(args));
}

Node* Builder::data(int64_t number) {
  const DataArray& array = *function_->module->data[number];
  std::vector<Node*> dims;
  for (const int64_t dim : array.dims) dims.push_back(integer(dim));
  return make(Op::Data, array.type, std::move(dims), {.number = number, .name = array.name});
}

Node* Builder::alloc(Type type, std::vector<Node*> dims, std::string name) {
  return make(Op::Alloc, type, std::move(dims), {.name = std::move(name)});
}

std::vector<Node*> Builder::dims(Node* buffer) {
  if (buffer->op == Op::Adjoint) return dims(buffer->args[0]);
  if (buffer->op != Op::Resizable) return buffer->args;
  std::vector<Node*> result;
  for (int d = 0; d < buffer->rank(); ++d) result.push_back(make(Op::Dim, Type::Int, {buffer}, {.number = d}));
  return result;
}

Node* Builder::load(Node* buffer, std::span<Node* const> indices) {
  return make(Op::Load, buffer->type, access_args(buffer, indices));
}

Node* Builder::load_invariant(Node* buffer, std::span<Node* const> indices, int outermost) {
  if (buffer->op == Op::Data || !in_bounds(buffer, indices)) return load(buffer, indices);
  std::vector<Node*> args = access_args(buffer, indices);
  const int depth = earliest_depth(args, true, outermost);
  return create(Op::Load, buffer->type, std::move(args), {}, depth);
}

void Builder::store(Node* buffer, std::span<Node* const> indices, Node* value) {
  make(Op::Store, Type::Void, access_args(buffer, indices, value));
}

void Builder::accumulate(Node* buffer, std::span<Node* const> indices, Node* value) {
  make(Op::Accumulate, Type::Void, access_args(buffer, indices, value));
}

Node* Builder::begin(Op op, std::vector<Node*> args, const Attributes& attributes) {
  Node* node = create(op, op == Op::For ? Type::Int : Type::Void, std::move(args), attributes, -1);
  node->parent = block();
  for (int k = 0; k < (op == Op::If ? 2 : 1); ++k) {
    Block* inner = node->blocks.emplace_back(function_->new_block());
    inner->owner = node;
    inner->depth = block()->depth + 1;
  }
  return node;
}

void Builder::enter(Block* block) { open_.push_back(block); }

void Builder::leave() { open_.pop_back(); }

void Builder::append(Node* node) {
  const auto is_empty = [](const Block* inner) { return inner->nodes.empty(); };
  if (!std::ranges::all_of(node->blocks, is_empty)) block()->nodes.push_back(node);
}

void Builder::loop(Node* count, const std::function<void(Node*)>& body, Node* flag, bool parallel) {
  if (count->range.high <= 0) return;
  if (constant_int(count) == 1 && !flag) return body(integer(0));
  Node* node = begin(Op::For, flag ? std::vector{count, flag} : std::vector{count}, {.parallel = parallel});
  enter(node->blocks[0]);
  body(node);
  leave();
  append(node);
}

void Builder::branch(Node* condition, const std::function<void()>& then, const std::function<void()>& otherwise) {
  const std::function<void()>* sides[] = {&then, &otherwise};
  if (const auto known = constant_int(condition)) {
    if (const auto& taken = *sides[*known != 0 ? 0 : 1]) taken();
    return;
  }
  Node* node = begin(Op::If, {condition});
  for (int k = 0; k < 2; ++k) {
    enter(node->blocks[k]);
    if (*sides[k]) (*sides[k])();
    leave();
  }
  append(node);
}

void Builder::loops(std::span<Node* const> counts, const std::function<void(std::span<Node* const>)>& body) {
  std::vector<Node*> indices(counts.size());
  const std::function<void(size_t)> nest = [&](size_t remaining) {
    if (remaining == 0) return body(indices);
    loop(counts[remaining - 1], [&](Node* index) {
      indices[remaining - 1] = index;
      nest(remaining - 1);
    });
  };
  nest(counts.size());
}

Node* Cloner::operator()(Node* node) {
  if (const auto found = copies_.find(node); found != copies_.end()) return found->second;
  if (node->op != Op::Const && node->op != Op::Data) return node;
  Attributes attributes = *node;
  return copies_[node] = builder_.make(node->op, node->type, (*this)(node->args), attributes);
}

std::vector<Node*> Cloner::operator()(std::span<Node* const> nodes) {
  std::vector<Node*> copies;
  copies.reserve(nodes.size());
  for (Node* node : nodes) copies.push_back((*this)(node));
  return copies;
}

void Cloner::clone(const Block& block) {
  for (Node* node : block.nodes) clone(node);
}

void Cloner::clone(Node* node) {
  std::vector<Node*> args = (*this)(node->args);
  builder_.span = node->span;
  if (node->op == Op::For) {
    const auto body = [&](Node* index) {
      bind(node, index);
      clone(*node->blocks[0]);
    };
    builder_.loop(args[0], body, args.size() > 1 ? args[1] : nullptr, node->parallel);
  } else if (node->op == Op::If) {
    builder_.branch(args[0], [&] { clone(*node->blocks[0]); }, [&] { clone(*node->blocks[1]); });
  } else if (node->op == Op::Reverse) {
    Node* copy = builder_.begin(Op::Reverse, std::move(args));
    builder_.enter(copy->blocks[0]);
    clone(*node->blocks[0]);
    builder_.leave();
    builder_.append(copy);
  } else {
    bind(node, builder_.make(node->op, node->type, std::move(args), *node));
  }
}

}  // namespace stanchion::ir
