#include "base/process.hpp"

#include <dlfcn.h>
#include <link.h>

namespace stanchion {

std::filesystem::path own_program() { return std::filesystem::canonical("/proc/self/exe"); }

std::filesystem::path own_code_file() {
  static const char kInside = 0;
  Dl_info info = {};
  link_map* object = nullptr;
  dladdr1(&kInside, &info, reinterpret_cast<void**>(&object), RTLD_DL_LINKMAP);
  return *object->l_name ? std::filesystem::canonical(object->l_name) : own_program();
}

}  // namespace stanchion
