#include "fem/integral_kernel.hpp"

#include <algorithm>
#include <ranges>

#include "fem/contraction.hpp"

namespace stanchion::fem {
namespace {

class Writer {
 public:
  Writer(Kernel& k, CellCode& code, const Form& form, const Integral& integral, Target target)
      : k_(k),
        code_(code),
        form_(form),
        integral_(integral),
        graph_(integral.graph),
        target_(target),
        plan_(plan_contraction(form, integral)),
        points_(static_cast<int>(integral.weights.size())),
        lanes_(plan_.chunk == points_ ? code.lanes_for(plan_.factors, points_) : 1),
        stride_((plan_.chunk + lanes_ - 1) / lanes_ * lanes_),
        weights_{1, points_, 1, integral.weights} {}

  void write() {
    const Value runs = k_.array(Type::Int);
    const Value length = k_.scalar(Type::Int);
    const Value count = k_.scalar(Type::Int);
    const Value cells = k_.array(Type::Int);
    const Value variants = k_.array(Type::Int);
    out_ = k_.array(k_.real);
    if (target_ == Target::kProduct) x_ = k_.array(k_.real);
    if (target_ == Target::kMatrix) {
      starts_ = k_.array(Type::Int);
      indices_ = k_.array(Type::Int);
    }
    const Domain& domain = integral_.domain;
    k_.items([&](const Value& item) {
      run_ = runs[item];
      k_.loop(run_ * length, min(count, (run_ + 1) * length), [&](const Value& entity) {
        for (int side = 0; side < domain.sides(); ++side) {
          const Value at = entity * domain.sides() + side;
          code_.enter(side, domain.cells.empty() ? at : Value(cells[at]),
                      domain.variants.empty() ? at : Value(variants[at]));
        }
        target_ == Target::kProduct ? k_.when(gather_x(), [&] { integrate(); }) : integrate();
      });
    });
  }

 private:
  const Field& field(int argument, const Group& group) const {
    return form_.arguments[argument]->fields()[group.field];
  }
  int functions(int argument, const Group& group) const {
    return group.field < 0 ? 1 : field(argument, group).nodes->in_cell;
  }
  Value node(int argument, const Group& group, const Index& local) const {
    return code_.node(*field(argument, group).nodes, group.side, local);
  }
  Value dof(int argument, const Group& group, const Index& local, int component) const {
    return node(argument, group, local) * field(argument, group).components +
           (field(argument, group).first_dof + component);
  }
  Value weight(const Index& point) { return code_.entry(weights_, 0, point, Index::of(0)).value_or(k_.zero(k_.real)); }

  // Whether any of it is not zero.
  Value gather_x() {
    Sum magnitude;
    for (const auto& columns : plan_.rows | std::views::values) {
      for (const auto& [column, blocks] : columns) {
        for (const auto& [r, c] : blocks | std::views::keys) {
          std::vector<Value>& values = x_values_[{column, c}];
          for (int j = static_cast<int>(values.size()); j < functions(1, column); ++j) {
            magnitude.add(abs(values.emplace_back(x_[dof(1, column, Index::of(j), c)])));
          }
        }
      }
    }
    return magnitude.or_zero(k_) != 0;
  }

  void integrate() {
    code_.prepare(plan_.factors);
    for (const int factor : plan_.summed) sums_.emplace(factor, k_.variable(0.0));
    if (!plan_.stored.empty()) store_ = k_.local_array(k_.real, stride_ * static_cast<int>(plan_.stored.size()));
    if (plan_.chunk == points_) return add_chunk(k_.zero(Type::Int), points_);
    k_.loop(0, points_, [&](const Value& first) { add_chunk(first, min(first + plan_.chunk, points_)); }, plan_.chunk);
  }

  Place stored(int factor, const Value& point) const {
    const auto slot = std::ranges::lower_bound(plan_.stored, factor) - plan_.stored.begin();
    return store_[point + (static_cast<int>(slot) * stride_ - first_)];
  }

  void evaluate_points(const Value& first) {
    using codegen::kernel::Op;
    Index point{.value = first, .lanes = lanes_};
    if (lanes_ > 1) point.value = first + Kernel::apply(Op::Lanes, k_.constant(Type::Int, lanes_), Type::Int);
    code_.evaluate(plan_.factors, point);
    const Value w = weight(point);
    for (const auto& [factor, sum] : sums_) {
      const Value term = w * code_[factor];
      sum += lanes_ > 1 ? Kernel::apply(Op::Sum, select(point.value < points_, term, 0), k_.real) : term;
    }
    for (const int factor : plan_.stored) stored(factor, point.value) = code_[factor];
  }

  void add_chunk(const Value& first, const Value& end) {
    first_ = first;
    end_ = end;
    if (!plan_.summed.empty() || !plan_.stored.empty()) {
      k_.loop(first, end, [&](const Value& point) { evaluate_points(point); }, lanes_);
    }
    for (const auto& [row, columns] : plan_.rows) {
      const auto add_row = [&](const Index& i) {
        for (const auto& [column, blocks] : columns) add_blocks(row, i, column, blocks);
      };
      // Unrolled, the zeros of the tables cost nothing.
      constexpr int kMostUnrolled = 4;
      if (functions(0, row) <= (plan_.pointwise ? 1 : kMostUnrolled)) {
        for (int i = 0; i < functions(0, row); ++i) add_row(Index::of(i));
      } else {
        k_.loop(0, functions(0, row), [&](const Value& i) { add_row({i}); });
      }
    }
  }

