// The command line of a built model: a tree of groups and key=value settings.
#pragma once

#include <cstdint>
#include <limits>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace stanchion::cmdstan {

struct Argument {
  // The children of a choice are its options, each a group or a bare word.
  enum class Kind : uint8_t { kGroup, kWord, kChoice, kInteger, kReal, kBoolean, kText };

  Kind kind = Kind::kGroup;
  std::string name;
  std::string help;
  std::string fallback;
  std::vector<Argument> children;
  double low = 0;
  double high = std::numeric_limits<double>::infinity();
  bool excludes_low = false;
  std::string value = fallback;
  bool given = false;

  // A child of a group, or of a choice's selected option. It must exist.
  const Argument& operator[](std::string_view child) const;
  Argument& operator[](std::string_view child);

  double real() const;
  int integer() const { return static_cast<int>(real()); }
  bool is_true() const { return value == "true"; }
};

// Every argument, with its default.
Argument argument_tree();

// Sets the values in the tree. False if the words asked for help, which is then printed. Throws Worded.
bool parse_arguments(std::span<const std::string> words, Argument& root);

// The selected part of the tree, as indented lines or as the members of a JSON object.
std::vector<std::string> as_lines(const Argument& root);
std::string as_json_members(const Argument& group, int depth = 1);

}  // namespace stanchion::cmdstan
