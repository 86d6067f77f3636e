#include "stan/lower/read_variable.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>

#include "base/error.hpp"

namespace stanchion::stan::lower {
namespace {

std::string describe_dims(const std::vector<int64_t>& dims) {
  return dims.empty() ? "a single number" : fmt::format("dimensions [{}]", fmt::join(dims, ", "));
}

std::string describe_element(const std::string& name, const std::vector<int64_t>& dims, int64_t position) {
  std::vector<int64_t> indices;
  for (const int64_t dim : dims) indices.push_back(std::exchange(position, position / dim) % dim + 1);
  return dims.empty() ? name : fmt::format("{}[{}]", name, fmt::join(indices, ", "));
}

// R cannot tell a number from a list of one, and [] hides the sizes inside it.
bool fits(const std::vector<int64_t>& given, const std::vector<int64_t>& declared) {
  const auto is_empty = [](const auto& dims) { return std::ranges::find(dims, 0) != dims.end(); };
  const auto is_single = [](const auto& dims) { return std::ranges::count(dims, 1) == std::ssize(dims); };
  return given == declared || (is_empty(given) && is_empty(declared)) || (is_single(given) && is_single(declared));
}

std::string_view advise_on_dims(const std::vector<int64_t>& given, const std::vector<int64_t>& declared) {
  if (std::equal(given.rbegin(), given.rend(), declared.begin(), declared.end())) {
    return ". It seems to be transposed: in JSON, the outer list runs over the first index";
  }
  return given.size() == declared.size() ? ". Check the sizes that the declaration uses" : "";
}

std::string advise_on_name(const io::Data& values, const std::string& name) {
  const std::optional<std::string> other = in_other_case(values, name);
  return other ? fmt::format(". There is {}, but case matters: rename it", *other) : "";
}

struct Reader {
  io::Data& values;
  SourceSpan declaration;
  std::string_view source;
  ir::Module& module;

  Constant read(const std::string& name, const Layout& layout, std::vector<int64_t> dims) const {
    const auto found = values.find(name);
    if (found != values.end() && !found->second.problem.empty()) throw Error(found->second.problem);
    Constant constant{layout.type};
    constant.type.array_rank += static_cast<int>(dims.size());
    dims.insert(dims.end(), layout.dims.begin(), layout.dims.end());
    for (size_t k = 0; k < layout.members.size(); ++k) {
      constant.members.push_back(read(name + '.' + std::to_string(k + 1), layout.members[k], dims));
    }
    if (!layout.members.empty()) return constant;
    if (layout.type.scalar == Scalar::Complex) dims.push_back(2);
    ir::DataArray array{name, element_type(layout.type), std::move(dims)};
    if (found != values.end()) {
      fill(array, std::move(found->second));
      values.erase(found);
    } else if (std::ranges::find(array.dims, 0) == array.dims.end()) {
      throw Error(declaration,
                  fmt::format("{} is missing from the {}; it is declared as {} with {}{}", name, source,
                              to_string(constant.type), describe_dims(array.dims), advise_on_name(values, name)));
    }
    constant.data = module.add_data(std::move(array));
    return constant;
  }

  void fill(ir::DataArray& array, io::Array given) const {
    const std::string& name = array.name;
    if (!fits(given.dims, array.dims)) {
      throw Error(declaration, fmt::format("{} has {} in the {}, but is declared with {}{}", name,
                                           given.dims.empty() ? "no dimensions" : describe_dims(given.dims), source,
                                           array.dims.empty() ? "none" : describe_dims(array.dims),
                                           advise_on_dims(given.dims, array.dims)));
    }
    if (array.type == ir::Type::Real) {
      array.reals = given.is_int ? std::vector<double>(given.ints.begin(), given.ints.end()) : std::move(given.reals);
      return;
    }
    array.ints = std::move(given.ints);
    using Limits = std::numeric_limits<int32_t>;
    // Tables often hold counts as 3.0, which can only mean 3.
    for (const double value : given.reals) {
      if (value != std::trunc(value) || value < Limits::min() || value > Limits::max()) {
        throw Error(declaration,
                    fmt::format("{} is {} in the {}, but is declared as an int, which is a whole number of 32 bits. {}",
                                describe_element(name, array.dims, std::ssize(array.ints)), value, source,
                                value == std::trunc(value) ? "Declare it as real" : "Round it, or declare it as real"));
      }
      array.ints.push_back(static_cast<int32_t>(value));
    }
  }
};

}  // namespace

Constant read_variable(io::Data& values, const std::string& name, const Layout& layout, SourceSpan declaration,
                       std::string_view source, ir::Module& module) {
  return Reader{values, declaration, source, module}.read(name, layout, {});
}

std::optional<std::string> in_other_case(const io::Data& values, std::string_view name) {
  const auto lower = [](char c) { return c >= 'A' && c <= 'Z' ? c - 'A' + 'a' : c; };
  for (const auto& [key, array] : values) {
    if (key != name && std::ranges::equal(key, name, {}, lower, lower)) return key;
  }
  return std::nullopt;
}

bool mentions(const io::Data& values, const std::string& name) {
  const auto member = values.lower_bound(name + '.');
  return values.contains(name) || (member != values.end() && member->first.starts_with(name + '.'));
}

}  // namespace stanchion::stan::lower
