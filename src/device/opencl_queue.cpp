#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <unordered_map>

#include "base/error.hpp"
#include "base/system.hpp"
#include "codegen/opencl/source.hpp"
#include "device/diagnosis.hpp"
#include "device/driver.hpp"

namespace stanchion::device {
namespace {

using codegen::gpu::Kernel;
using codegen::gpu::Plan;

// As CL/cl.h numbers them.
enum Query : uint16_t {
  kType = 0x1000,
  kVendor = 0x1001,
  kUnits = 0x1002,
  kLargestGroup = 0x1004,
  kLargestBuffer = 0x1010,
  kMemory = 0x101F,
  kGroupMemory = 0x1023,
  kName = 0x102B,
  kVersion = 0x102F,
  kFloat64 = 0x1032,
  kBuildLog = 0x1183,
  kWatchdog = 0x4005,  // This and the rest are NVIDIA's.
  kPciBus = 0x4008,
  kPciSlot = 0x4009,
};
constexpr unsigned kNvidia = 0x10DE;
constexpr uint64_t kAnyType = 0xFFFFFFFF;
constexpr uint64_t kGpuType = 1 << 2;
constexpr uint64_t kReadWrite = 1 << 0;
constexpr uint64_t kHostMemory = 1 << 4;
constexpr uint64_t kMapReadWrite = 3;

void check(int result, std::string_view action) {
  if (result == 0) return;
  // -4, -5 and -6 are failed allocations, and -61 a buffer above the device's limit.
  if ((result >= -6 && result <= -4) || result == -61) {
    throw OutOfMemory(fmt::format("OpenCL could not {}: out of resources (code {})", action, result));
  }
  throw Error(fmt::format("OpenCL could not {} (code {})", action, result));
}

// Handles are void*, as are the lists of events and the callbacks, which are all null here.
struct OpenClApi {
  SharedLibrary library = load_opencl_loader();
  using Null = const void*;
  STANCHION_ENTRY(library, int, clGetPlatformIDs, unsigned, void**, unsigned*);
  STANCHION_ENTRY(library, int, clGetDeviceIDs, void*, uint64_t, unsigned, void**, unsigned*);
  STANCHION_ENTRY(library, int, clGetDeviceInfo, void*, unsigned, size_t, void*, size_t*);
  STANCHION_ENTRY(library, void*, clCreateContext, Null, unsigned, void* const*, Null, Null, int*);
  STANCHION_ENTRY(library, void*, clCreateCommandQueue, void*, void*, uint64_t, int*);
  STANCHION_ENTRY(library, void*, clCreateBuffer, void*, uint64_t, size_t, Null, int*);
  STANCHION_ENTRY(library, void*, clCreateProgramWithSource, void*, unsigned, const char**, Null, int*);
  STANCHION_ENTRY(library, int, clBuildProgram, void*, unsigned, void* const*, const char*, Null, Null);
  STANCHION_ENTRY(library, int, clGetProgramBuildInfo, void*, void*, unsigned, size_t, void*, size_t*);
  STANCHION_ENTRY(library, void*, clCreateKernel, void*, const char*, int*);
  STANCHION_ENTRY(library, int, clSetKernelArg, void*, unsigned, size_t, const void*);
  STANCHION_ENTRY(library, void*, clEnqueueMapBuffer, void*, void*, unsigned, uint64_t, size_t, size_t, unsigned, Null,
                  Null, int*);
  STANCHION_ENTRY(library, int, clEnqueueUnmapMemObject, void*, void*, void*, unsigned, Null, Null);
  STANCHION_ENTRY(library, int, clEnqueueWriteBuffer, void*, void*, unsigned, size_t, size_t, const void*, unsigned,
                  Null, Null);
  STANCHION_ENTRY(library, int, clEnqueueReadBuffer, void*, void*, unsigned, size_t, size_t, void*, unsigned, Null,
                  Null);
  STANCHION_ENTRY(library, int, clEnqueueFillBuffer, void*, void*, const void*, size_t, size_t, size_t, unsigned, Null,
                  Null);
  STANCHION_ENTRY(library, int, clEnqueueNDRangeKernel, void*, void*, unsigned, Null, const size_t*, const size_t*,
                  unsigned, Null, Null);
  STANCHION_ENTRY(library, int, clFinish, void*);
  STANCHION_ENTRY(library, int, clReleaseContext, void*);
  STANCHION_ENTRY(library, int, clReleaseCommandQueue, void*);
  STANCHION_ENTRY(library, int, clReleaseMemObject, void*);
  STANCHION_ENTRY(library, int, clReleaseProgram, void*);
  STANCHION_ENTRY(library, int, clReleaseKernel, void*);

