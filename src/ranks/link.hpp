// Messages between ranks, through the MPI component.
#pragma once

#include <string>
#include <string_view>

#include "mpi/component.hpp"

namespace stanchion::ranks {

// For one thread at a time, and once in a process. Everything throws Error if MPI fails.
class Link {
 public:
  // Returns when all ranks have come this far. Throws Error if the component cannot be loaded.
  Link();

  const mpi::Place& place() const { return place_; }

  void send(int to, std::string_view message);
  // Sleeps, if the wait is long.
  void receive(int from, std::string& message);
  // Must be called by all ranks, or else by none that goes on to end with status 0.
  void close();

 private:
  void check(int code) const;

  const mpi::Component* component_ = nullptr;
  mpi::Place place_;
};

}  // namespace stanchion::ranks
