// What the executor needs of CUDA and of OpenCL. Everything throws Error when the driver fails.
#pragma once

#include <functional>
#include <memory>
#include <span>
#include <vector>

#include "base/error.hpp"
#include "codegen/gpu/plan.hpp"
#include "device/devices.hpp"

// A member that points to the C function of this name in `library`.
#define STANCHION_ENTRY(library, result, name, ...) \
  result (*const name)(__VA_ARGS__) = reinterpret_cast<result (*)(__VA_ARGS__)>((library).require(#name))

namespace stanchion::device {

// The driver refused memory, which another program may have taken since it was counted.
class OutOfMemory : public Error {
 public:
  using Error::Error;
};

// In bytes.
struct Room {
  size_t free = 0;
  size_t largest_buffer = 0;
};

// One device, with the memory and code of one plan. Commands run in order, and may return before they are done.
class Queue {
 public:
  virtual ~Queue() = default;

  virtual int units() const = 0;
  // Loads the libraries for Dense steps, if the device has them.
  virtual bool load_dense() { return false; }

  // What a plan's Dense steps take beyond its storages.
  virtual size_t working_bytes(const codegen::gpu::Plan&) const { return 0; }
  virtual Room room() const = 0;

  // Both last as long as the queue.
  virtual void* allocate(size_t bytes) = 0;
  virtual void* allocate_pinned(size_t bytes) = 0;
  // `memory` has an allocation for each storage. Both must outlive the queue's use. Returns the code given to the
  // driver.
  virtual std::string prepare(const codegen::gpu::Plan& plan, std::span<void* const> memory) = 0;

  virtual void upload(void* memory, const void* host, size_t bytes) = 0;
  virtual void download(void* host, void* memory, size_t bytes) = 0;
  virtual void clear(void* memory, size_t bytes) = 0;
  virtual void launch(const codegen::gpu::Kernel& kernel, int lane_sets) = 0;
  virtual void dense(const codegen::gpu::Dense& step, int chains) = 0;

  // Something that issues the same commands at less cost.
  virtual std::function<void()> record(const std::function<void()>& commands) { return commands; }
  virtual void wait() = 0;
};

struct FoundDevice {
  DeviceInfo info;
  double flops = 0;  // In float64, roughly.
  std::function<std::unique_ptr<Queue>()> open;
  std::string alias;                            // opencl:PLATFORM/DEVICE
  std::optional<std::array<int, 2>> pci_place;  // An NVIDIA card's bus and slot.
};

// The driver's devices; never none. Throws Error with the cause otherwise.
std::vector<FoundDevice> find_cuda_devices();
std::vector<FoundDevice> find_opencl_devices();

// The same for the driver "cuda" or "opencl", with a failure as one device that has a problem.
std::vector<FoundDevice> find_devices(const std::string& driver);

// The usable device cuda[:N], opencl[:N] or opencl:P/D. Without a number, the driver's fastest.
FoundDevice find_device(std::string_view name, Precision precision = Precision::kFloat64);

// cuda:0,1 gives cuda:0 and cuda:1, and a single name itself. Throws Error if one comes twice.
std::vector<std::string> split_device_list(std::string_view list);

}  // namespace stanchion::device
