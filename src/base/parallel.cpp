#include "base/parallel.hpp"

#include <atomic>
#include <exception>
#include <thread>
#include <utility>
#include <vector>

namespace stanchion {

void run_tasks(size_t count, int threads, const std::function<void(size_t index, int worker)>& task) {
  std::atomic<size_t> next = 0;
  std::atomic<bool> failed = false;
  std::exception_ptr failure;
  const auto work = [&](int worker) {
    try {
      for (size_t index = next++; index < count && !failed; index = next++) task(index, worker);
    } catch (...) {
      if (!failed.exchange(true)) failure = std::current_exception();
    }
  };
  {
    std::vector<std::jthread> others;
    for (int worker = 1; worker < threads && std::cmp_less(worker, count); ++worker) others.emplace_back(work, worker);
    work(0);
  }
  if (failure) std::rethrow_exception(failure);
}

}  // namespace stanchion
