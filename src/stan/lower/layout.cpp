#include "stan/lower/layout.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <numeric>

#include "base/error.hpp"

namespace stanchion::stan::lower {
namespace {

int64_t product(const std::vector<int64_t>& dims) {
  // Saturates, so that an absurd size is refused rather than wrapped.
  const double size = std::accumulate(dims.begin(), dims.end(), 1.0, std::multiplies<>());
  return static_cast<int64_t>(std::min(size, 0x1p50));
}

int64_t element_size(const Layout& layout) {
  int64_t size = layout.members.empty() ? (layout.type.scalar == Scalar::Complex ? 2 : 1) : 0;
  for (const Layout& member : layout.members) size += member.size();
  return size;
}

std::vector<int> fastest_first(const Layout& layout, Order order) {
  std::vector<int> dims(layout.dims.size());
  std::iota(dims.begin(), dims.end(), 0);
  if (order == Order::Point && layout.members.empty()) {
    std::reverse(dims.begin(), dims.begin() + layout.type.array_rank);
    std::rotate(dims.begin(), dims.begin() + layout.type.array_rank, dims.end());
  }
  return dims;
}

// A part of a tuple, whose elements are spaced out by the other members.
Value strided_view(ir::Builder& b, const Layout& layout, Order order, const Value& flat, int64_t offset, Value outer,
                   std::vector<int64_t> strides) {
  Value view{layout.type, std::move(outer.dims)};
  view.type.array_rank += outer.type.array_rank;
  const size_t first = strides.size();
  strides.resize(first + layout.dims.size());
  int64_t stride = element_size(layout);
  for (const int d : fastest_first(layout, order)) strides[first + d] = std::exchange(stride, stride * layout.dims[d]);
  for (const int64_t dim : layout.dims) view.dims.push_back(b.integer(dim));
  for (const Layout& member : layout.members) {
    view.members.push_back(strided_view(b, member, order, flat, offset, {view.type, view.dims}, strides));
    offset += member.size();
  }
  if (view.is_tuple()) return view;
  if (view.is_complex()) {
    view.dims.push_back(b.integer(2));
    strides.push_back(1);
  }
  const auto locate = [&b, offset, strides](Indices indices) {
    Node* position = b.integer(offset);
    for (size_t d = 0; d < indices.size(); ++d) position = b.add(position, b.mul(indices[d], b.integer(strides[d])));
    return std::array{position};
  };
  view.at = [locate, at = flat.at](Indices indices) { return at(locate(indices)); };
  view.put = [locate, put = flat.put](Indices indices, Node* x, bool add) { put(locate(indices), x, add); };
  return view;
}

}  // namespace

int64_t Layout::size() const { return product({product(dims), element_size(*this)}); }

Layout free_layout(const SizedType& declared, Layout layout, const std::string& name, SourceSpan span) {
  for (size_t k = 0; k < layout.members.size(); ++k) {
    layout.members[k] = free_layout(declared.members[k], layout.members[k], name, span);
  }
  if (declared.constraint == Constraint::None) return layout;
  const int64_t rows = layout.dims[layout.type.array_rank];
  const int64_t columns = layout.dims.back();
  const auto require = [&](bool holds, std::string_view rule) {
    if (!holds) throw Error(span, fmt::format("{} must have {}", name, rule));
  };
  std::vector<int64_t> free;
  switch (declared.constraint) {
    case Constraint::Simplex:
    case Constraint::SumToZero:
      require(rows > 0 && columns > 0, "at least one element");
      free = layout.type.shape == Shape::Matrix ? std::vector{rows - 1, columns - 1} : std::vector{rows - 1};
      break;
    case Constraint::CholeskyFactorCorr:
    case Constraint::CorrMatrix: free = {rows * (rows - 1) / 2}; break;
    case Constraint::CholeskyFactorCov:
    case Constraint::CovMatrix:
      require(rows >= columns, "at least as many rows as columns");
      free = {columns * (columns + 1) / 2 + (rows - columns) * columns};
      break;
    case Constraint::ColumnStochastic:
      require(rows > 0, "at least one row");
      free = {rows - 1, columns};
      break;
    case Constraint::RowStochastic:
      require(columns > 0, "at least one column");
      free = {rows, columns - 1};
      break;
    default: free = {rows}; break;
  }
  layout.dims.resize(layout.type.array_rank);
  layout.dims.insert(layout.dims.end(), free.begin(), free.end());
  layout.type.shape = free.size() == 2 ? Shape::Matrix : Shape::Vector;
  return layout;
}

Value flat_view(ir::Builder& b, const Layout& layout, Order order, int argument, int64_t offset,
                const std::string& name) {
  ir::Attributes attributes{.number = argument, .offset = offset, .name = name};
  if (layout.type.scalar == Scalar::Tuple) {
    Node* flat = b.make(Op::Argument, ir::Type::Real, {b.integer(layout.size())}, attributes);
    return strided_view(b, layout, order, buffer_value(b, {Scalar::Real, Shape::Vector}, flat), 0, {}, {});
  }
  std::vector<Node*> dims;
  for (const int64_t dim : layout.dims) dims.push_back(b.integer(dim));
  attributes.order = fastest_first(layout, order);
  if (layout.type.scalar == Scalar::Complex) {
    attributes.order.insert(attributes.order.begin(), static_cast<int>(dims.size()));
    dims.push_back(b.integer(2));
  }
  if (std::ranges::is_sorted(attributes.order)) attributes.order.clear();
  return buffer_value(b, layout.type, b.make(Op::Argument, ir::Type::Real, std::move(dims), attributes));
}

void name_columns(const Layout& layout, const std::string& name, std::vector<std::string>& names,
                  std::vector<bool>& is_int, Order order) {
  const int64_t count = product(layout.dims);
  const std::vector<int> by_speed = fastest_first(layout, order);
  std::vector<int64_t> indices(layout.dims.size());
  for (int64_t k = 0; k < count; ++k) {
    std::string element = name;
    int64_t rest = k;
    for (const int d : by_speed) indices[d] = std::exchange(rest, rest / layout.dims[d]) % layout.dims[d];
    for (const int64_t index : indices) element += '.' + std::to_string(index + 1);
    for (size_t m = 0; m < layout.members.size(); ++m) {
      name_columns(layout.members[m], element + ':' + std::to_string(m + 1), names, is_int, order);
    }
    if (layout.type.scalar == Scalar::Complex) {
      names.insert(names.end(), {element + ".real", element + ".imag"});
    } else if (layout.members.empty()) {
      names.push_back(std::move(element));
    }
    is_int.resize(names.size(), layout.type.scalar == Scalar::Int);
  }
}

}  // namespace stanchion::stan::lower
