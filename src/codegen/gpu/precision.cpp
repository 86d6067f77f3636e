#include "codegen/gpu/precision.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <set>

#include "ir/analysis.hpp"
#include "ir/float32.hpp"

namespace stanchion::codegen::gpu {
namespace {

constexpr double kLargestWholeNumber = 1 << 24;
// Of a column's spread. Ordinary data lose about 1e-7.
constexpr double kLargestRoundingShare = 1e-4;
constexpr double kLeastTolerance = 1e-6;
constexpr int64_t kShortestColumn = 32;
constexpr int64_t kSampleSize = 1024;

// Whether rounding keeps the differences within each column, going by an even sample of it.
bool fits_float32(const ir::DataArray& array) {
  const auto overflows = [](double x) { return std::isfinite(x) && std::abs(x) > std::numeric_limits<float>::max(); };
  if (overflows(array.range.low) || overflows(array.range.high)) return false;
  const int64_t length = !array.dims.empty() && array.dims[0] >= kShortestColumn ? array.dims[0] : array.size();
  for (int64_t first = 0; first < array.size(); first += length) {
    double low = std::numeric_limits<double>::infinity();
    double high = -low;
    double error = 0;
    for (int64_t k = 0; k < length; k += ceil_div(length, kSampleSize)) {
      const double x = array.reals[first + k];
      if (!std::isfinite(x)) continue;
      low = std::min(low, x);
      high = std::max(high, x);
      error = std::max(error, std::abs(x - static_cast<float>(x)));
    }
    if (high > low && error > kLargestRoundingShare * (high - low)) return false;
  }
  return true;
}

// Whether a FromBits only gives one number the sign of another, which works for any width.
bool only_copies_sign(const Node* from_bits, bool in_callee) {
  // Between the blocks of a kernel, an Int may pass through 32 bits.
  const auto is = [&](const Node* node, Op op) {
    return node->op == op && (in_callee || node->parent == from_bits->parent);
  };
  const auto is_sign = [&](const Node* node) {
    return is(node, Op::And) && is(node->args[0], Op::ToBits) &&
           ir::constant_int(node->args[1]) == std::numeric_limits<int64_t>::min();
  };
  const Node* both = from_bits->args[0];
  return is(both, Op::Xor) && ((is(both->args[0], Op::ToBits) && is_sign(both->args[1])) ||
                               (is(both->args[1], Op::ToBits) && is_sign(both->args[0])));
}

// Whether the code takes a float64 apart, or is a library function that iterates until a float64 settles.
bool needs_float64(const ir::Module& module, const ir::Block& block, bool in_callee) {
  bool needs = false;
  ir::walk(block, [&](const Node* node) {
    if (node->op == Op::FromBits) needs = needs || !only_copies_sign(node, in_callee);
    if (node->op == Op::For) needs = needs || (in_callee && node->args.size() > 1);
    if (node->op != Op::Call || needs) return;
    const ir::Function& callee = ir::callee_of(module, node, true);
    needs = callee.name == node->name && needs_float64(module, *callee.body, true);
  });
  return needs;
}

bool converts_large_integer(Node* map) {
  bool found = false;
  ir::walk(map, [&](const Node* node) {
    if (node->op != Op::ToReal) return;
    const ir::Range& range = node->args[0]->range;
    const bool is_known = range.low > std::numeric_limits<int32_t>::min();
    found = found || (is_known && std::max(-range.low, range.high) > kLargestWholeNumber);
  });
  return found;
}

// As for the sum of a simplex, or the symmetry of a matrix.
bool has_tight_tolerance(Node* map) {
  bool found = false;
  ir::walk(map, [&](const Node* node) {
    if ((node->op != Op::Le && node->op != Op::Lt) || node->args[0]->op != Op::Abs) return;
    const Node* limit = node->args[1];
    found = found || (limit->op == Op::Const && limit->real > 0 && limit->real < kLeastTolerance);
  });
  return found;
}

// The operands of factorisations and solvers, which magnify rounding errors, and the arrays that those are copied from.
std::set<const Node*> find_factorised(std::span<const Part> parts) {
  std::set<const Node*> factorised;
  for (size_t k = parts.size(); k-- > 0;) {
    for (Node* statement : parts[k].statements) {
      ir::walk(statement, [&](const Node* node) {
        if (node->op == Op::Routine && node->name != "gemm") factorised.insert(node->args.begin(), node->args.end());
      });
      const ir::Effects effects = ir::effects_of(statement);
      for (const ir::BufferUse& result : effects.buffers) {
        if (!result.written() || !factorised.contains(result.buffer)) continue;
        for (const ir::BufferUse& source : effects.buffers) {
          if (source.buffer->args == result.buffer->args) factorised.insert(source.buffer);
        }
      }
    }
  }
  return factorised;
}

std::string reason_for_float64(const ir::Module& module, Node* map, const std::set<const Node*>& factorised) {
  for (const ir::BufferUse& use : ir::effects_of(map).buffers) {
    const Node* buffer = use.buffer;
    if (factorised.contains(buffer) && capacity_of(buffer) >= bound_of(map->args[0])) {
      return "it works on the arrays of a factorisation or a solver";
    }
    if (buffer->op == Op::Data && buffer->type == Type::Real && !fits_float32(*module.data[buffer->number])) {
      return fmt::format("float32 cannot hold {}: centre and scale them",
                         buffer->name.empty() ? "its data" : "the values of '" + buffer->name + "'");
    }
  }
  if (has_tight_tolerance(map)) return "it checks a value more closely than float32 can";
  if (converts_large_integer(map)) return "float32 cannot hold its integers above 2^24";
  return needs_float64(module, *map->blocks[0], false) ? "one of its functions has no float32 form" : "";
}

}  // namespace

void choose_float32(const ir::Module& module, std::span<Part> parts) {
  const std::set<const Node*> factorised = find_factorised(parts);
  std::set<std::optional<int64_t>> row_counts;
  const auto is_data = [](const Node* input) { return input->op == Op::Data; };
  for (const Part& part : parts) {
    if (part.kind == Part::Kind::Map && std::ranges::any_of(inputs_of(part.statements), is_data)) {
      row_counts.insert(bound_of(part.statements[0]->args[0]));
    }
  }
  for (Part& part : parts) {
    if (part.kind != Part::Kind::Map || !row_counts.contains(bound_of(part.statements[0]->args[0]))) continue;
    part.why_float64 = reason_for_float64(module, part.statements[0], factorised);
    part.float32 = part.why_float64.empty();
  }
}

}  // namespace stanchion::codegen::gpu
