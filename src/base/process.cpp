#include "base/process.hpp"

namespace stanchion {

std::filesystem::path own_program() { return std::filesystem::canonical("/proc/self/exe"); }

}  // namespace stanchion
