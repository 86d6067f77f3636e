#include "ranks/link.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <chrono>
#include <thread>
#include <utility>

#include "base/error.hpp"
#include "base/launch.hpp"
#include "base/system.hpp"

namespace stanchion::ranks {

Link::Link() {
  const SharedLibrary library((code_folder() / "libstanchion_mpi.so").string());
  if (!library.loaded()) {
    throw Error(fmt::format(
        "a launcher started several ranks, but Stanchion's MPI component cannot be loaded: {}\nFix: build Stanchion "
        "where MPI's development files are installed, or set STANCHION_MPI=0 if each rank is to run a fit of its own",
        library.error()));
  }
  component_ = static_cast<const mpi::Component*>(library.require(mpi::kSymbol));
  check(component_->open(&place_));
}

void Link::send(int to, std::string_view message) {
  if (!std::in_range<int>(message.size())) throw Error("a message between ranks is larger than 2 GB. Use fewer chains");
  check(component_->send(to, message.data(), static_cast<int>(message.size())));
}

// MPI's own wait would keep a core busy for as long as another rank loads or samples.
void Link::receive(int from, std::string& message) {
  using namespace std::chrono_literals;
  using Clock = std::chrono::steady_clock;
  const Clock::time_point start = Clock::now();
  int size = -1;
  while (check(component_->peek(from, &size)), size < 0) {
    const Clock::duration waited = Clock::now() - start;
    if (waited < 2ms) {
      std::this_thread::yield();
    } else {
      std::this_thread::sleep_for(std::min<Clock::duration>(waited / 32, 20ms));
    }
  }
  message.resize(size);
  check(component_->receive(from, message.data(), size));
}

void Link::close() { check(component_->close()); }

void Link::check(int code) const {
  if (code == 0) return;
  char text[mpi::kTextSize] = {};
  component_->describe(code, text);
  throw Error(fmt::format("MPI failed on rank {}: {}", place_.rank, text));
}

}  // namespace stanchion::ranks
