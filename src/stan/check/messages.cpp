#include "stan/check/messages.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cctype>
#include <cstdlib>
#include <vector>

#include "stan/overloads.hpp"

namespace stanchion::stan {
namespace {

constexpr size_t signatures_shown = 6;

// Swapping two neighbours counts as one slip, and a change of case as none.
size_t edit_distance(std::string_view a, std::string_view b) {
  std::vector<size_t> older(b.size() + 1), old(b.size() + 1), row(b.size() + 1);
  for (size_t j = 0; j <= b.size(); ++j) row[j] = j;
  for (size_t i = 1; i <= a.size(); ++i) {
    older.swap(old);
    old.swap(row);
    row[0] = i;
    for (size_t j = 1; j <= b.size(); ++j) {
      row[j] = std::min({old[j] + 1, row[j - 1] + 1, old[j - 1] + (std::tolower(a[i - 1]) != std::tolower(b[j - 1]))});
      if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1]) row[j] = std::min(row[j], older[j - 2] + 1);
    }
  }
  return row.back();
}

std::string type_name(const Parameter& parameter) {
  const int rank = parameter.type.array_rank;
  const std::string array = rank ? "array[" + std::string(rank - 1, ',') + "] " : "";
  switch (parameter.generic) {
    case Generic::None: return to_string(parameter.type);
    case Generic::Any: return array + "T";
    case Generic::MatrixLike: return array + "V";
    default: return to_string(parameter.type) + "s";
  }
}

std::string accepted_types(const Parameter& parameter) {
  switch (parameter.generic) {
    case Generic::Reals: return "real, array[] real, vector or row_vector";
    case Generic::Ints: return "int or array[] int";
    case Generic::Vectors: return "vector, row_vector or an array of them";
    case Generic::RowVectors: return "row_vector or array[] row_vector";
    case Generic::MatrixLike: return type_name(parameter) + ", where V is a vector, row vector or matrix";
    default: return type_name(parameter);
  }
}

// The arguments that would not fit their parameters even if each were the only one.
std::vector<size_t> misfits(const FunctionDefinition& function, std::span<const Type> arguments) {
  std::vector<size_t> found;
  for (size_t i = 0; i < std::min(arguments.size(), function.parameters.size()); ++i) {
    const FunctionDefinition alone{
        .parameters = {function.parameters[i]},
        .annotation = function.annotation == Annotation::Nested && i > 0 ? Annotation::None : function.annotation};
    const FunctionDefinition* const candidate = &alone;
    if (!best_match({&candidate, 1}, arguments.subspan(i, 1))) found.push_back(i);
  }
  return found;
}

std::string reason(const FunctionDefinition& function, std::span<const Type> arguments) {
  const size_t count = function.parameters.size();
  if (count != arguments.size()) {
    return fmt::format("it takes {} argument{}, not {}", count, count == 1 ? "" : "s", arguments.size());
  }
  const std::vector<size_t> wrong = misfits(function, arguments);
  if (wrong.empty()) return "the arguments must be containers of the same kind";
  return fmt::format("argument {} must be {}, not {}", wrong[0] + 1, accepted_types(function.parameters[wrong[0]]),
                     to_string(arguments[wrong[0]]));
}

}  // namespace

std::string_view block_name(BlockKind block) {
  constexpr std::string_view names[] = {"data",  "transformed data",    "parameters", "transformed parameters",
                                        "model", "generated quantities"};
  return names[static_cast<size_t>(block)];
}

std::string type_list(std::span<const Type> types) {
  std::string list;
  for (const Type& type : types) list += (list.empty() ? "" : ", ") + to_string(type);
  return "(" + list + ")";
}

std::string signature(const FunctionDefinition& function) {
  std::string list;
  for (const Parameter& parameter : function.parameters) {
    list += fmt::format("{}{}{} {}", list.empty() ? "" : ", ", parameter.data_only ? "data " : "", type_name(parameter),
                        parameter.name);
  }
  return fmt::format("{} {}({})", type_name(function.result), function.name, list);
}

std::string suggestion(std::string_view name, std::span<const std::string_view> names) {
  size_t least = std::min<size_t>(3, name.size() / 3) + 1;
  std::string_view closest;
  for (const std::string_view other : names) {
    if (other == name || other.ends_with("__") || other.size() + least <= name.size()) continue;
    if (const size_t distance = edit_distance(name, other); distance < least) {
      least = distance;
      closest = other;
    }
  }
  return closest.empty() ? "" : fmt::format("; did you mean '{}'?", closest);
}

std::string nearest_signatures(std::span<const FunctionDefinition* const> candidates, std::span<const Type> arguments) {
  std::vector<const FunctionDefinition*> nearest(candidates.begin(), candidates.end());
  std::ranges::stable_sort(nearest, {}, [&](const FunctionDefinition* function) {
    return std::pair(std::abs(std::ssize(function->parameters) - std::ssize(arguments)),
                     misfits(*function, arguments).size());
  });
  std::string lines = nearest.size() == 1 ? "\nIts signature is:" : "\nThe nearest signatures are:";
  for (size_t i = 0; i < std::min(nearest.size(), signatures_shown); ++i) {
    const Annotation annotation = nearest[i]->annotation;
    lines += "\n  " + signature(*nearest[i]);
    if (annotation == Annotation::Elementwise) lines += ", also on each element of containers";
    if (annotation == Annotation::Componentwise) lines += ", also on each element of vectors and matrices";
    if (annotation == Annotation::Nested) lines += ", also on arrays of the first argument";
    if (i == 0) lines += "\n    " + reason(*nearest[i], arguments);
  }
  if (nearest.size() > signatures_shown) lines += fmt::format("\n  and {} more", nearest.size() - signatures_shown);
  return lines;
}

}  // namespace stanchion::stan
