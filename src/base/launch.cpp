#include "base/launch.hpp"

#include <dlfcn.h>
#include <fmt/core.h>
#include <link.h>
#include <sched.h>
#include <unistd.h>

#include <algorithm>
#include <fstream>

#include "base/system.hpp"

namespace stanchion {
namespace {

std::vector<std::string> read_list(const std::string& path) {
  std::ifstream file(path);
  std::vector<std::string> entries;
  for (std::string entry; std::getline(file, entry, '\0');) entries.push_back(entry);
  return entries;
}

}  // namespace

std::vector<std::string> own_arguments() {
  std::vector<std::string> words = read_list("/proc/self/cmdline");
  if (!words.empty()) words.erase(words.begin());
  return words;
}

bool parent_has_variable(std::string_view name) {
  return std::ranges::any_of(read_list(fmt::format("/proc/{}/environ", getppid())),
                             [&](std::string_view entry) { return entry.substr(0, entry.find('=')) == name; });
}

std::vector<int> allowed_cores() {
  cpu_set_t allowed;
  const bool known = sched_getaffinity(0, sizeof allowed, &allowed) == 0;
  std::vector<int> cores;
  for (int core = 0, count = core_count(); std::ssize(cores) < count && core < CPU_SETSIZE; ++core) {
    if (!known || CPU_ISSET(core, &allowed)) cores.push_back(core);
  }
  return cores;
}

std::filesystem::path code_folder() {
  Dl_info symbol;
  link_map* object = nullptr;
  dladdr1(reinterpret_cast<void*>(&allowed_cores), &symbol, reinterpret_cast<void**>(&object), RTLD_DL_LINKMAP);
  return std::filesystem::canonical(*object->l_name ? object->l_name : "/proc/self/exe").parent_path();
}

}  // namespace stanchion
