// How a map that only adds to the target uses the data of each row.
#pragma once

#include <unordered_set>

#include "passes/data_values.hpp"

namespace stanchion::passes {

// What a row adds is linear in some of its data (terms) and in some squares. Each square is of an expression that is
// affine in more of its data (columns). Everything else is plain, and the data that plain code uses are keys.
class RowRoles {
 public:
  RowRoles(Node* loop, const Node* target, const std::vector<DataValue>& facts);

  std::vector<Node*> keys, terms, columns;
  std::unordered_set<const Node*> plain;    // Needed as they are.
  std::unordered_set<const Node*> linear;   // Between the additions to the target and the terms and squares.
  std::unordered_set<const Node*> squares;  // Among the linear ones.
  std::unordered_set<const Node*> affine;   // Between squares and columns; also the buffers and writes of inner sums.

  bool is_row_data(const Node* node) const;

 private:
  bool has_columns(const Node* node);
  bool has_terms(const Node* node);
  bool is_inner_sum(const Node* buffer) const;
  bool only_tests_finiteness(const Node* check) const;
  void mark_linear(Node* node);
  void mark_affine(Node* node);
  void mark_plain(Node* node);

  Node* loop_;
  const std::vector<DataValue>& facts_;
  std::unordered_map<const Node*, std::vector<Node*>> writers_;
  std::unordered_map<const Node*, int> loads_;
  std::unordered_map<const Node*, bool> has_columns_, has_terms_;
};

}  // namespace stanchion::passes
