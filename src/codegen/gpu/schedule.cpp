#include <algorithm>
#include <bit>
#include <set>

#include "codegen/gpu/dense.hpp"
#include "codegen/gpu/flatten.hpp"
#include "codegen/gpu/float32_map.hpp"
#include "codegen/gpu/host_segment.hpp"
#include "codegen/gpu/map_kernel.hpp"
#include "codegen/gpu/plan.hpp"
#include "codegen/gpu/team.hpp"
#include "ir/analysis.hpp"

namespace stanchion::codegen::gpu {
namespace {

using Kind = Part::Kind;

// OpenCL promises room for 128 pointers among a kernel's arguments.
constexpr size_t kMostArguments = 96;

// The storages that some parts use, and those among them that they may change.
struct Footprint {
  std::set<int> used;
  std::set<int> written;

  void add(const Layout& layout, const Part& part, int status) {
    const auto note = [&](const Node* node, bool writes) {
      const auto found = layout.find(node);
      if (found == layout.end() || node->op == Op::Data) return;
      used.insert(found->second.storage);
      if (writes) written.insert(found->second.storage);
    };
    for (const Node* input : inputs_of(part.statements)) note(input, false);
    for (Node* statement : part.statements) {
      note(statement, true);
      for (const ir::BufferUse& use : ir::effects_of(statement).buffers) note(use.buffer, use.written());
    }
    used.insert(status);
    written.insert(status);
  }
};

// Knows which side has the present contents of each storage, and adds the transfers.
class Residence {
 public:
  explicit Residence(Plan& plan) : plan_(plan), only_on_{{kPoint, Side::Host}}, zeros_{kOutput, plan.status} {}

  enum class Side : uint8_t { Host, Device };

  void prepare(Side side, const Footprint& footprint) {
    for (const int storage : footprint.used) {
      if (zeros_.erase(storage) > 0) {
        if (side == Side::Device) plan_.steps.emplace_back(Transfer{Transfer::Kind::Clear, storage});
        only_on_[storage] = side;
      }
      const auto found = only_on_.find(storage);
      if (found == only_on_.end() || found->second == side) continue;
      plan_.steps.emplace_back(
          Transfer{side == Side::Host ? Transfer::Kind::Download : Transfer::Kind::Upload, storage});
      only_on_.erase(found);
    }
    for (const int storage : footprint.written) only_on_[storage] = side;
  }

 private:
  Plan& plan_;
  std::map<int, Side> only_on_;
  std::set<int> zeros_;  // Until their first use.
};

// Whether the part may fail in a way that leaves later code with values it cannot rely on.
bool may_stop(const Part& part) {
  bool stops = false;
  for (Node* statement : part.statements) {
    ir::walk(statement, [&](const Node* node) {
      const bool fatal = node->op == Op::Check && node->number == static_cast<int64_t>(ir::CheckKind::Fatal);
      stops = stops || fatal;
    });
  }
  // The host does not run a segment for a chain that has been rejected.
  return stops || part.kind == Kind::Host;
}

Dense make_dense(const Layout& layout, const Node* routine) {
  Dense dense{dense_kind(routine).value(), routine->name};
  dense.span = routine->span;
  for (const Node* operand : routine->args) {
    if (!operand->is_buffer()) {
      dense.flags.push_back(is_set(operand));
      continue;
    }
    const auto dim = [&](int d) { return static_cast<int>(matrix_length(operand, d)); };
    const Place place = layout.at(operand);
    dense.operands.push_back({place.storage, place.offset, dim(0), dim(1)});
  }
  return dense;
}

void add_dense(Context& context, Dense routine) {
  if (!context.target.dense) return add_dense_kernels(context, routine);
  context.plan.steps.emplace_back(std::move(routine));
}

void note_map(std::span<Step> steps, const Node* map) {
  for (Step& step : steps) {
    auto* kernel = std::get_if<Kernel>(&step);
    if (!kernel || kernel->work == 0) continue;
    kernel->rows = bound_of(map->args[0]).value();
    kernel->map = map->id;
  }
}

// The parts from the first that make one step.
std::span<const Part> next_run(std::span<const Part> parts) {
  const auto in_team = [](const Part& part) { return part.kind == Kind::Leader || part.kind == Kind::Team; };
  std::set<const Node*> buffers;
  size_t count = 0;
  for (; count < parts.size() && in_team(parts[count]) && buffers.size() < kMostArguments; ++count) {
    for (const Node* input : inputs_of(parts[count].statements)) {
      if (input->is_buffer() && input->op != Op::Argument && input->rank() > 0) buffers.insert(input);
    }
  }
  return parts.first(std::max<size_t>(count, 1));
}

}  // namespace

Plan schedule(const ir::Function& gradient, Sizes sizes, const Target& target) {
  Plan plan;
  plan.lanes = std::min(static_cast<int>(std::bit_ceil(static_cast<unsigned>(target.chains))), kMaxLanes);
  plan.chains = static_cast<int>(ceil_div(target.chains, plan.lanes)) * plan.lanes;
  const ir::Function function = flatten(gradient, target);
  const std::vector<Part> parts = partition(function, target);
  const Layout layout = lay_out(function, parts, sizes, plan);
  Context context{*function.module, target, plan, layout};
  Residence residence(plan);

  for (std::span<const Part> rest = parts; !rest.empty();) {
    const std::span<const Part> run = next_run(rest);
    rest = rest.subspan(run.size());
    Footprint footprint;
    for (const Part& part : run) {
      footprint.add(layout, part, plan.status);
      context.guarded = context.guarded || may_stop(part);
    }
    const Part& first = run[0];
    residence.prepare(first.kind == Kind::Host ? Residence::Side::Host : Residence::Side::Device, footprint);
    const size_t earlier = plan.steps.size();
    switch (first.kind) {
      case Kind::Host: plan.steps.emplace_back(make_host_segment(context, first.statements)); break;
      case Kind::Map: (first.float32 ? add_float32_map : add_map_kernel)(context, first.statements[0]); break;
      case Kind::Dense: add_dense(context, make_dense(layout, first.statements[0])); break;
      default: add_team_kernel(context, run);
    }
    if (first.kind == Kind::Map) note_map(std::span(plan.steps).subspan(earlier), first.statements[0]);
  }
  residence.prepare(Residence::Side::Host, {.used = {kOutput, plan.status}});
  return plan;
}

}  // namespace stanchion::codegen::gpu
