#include "codegen/gpu/map_kernel.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "codegen/gpu/sums.hpp"
#include "codegen/gpu/team.hpp"
#include "codegen/gpu/tile.hpp"

namespace stanchion::codegen::gpu {
namespace {

constexpr int64_t kLargestInRegisters = 16;
constexpr int64_t kMostRegisters = 48;
constexpr int64_t kMostSlots = int64_t{1} << 28;
constexpr int64_t kWorkerMemory = int64_t{1} << 23;  // For all workers of a chain together.
constexpr int kMostSets = 4;
constexpr int64_t kRowsThatFillDevice = 16384;

// Where an Accumulate puts a term for an element that other rows add to as well. There are no atomics.
struct Route {
  enum class Kind : uint8_t {
    Register,  // The thread's own sum, at `first` plus the element.
    Single,    // The same for one element, at `first`.
    Copy,      // The worker's copy of the buffer in scratch memory, at `first` among its others.
    Slot,      // A place of its own in scratch memory, at `first` plus its entry in `table`.
  };
  Kind kind = Kind::Register;
  int64_t first = 0;
  int table = 0;
};

class MapKernel {
 public:
  MapKernel(Context& context, Node* map)
      : context_(context),
        map_(map),
        rows_(bound_of(map->args[0]).value()),
        arrays_({&map, 1}),
        tile_(map, context.real_bytes()) {}

  void add() {
    find_shared_sites();
    plan_wide_rows();
    for (Node* site : shared_sites_) route(site);
    tile_.choose_staged();
    choose_groups();
    const Rounds rounds = plan_rounds(context_, reserve_scratch(), scratch_);
    scratch_.commit(context_);
    if (needs_zeros_) context_.plan.steps.emplace_back(Transfer{Transfer::Kind::Clear, scratch_.storage});
    const int sets = choose_sets();
    write(sets);
    if (sets > 1) {
      write(1);
      std::get<Kernel>(context_.plan.steps.back()).sets_of_other = sets;
    }
    add_sum_kernels(context_, rounds, scratch_);
  }

 private:
  int64_t workers() const { return int64_t{groups_} * kWorkers; }
  // The Reals of a sum from each group or worker. The values come first, and then any rests.
  int64_t group_parts() const { return groups_ * context_.sum_size(); }
  int64_t worker_parts() const { return workers() * context_.sum_size(); }

  Place place_of(const Node* buffer, int64_t element) const {
    const Place place = context_.layout.at(buffer);
    return {place.storage, place.offset + element};
  }

  std::vector<Node*> slot_loops(const Node* site) const {
    std::vector<Node*> loops = loops_around(site, map_);
    loops.insert(loops.begin(), map_);
    return loops;
  }

  void find_shared_sites() {
    for (const ir::BufferUse& use : ir::effects_of(map_).buffers) {
      if (!use.accumulated || use.read || use.stored) continue;
      const std::vector<Node*> owned = owned_sites(use.accesses, map_);
      for (Node* site : use.accesses) {
        if (std::ranges::find(owned, site) == owned.end()) shared_sites_.push_back(site);
      }
    }
  }

  // Few rows with long inner maps, as in a matrix that is built column by column, get a group each.
  void plan_wide_rows() {
    if (rows_ >= kRowsThatFillDevice || map_->args[0]->op != Op::Const) return;
    const std::unordered_set<const Node*> elsewhere(shared_sites_.begin(), shared_sites_.end());
    std::vector<Part> parts;
    double shared_work = 0;
    double leader_work = 0;
    for (Node* statement : map_->blocks[0]->nodes) {
      if (statement->is_buffer()) continue;
      const bool shared = is_map(statement) &&
                          bound_of(statement->args[0]) >= std::max<int64_t>(kWorkers, rows_ / 16) &&
                          team_sums(statement, elsewhere);
      (shared ? shared_work : leader_work) += ir::estimate_work(context_.module, statement);
      append(parts, shared ? Part::Kind::Team : Part::Kind::Leader, statement);
    }
    if (shared_work <= 2 * leader_work) return;
    wide_parts_ = std::move(parts);
    for (const Part& part : wide_parts_) {
      for (Node* input : inputs_of(part.statements)) {
        if (input == map_ || input->parent != map_->blocks[0] || std::ranges::count(frame_, input) > 0) continue;
        frame_.push_back(input);
        frame_size_ += frame_elements(input);
      }
    }
  }

