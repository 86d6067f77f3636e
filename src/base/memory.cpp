#include "base/memory.hpp"

#include <fmt/core.h>
#include <sys/resource.h>
#include <sys/sysinfo.h>

#include <algorithm>

#include "base/error.hpp"

namespace stanchion {

void require_memory(double bytes, std::string_view what, SourceSpan span) {
  struct sysinfo machine = {};
  rlimit allowed = {};
  if (sysinfo(&machine) != 0 || getrlimit(RLIMIT_AS, &allowed) != 0) return;
  const double limit = std::min(static_cast<double>(machine.totalram + machine.totalswap) * machine.mem_unit,
                                static_cast<double>(allowed.rlim_cur));
  if (bytes <= limit) return;
  throw Error(span, fmt::format("{} would take {:.1f} GB of memory, and this process can have {:.1f} GB", what,
                                bytes / 1e9, limit / 1e9));
}

}  // namespace stanchion
