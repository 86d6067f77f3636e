// Independent tasks on threads.
#pragma once

#include <cstddef>
#include <functional>

namespace stanchion {

// Calls task(index, worker) for each index below `count`, in order, on at most `threads` threads including this one.
// No two calls at once have the same worker, which is below `threads`. Once a task throws no more are started, and the
// first exception is rethrown when the running ones end.
void run_tasks(size_t count, int threads, const std::function<void(size_t index, int worker)>& task);

}  // namespace stanchion