  static int64_t frame_elements(const Node* node) {
    return node->is_buffer() ? std::max<int64_t>(capacity_of(node).value(), 1) : 1;
  }

  void route(Node* site) {
    Node* buffer = site->buffer();
    const int64_t size = capacity_of(buffer).value();
    if (size == 0) {
      routes_[site] = {Route::Kind::Single, register_for({})};
    } else if (const auto element = constant_element(site); element && !whole_in_registers_.contains(buffer)) {
      routes_[site] = {Route::Kind::Single, register_for(place_of(buffer, *element))};
    } else if (whole_in_registers_.contains(buffer) ||
               (size <= kLargestInRegisters && std::ssize(registers_) + size <= kMostRegisters)) {
      const auto [entry, added] = whole_in_registers_.try_emplace(buffer, std::ssize(registers_));
      for (int64_t k = 0; added && k < size; ++k) registers_.emplace_back(place_of(buffer, k));
      routes_[site] = {Route::Kind::Register, entry->second};
    } else if (wide_parts_.empty() && tile_.adopt(site)) {
      return;
    } else if (const int64_t slots = slot_count(slot_loops(site)).value_or(kMostSlots);
               slots < kMostSlots - slots_ && std::ranges::all_of(site->indices(), is_static)) {
      slots_ += slots;
      routes_[site] = {Route::Kind::Slot};
    } else {
      auto copy = std::ranges::find(copies_, buffer, &std::pair<Node*, int64_t>::first);
      if (copy == copies_.end()) copy = copies_.emplace(copy, buffer, std::exchange(copied_, copied_ + size));
      routes_[site] = {Route::Kind::Copy, copy->second};
    }
  }

  int64_t register_for(std::optional<Place> target) {
    const auto same = std::ranges::find(registers_, target);
    if (same != registers_.end()) return same - registers_.begin();
    registers_.push_back(target);
    return std::ssize(registers_) - 1;
  }

  void choose_groups() {
    const int64_t useful = wide_parts_.empty() ? ceil_div(rows_, kWorkers) : rows_;
    const int64_t affordable = kWorkerMemory / (kWorkers * (copied_ + arrays_.size) + frame_size_ + 1);
    groups_ = static_cast<int>(std::max<int64_t>(1, std::min({context_.target.most_groups(), useful, affordable})));
  }

  // In a large batch, a tile of the data serves several sets of chains, if a thread can hold a row of each at once.
  int choose_sets() const {
    bool has_arrays = false;
    ir::walk(map_, [&](const Node* node) { has_arrays = has_arrays || (node->op == Op::Alloc && node->rank() > 0); });
    int sets = has_arrays ? 1 : kMostSets;
    while (sets > 1 && (context_.plan.chains % (sets * kMaxLanes) != 0 || !tile_.can_serve(sets) ||
                        sets * std::ssize(registers_) > kLargestInRegisters)) {
      sets /= 2;
    }
    return sets;
  }

  // Whether some run of the map may skip some of the site's slots.
  bool may_skip(const Node* site) const {
    std::vector<Node*> constructs = constructs_around(site, map_);
    constructs.push_back(map_);
    return std::ranges::any_of(constructs, [](const Node* construct) {
      return construct->op == Op::If || construct->args.size() > 1 || construct->args[0]->op != Op::Const;
    });
  }