  // Zero or empty if the device does not know the query.
  template <typename T>
  T ask(void* device, Query query) const {
    T value{};
    clGetDeviceInfo(device, query, sizeof value, &value, nullptr);
    return value;
  }
};

class OpenClQueue : public Queue {
 public:
  OpenClQueue(std::shared_ptr<const OpenClApi> api, void* device) : api_(std::move(api)), device_(device) {
    context_ = keep(api_->clCreateContext(nullptr, 1, &device_, nullptr, nullptr, &result_), api_->clReleaseContext,
                    "open the device");
    queue_ =
        keep(api_->clCreateCommandQueue(context_, device_, 0, &result_), api_->clReleaseCommandQueue, "create a queue");
  }

  ~OpenClQueue() override {
    for (const auto& [buffer, host] : mapped_) api_->clEnqueueUnmapMemObject(queue_, buffer, host, 0, nullptr, nullptr);
    api_->clFinish(queue_);
    while (!kept_.empty()) kept_.pop_back();
  }

  int units() const override { return static_cast<int>(api_->ask<unsigned>(device_, kUnits)); }

  // OpenCL does not tell how much other programs have taken.
  Room room() const override {
    return {api_->ask<uint64_t>(device_, kMemory), api_->ask<uint64_t>(device_, kLargestBuffer)};
  }

  void* allocate(size_t bytes) override { return buffer(kReadWrite, bytes); }

  void* allocate_pinned(size_t bytes) override {
    // Pinned memory is a buffer too, and has the same cap.
    if (bytes > room().largest_buffer) return unpinned_.emplace_back(bytes).data();
    void* memory = buffer(kReadWrite | kHostMemory, bytes);
    void* host = api_->clEnqueueMapBuffer(queue_, memory, 1, kMapReadWrite, 0, bytes, 0, nullptr, nullptr, &result_);
    check(result_, "map host memory");
    return mapped_.emplace_back(memory, host).second;
  }

  std::string prepare(const Plan& plan, std::span<void* const> memory) override {
    group_size_ = plan.group_size();
    if (plan.kernels().empty()) return {};
    std::string source = codegen::emit_opencl(plan.kernel_functions(), plan.group_size());
    void* program = build(source);
    for (const Kernel* kernel : plan.kernels()) {
      void* handle = keep(api_->clCreateKernel(program, kernel->function->name.c_str(), &result_),
                          api_->clReleaseKernel, "find a kernel");
      for (unsigned k = 0; k < kernel->storages.size(); ++k) {
        check(api_->clSetKernelArg(handle, k, sizeof(void*), &memory[kernel->storages[k]]), "set a kernel's argument");
      }
      kernels_[kernel] = handle;
    }
    return source;
  }

  void upload(void* memory, const void* host, size_t bytes) override {
    check(api_->clEnqueueWriteBuffer(queue_, memory, 0, 0, bytes, host, 0, nullptr, nullptr), "copy to the device");
  }

  void download(void* host, void* memory, size_t bytes) override {
    check(api_->clEnqueueReadBuffer(queue_, memory, 0, 0, bytes, host, 0, nullptr, nullptr), "copy from the device");
  }

  void clear(void* memory, size_t bytes) override {
    const uint32_t zero = 0;
    check(api_->clEnqueueFillBuffer(queue_, memory, &zero, sizeof zero, 0, bytes, 0, nullptr, nullptr), "clear memory");
  }

  void launch(const Kernel& kernel, int lane_sets) override {
    if (!kernel.takes(lane_sets)) return;
    const std::array<size_t, 2> group{group_size_, 1};
    const std::array<int, 2> groups = kernel.grid(lane_sets);
    const std::array<size_t, 2> grid{group_size_ * groups[0], static_cast<size_t>(groups[1])};
    check(api_->clEnqueueNDRangeKernel(queue_, kernels_.at(&kernel), 2, nullptr, grid.data(), group.data(), 0, nullptr,
                                       nullptr),
          "launch a kernel");
  }

  void dense(const codegen::gpu::Dense& step, int) override { throw InternalError(step.name + " on OpenCL"); }

  void wait() override { check(api_->clFinish(queue_), "finish its work"); }

 private:
  // Takes what a call has made, with its outcome in result_.
  void* keep(void* handle, int (*release)(void*), std::string_view action) {
    check(result_, action);
    return kept_.emplace_back(handle, release).get();
  }

  void* buffer(uint64_t flags, size_t bytes) {
    return keep(api_->clCreateBuffer(context_, flags, bytes, nullptr, &result_), api_->clReleaseMemObject,
                fmt::format("allocate {} bytes", bytes));
  }

