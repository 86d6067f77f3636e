// Turns an inner loop that adds to the same elements in every row, such as beta_adj[k] += r * X[n, k], inside out.
// A group takes a tile of kWorkers rows. The rows leave what the loop needs of them (r) in the group's memory. Then
// each thread takes a k, and adds up the tile's rows for all lanes. The tile of X is read from device memory once.
#pragma once

#include "codegen/gpu/slots.hpp"
#include "codegen/gpu/translator.hpp"
#include "ir/analysis.hpp"

namespace stanchion::codegen::gpu {

class Tile {
 public:
  Tile(Node* map, int64_t real_bytes) : map_(map), real_bytes_(real_bytes), effects_(ir::effects_of(map)) {}

  // Takes over an Accumulate of the map, if it has this form and there is room.
  bool adopt(Node* site);
  bool empty() const { return sites_.empty(); }
  // Chooses the matrices to keep in the group's memory, after the last adopt.
  void choose_staged();
  // Whether a group has room to use each staged tile for so many sets of chains.
  bool can_serve(int sets) const;

  struct Site {
    Node* node = nullptr;
    std::vector<Node*> loops;  // Around it in the map, innermost first.
    // Iteration i leaves its sum at scratch[first + table[i] * groups * Context::sum_size() + group].
    int table = 0;
    int64_t first = 0;
    View sums;
  };
  std::vector<Site>& sites() { return sites_; }

  // Writes the whole loop over the tiles. `write_row` copies the map's body with the translators, one for each set.
  void write(KernelWriter& writer, std::span<Translator> translators, int scratch,
             const std::function<void(Node* row)>& write_row);

 private:
  // A value that rows leave behind: one for each iteration of the loops in which it varies.
  struct Capture {
    std::vector<Node*> loops;
    int64_t first = 0;
  };
  // Data with the row as the first of two indices.
  struct Staged {
    Node* data = nullptr;
    View tile;
    View fetched;  // The thread's share of a tile, on its way there.
  };

  bool varies(const Node* node, Node* loop) const;
  bool is_recomputed(const Node* node, const Site& site) const;
  void for_each_need(const Site& site, const std::function<void(Node*)>& visit) const;
  bool has_row_index(const Node* node) const;

  void fetch(KernelWriter& w, Translator& translator, const Staged& staged, Node* first_row, int64_t first,
             int64_t end) const;
  static void deposit(KernelWriter& w, const Staged& staged, int64_t first, int64_t end);
  void stage(KernelWriter& w, Translator& translator, Node* first_row, bool ahead) const;
  bool load_staged(KernelWriter& w, Translator& translator, Node* node, Node* row_in_tile) const;
  Node* capture_element(KernelWriter& w, Translator& translator, const Capture& capture, Node* row_in_tile,
                        Node* lane) const;
  void for_each_iteration(KernelWriter& w, const Site& site,
                          const std::function<void(Node* iteration, const View& sums)>& body) const;
  void add_row(KernelWriter& w, const Site& site, Node* iteration, Node* first_row, Node* row_in_tile, int lane,
               const View& sums) const;
  void add_rows(KernelWriter& w, const Site& site, Node* first_row, Node* rows) const;

  Node* map_;
  int64_t real_bytes_;
  ir::Effects effects_;
  std::vector<Site> sites_;
  std::unordered_map<const Node*, Capture> captures_;
  int64_t captured_ = 0;
  View captured_values_;
  std::vector<Staged> staged_;
  int64_t staged_bytes_ = 0;
};

// The number of the present iteration of nested loops, with the first running fastest.
Node* slot_of(KernelWriter& writer, Translator& translator, std::span<Node* const> loops);

}  // namespace stanchion::codegen::gpu
