// The variables of a data or initial-value file, as plain values.
#pragma once

#include <cstdint>
#include <filesystem>
#include <map>
#include <string>
#include <vector>

namespace stanchion::io {

struct Array {
  // An empty JSON list hides the sizes inside it, so `[]` has dims {0} whatever was declared.
  std::vector<int64_t> dims;
  // The first index runs fastest. Exactly one of the two is used.
  std::vector<int32_t> ints;
  std::vector<double> reals;
  bool is_int = false;  // Every value was written as a whole number that fits 32 bits.
  // If not empty, the entry is no array of numbers. Files often carry such extras, so this is an error only where the
  // program uses the variable: throw Error(problem). It names the file, the place and the variable.
  std::string problem;
};

// A tuple's members stand under "name.1", "name.2", ..., each with the dimensions of the arrays around the tuple first.
// A complex number is a last dimension of size 2.
using Data = std::map<std::string, Array, std::less<>>;

// The capacity that each vector has beyond its size, so that padding it for SIMD loads does not copy it.
constexpr size_t kSpareBytes = 128;

// Reads Stan JSON, or R dump from a file whose name ends in .R, .rdump or .dump.
Data read_data(const std::filesystem::path& path);

// Reads a JSON list of equally long lists of numbers.
std::vector<std::vector<double>> read_rows(const std::filesystem::path& path);

}  // namespace stanchion::io
