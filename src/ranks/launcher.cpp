#include "ranks/launcher.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <charconv>

#include "base/error.hpp"
#include "base/launch.hpp"
#include "base/system.hpp"

namespace stanchion::ranks {
namespace {

struct Variables {
  const char* rank;
  const char* size;
};

// Open MPI's mpirun; MPICH's, Intel's and srun --mpi=pmi2; srun --mpi=pmix.
constexpr Variables kLaunchers[] = {
    {"OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE"}, {"PMI_RANK", "PMI_SIZE"}, {"PMIX_RANK", "SLURM_STEP_NUM_TASKS"}};

// Open MPI shows what it was told to run. For the others, a process is taken at its word if it is the rank itself,
// and not a child that inherited the variables.
bool is_launched_command(const Variables& launcher, std::span<const std::string> arguments) {
  if (!environment("OMPI_COMMAND")) return !parent_has_variable(launcher.rank);
  const std::string launched = ' ' + environment("OMPI_ARGV").value_or("");
  return environment("OMPI_NUM_APP_CTX") == "1" && launched.ends_with(fmt::format(" {}", fmt::join(arguments, " ")));
}

}  // namespace

Launch find_launch(std::span<const std::string> arguments) {
  const std::optional<std::string> setting = environment("STANCHION_MPI");
  if (setting && setting != "0" && setting != "1")
    throw Error(fmt::format("STANCHION_MPI is '{}', but must be 0 or 1", *setting));
  const auto is_set = [](const Variables& names) { return environment(names.rank) && environment(names.size); };
  const auto* launcher = std::ranges::find_if(kLaunchers, is_set);
  if (launcher == std::end(kLaunchers) || setting == "0") return {};
  Launch launch{.together = setting == "1" || is_launched_command(*launcher, arguments)};
  const std::string size = *environment(launcher->size);
  std::from_chars(size.data(), size.data() + size.size(), launch.size);
  launch.is_first = environment(launcher->rank) == "0";
  return launch;
}

}  // namespace stanchion::ranks
