#include "io/numbers.hpp"

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <cstring>
#include <limits>
#include <new>
#include <span>

#include "base/system.hpp"

namespace stanchion::io {
namespace {

constexpr std::array kPowersOfTen = {1e0, 1e1, 1e2,  1e3,  1e4,  1e5,  1e6,  1e7,
                                     1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14, 1e15};

// Moves a band of the first index at a time, so that reads and writes both use whole cache lines.
template <typename T>
void reverse_indices(const T* from, std::span<const int64_t> dims, std::span<T> to) {
  constexpr int64_t kBand = 64;
  const int64_t rows = dims[0];
  const int64_t row_size = std::ssize(to) / rows;
  std::vector<int64_t> strides(dims.size(), 1);
  for (size_t d = 1; d < dims.size(); ++d) strides[d] = strides[d - 1] * dims[d - 1];
  std::vector<int64_t> index(dims.size());
  for (int64_t first = 0; first < rows; first += kBand) {
    const int64_t last = std::min(first + kBand, rows);
    int64_t target = 0;
    for (int64_t source = 0; source < row_size; ++source) {
      for (int64_t row = first; row < last; ++row) to[target + row] = from[row * row_size + source];
      for (size_t d = dims.size() - 1; d > 0; --d) {
        target += strides[d];
        if (++index[d] < dims[d]) break;
        target -= strides[d] * dims[d];
        index[d] = 0;
      }
    }
  }
}

template <typename T>
std::vector<T> arrange(const void* values, size_t size, std::span<const int64_t> dims, NumberList::Order order) {
  const auto* from = static_cast<const T*>(values);
  std::vector<T> result;
  result.reserve(size + kSpareBytes / sizeof(T));
  prefer_huge_pages(result.data(), size * sizeof(T));
  if (order == NumberList::Order::kFirstIndexFastest || dims.size() < 2 || size == 0) {
    result.assign(from, from + size);
  } else {
    result.resize(size);
    reverse_indices<T>(from, dims, result);
  }
  return result;
}

// Zero or infinity. strtod would know, but it takes its decimal point from the locale.
double beyond_range(std::string_view text) {
  const std::string_view digits = text.substr(0, text.find_first_of("eE"));
  auto power = static_cast<double>(std::min(digits.find('.'), digits.size())) -
               static_cast<double>(digits.find_first_of("123456789"));
  if (digits.size() < text.size()) power += scan_number(text.substr(digits.size() + 1)).value;
  return std::copysign(power > 0 ? std::numeric_limits<double>::infinity() : 0, text.starts_with('-') ? -1 : 1);
}

}  // namespace

Number scan_number(std::string_view text) {
  const char* begin = text.data();
  const char* end = begin + text.size();
  const bool plus = text.starts_with('+');
  if (text.starts_with("+-")) return {};

  // Up to 15 digits and their power of ten are exact in a double, so one division rounds correctly (Clinger 1990).
  const bool minus = text.starts_with('-');
  const char* stop = begin + (plus || minus);
  uint64_t digits = 0;
  const auto take_digits = [&] {
    const char* first = stop;
    while (stop != end && *stop >= '0' && *stop <= '9') digits = 10 * digits + (*stop++ - '0');
    return static_cast<size_t>(stop - first);
  };
  const size_t whole_digits = take_digits();
  const bool has_point = stop != end && *stop == '.';
  stop += has_point;
  const size_t decimals = take_digits();
  if (whole_digits > 0 && whole_digits + decimals < kPowersOfTen.size() &&
      (stop == end || (*stop != 'e' && *stop != 'E'))) {
    const double size = static_cast<double>(static_cast<int64_t>(digits)) / kPowersOfTen[decimals];
    const bool is_int = !has_point && digits <= uint64_t{std::numeric_limits<int32_t>::max()} + minus;
    return {size * (1 - 2 * static_cast<int>(minus)), is_int, static_cast<size_t>(stop - begin)};
  }

  Number number;
  const auto [rest, error] = std::from_chars(begin + plus, end, number.value);
  if (error == std::errc::invalid_argument) return {};
  // from_chars gives no value where the nearest double is zero or infinite.
  if (error == std::errc::result_out_of_range) number.value = beyond_range({begin, rest});
  number.length = rest - begin;
  return number;
}

void NumberList::make_room(const Number& number) {
  const bool widen = is_int_ && !number.is_int;
  const size_t capacity = size_ == capacity_ ? 2 * size_ + 8 : capacity_;
  // Room for reals in any case: pages that are never touched cost nothing.
  void* old = values_.release();
  void* grown = std::realloc(old, capacity * sizeof(double));
  values_.reset(grown ? grown : old);
  if (!grown) throw std::bad_alloc();
  capacity_ = capacity;
  prefer_huge_pages(grown, capacity * sizeof(double));
  if (!widen) return;
  is_int_ = false;
  auto* bytes = static_cast<char*>(grown);
  for (size_t i = size_; i-- > 0;) {
    int32_t whole = 0;
    std::memcpy(&whole, bytes + i * sizeof whole, sizeof whole);
    const double real = whole;
    std::memcpy(bytes + i * sizeof real, &real, sizeof real);
  }
}

Array NumberList::release(std::vector<int64_t> dims, Order order) {
  Array array;
  array.dims = std::move(dims);
  array.is_int = is_int_;
  if (is_int_) {
    array.ints = arrange<int32_t>(values_.get(), size_, array.dims, order);
  } else {
    array.reals = arrange<double>(values_.get(), size_, array.dims, order);
  }
  *this = NumberList();
  return array;
}

}  // namespace stanchion::io
