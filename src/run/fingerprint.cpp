#include "run/fingerprint.hpp"

#include <xxhash.h>

#include <span>

namespace stanchion::run {

uint64_t fingerprint(std::string_view bytes, uint64_t before) {
  return XXH3_64bits_withSeed(bytes.data(), bytes.size(), before);
}

uint64_t fingerprint(const io::Data& data, uint64_t before) {
  const auto add = [&](const auto& values) {
    before = XXH3_64bits_withSeed(values.data(), std::span(values).size_bytes(), before);
  };
  for (const auto& [name, array] : data) {
    add(name);
    add(array.dims);
    add(array.ints);
    add(array.reals);
  }
  return before;
}

uint64_t fingerprint(const stan::Program& program) {
  uint64_t result = 0;
  for (const auto& file : program.files) result = fingerprint(file->text, result);
  return result;
}

}  // namespace stanchion::run