  void* build(const std::string& source) {
    const char* text = source.c_str();
    void* program = keep(api_->clCreateProgramWithSource(context_, 1, &text, nullptr, &result_), api_->clReleaseProgram,
                         "read the kernels");
    if (const int result = api_->clBuildProgram(program, 1, &device_, "-cl-std=CL1.2 -w", nullptr, nullptr)) {
      size_t size = 0;
      api_->clGetProgramBuildInfo(program, device_, kBuildLog, 0, nullptr, &size);
      std::string log(size, '\0');
      api_->clGetProgramBuildInfo(program, device_, kBuildLog, size, log.data(), nullptr);
      check(result, fmt::format("compile the kernels ({:.2000})", log.c_str()));
    }
    return program;
  }

  std::shared_ptr<const OpenClApi> api_;
  void* device_;
  int result_ = 0;
  std::vector<std::unique_ptr<void, int (*)(void*)>> kept_;
  void* context_ = nullptr;
  void* queue_ = nullptr;
  std::vector<std::pair<void*, void*>> mapped_;
  std::vector<std::vector<std::byte>> unpinned_;
  std::unordered_map<const Kernel*, void*> kernels_;
  size_t group_size_ = 0;
};

FoundDevice describe(const std::shared_ptr<const OpenClApi>& api, void* device, size_t number) {
  DeviceInfo info{.id = fmt::format("opencl:{}", number),
                  .name = api->ask<std::array<char, 1024>>(device, kName).data(),
                  .memory = api->ask<uint64_t>(device, kMemory),
                  .float64 = api->ask<uint64_t>(device, kFloat64) != 0,
                  .gpu = (api->ask<uint64_t>(device, kType) & kGpuType) != 0,
                  .driver = api->ask<std::array<char, 1024>>(device, kVersion).data(),
                  .units = static_cast<int>(api->ask<unsigned>(device, kUnits)),
                  .largest_buffer = api->ask<uint64_t>(device, kLargestBuffer),
                  .largest_group = api->ask<size_t>(device, kLargestGroup),
                  .group_memory = api->ask<uint64_t>(device, kGroupMemory)};
  // Other makers' drivers cannot be asked, and usually reset a card that seems to hang.
  const bool is_nvidia = api->ask<unsigned>(device, kVendor) == kNvidia;
  info.watchdog = is_nvidia ? api->ask<unsigned>(device, kWatchdog) != 0 : info.gpu;
  constexpr size_t kGroupSize = size_t{codegen::gpu::kWorkers} * codegen::gpu::kMaxLanes;
  if (info.driver.starts_with("OpenCL 1.0") || info.driver.starts_with("OpenCL 1.1")) {
    info.problem = {"driver_too_old", fmt::format("its driver is too old: it has {}, and 1.2 is needed", info.driver),
                    "Update the driver, or use another device."};
  } else if (info.largest_group < kGroupSize) {
    info.problem = {"small_groups", "its work groups are too small", "Use another device, or --device cpu."};
  } else if (!info.float64) {
    info.problem = {"no_float64", "it has no float64 arithmetic", "Use --precision mixed, or another device."};
  }
  // OpenCL does not tell the float64 rate, so this is a gaming card's.
  constexpr double kFlopsPerUnit = 8e9;
  FoundDevice found{std::move(info), kFlopsPerUnit * api->ask<unsigned>(device, kUnits),
                    [api, device] { return std::make_unique<OpenClQueue>(api, device); }};
  if (is_nvidia) found.pci_place = {api->ask<int>(device, kPciBus), api->ask<int>(device, kPciSlot)};
  return found;
}

}  // namespace

std::vector<FoundDevice> find_opencl_devices() {
  const auto api = std::make_shared<const OpenClApi>();
  // Both lists are reported as failures when they are empty.
  std::vector<void*> platforms(64);
  unsigned count = 0;
  if (api->clGetPlatformIDs(platforms.size(), platforms.data(), &count) != 0) count = 0;
  platforms.resize(std::min<size_t>(count, platforms.size()));
  // Containers often have NVIDIA's library without its .icd file.
  for (void* platform : nvidia_opencl_platforms()) {
    if (std::ranges::count(platforms, platform) == 0) platforms.push_back(platform);
  }
  std::vector<FoundDevice> found;
  for (size_t platform = 0; platform < platforms.size(); ++platform) {
    std::array<void*, 64> devices{};
    if (api->clGetDeviceIDs(platforms[platform], kAnyType, devices.size(), devices.data(), &count) != 0) continue;
    for (size_t k = 0; k < std::min<size_t>(count, devices.size()); ++k) {
      found.push_back(describe(api, devices[k], found.size()));
      found.back().alias = fmt::format("opencl:{}/{}", platform, k);
    }
  }
  if (found.empty()) throw DriverError(explain_missing_opencl(!platforms.empty()));
  return found;
}

}  // namespace stanchion::device
