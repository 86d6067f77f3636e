#include "stan/lower/specialized_program.hpp"

#include <algorithm>

#include "base/error.hpp"
#include "base/memory.hpp"
#include "ir/analysis.hpp"
#include "ir/exported.hpp"
#include "stan/lower/constraints.hpp"
#include "stan/lower/read_variable.hpp"

namespace stanchion::stan::lower {
namespace {

// Stan's sizes and indices have 32 bits.
constexpr int64_t kMaxNumbers = std::numeric_limits<int32_t>::max();

// A variable that is written to the draws.
struct Output {
  const Stmt* declaration;
  BlockKind block;
  Layout layout;
  int64_t column;
  Layout free;  // Of a parameter.
  int64_t coordinate;
};

std::vector<const Stmt*> declarations(const Program& program, BlockKind block) {
  std::vector<const Stmt*> found;
  for (const Stmt& statement : program.block(block)) {
    if (statement.kind == StmtKind::Declare) found.push_back(&statement);
  }
  return found;
}

void export_values(ir::Builder& b, std::vector<Node*> operands) {
  b.make(Op::Routine, ir::Type::Void, std::move(operands), {.name = "export"});
}

void collect_sizes(Lowering& lowering, const SizedType& declared, const std::string& name, std::vector<Node*>& sizes) {
  const Value shape = lowering.shape_of({declared.type, declared.sizes}, name);
  sizes.insert(sizes.end(), shape.dims.begin(), shape.dims.begin() + declared.type.rank());
  for (const SizedType& member : declared.members) collect_sizes(lowering, member, name, sizes);
}

Layout make_layout(const SizedType& declared, std::span<const int64_t>& sizes) {
  Layout layout{declared.type, {sizes.begin(), sizes.begin() + declared.type.rank()}};
  sizes = sizes.subspan(layout.dims.size());
  for (const SizedType& member : declared.members) layout.members.push_back(make_layout(member, sizes));
  return layout;
}

}  // namespace

struct SpecializedProgram::State {
  Program program;
  ir::Module data;  // Without functions.
  Constants constants;
  std::vector<Output> outputs;
  int64_t unconstrained_size = 0;
  std::vector<std::string> column_names;
  std::vector<bool> column_is_int;

  std::unique_ptr<ir::Module> lower(const std::function<void(Lowering&)>& body) const {
    auto module = std::make_unique<ir::Module>();
    module->data = data.data;
    module->host = data.host;
    Lowering lowering(program, constants, module->add_function(kEntry));
    body(lowering);
    return module;
  }

  static void run_if_needed(std::unique_ptr<ir::Module> module, const Runner& run, const Receiver& receive = {}) {
    bool needed = false;
    ir::walk(*module->function(kEntry).body, [&](const Node* node) { needed |= node->op >= Op::Check; });
    if (needed) run(std::move(module), receive);
  }

  Layout layout_of(const Stmt& declaration, const Runner& run) const {
    std::vector<int64_t> sizes;
    auto module = lower([&](Lowering& lowering) {
      lowering.b.span = declaration.span;
      std::vector<Node*> nodes;
      collect_sizes(lowering, *declaration.declared, declaration.name, nodes);
      for (const Node* node : nodes) sizes.push_back(node->number);
      if (!std::ranges::all_of(nodes, [](const Node* node) { return node->op == Op::Const; }))
        export_values(lowering.b, nodes);
    });
    run_if_needed(std::move(module), run, [&](std::span<const ir::Operand> operands) {
      for (size_t k = 0; k < sizes.size(); ++k) sizes[k] = *operands[k].ints();
    });
    std::span<const int64_t> remaining = sizes;
    return make_layout(*declaration.declared, remaining);
  }

  static void check_variable(Lowering& lowering, const Stmt& declaration) {
    lowering.b.span = declaration.span;
    check_constraints(lowering, *declaration.declared, lowering.read(declaration.name), declaration.name);
  }

  void read_data(io::Data& values, const Runner& run) {
    for (const Stmt* declaration : declarations(program, BlockKind::Data)) {
      const Layout layout = layout_of(*declaration, run);
      constants[declaration->name] = read_variable(values, declaration->name, layout, declaration->span, "data", data);
      run_if_needed(lower([&](Lowering& lowering) { check_variable(lowering, *declaration); }), run);
    }
  }

