#include "codegen/gpu/partition.hpp"

#include <algorithm>
#include <numeric>
#include <unordered_map>

#include "base/error.hpp"
#include "codegen/gpu/precision.hpp"
#include "ir/analysis.hpp"

namespace stanchion::codegen::gpu {
namespace {

using Kind = Part::Kind;

// Work is in scalar operations, of which one GPU thread does a few hundred in the time of a kernel launch.
constexpr double kLeaderMapWork = 100;
constexpr double kTeamWork = 400.0 * kWorkers;
constexpr double kLeaderWork = 5000;
constexpr double kSmallWork = 30000;  // The host does this much in the time of a round trip.
constexpr int64_t kTeamRows = 256;
constexpr int64_t kManyRows = 64;
constexpr int64_t kSmallBuffer = 4096;
constexpr int64_t kLargestPrivate = 1 << 18;

bool is_planned(const Node* node) { return node->is_buffer() && ir::static_size(node); }

bool runs_on_device(const ir::Module& module, Node* statement, bool in_callee = false) {
  bool runs = !statement->is_buffer() || (statement->op == Op::Alloc && is_planned(statement));
  ir::walk(statement, [&](Node* node) {
    switch (node->op) {
      case Op::HostCall:
      case Op::Random:
      case Op::Print:
      case Op::Routine:
      case Op::Resizable: runs = false; break;
      case Op::Data: runs = runs && !in_callee; break;
      case Op::Alloc: runs = runs && capacity_of(node).value_or(kLargestPrivate) < kLargestPrivate; break;
      case Op::Call:
        for (Node* inner : module.function(node->name).body->nodes) runs = runs && runs_on_device(module, inner, true);
        break;
      default: break;
    }
  });
  return runs;
}

const Node* map_over_many_rows(Node* statement) {
  const Node* found = nullptr;
  ir::walk(statement, [&](const Node* node) {
    if (!found && node->op == Op::For && node->parallel && bound_of(node->args[0]) >= kManyRows) found = node;
  });
  return found;
}

Kind first_choice(const ir::Module& module, Node* statement, const Target& target) {
  const double work = ir::estimate_work(module, statement);
  if (dense_kind(statement)) {
    const auto large = [](const Node* operand) { return operand->is_buffer() && capacity_of(operand) > kSmallBuffer; };
    if (work > kSmallWork || std::ranges::any_of(statement->args, large)) return Kind::Dense;
  }
  if (!runs_on_device(module, statement) || std::ranges::count(target.on_host, statement->id) > 0) return Kind::Host;
  if (is_map(statement) && work > kLeaderMapWork) {
    const bool small = bound_of(statement->args[0]) <= kTeamRows && work <= kTeamWork;
    return small && team_sums(statement) ? Kind::Team : Kind::Map;
  }
  return work <= kLeaderWork || (target.require_device && map_over_many_rows(statement)) ? Kind::Leader : Kind::Host;
}

// A buffer whose size is not known lives in one host segment, with all that comes between its uses.
void keep_unplanned_buffers_on_host(std::span<Node* const> statements, std::span<Kind> kinds) {
  std::unordered_map<const Node*, size_t> covered;
  for (size_t k = 0; k < statements.size(); ++k) {
    if (statements[k]->is_buffer()) covered[statements[k]] = k;
    for (const Node* input : inputs_of(statements.subspan(k, 1))) {
      const auto found = covered.find(input);
      if (found == covered.end()) continue;
      std::ranges::fill(kinds.subspan(found->second, k + 1 - found->second), Kind::Host);
      found->second = k;
    }
  }
}

// Small work next to a host segment joins it, which saves launches and often a round trip.
void grow_host_segments(const ir::Module& module, std::span<Node* const> statements, std::span<Kind> kinds,
                        const Target& target) {
  const auto joins = [&](size_t k) {
    if (target.require_device && map_over_many_rows(statements[k])) return false;
    const auto moves_little = [](const Node* input) {
      return !input->is_buffer() || input->op == Op::Data || capacity_of(input) <= kSmallBuffer;
    };
    return ir::estimate_work(module, statements[k]) <= kSmallWork &&
           std::ranges::all_of(inputs_of(statements.subspan(k, 1)), moves_little);
  };
  for (size_t k = 1; k < kinds.size(); ++k) {
    if (kinds[k - 1] == Kind::Host && joins(k)) kinds[k] = Kind::Host;
  }
  for (size_t k = kinds.size(); k-- > 1;) {
    if (kinds[k] == Kind::Host && joins(k - 1)) kinds[k - 1] = Kind::Host;
  }
}

}  // namespace

std::optional<Dense::Kind> dense_kind(const Node* routine) {
  const auto suits = [](const Node* operand) {
    if (!operand->is_buffer()) return operand->op == Op::Const;
    return ir::static_size(operand) > 0 && operand->rank() <= 2 && std::ranges::is_sorted(operand->order);
  };
  if (routine->op != Op::Routine || !std::ranges::all_of(routine->args, suits)) return std::nullopt;
  if (routine->name == "gemm") return Dense::Kind::Gemm;
  if (routine->name == "cholesky") return Dense::Kind::Cholesky;
  if (routine->name == "triangular_solve") return Dense::Kind::TriangularSolve;
  if (routine->name == "cholesky_inverse") return Dense::Kind::CholeskyInverse;
  return std::nullopt;
}

std::optional<std::vector<Node*>> team_sums(Node* map, const std::unordered_set<const Node*>& elsewhere) {
  std::vector<Node*> summed;
  for (ir::BufferUse& use : ir::effects_of(map).buffers) {
    if (!use.accumulated || use.read || use.stored) continue;
    std::erase_if(use.accesses, [&](const Node* site) { return elsewhere.contains(site); });
    const std::vector<Node*> owned = owned_sites(use.accesses, map);
    for (Node* site : use.accesses) {
      if (std::ranges::find(owned, site) != owned.end()) continue;
      const auto varies = [&](const Node* index) { return ir::is_within(index, map); };
      if (std::ranges::any_of(site->indices(), varies) || !ir::in_bounds(use.buffer, site->indices())) {
        return std::nullopt;
      }
      summed.push_back(site);
    }
  }
  return summed;
}

void append(std::vector<Part>& parts, Kind kind, Node* statement) {
  const bool continues = (kind == Kind::Host || kind == Kind::Leader) && !parts.empty() && parts.back().kind == kind;
  if (!continues) parts.push_back({kind});
  parts.back().statements.push_back(statement);
}

std::vector<Part> partition(const ir::Function& function, const Target& target) {
  std::vector<Node*> statements = function.body->nodes;
  std::erase_if(statements, is_planned);
  std::vector<Kind> kinds;
  kinds.reserve(statements.size());
  for (Node* statement : statements) kinds.push_back(first_choice(*function.module, statement, target));
  keep_unplanned_buffers_on_host(statements, kinds);
  std::vector<Part> singles;
  for (size_t k = 0; k < statements.size(); ++k) singles.push_back({kinds[k], {statements[k]}});
  if (target.mixed) choose_float32(*function.module, singles);
  for (size_t k = 0; k < statements.size() && !target.float64; ++k)
    kinds[k] = singles[k].float32 ? kinds[k] : Kind::Host;
  grow_host_segments(*function.module, statements, kinds, target);

  std::vector<Part> parts;
  for (size_t k = 0; k < statements.size(); ++k) {
    const Node* map = target.require_device && kinds[k] == Kind::Host ? map_over_many_rows(statements[k]) : nullptr;
    if (map) {
      throw Error(map->span,
                  "a loop over " + std::to_string(*bound_of(map->args[0])) +
                      " independent rows would stay on the host, because it needs " +
                      (!runs_on_device(*function.module, statements[k])  ? "a function or memory that only the host has"
                       : singles[k].kind == Kind::Host || target.float64 ? "memory whose size is not known in advance"
                                                                         : "float64"));
    }
    append(parts, kinds[k], statements[k]);
    parts.back().float32 = singles[k].float32 && kinds[k] == Kind::Map;
    if (parts.back().why_float64.empty()) parts.back().why_float64 = singles[k].why_float64;
  }
  return parts;
}

}  // namespace stanchion::codegen::gpu
