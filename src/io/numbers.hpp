// Numbers from text, gathered into arrays.
#pragma once

#include <cstdint>
#include <cstdlib>
#include <memory>
#include <string_view>
#include <vector>

#include "io/data.hpp"

namespace stanchion::io {

struct Number {
  double value = 0;
  bool is_int = false;  // Written as a whole number that fits 32 bits.
  size_t length = 0;    // Of its text; 0 if there is no number.
};

// The number that `text` starts with, correctly rounded. Takes inf, infinity and nan in any case.
Number scan_number(std::string_view text);

// Holds integers until the first real arrives.
class NumberList {
 public:
  void push(const Number& number) {
    if (size_ == capacity_ || (is_int_ && !number.is_int)) make_room(number);
    if (is_int_) {
      static_cast<int32_t*>(values_.get())[size_++] = static_cast<int32_t>(number.value);
    } else {
      static_cast<double*>(values_.get())[size_++] = number.value;
    }
  }
  size_t size() const { return size_; }

  // Empties the list into an array. The product of `dims` must be size().
  enum class Order { kFirstIndexFastest, kLastIndexFastest };
  Array release(std::vector<int64_t> dims, Order order);

 private:
  void make_room(const Number& number);

  // realloc moves a large block by remapping it, where a growing vector would copy it and briefly hold it twice.
  std::unique_ptr<void, void (*)(void*)> values_{nullptr, std::free};
  size_t size_ = 0;
  size_t capacity_ = 0;
  bool is_int_ = true;
};

}  // namespace stanchion::io
