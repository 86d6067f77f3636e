#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <iterator>

#include "ir/analysis.hpp"
#include "ir/text.hpp"
#include "ir/verifier.hpp"

namespace stanchion::ir {
namespace {

// Copes with functions that do not verify, because the verifier shows them.
class Printer {
 public:
  Printer(const Function& function, std::string& out)
      : function_(function), out_(out), labels_(function.node_count(), -1) {}

  void print() {
    out_ += "function ";
    quoted(function_.name);
    out_ += " {\n";
    nodes(*function_.body, 1);
    if (function_.result) {
      out_ += "  return ";
      operand(function_.result);
      out_ += '\n';
    }
    out_ += "}\n";
  }

 private:
  void integer(int64_t value) {
    fmt::format_int digits(value);
    out_.append(digits.data(), digits.size());
  }

  void real(double value) {
    if (std::isnan(value)) {
      out_ += "nan";
      auto bits = std::bit_cast<uint64_t>(value);
      if (bits != std::bit_cast<uint64_t>(std::numeric_limits<double>::quiet_NaN())) out_ += fmt::format("_{:x}", bits);
      return;
    }
    size_t start = out_.size();
    fmt::format_to(std::back_inserter(out_), "{}", value);
    if (out_.find_first_of(".ei", start) == std::string::npos) out_ += ".0";
  }

  void quoted(std::string_view text) {
    out_ += '"';
    for (char c : text) {
      if (c == '"' || c == '\\' || c == '\n') out_ += '\\';
      out_ += c == '\n' ? 'n' : c;
    }
    out_ += '"';
  }

  bool has_slot(const Node* node) const { return node->id >= 0 && node->id < function_.node_count(); }

  void operand(const Node* node) {
    if (!node) {
      out_ += "null";
    } else if (node->op != Op::Const) {
      bool defined = has_slot(node) && labels_[node->id] >= 0;
      out_ += defined ? "%" : "%undefined";
      integer(defined ? labels_[node->id] : node->id);
    } else if (node->type == Type::Real) {
      real(node->real);
    } else if (node->type == Type::Bool) {
      out_ += node->number ? "true" : "false";
    } else {
      integer(node->number);
    }
  }

  void list(const auto& items, char open, char close, auto print_item) {
    out_ += open;
    for (size_t i = 0; i < items.size(); ++i) {
      if (i > 0) out_ += ", ";
      (this->*print_item)(items[i]);
    }
    out_ += close;
  }

  bool key(bool present, std::string_view text) {
    if (present) out_ += text;
    return present;
  }

  void attributes(const Attributes& node) {
    if (key(node.number != 0, " number=")) integer(node.number);
    if (key(node.offset != 0, " offset=")) integer(node.offset);
    if (key(std::bit_cast<uint64_t>(node.real) != 0, " real=")) real(node.real);
    if (key(!node.name.empty(), " name=")) quoted(node.name);
    if (key(!node.text.empty(), " text=")) list(node.text, '[', ']', &Printer::quoted);
    if (key(!node.order.empty(), " order=")) list(node.order, '[', ']', &Printer::integer);
    key(node.parallel, " parallel");
  }

  void nodes(const Block& block, size_t depth) {
    for (const Node* node : block.nodes) {
      out_.append(2 * depth, ' ');
      if (node->type != Type::Void && has_slot(node)) {
        labels_[node->id] = next_label_++;
        operand(node);
        out_ += " = ";
      }
      out_ += op_name(node->op);
      if (implied_type(node->op, node->args) != node->type) {
        out_ += ' ';
        out_ += type_name(node->type);
      }
      list(node->args, '(', ')', &Printer::operand);
      attributes(*node);
      for (size_t i = 0; i < node->blocks.size(); ++i) {
        if (i > 0 && node->blocks[i]->nodes.empty()) continue;
        out_ += i == 0 ? " {\n" : " else {\n";
        nodes(*node->blocks[i], depth + 1);
        out_.append(2 * depth, ' ');
        out_ += '}';
      }
      out_ += '\n';
    }
  }

  const Function& function_;
  std::string& out_;
  std::vector<int> labels_;
  int next_label_ = 0;
};

}  // namespace

std::string_view type_name(Type type) {
  constexpr std::string_view kNames[] = {"void", "bool", "int", "real"};
  return kNames[static_cast<int>(type)];
}

std::string to_string(const Function& function) {
  std::string out;
  Printer(function, out).print();
  return out;
}

std::string to_string_with_callees(const Function& function) {
  std::string out;
  std::vector<const Function*> found{&function};
  auto note = [&](const std::string& name) {
    const Function* callee = &function.module->function(name);
    if (std::ranges::find(found, callee) == found.end()) found.push_back(callee);
  };
  for (size_t i = 0; i < found.size(); ++i) {
    Printer(*found[i], out).print();
    walk(*found[i]->body, [&](Node* node) {
      if (node->op == Op::Call) note(node->name);
      if (node->op == Op::Routine) std::ranges::for_each(node->text, note);
    });
  }
  return out;
}

}  // namespace stanchion::ir
