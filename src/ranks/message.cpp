#include "ranks/message.hpp"

#include <cstring>

namespace stanchion::ranks {

std::string pack(const std::vector<std::string>& fields) {
  std::string message;
  for (const std::string& field : fields) {
    const size_t size = field.size();
    message.append(reinterpret_cast<const char*>(&size), sizeof size).append(field);
  }
  return message;
}

std::vector<std::string> unpack(std::string_view message) {
  std::vector<std::string> fields;
  for (size_t size = 0; message.size() >= sizeof size; message.remove_prefix(sizeof size + fields.back().size())) {
    std::memcpy(&size, message.data(), sizeof size);
    fields.emplace_back(message.substr(sizeof size, size));
  }
  return fields;
}

}  // namespace stanchion::ranks