  std::vector<Segment> reserve_scratch() {
    std::vector<Segment> segments;
    // Returns the table of positions, and where in scratch memory they start. Each slot has `width` elements.
    const auto reserve_slots = [&](const Node* site, std::span<Node* const> loops, int64_t width) {
      SortedSlots sorted = sort_slots(context_.module, site, loops);
      const int64_t first = scratch_.reserve(std::ssize(sorted.positions) * width);
      for (int64_t k = 0; k + 1 < std::ssize(sorted.starts); ++k) {
        if (sorted.starts[k] == sorted.starts[k + 1]) continue;
        segments.push_back(
            {place_of(site->buffer(), k), first + sorted.starts[k] * width, first + sorted.starts[k + 1] * width});
      }
      return std::pair{context_.plan.add_table("positions", std::move(sorted.positions)), first};
    };
    const auto add_even = [&](Place target, int64_t first, int64_t k, int64_t length) {
      segments.push_back({target, first + k * length, first + (k + 1) * length});
    };

    first_partial_ = scratch_.reserve(std::ssize(registers_) * group_parts());
    for (int64_t k = 0; k < std::ssize(registers_); ++k) {
      if (registers_[k]) add_even(*registers_[k], first_partial_, k, group_parts());
    }
    first_copy_ = scratch_.reserve(copied_ * worker_parts());
    for (const auto& [buffer, first] : copies_) {
      for (int64_t k = 0; k < capacity_of(buffer); ++k)
        add_even(place_of(buffer, k), first_copy_, first + k, worker_parts());
      needs_zeros_ = true;
    }
    for (Tile::Site& site : tile_.sites())
      std::tie(site.table, site.first) = reserve_slots(site.node, site.loops, group_parts());
    for (const Node* site : shared_sites_) {
      const auto route = routes_.find(site);
      if (route == routes_.end() || route->second.kind != Route::Kind::Slot) continue;
      std::tie(route->second.table, route->second.first) = reserve_slots(site, slot_loops(site), 1);
      needs_zeros_ = needs_zeros_ || may_skip(site);
    }
    first_array_ = scratch_.reserve(arrays_.size * workers());
    first_frame_ = scratch_.reserve(frame_size_ * groups_);
    needs_zeros_ = needs_zeros_ && scratch_.size > 0;
    return segments;
  }

  View worker_memory(KernelWriter& w, int64_t first, bool sums) const {
    Node* own = w.b.add(w.b.add(w.times(w.group, kWorkers), w.worker), first);
    return w.slice(w.as_sums(w.storage(scratch_.storage), sums ? workers() : 0), own,
                   sums ? worker_parts() : workers());
  }

  // Whether the element would still be unknown with the row's loops unrolled.
  bool is_chosen_by_row(const Node* site) const {
    return std::ranges::any_of(site->indices(),
                               [&](const Node* index) { return !is_static(index) || ir::depends_on(index, map_); });
  }

  bool write_site(KernelWriter& w, Translator& translator, Node* site) const {
    const auto found = routes_.find(site);
    if (found == routes_.end()) return false;
    const Route& route = found->second;
    Node* value = translator(site->value());
    if (route.kind == Route::Kind::Slot) {
      Node* position = w.load(w.storage(route.table), slot_of(w, translator, slot_loops(site)), Type::Int);
      w.store(w.storage(scratch_.storage), w.b.add(position, route.first), value);
    } else if (route.kind == Route::Kind::Register && is_chosen_by_row(site)) {
      // An index that is not a constant would move all of the thread's sums from registers to memory.
      Node* element = translator.element_of(site);
      for (int64_t k = 0; k < capacity_of(site->buffer()); ++k) {
        Node* term = w.b.select(w.b.op(Op::Eq, {element, w.integer(k)}), value, w.b.real(0));
        w.accumulate(register_sums_[w.set], w.integer(route.first + k), term);
      }
    } else {
      Node* element = route.kind == Route::Kind::Single ? w.integer(0) : translator.element_of(site);
      const View sums = route.kind == Route::Kind::Copy ? worker_memory(w, first_copy_, true) : register_sums_[w.set];
      w.accumulate(sums, w.b.add(element, route.first), value);
    }
    return true;
  }