  void run_transformed_data(const Runner& run) {
    std::vector<std::pair<std::string, Constant*>> exported;
    Constants results;
    auto module = lower([&](Lowering& lowering) {
      lowering.lower_statements(program.block(BlockKind::TransformedData));
      std::vector<Node*> operands;
      const std::function<void(const std::string&, const Value&, Constant&)> keep = [&](const std::string& name,
                                                                                        const Value& value,
                                                                                        Constant& constant) {
        constant = {value.type, 0, std::vector<Constant>(value.members.size())};
        for (size_t k = 0; k < value.members.size(); ++k) keep(name, value.members[k], constant.members[k]);
        if (value.is_tuple()) return;
        if (value.buffer && value.buffer->op == Op::Data && value.buffer->number < std::ssize(data.data)) {
          constant.data = value.buffer->number;
          return;
        }
        operands.push_back(value.scalar ? value.scalar : value.buffer ? value.buffer : store(lowering.b, value).buffer);
        exported.emplace_back(name, &constant);
      };
      for (const Stmt* declaration : declarations(program, BlockKind::TransformedData)) {
        check_variable(lowering, *declaration);
        keep(declaration->name, lowering.read(declaration->name), results[declaration->name]);
      }
      if (!operands.empty()) export_values(lowering.b, std::move(operands));
    });
    run_if_needed(std::move(module), run, [&](std::span<const ir::Operand> operands) {
      for (size_t k = 0; k < operands.size(); ++k)
        exported[k].second->data = data.add_data(ir::to_data(operands[k], exported[k].first));
    });
    constants.merge(results);
  }

  void lay_out(const Runner& run) {
    for (const BlockKind block :
         {BlockKind::Parameters, BlockKind::TransformedParameters, BlockKind::GeneratedQuantities}) {
      for (const Stmt* declaration : declarations(program, block)) {
        Output output{declaration,       block, layout_of(*declaration, run), std::ssize(column_names), {},
                      unconstrained_size};
        if (output.column + output.layout.size() > kMaxNumbers) {
          throw Limitation(declaration->span, "more than " + std::to_string(kMaxNumbers) + " numbers in a draw");
        }
        require_memory(static_cast<double>(output.column + output.layout.size()) * 2 * sizeof(std::string),
                       "the names of a draw's columns", declaration->span);
        if (block == BlockKind::Parameters) {
          output.free = free_layout(*declaration->declared, output.layout, declaration->name, declaration->span);
          unconstrained_size += output.free.size();
        }
        name_columns(output.layout, declaration->name, column_names, column_is_int);
        outputs.push_back(std::move(output));
      }
    }
  }

  static Value free_view(Lowering& lowering, const Output& parameter, int argument = 0) {
    lowering.b.span = parameter.declaration->span;
    Value free = flat_view(lowering.b, parameter.free, Order::Point, argument, parameter.coordinate,
                           parameter.declaration->name);
    mark_parameter(free, lowering.frame().parameter_locals);
    return free;
  }

  static void bind_parameter(Lowering& lowering, const Output& parameter, const Value& free) {
    lowering.bind(parameter.declaration->name,
                  constrain(lowering, *parameter.declaration->declared, parameter.layout, free));
  }

  // A misspelt initial value would otherwise be ignored, as values may be left out.
  void refuse_other_case(const io::Data& values, const Stmt& parameter) const {
    const std::optional<std::string> other = in_other_case(values, parameter.name);
    if (!other || constants.contains(*other)) return;
    if (std::ranges::any_of(outputs, [&](const Output& output) { return output.declaration->name == *other; })) return;
    throw Error(parameter.span,
                "the initial values have " + *other + " for " + parameter.name + ", but case matters: rename it");
  }

  void read_parameter_columns(Lowering& lowering, bool rounded) const {
    for (const Output& parameter : outputs) {
      if (parameter.block != BlockKind::Parameters) break;
      const std::string& name = parameter.declaration->name;
      const Value given =
          settle(lowering.b, flat_view(lowering.b, parameter.layout, Order::Draw, 0, parameter.column, name));
      lowering.bind(name, rounded ? unround(lowering, *parameter.declaration->declared, given) : given);
      check_variable(lowering, *parameter.declaration);
    }
  }

