#include "codegen/gpu/team.hpp"

#include <algorithm>

namespace stanchion::codegen::gpu {
namespace {

void write_leader(KernelWriter& w, Translator& translator, std::span<Node* const> statements) {
  w.b.branch(w.below(w.worker, 1), [&] {
    translator.import(statements);
    translator.open_status();
    for (Node* statement : statements) {
      translator.clone(statement);
      const auto passed_on = statement->is_buffer() ? std::nullopt : translator.view_of(statement);
      if (passed_on) w.store(*passed_on, w.integer(0), translator(statement));
    }
    translator.close_status();
  });
  w.barrier();
}

void write_shared_map(KernelWriter& w, Translator& translator, Node* map, std::span<Node* const> summed) {
  // Sites that add to the same element share a sum.
  std::vector<Node*> targets;
  std::unordered_map<const Node*, int64_t> sum_of;
  for (Node* site : summed) {
    const auto same = std::ranges::find_if(targets, [&](const Node* other) {
      return other->buffer() == site->buffer() && std::ranges::equal(other->indices(), site->indices());
    });
    sum_of[site] = same - targets.begin();
    if (same == targets.end()) targets.push_back(site);
  }
  const View sums = w.zeroed_sums(std::ssize(targets));
  translator.intercept = [&, outer = translator.intercept](Node* node) {
    const auto found = sum_of.find(node);
    if (found == sum_of.end()) return outer && outer(node);
    w.accumulate(sums, w.integer(found->second), translator(node->value()));
    return true;
  };
  translator.import({&map, 1});
  translator.open_status();
  w.stride_loop(w.worker, kWorkers, translator.count_of(map), [&](Node* index) {
    translator.bind(map, index);
    translator.clone(*map->blocks[0]);
  });
  translator.close_status();
  if (targets.empty()) w.barrier();
  // One at a time, as two targets may turn out to be the same element.
  for (int64_t k = 0; k < std::ssize(targets); ++k) {
    w.sum_over_workers(w.slice(sums, w.integer(k)), 1, [&](Node*, Sum sum) {
      w.add_sum(translator.view_of(targets[k]->buffer()).value(), translator.element_of(targets[k]), sum);
    });
  }
}

}  // namespace

void write_team(KernelWriter& writer, std::span<const Part> parts, const std::function<void(Translator&)>& prepare,
                const std::unordered_set<const Node*>& elsewhere) {
  for (const Part& part : parts) {
    Translator translator(writer, writer.lane);
    prepare(translator);
    if (part.kind == Part::Kind::Leader) {
      write_leader(writer, translator, part.statements);
    } else {
      write_shared_map(writer, translator, part.statements[0], team_sums(part.statements[0], elsewhere).value());
    }
  }
}

void add_team_kernel(Context& context, std::span<const Part> parts) {
  std::vector<Node*> statements;
  for (const Part& part : parts) statements.insert(statements.end(), part.statements.begin(), part.statements.end());
  const LargeArrays arrays(statements);
  Scratch scratch;
  scratch.reserve(arrays.size * kWorkers);
  scratch.commit(context);

  KernelWriter w(context, 1);
  write_team(w, parts, [&](Translator& translator) {
    if (arrays.size > 0) translator.bind_arrays(arrays, w.slice(w.storage(scratch.storage), w.worker, kWorkers));
  });
  w.finish("scalars and short loops");
}

}  // namespace stanchion::codegen::gpu