  // Row i of a block.
  std::vector<Sum> contract(const Block& block, const Group& row, const Index& i, const Group& column) {
    const int count = functions(1, column);
    std::vector<Sum> entries(count);
    if (!block.pointwise.empty()) {
      std::vector<Place> totals;
      for (int j = 0; j < count; ++j) totals.push_back(k_.variable(0.0));
      k_.loop(first_, end_, [&](const Value& point) {
        for (const auto& [trial, terms] : block.pointwise) {
          Sum sum;
          for (const auto& [test, factor] : terms) {
            sum.add(code_.entry(table_or_one(graph_, test), row.side, {point}, i),
                    graph_.varies(factor) ? Value(stored(factor, point)) : code_[factor]);
          }
          const Value scale = sum.or_zero(k_) * weight({point});
          for (int j = 0; j < count; ++j) {
            const auto value = code_.entry(table_or_one(graph_, trial), column.side, {point}, Index::of(j));
            if (value) totals[j] += scale * *value;
          }
        }
      });
      for (int j = 0; j < count; ++j) entries[j].add(totals[j]);
    }
    for (const auto& [factor, table] : block.integrated) {
      const Value scale = graph_.varies(factor) ? Value(sums_.at(factor)) : code_[factor];
      for (int j = 0; j < count; ++j) entries[j].add(code_.entry(table, 0, i, Index::of(j)), scale);
    }
    return entries;
  }

  // Where the blocks of a test node and of each trial node start. The searches share a loop, so they overlap.
  struct Positions {
    std::vector<Value> blocks;
    Value row_length;
  };

  Positions search(const Group& row, const Index& i, const Group& column) {
    const auto block = [&](int argument, const Group& group, const Index& local) {
      return form_.arguments[argument]->block_size() > 1 ? node(argument, group, local)
                                                         : dof(argument, group, local, 0);
    };
    const Value own = block(0, row, i);
    const Value start = starts_[own];
    Positions positions{{}, starts_[own + 1] - start};
    std::vector<std::pair<Value, Place>> searches;
    for (int j = 0; j < functions(1, column); ++j)
      searches.emplace_back(block(1, column, Index::of(j)), k_.variable(start));
    const Place left = k_.variable(positions.row_length);
    k_.repeat([&] { return left > 1; },
              [&] {
                const Value half = left >> 1;
                for (const auto& [wanted, first] : searches) {
                  const Value middle = first + half;
                  first = select(indices_[middle] <= wanted, middle, first);
                }
                left -= half;
              });
    for (const auto& [wanted, first] : searches) positions.blocks.push_back(first);
    return positions;
  }

  // Without blocks, the components of a node are adjacent columns, and adjacent rows with the same columns.
  Place matrix_entry(const Positions& positions, int j, int r, int c) const {
    const int height = form_.arguments[0]->block_size();
    const int width = form_.arguments[1]->block_size();
    Value block = positions.blocks[j];
    if (height == 1 && r > 0) block = block + positions.row_length * r;
    return out_[block * (height * width) + ((height > 1 ? r * width : 0) + (width > 1 ? c : c * height))];
  }

  void add_blocks(const Group& row, const Index& i, const Group& column, const Contraction::Blocks& blocks) {
    const Positions positions = target_ == Target::kMatrix ? search(row, i, column) : Positions{};
    for (const auto& [components, block] : blocks) {
      const auto [r, c] = components;
      const std::vector<Sum> entries = contract(block, row, i, column);
      Sum product;
      for (int j = 0; j < std::ssize(entries); ++j) {
        const std::optional<Value>& entry = entries[j].value();
        if (!entry) continue;
        if (target_ == Target::kMatrix) {
          matrix_entry(positions, j, r, c) += *entry;
        } else {
          product.add(target_ == Target::kProduct ? *entry * x_values_.at({column, c})[j] : *entry);
        }
      }
      if (const auto& sum = product.value()) out_[target_ == Target::kScalar ? run_ : dof(0, row, i, r)] += *sum;
    }
  }

  Kernel& k_;
  CellCode& code_;
  const Form& form_;
  const Integral& integral_;
  const Graph& graph_;
  Target target_;
  Contraction plan_;
  int points_;
  int lanes_;   // The points that are evaluated at once.
  int stride_;  // From one stored factor to the next.
  Table weights_;
  Value out_;
  Value x_;
  Value starts_;
  Value indices_;
  Value run_;
  Value store_;
  Value first_;  // Of the points of the chunk.
  Value end_;
  std::map<int, Place> sums_;
  std::map<std::pair<Group, int>, std::vector<Value>> x_values_;
};

}  // namespace

Program compile_integral(DeviceMesh& mesh, const Form& form, const Integral& integral, Target target) {
  constexpr std::array kNames{"assemble_scalar", "assemble_vector", "assemble_product", "assemble_matrix"};
  Kernel k(kNames.at(static_cast<size_t>(target)), mesh.device().gpu(), mesh.device().real());
  CellCode code(k, mesh.mesh(), integral.graph, form.coefficients, form.arguments);
  Writer(k, code, form, integral, target).write();
  return code.load(mesh);
}

}  // namespace stanchion::fem
