// Random numbers as pure arithmetic on a key and a counter, which any processor can compute in any order.
#pragma once

#include <array>

#include "ir/builder.hpp"

namespace stanchion::ir {

// The key is an Int of 64 bits, and the counter has four Ints from 0 to 2^32 - 1. The generator is that of Random.
struct RandomPlace {
  Node* key = nullptr;
  std::array<Node*, 4> counter{};
};

Node* random_bits(Builder& b, const RandomPlace& place);
Node* random_uniform(Builder& b, const RandomPlace& place);  // In (0, 1).
Node* random_normal(Builder& b, const RandomPlace& place);

// A key travels to a device as two Reals, which hold its halves exactly.
std::array<double, 2> split_key(uint64_t key);
Node* join_key(Builder& b, Node* low, Node* high);

}  // namespace stanchion::ir
