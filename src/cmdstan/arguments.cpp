#include "cmdstan/arguments.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <utility>

#include "base/error.hpp"
#include "cmdstan/messages.hpp"
#include "cmdstan/text.hpp"
#include "io/json_text.hpp"

namespace stanchion::cmdstan {
namespace {

using Kind = Argument::Kind;

// cmdstanr shows the lines that have CmdStan's words for these three faults.
[[noreturn]] void refuse(std::string_view fault) {
  throw Worded(fmt::format("{}\nError: the arguments are wrong, so the model did not run. Try `help`.", fault));
}

Argument* find_child(Argument& parent, std::string_view name) {
  const auto found = std::ranges::find(parent.children, name, &Argument::name);
  return found == parent.children.end() ? nullptr : &*found;
}

const Argument& child_of(const Argument& parent, std::string_view name) {
  const auto found = std::ranges::find(parent.children, name, &Argument::name);
  if (found == parent.children.end()) throw InternalError(fmt::format("{} has no argument {}", parent.name, name));
  return *found;
}

std::string valid_values(const Argument& argument) {
  std::vector<std::string_view> options;
  options.reserve(argument.children.size());
  for (const Argument& option : argument.children) options.push_back(option.name);
  if (argument.kind == Kind::kChoice) return fmt::to_string(fmt::join(options, ", "));
  if (argument.kind == Kind::kBoolean) return "0, 1, false, true";
  if (argument.kind == Kind::kText) return "any text";
  return fmt::format("{} {} {}{}", argument.kind == Kind::kInteger ? "a whole number" : "a number",
                     argument.excludes_low ? "above" : "from", argument.low,
                     std::isfinite(argument.high) ? fmt::format(" up to {}", argument.high) : "");
}

// The value as it is echoed; nothing if it is not valid.
std::optional<std::string> normalized(Argument& argument, const std::string& text) {
  if (argument.kind == Kind::kText || (argument.kind == Kind::kChoice && find_child(argument, text))) return text;
  if (argument.kind == Kind::kBoolean) {
    if (text == "1" || text == "true") return "true";
    if (text == "0" || text == "false") return "false";
  }
  const std::optional<double> number = parse_number(text);
  if (!number || *number < argument.low || *number > argument.high) return std::nullopt;
  if (argument.excludes_low && *number == argument.low) return std::nullopt;
  const bool fits = argument.kind == Kind::kReal || (argument.kind == Kind::kInteger && *number == std::floor(*number));
  return fits ? std::optional(fmt::format("{}", *number)) : std::nullopt;
}

// Returns the group that the value opens, if any.
Argument* assign(Argument& argument, const std::string& text) {
  const std::optional<std::string> value = normalized(argument, text);
  if (!value) {
    refuse(fmt::format("{} is not a valid value for \"{}\"\n  Valid values: {}", text, argument.name,
                       valid_values(argument)));
  }
  argument.value = *value;
  argument.given = true;
  return argument.kind == Kind::kChoice ? find_child(argument, text) : nullptr;
}

// cmdstanr reads the defaults from this layout: a group's name alone on its line, and `Defaults to` under each key.
void print_help(const Argument& argument, int depth, int levels) {
  const std::string indent(2 * static_cast<size_t>(depth), ' ');
  const bool valued = argument.kind >= Kind::kChoice;
  const bool is_root = argument.name.empty();
  if (!is_root) fmt::print("{0}{1}{2}\n{0}  {3}\n", indent, argument.name, valued ? "=VALUE" : "", argument.help);
  if (valued) {
    fmt::print("{0}  Valid values: {1}\n{0}  Defaults to {2}\n", indent, valid_values(argument), argument.fallback);
  }
  if (levels == 0) return;
  for (const Argument& child : argument.children) print_help(child, is_root ? 0 : depth + 1, levels - 1);
}

// A word belongs to the innermost open group that knows it, which closes those inside.
void take_word(const std::string& word, std::vector<Argument*>& open) {
  const size_t equals = word.find('=');
  for (; !open.empty(); open.pop_back()) {
    Argument* argument = find_child(*open.back(), std::string_view(word).substr(0, equals));
    if (!argument || (argument->kind == Kind::kGroup) != (equals == std::string::npos)) continue;
    Argument* opened = argument->kind == Kind::kGroup ? argument : assign(*argument, word.substr(equals + 1));
    if (opened) open.push_back(opened);
    return;
  }
  refuse(word + " is either mistyped or misplaced.");
}

void append_lines(const Argument& argument, int depth, std::vector<std::string>& lines) {
  if (argument.kind == Kind::kWord) return;
  std::string& line = lines.emplace_back(std::string(2 * static_cast<size_t>(depth), ' ') + argument.name);
  if (argument.kind != Kind::kGroup) {
    line += fmt::format(" = {}{}", argument.value, argument.value == argument.fallback ? " (Default)" : "");
  }
  for (const Argument& child : argument.children) {
    if (argument.kind == Kind::kGroup || child.name == argument.value) append_lines(child, depth + 1, lines);
  }
}

std::string as_json(const Argument& argument, int depth) {
  if (argument.kind == Kind::kText) return io::json_string(argument.value);
  if (argument.kind > Kind::kChoice) return argument.value;
  if (argument.kind == Kind::kGroup)
    return fmt::format("{{{}\n{:{}}}}", as_json_members(argument, depth + 1), "", 2 * depth);
  Argument choice{.children = {{Kind::kText, "value", "", argument.value}}};
  const Argument& option = child_of(argument, argument.value);
  if (option.kind == Kind::kGroup) choice.children.push_back(option);
  return as_json(choice, depth);
}

}  // namespace

const Argument& Argument::operator[](std::string_view child) const {
  return child_of(kind == Kind::kChoice ? child_of(*this, value) : *this, child);
}

Argument& Argument::operator[](std::string_view child) { return const_cast<Argument&>(std::as_const(*this)[child]); }

double Argument::real() const { return parse_number(value).value_or(0); }

bool parse_arguments(std::span<const std::string> words, Argument& root) {
  std::vector<Argument*> open = {&root};
  for (const std::string& word : words) {
    if (word == "help" || word == "help-all") {
      print_help(*open.back(), 0, word == "help" ? 1 : std::numeric_limits<int>::max());
      return false;
    }
    take_word(find_child(root["method"], word) ? "method=" + word : word, open);
  }
  if (!root["method"].given) refuse("A method must be specified!");
  return true;
}

std::vector<std::string> as_lines(const Argument& root) {
  std::vector<std::string> lines;
  for (const Argument& argument : root.children) append_lines(argument, 0, lines);
  return lines;
}

std::string as_json_members(const Argument& group, int depth) {
  std::string text;
  for (const Argument& argument : group.children) {
    text += fmt::format("{}\n{:{}}\"{}\" : {}", text.empty() ? "" : ",", "", 2 * depth, argument.name,
                        as_json(argument, depth));
  }
  return text;
}

}  // namespace stanchion::cmdstan
