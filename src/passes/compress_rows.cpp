// Rows that agree in their keys (row_roles.hpp) are replaced by a few weighted rows with the same sums
// (row_groups.hpp). Without squares that merges identical rows; with them it finds sufficient statistics.
#include <algorithm>

#include "passes/passes.hpp"
#include "passes/row_groups.hpp"
#include "passes/row_roles.hpp"

namespace stanchion::passes {
namespace {

constexpr int64_t kMinRows = 48;
constexpr double kMaxKeptShare = 0.7;
constexpr int64_t kChunkNumbers = 1 << 17;
constexpr double kMaxFactorisationWork = 2e9;

using Rows = std::vector<std::vector<double>>;

// A key, term or column: one number of a row for each iteration of the inner loops on which it depends.
struct Field {
  Node* value;
  std::vector<Node*> inner;
  size_t start;
  size_t width;
};

struct Fields {
  std::vector<Field> keys, terms, columns;
  size_t terms_start = 0;
  size_t ones = 0;  // The columns follow it.
  size_t width = 0;

  Fields(const RowRoles& roles, const std::vector<DataValue>& facts) {
    const auto add = [&](const std::vector<Node*>& values, std::vector<Field>& fields) {
      for (Node* value : values) {
        DataValue fact = facts[value->id];
        fact.loops.pop_back();
        fields.push_back({value, fact.loops, width, static_cast<size_t>(std::min(fact.size(), 1e9))});
        width += fields.back().width;
      }
    };
    add(roles.keys, keys);
    terms_start = width;
    add(roles.terms, terms);
    ones = width;
    width += roles.columns.empty() ? 0 : 1;
    add(roles.columns, columns);
  }
};

std::vector<Node*> counts_of(ir::Builder& b, const std::vector<Node*>& loops) {
  std::vector<Node*> counts;
  for (const Node* loop : loops) counts.push_back(b.integer(loop->args[0]->number));
  return counts;
}

// Streams the first `count` rows, a chunk at a time, into their groups.
std::optional<RowGroups> group_rows(ir::Function& function, Node* loop, const Fields& fields, int64_t count,
                                    const Executor& execute) {
  Draft reader(function, ir::Hoisting::Speculative);
  ir::Builder& b = reader.b;
  const auto width = static_cast<int64_t>(fields.width);
  const int64_t chunk = std::min(count, kChunkNumbers / width);
  b.loop(b.integer((count + chunk - 1) / chunk), [&](Node* which) {
    Node* table = b.alloc(ir::Type::Real, {b.integer(width), b.integer(chunk)});
    b.loop(b.integer(chunk), [&](Node* row) {
      Node* index = b.op(Op::Min, {b.add(b.mul(which, b.integer(chunk)), row), b.integer(count - 1)});
      if (!fields.columns.empty())
        b.store(table, std::array{b.integer(static_cast<int64_t>(fields.ones)), row}, b.real(1));
      for (const auto* list : {&fields.keys, &fields.terms, &fields.columns}) {
        for (const Field& field : *list) {
          const std::vector<Node*> counts = counts_of(b, field.inner);
          b.loops(counts, [&](Indices inner) {
            ir::Cloner cloner(b);
            cloner.bind(loop, index);
            Node* position = b.integer(0);
            for (size_t d = inner.size(); d-- > 0;) {
              cloner.bind(field.inner[d], inner[d]);
              position = b.add(b.mul(position, counts[d]), inner[d]);
            }
            Node* value = compute_data_value(cloner, field.value);
            if (value->type == ir::Type::Bool) value = b.op(Op::ToInt, {value});
            if (value->type == ir::Type::Int) value = b.op(Op::ToReal, {value});
            b.store(table, std::array{b.add(position, static_cast<int64_t>(field.start)), row}, value);
          });
        }
      }
    });
    b.make(Op::Routine, ir::Type::Void, {table}, {.name = "export"});
  });
  RowGroups groups(fields.terms_start, fields.ones - fields.terms_start, fields.width - fields.ones);
  bool pays = true;
  int64_t done = 0;
  ir::Environment environment;
  environment.receive = [&](std::span<const ir::Operand> tables) {
    for (int64_t row = 0; row < chunk && done < count && pays; ++row, ++done) {
      pays = groups.add({tables[0].reals() + row * width, fields.width});
    }
  };
  if (execute(reader.draft, environment) != ir::Status::Ok || !pays) return std::nullopt;
  return groups;
}

std::optional<Rows> compress(ir::Function& function, Node* loop, const Fields& fields, const Executor& execute) {
  const int64_t count = loop->args[0]->number;
  const auto columns = static_cast<double>(fields.width - fields.ones);
  const auto rows = static_cast<double>(count);
  if (fields.width == 0 || fields.width > kChunkNumbers / kMinRows || columns > kMaxKeptShare * rows ||
      rows * columns * columns > kMaxFactorisationWork) {
    return std::nullopt;
  }
  const auto fits_table = [](const Field& key) {
    const ir::Range& range = key.value->range;
    return key.value->type != ir::Type::Int || std::max(-range.low, range.high) <= ir::kUnbounded;
  };
  if (!std::ranges::all_of(fields.keys, fits_table)) return std::nullopt;
  // The first rows tell cheaply that a key, such as a continuous predictor, never repeats.
  const int64_t sample = std::min(count, kChunkNumbers / static_cast<int64_t>(fields.width + 8));
  std::optional<RowGroups> groups = group_rows(function, loop, fields, sample, execute);
  if (groups && sample < count) {
    if (static_cast<double>(groups->group_count()) > 0.95 * static_cast<double>(sample)) return std::nullopt;
    groups = group_rows(function, loop, fields, count, execute);
  }
  if (!groups || static_cast<double>(groups->group_count()) > kMaxKeptShare * rows) return std::nullopt;
  Rows result = groups->finish();
  if (static_cast<double>(result.size()) > kMaxKeptShare * rows) return std::nullopt;
  return result;
}

// Copies one loop's body for a compressed row. A node with several roles gets a copy for each.
class RowCloner : public ir::Cloner {
 public:
  RowCloner(ir::Builder& b, ir::Cloner& outer, const Node* loop, const Node* target, const RowRoles& roles,
            const Fields& fields, const Rows& rows, Node* row)
      : Cloner(b),
        b_(b),
        outer_(outer),
        loop_(loop),
        target_(target),
        roles_(roles),
        fields_(fields),
        rows_(rows),
        row_(row) {
    weight_ = load({nullptr, {}, fields.width, 1});
    if (!fields.columns.empty()) one_ = load({nullptr, {}, fields.ones, 1});
  }

