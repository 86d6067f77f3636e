// A chain's state as bytes. One function of each class lists its fields, and serves both to save and to restore them.
#pragma once

#include <cstdint>
#include <string>
#include <utility>
#include <vector>

#include "base/random.hpp"

namespace stanchion::inference {

class Archive {
 public:
  Archive() = default;  // To save into.
  explicit Archive(std::string saved) : bytes_(std::move(saved)), restoring_(true) {}

  bool restoring() const { return restoring_; }
  const std::string& bytes() const { return bytes_; }

  // Each throws Error if the saved bytes run out.
  Archive& transfer(void* field, size_t size);
  Archive& operator|(bool& field) { return transfer(&field, sizeof field); }
  Archive& operator|(int& field) { return transfer(&field, sizeof field); }
  Archive& operator|(int64_t& field) { return transfer(&field, sizeof field); }
  Archive& operator|(size_t& field) { return transfer(&field, sizeof field); }
  Archive& operator|(double& field) { return transfer(&field, sizeof field); }
  Archive& operator|(Random& field) { return transfer(&field, sizeof field); }
  Archive& operator|(std::vector<double>& field);

 private:
  std::string bytes_;
  size_t position_ = 0;
  bool restoring_ = false;
};

}  // namespace stanchion::inference
