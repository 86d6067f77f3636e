#include "base/debug.hpp"

#include "base/system.hpp"

namespace stanchion {

bool dump_requested(std::string_view word) {
  const std::string list = "," + environment("STANCHION_DUMP").value_or("") + ",";
  return list.find("," + std::string(word) + ",") != std::string::npos;
}

}  // namespace stanchion