  using Cloner::operator();
  Node* operator()(Node* node) override { return ir::is_within(node, loop_) ? Cloner::operator()(node) : outer_(node); }

  using Cloner::clone;
  void clone(Node* node) override {
    b_.span = node->span;
    if (roles_.is_row_data(node)) return load_fields(node);
    if (roles_.affine.contains(node)) clone_affine(node);
    if (roles_.linear.contains(node)) clone_linear(node);
    if (node->op == Op::Accumulate && node->buffer() == target_) {
      Node* value = roles_.linear.contains(node) ? linear_.at(node->value()) : (*this)(node->value());
      b_.accumulate((*this)(node->buffer()), {}, b_.mul(value, weight_));
    } else if (roles_.plain.contains(node) || (node->op == Op::For && holds_affine(node))) {
      Cloner::clone(node);
    }
  }

  void load_fields(const Node* value) {
    const auto bind_in = [&](const std::vector<Field>& fields, std::unordered_map<const Node*, Node*>& copies) {
      if (const auto field = std::ranges::find(fields, value, &Field::value); field != fields.end())
        copies[value] = load(*field);
    };
    bind_in(fields_.keys, copies_);
    bind_in(fields_.terms, linear_);
    bind_in(fields_.columns, affine_);
  }

 private:
  bool holds_affine(const Node* loop) const {
    return std::ranges::any_of(loop->blocks[0]->nodes, [&](const Node* node) { return roles_.affine.contains(node); });
  }

