// What a Device needs of the CPU or of a driver. Commands run in order.
#pragma once

#include <array>
#include <functional>
#include <memory>
#include <span>
#include <string>

#include "codegen/kernel/kernel.hpp"

namespace stanchion::sparse {

using codegen::kernel::Kernel;
using codegen::kernel::Type;

struct Argument {
  uint64_t bits = 0;   // Of a number, or of the memory's handle.
  int32_t offset = 0;  // In elements.
  Type type = Type::Int;
  bool array = false;
};

struct Launch {
  static constexpr size_t kMostArguments = 40;

  void* kernel = nullptr;
  int groups = 0;
  size_t count = 0;
  std::array<Argument, kMostArguments> arguments;
};

class Backend {
 public:
  virtual ~Backend() = default;

  virtual void* allocate(size_t bytes) = 0;
  virtual void release(void* memory) noexcept = 0;
  // Both wait for the copy.
  virtual void upload(void* memory, const void* host, size_t bytes) = 0;
  virtual void download(void* host, void* memory, size_t bytes) = 0;

  virtual void* load(const Kernel& kernel) = 0;
  virtual void run(const Launch& launch) = 0;
  // Something that issues the same launches at less cost.
  virtual std::function<void()> record(const std::function<void()>& launches) { return launches; }

  std::string name;
  bool gpu = false;  // Kernels have a GPU's shape.
  bool float64 = true;
  int units = 1;  // Threads, or multiprocessors.
};

std::unique_ptr<Backend> open_cpu(int threads);
// cuda[:N] or opencl[:N].
std::unique_ptr<Backend> open_driver(const std::string& name);

}  // namespace stanchion::sparse
