#include "ranks/job.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <sstream>

#include "base/error_message.hpp"
#include "base/launch.hpp"
#include "base/system.hpp"
#include "ranks/launcher.hpp"
#include "ranks/message.hpp"
#include "ranks/reported.hpp"
#include "ranks/shards.hpp"
#include "run/console.hpp"

namespace stanchion::ranks {
namespace {

void tell(std::string_view line) { run::Console().print(line); }

// Nothing if the ranks have different commands or folders.
std::optional<Group> meet_ranks(Link& link, std::vector<std::string> command) {
  const mpi::Place& place = link.place();
  std::vector<Seat> seats(place.size);
  for (int rank = 0; rank < place.size; ++rank) seats[rank].rank = rank;
  Group everyone(link, seats);
  command.push_back(std::filesystem::current_path().string());
  try {
    everyone.require_same(pack(command), {});
  } catch (const SharedError&) {
    return std::nullopt;
  }
  std::string all =
      pack(everyone.gather(fmt::format("{} {} {}", place.machine, place.host, fmt::join(allowed_cores(), " "))));
  everyone.broadcast(all);
  const std::vector<std::string> texts = unpack(all);
  for (Seat& seat : seats) {
    std::istringstream text(texts[seat.rank]);
    text >> seat.machine >> seat.host;
    for (int core = 0; text >> core;) seat.cores.push_back(core);
  }
  return Group(link, std::move(seats));
}

void sample_on_seats(Group& world, const ChainFit& fit, run::ChainFolder* folder, run::Observer& observer) {
  std::optional<Group> group = world.part(spread_seats(world.seats(), fit.options.chains));
  if (group) sample_chains(*group, fit, folder, observer);
}

// The leader's last broadcast is empty.
void follow(Group& world, bool shard, const ChainFit* chains) {
  if (shard) return serve_shard(world);
  for (std::string order; world.broadcast(order), !order.empty();) {
    run::Observer nobody;
    try {
      sample_on_seats(world, *chains, nullptr, nobody);
    } catch (const SharedError&) {  // The leader reports both.
    } catch (const run::Interrupted&) {
    }
  }
}

// A launcher kills all ranks once one has failed or, after a signal, ended. So none ends until the leader has spoken.
bool lead(Group& world, bool shard, const std::function<void(const Job&)>& command) {
  bool done = false;
  try {
    command(Job(&world, shard));
    done = true;
  } catch (const std::exception& error) {
    tell(message_of(error));
  }
  std::fflush(stdout);
  std::string end;
  world.broadcast(end);
  return done;
}

}  // namespace

std::unique_ptr<run::LoadedModel> Job::load(const run::Inputs& inputs, uint64_t seed, int threads,
                                            run::Observer& observer) const {
  if (world_ && shard_) return load_sharded(*world_, inputs, seed, threads, observer);
  return std::make_unique<run::LoadedModel>(inputs, seed, observer);
}

void Job::sample(const ChainFit& fit, run::ChainFolder& folder, run::Observer& observer) const {
  if (!world_ || shard_) {
    return run::sample(*load(fit.inputs, fit.options.seed, fit.options.threads, observer), fit.options, folder,
                       observer);
  }
  if (world_->size() > fit.options.chains) {
    observer.message(
        run::Topic::kSetup,
        fmt::format("Only {} of the {} ranks can have a chain. More --chains, or --shard, would use them all.",
                    fit.options.chains, world_->size()));
  }
  std::string order = "sample";
  world_->broadcast(order);
  sample_on_seats(*world_, fit, &folder, observer);
}

void run_job(bool shard, const std::function<void(const Job&)>& command, const ChainFit* chains) {
  const std::vector<std::string> arguments = own_arguments();
  const Launch launch = find_launch(arguments);
  if (launch.size <= 1) {
    if (shard) tell("There is one process, so --shard has nothing to split.");
    return command(Job());
  }
  if (!launch.together && !shard) {
    tell(
        fmt::format("This process runs on its own, as the launcher did not start its {} ranks with this command. Set "
                    "STANCHION_MPI=1 if they are to share it, or STANCHION_MPI=0 if not.",
                    launch.size));
    return command(Job());
  }
  Link link;
  if (link.place().size != launch.size) {
    throw Error(
        fmt::format("the launcher started {} ranks, but MPI sees {}. Use the launcher of the MPI that Stanchion "
                    "was built with, or set STANCHION_MPI=0 if each rank is to run a fit of its own",
                    launch.size, link.place().size));
  }
  std::optional<Group> world = meet_ranks(link, arguments);
  if (!world) {
    link.close();
    if (shard) throw Error("--shard needs the same command line and working folder on all ranks");
    return command(Job());
  }
  // A rank that a signal ended would leave the others waiting for it.
  const InterruptGuard guard;
  bool done = true;
  if (world->leads()) {
    if (!shard && !chains)
      tell(fmt::format("Only the first of the {} ranks has work. A method with --shard would use them all.",
                       world->size()));
    done = lead(*world, shard, command);
  } else {
    follow(*world, shard, chains);
  }
  link.close();
  if (!done) throw Reported();
}

}  // namespace stanchion::ranks