  Node* load(const Field& field) {
    const ir::Type type = field.value ? field.value->type : ir::Type::Real;
    ir::DataArray table{"rows", type == ir::Type::Real ? type : ir::Type::Int, {std::ssize(rows_)}};
    std::vector<Node*> indices{row_};
    for (Node* inner : field.inner) {
      table.dims.push_back(inner->args[0]->number);
      indices.push_back((*this)(inner));
    }
    for (size_t k = field.start; k < field.start + field.width; ++k) {
      for (const std::vector<double>& row : rows_) {
        type == ir::Type::Real ? table.reals.push_back(row[k]) : table.ints.push_back(static_cast<int32_t>(row[k]));
      }
    }
    Node* value = b_.load(b_.data(b_.function().module->add_data(std::move(table))), indices);
    return type == ir::Type::Bool ? b_.op(Op::Ne, {value, b_.integer(0)}) : value;
  }

  // What is added to a combination of columns is a multiple of the column of ones.
  Node* as_affine(Node* node) { return roles_.affine.contains(node) ? affine_.at(node) : b_.mul((*this)(node), one_); }

  void clone_affine(Node* node) {
    if (node->op == Op::Alloc) {
      affine_[node] = b_.alloc(ir::Type::Real);
      return;
    }
    std::vector<Node*> args;
    const bool scales = node->op == Op::Mul || node->op == Op::Div;
    for (Node* arg : node->args) {
      const bool is_zero = arg->op == Op::Const && arg->real == 0;
      args.push_back((scales && !roles_.affine.contains(arg)) || is_zero ? (*this)(arg) : as_affine(arg));
    }
    affine_[node] = b_.make(node->op, node->type, std::move(args));
  }

  void clone_linear(Node* node) {
    if (node->op == Op::Accumulate) return;
    std::vector<Node*> args;
    if (roles_.squares.contains(node)) {
      args.assign(2, affine_.at(node->args[0]));
      Node* finite = b_.op(Op::Lt, {b_.op(Op::Abs, {args[0]}), b_.real(std::numeric_limits<double>::infinity())});
      b_.make(Op::Check, ir::Type::Void, {finite});
    } else {
      for (Node* arg : node->args) args.push_back(roles_.linear.contains(arg) ? linear_.at(arg) : (*this)(arg));
    }
    linear_[node] = b_.op(node->op, std::move(args));
  }

  ir::Builder& b_;
  ir::Cloner& outer_;
  const Node* loop_;
  const Node* target_;
  const RowRoles& roles_;
  const Fields& fields_;
  const Rows& rows_;
  Node* row_;
  Node* weight_ = nullptr;
  Node* one_ = nullptr;
  std::unordered_map<const Node*, Node*> linear_, affine_;
};

class RowCompressor : public Rewriter {
 public:
  RowCompressor(ir::Function& function, int target_argument, const Executor& execute)
      : Rewriter(function, ir::Hoisting::Certain),
        target_argument_(target_argument),
        execute_(execute),
        facts_(find_data_values(function)) {}

  bool changed = false;

  using Rewriter::clone;
  void clone(Node* node) override {
    if (node->parent != source.body || !node->parallel || !facts_[node->id].known || node->args[0]->number < kMinRows ||
        !try_loop(node)) {
      Rewriter::clone(node);
    }
  }

 private:
  bool try_loop(Node* loop) {
    const Node* target = nullptr;
    for (const ir::BufferUse& use : ir::effects_of(loop).buffers) {
      if (!use.written()) continue;
      if (use.buffer->op != Op::Argument || use.buffer->number != target_argument_) return false;
      target = use.buffer;
    }
    if (!target) return false;
    const RowRoles roles(loop, target, facts_);
    const auto is_position = [&](Node* key) { return ir::as_shifted(key).base == loop; };
    if (std::ranges::any_of(roles.keys, is_position)) return false;
    const Fields fields(roles, facts_);
    const std::optional<Rows> rows = compress(source, loop, fields, execute_);
    if (!rows) return false;
    const auto body = [&](Node* row) {
      RowCloner(b, *this, loop, target, roles, fields, *rows, row).clone(*loop->blocks[0]);
    };
    b.loop(b.integer(std::ssize(*rows)), body, nullptr, true);
    return changed = true;
  }

  int target_argument_;
  const Executor& execute_;
  std::vector<DataValue> facts_;
};

}  // namespace

bool compress_rows(ir::Function& function, int target_argument, const Executor& execute) {
  RowCompressor pass(function, target_argument, execute);
  pass.run();
  return pass.changed;
}

}  // namespace stanchion::passes
