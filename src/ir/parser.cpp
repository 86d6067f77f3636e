#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <cctype>
#include <charconv>
#include <unordered_map>
#include <utility>

#include "base/error.hpp"
#include "ir/range.hpp"
#include "ir/text.hpp"
#include "ir/verifier.hpp"

namespace stanchion::ir {
namespace {

bool is_word_character(char c) {
  return std::isalnum(static_cast<unsigned char>(c)) || std::string_view("_%.+-").find(c) != std::string_view::npos;
}

bool read_number(std::string_view word, auto& value, auto... base) {
  auto [end, error] = std::from_chars(word.data(), word.data() + word.size(), value, base...);
  return error == std::errc{} && end == word.data() + word.size();
}

class Parser {
 public:
  Parser(std::string_view text, Module& module) : source_{"IR", std::string(text)}, module_(module) { advance(); }

  void parse() {
    while (!token_.empty()) function();
  }

 private:
  [[noreturn]] void fail(std::string_view message) const {
    auto end = static_cast<uint32_t>(position_);
    throw Error({&source_, end - static_cast<uint32_t>(token_.size()), end}, message);
  }

  // A token is a word, a string or one other character, and is empty at the end.
  std::string_view advance() {
    std::string_view text = source_.text;
    auto skip = [&](auto predicate) {
      while (position_ < text.size() && predicate(text[position_])) ++position_;
    };
    for (;;) {
      skip([](char c) { return std::isspace(static_cast<unsigned char>(c)); });
      if (!text.substr(position_).starts_with("//")) break;
      skip([](char c) { return c != '\n'; });
    }
    size_t start = position_;
    skip(is_word_character);
    if (position_ == start && start < text.size() && text[position_++] == '"') {
      while (position_ < text.size() && text[position_] != '"') position_ += text[position_] == '\\' ? 2 : 1;
      bool closed = position_ < text.size();
      position_ = std::min(position_ + 1, text.size());
      if (!closed) fail("this string has no end");
    }
    return std::exchange(token_, text.substr(start, position_ - start));
  }

  bool accept(std::string_view token) {
    if (token_ != token) return false;
    advance();
    return true;
  }

  void expect(std::string_view token) {
    if (!accept(token)) fail(fmt::format("expected '{}'", token));
  }

  void list(std::string_view open, std::string_view close, const auto& item) {
    expect(open);
    if (accept(close)) return;
    do item();
    while (accept(","));
    expect(close);
  }

  int64_t integer() {
    int64_t value = 0;
    if (!read_number(token_, value)) fail("expected an integer");
    advance();
    return value;
  }

  double real() {
    double value = 0;
    if (uint64_t bits = 0; token_.starts_with("nan_") && read_number(token_.substr(4), bits, 16)) {
      value = std::bit_cast<double>(bits);
    } else if (!read_number(token_, value)) {
      fail("expected a value");
    }
    advance();
    return value;
  }

  // Quotes are optional around a word.
  std::string string() {
    if (!token_.empty() && is_word_character(token_[0])) return std::string(advance());
    if (!token_.starts_with('"')) fail("expected a string");
    std::string_view quoted = advance();
    std::string text;
    for (size_t i = 1; i + 1 < quoted.size(); ++i) {
      bool escaped = quoted[i] == '\\';
      if (escaped) ++i;
      text += escaped && quoted[i] == 'n' ? '\n' : quoted[i];
    }
    return text;
  }

  Node* operand() {
    if (token_.starts_with('%')) {
      auto found = labels_.find(token_);
      if (found == labels_.end()) fail(fmt::format("{} is not defined", token_));
      advance();
      return found->second;
    }
    Node*& node = constants_[token_];
    if (node) {
      advance();
      return node;
    }
    node = function_->new_node(Op::Const, Type::Int);
    if (token_ == "true" || token_ == "false") {
      node->type = Type::Bool;
      node->number = advance() == "true";
    } else if (token_.find_first_not_of("-0123456789") == std::string_view::npos) {
      node->number = integer();
    } else {
      node->type = Type::Real;
      node->real = real();
    }
    node->range = infer_range(module_, *node);
    return node;
  }

  Op op() {
    for (int i = static_cast<int>(Op::Parameter); i <= static_cast<int>(Op::Barrier); ++i) {
      if (accept(op_name(static_cast<Op>(i)))) return static_cast<Op>(i);
    }
    fail("expected an operation");
  }

  std::optional<Type> type() {
    for (Type type : {Type::Void, Type::Bool, Type::Int, Type::Real}) {
      if (accept(type_name(type))) return type;
    }
    return std::nullopt;
  }

  bool key(std::string_view name) {
    if (!accept(name)) return false;
    expect("=");
    return true;
  }

  bool attribute(Attributes& node) {
    if (key("number")) {
      node.number = integer();
    } else if (key("offset")) {
      node.offset = integer();
    } else if (key("real")) {
      node.real = real();
    } else if (key("name")) {
      node.name = string();
    } else if (key("text")) {
      list("[", "]", [&] { node.text.push_back(string()); });
    } else if (key("order")) {
      list("[", "]", [&] { node.order.push_back(static_cast<int>(integer())); });
    } else if (accept("parallel")) {
      node.parallel = true;
    } else {
      return false;
    }
    return true;
  }

  Block* add_block(Node* owner) {
    Block* block = owner->blocks.emplace_back(function_->new_block());
    block->owner = owner;
    block->depth = owner->parent->depth + 1;
    return block;
  }

  void statement(Block* block) {
    std::string_view label;
    if (token_.starts_with('%')) {
      label = advance();
      expect("=");
    }
    Node* node = function_->new_node(op(), Type::Void);
    node->parent = block;
    std::optional<Type> stated = type();
    list("(", ")", [&] { node->args.push_back(operand()); });
    if (!stated) stated = implied_type(node->op, node->args);
    if (!stated) fail(fmt::format("the {} before this needs a type, or more arguments", op_name(node->op)));
    node->type = *stated;
    while (attribute(*node)) continue;
    if (node->op == Op::Data && (node->number < 0 || node->number >= std::ssize(module_.data))) {
      fail("the data before this are not in the module");
    }
    if (!has_valid_arity(*node)) fail(fmt::format("the {} before this has a wrong argument count", op_name(node->op)));
    if (node->type != Type::Void) node->range = infer_range(module_, *node);
    if (!label.empty()) labels_[label] = node;
    block->nodes.push_back(node);
    if (node->op == Op::For || node->op == Op::If || node->op == Op::Reverse) statements(add_block(node));
    if (node->op == Op::If) {
      Block* otherwise = add_block(node);
      if (accept("else")) statements(otherwise);
    }
  }

  void statements(Block* block) {
    expect("{");
    while (!accept("}")) {
      if (block == function_->body && accept("return")) {
        function_->result = operand();
      } else {
        statement(block);
      }
    }
  }

  void function() {
    expect("function");
    function_ = &module_.add_function(string());
    labels_.clear();
    constants_.clear();
    statements(function_->body);
  }

  SourceFile source_;
  Module& module_;
  size_t position_ = 0;
  std::string_view token_;
  Function* function_ = nullptr;
  std::unordered_map<std::string_view, Node*> labels_;
  std::unordered_map<std::string_view, Node*> constants_;
};

}  // namespace

void parse(std::string_view text, Module& module) { Parser(text, module).parse(); }

}  // namespace stanchion::ir
