#include "inference/archive.hpp"

#include "base/error.hpp"

namespace stanchion::inference {

Archive& Archive::transfer(void* field, size_t size) {
  if (size == 0) return *this;
  if (!restoring_) {
    bytes_.append(static_cast<const char*>(field), size);
  } else if (bytes_.copy(static_cast<char*>(field), size, position_) != size) {
    throw Error("a chain's saved state ends too soon");
  }
  position_ += size;
  return *this;
}

Archive& Archive::operator|(std::vector<double>& field) {
  size_t size = field.size();
  *this | size;
  field.resize(size);
  return transfer(field.data(), size * sizeof(double));
}

}  // namespace stanchion::inference