  void lower_block(Lowering& lowering, BlockKind block) const {
    if (block != BlockKind::Parameters) lowering.lower_statements(program.block(block));
    for (const Output& output : outputs) {
      if (output.block != block) continue;
      if (block == BlockKind::Parameters) {
        bind_parameter(lowering, output, free_view(lowering, output));
      } else {
        check_variable(lowering, *output.declaration);
      }
    }
  }
};

SpecializedProgram::SpecializedProgram(Program program, io::Data data, const ir::HostFunctions& host, const Runner& run)
    : state_(std::make_unique<State>()) {
  state_->program = std::move(program);
  state_->data.host = &host;
  state_->read_data(data, run);
  data.clear();
  state_->run_transformed_data(run);
  state_->lay_out(run);
}

SpecializedProgram::~SpecializedProgram() = default;

size_t SpecializedProgram::unconstrained_size() const { return state_->unconstrained_size; }
const std::vector<std::string>& SpecializedProgram::column_names() const { return state_->column_names; }
const std::vector<bool>& SpecializedProgram::column_is_int() const { return state_->column_is_int; }

size_t SpecializedProgram::columns_before(BlockKind block) const {
  const auto first = std::ranges::find_if(state_->outputs, [&](const Output& output) { return output.block >= block; });
  return first == state_->outputs.end() ? state_->column_names.size() : first->column;
}

void SpecializedProgram::for_each_output(
    const std::function<void(const std::string& name, BlockKind, const Layout&)>& visit) const {
  for (const Output& output : state_->outputs) visit(output.declaration->name, output.block, output.layout);
}

std::vector<std::string> SpecializedProgram::unconstrained_names() const {
  std::vector<std::string> names;
  std::vector<bool> is_int;
  for (const Output& parameter : state_->outputs) {
    if (parameter.block != BlockKind::Parameters) break;
    name_columns(parameter.free, parameter.declaration->name, names, is_int, Order::Point);
  }
  return names;
}

std::unique_ptr<ir::Module> SpecializedProgram::log_density(bool jacobian, bool constants, bool higher_order) const {
  return state_->lower([&](Lowering& lowering) {
    lowering.higher_order = higher_order;
    lowering.jacobian = jacobian;
    lowering.frame().drops_constants = !constants;
    lowering.frame().parameter_locals = true;
    lowering.target = lowering.b.make(Op::Argument, ir::Type::Real, {}, {.number = 2, .name = "target"});
    lowering.b.store(lowering.target, {}, lowering.b.real(0));
    for (const BlockKind block : {BlockKind::Parameters, BlockKind::TransformedParameters, BlockKind::Model}) {
      state_->lower_block(lowering, block);
    }
  });
}

std::unique_ptr<ir::Module> SpecializedProgram::draw(bool from_columns, BlockKind last) const {
  return state_->lower([&](Lowering& lowering) {
    for (const BlockKind block :
         {BlockKind::Parameters, BlockKind::TransformedParameters, BlockKind::GeneratedQuantities}) {
      if (block > last) break;
      if (from_columns && block == BlockKind::Parameters) {
        state_->read_parameter_columns(lowering, true);
      } else {
        state_->lower_block(lowering, block);
      }
      for (const Output& output : state_->outputs) {
        if (output.block != block) continue;
        const std::string& name = output.declaration->name;
        copy(lowering.b, flat_view(lowering.b, output.layout, Order::Draw, 1, output.column, name),
             lowering.read(name));
      }
    }
  });
}

std::unique_ptr<ir::Module> SpecializedProgram::unconstrain(io::Data values, bool require_all) const {
  return state_->lower([&](Lowering& lowering) {
    for (const Output& parameter : state_->outputs) {
      if (parameter.block != BlockKind::Parameters) break;
      const Stmt& declaration = *parameter.declaration;
      const Value free = State::free_view(lowering, parameter);
      if (!require_all && !mentions(values, declaration.name)) {
        state_->refuse_other_case(values, declaration);
        State::bind_parameter(lowering, parameter, free);
        continue;
      }
      Value given =
          constant_value(lowering.b, read_variable(values, declaration.name, parameter.layout, declaration.span,
                                                   "initial values", *lowering.b.function().module));
      if (!require_all) given = unround(lowering, *declaration.declared, given);
      lowering.bind(declaration.name, given);
      State::check_variable(lowering, declaration);
      lower::unconstrain(lowering, *declaration.declared, given, free);
    }
  });
}

std::unique_ptr<ir::Module> SpecializedProgram::unconstrain_columns() const {
  return state_->lower([&](Lowering& lowering) {
    state_->read_parameter_columns(lowering, false);
    for (const Output& parameter : state_->outputs) {
      if (parameter.block != BlockKind::Parameters) break;
      const Value free = State::free_view(lowering, parameter, 1);
      lower::unconstrain(lowering, *parameter.declaration->declared, lowering.read(parameter.declaration->name), free);
    }
  });
}

}  // namespace stanchion::stan::lower