  void prepare(KernelWriter& w, Translator& translator) const {
    if (arrays_.size > 0) translator.bind_arrays(arrays_, worker_memory(w, first_array_, false));
    translator.intercept = [&](Node* node) { return write_site(w, translator, node); };
  }

  void write_rows(KernelWriter& w) {
    std::vector<Translator> translators(w.sets, Translator(w, w.lane));
    w.for_each_set([&] {
      prepare(w, translators[w.set]);
      translators[w.set].import({&map_, 1});
      translators[w.set].open_status();
    });
    const auto write_row = [&](Node* row) {
      for (Translator& translator : translators) translator.bind(map_, row);
      clone_for_sets(w, translators, *map_->blocks[0]);
    };
    if (tile_.empty()) {
      w.stride_loop(w.b.add(w.times(w.group, kWorkers), w.worker), workers(), translators[0].count_of(map_), write_row);
    } else {
      tile_.write(w, translators, scratch_.storage, write_row);
    }
    w.for_each_set([&] { translators[w.set].close_status(); });
  }

  void write_wide_rows(KernelWriter& w) const {
    w.way = w.worker;
    const std::unordered_set<const Node*> elsewhere(shared_sites_.begin(), shared_sites_.end());
    w.stride_loop(w.group, groups_, w.integer(rows_), [&](Node* row) {
      const auto prepare_part = [&](Translator& translator) {
        prepare(w, translator);
        translator.bind(map_, row);
        int64_t first = first_frame_;
        for (const Node* node : frame_) {
          translator.bind_view(node,
                               w.slice(w.storage(scratch_.storage), w.b.add(w.times(w.group, frame_size_), first)));
          first += frame_elements(node);
        }
      };
      write_team(w, wide_parts_, prepare_part, elsewhere);
    });
  }

  void write(int sets) {
    KernelWriter w(context_, groups_, sets);
    register_sums_.clear();
    w.for_each_set([&] { register_sums_.push_back(w.zeroed_sums(std::ssize(registers_))); });
    wide_parts_.empty() ? write_rows(w) : write_wide_rows(w);
    w.for_each_set([&] {
      w.sum_over_workers(register_sums_[w.set], std::ssize(registers_), [&](Node* k, Sum sum) {
        w.store_sum(w.as_sums(w.storage(scratch_.storage), groups_),
                    w.b.add(w.b.add(w.times(k, group_parts()), w.group), first_partial_), sum);
      });
    });
    const std::string tiles = sets == 1 ? " in tiles" : fmt::format(" in tiles that {} chains share", sets * w.lanes);
    w.finish(fmt::format("{} rows{}", rows_,
                         !wide_parts_.empty() ? ", a group each"
                         : !tile_.empty()     ? tiles
                                              : ""),
             ir::estimate_work(context_.module, map_));
  }

  Context& context_;
  Node* map_;
  int64_t rows_;
  int groups_ = 1;
  LargeArrays arrays_;

  std::vector<Node*> shared_sites_;
  std::unordered_map<const Node*, Route> routes_;  // For those that the tile does not take.
  Tile tile_;
  std::vector<std::optional<Place>> registers_;  // The target of each.
  std::unordered_map<const Node*, int64_t> whole_in_registers_;
  std::vector<View> register_sums_;  // For each set.
  std::vector<std::pair<Node*, int64_t>> copies_;
  int64_t copied_ = 0;
  int64_t slots_ = 0;

  std::vector<Part> wide_parts_;  // Empty unless each row has a group.
  std::vector<Node*> frame_;      // What those parts pass to each other.
  int64_t frame_size_ = 0;

  Scratch scratch_;
  bool needs_zeros_ = false;
  int64_t first_partial_ = 0;
  int64_t first_copy_ = 0;
  int64_t first_array_ = 0;
  int64_t first_frame_ = 0;
};

}  // namespace

void add_map_kernel(Context& context, Node* map) { MapKernel(context, map).add(); }

}  // namespace stanchion::codegen::gpu
