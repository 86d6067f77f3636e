#include <fmt/format.h>

#include <array>
#include <unordered_map>

#include "base/error.hpp"
#include "codegen/llvm/ptx.hpp"
#include "device/code_cache.hpp"
#include "device/cuda_dense.hpp"

namespace stanchion::device {
namespace {

using codegen::gpu::Kernel;
using codegen::gpu::Plan;

enum Attribute : uint8_t {
  kLargestGroup = 1,
  kGroupMemory = 8,
  kMultiprocessors = 16,
  kWatchdog = 17,
  kPciBus = 33,
  kPciSlot = 34,
  kMajor = 75,
  kMinor = 76,
  kFloat32Ratio = 87
};
enum JitOption : uint8_t { kErrorLog = 5, kErrorLogBytes = 6 };
constexpr int kRelaxedCapture = 2;

int attribute(const CudaApi& api, int device, Attribute which) {
  int value = 0;
  api.check(api.cuDeviceGetAttribute(&value, which, device), "describe the device");
  return value;
}

class CudaQueue : public Queue {
 public:
  CudaQueue(std::shared_ptr<const CudaApi> api, int device)
      : context_(std::move(api), device), api_(*context_.api), device_(device), stream_(context_.stream()) {}

  int units() const override { return attribute(api_, device_, kMultiprocessors); }

  bool load_dense() override {
    dense_ = CudaDense::load(context_, stream_);
    return dense_ != nullptr;
  }

  Room room() const override {
    size_t free = 0;
    size_t total = 0;
    context_.make_current();
    api_.check(api_.cuMemGetInfo_v2(&free, &total), "measure its free memory");
    return {free, free};
  }

  size_t working_bytes(const Plan& plan) const override { return CudaDense::working_bytes(plan); }

  void* allocate(size_t bytes) override { return context_.allocate(bytes); }

  void* allocate_pinned(size_t bytes) override {
    void* memory = nullptr;
    api_.check(api_.cuMemAllocHost_v2(&memory, bytes), fmt::format("pin {} bytes of host memory", bytes));
    return context_.keep(memory, api_.cuMemFreeHost);
  }

  std::string prepare(const Plan& plan, std::span<void* const> memory) override {
    group_size_ = plan.group_size();
    if (dense_) dense_->prepare(plan, memory);
    const std::vector<const ir::Function*> functions = plan.kernel_functions();
    if (functions.empty()) return {};
    const int capability = 10 * attribute(api_, device_, kMajor) + attribute(api_, device_, kMinor);
    std::string ptx =
        CodeCache().get(fmt::format("sm_{} {}", capability, group_size_), codegen::ptx_cache_source(functions),
                        [&] { return codegen::emit_ptx(*functions[0]->module, functions, capability, group_size_); });
    void* module = load_module(ptx);
    for (const Kernel* kernel : plan.kernels()) {
      Entry& entry = entries_[kernel];
      api_.check(api_.cuModuleGetFunction(&entry.function, module, kernel->function->name.c_str()), "find a kernel");
      for (const int storage : kernel->storages) entry.arguments.push_back(const_cast<void**>(&memory[storage]));
    }
    return ptx;
  }

  void upload(void* memory, const void* host, size_t bytes) override {
    api_.check(api_.cuMemcpyHtoDAsync_v2(memory, host, bytes, stream_), "copy to the device");
  }

  void download(void* host, void* memory, size_t bytes) override {
    api_.check(api_.cuMemcpyDtoHAsync_v2(host, memory, bytes, stream_), "copy from the device");
  }

  void clear(void* memory, size_t bytes) override {
    api_.check(api_.cuMemsetD8Async(memory, 0, bytes, stream_), "clear memory");
  }

  void launch(const Kernel& kernel, int lane_sets) override {
    if (!kernel.takes(lane_sets)) return;
    Entry& entry = entries_.at(&kernel);
    const std::array<int, 2> grid = kernel.grid(lane_sets);
    api_.check(api_.cuLaunchKernel(entry.function, grid[0], grid[1], 1, group_size_, 1, 1, 0, stream_,
                                   entry.arguments.data(), nullptr),
               "launch a kernel");
  }

  void dense(const codegen::gpu::Dense& step, int chains) override { dense_->run(step, chains); }

  std::function<void()> record(const std::function<void()>& commands) override {
    context_.make_current();
    api_.check(api_.cuStreamBeginCapture_v2(stream_, kRelaxedCapture), "begin a graph");
    commands();
    void* graph = nullptr;
    api_.check(api_.cuStreamEndCapture(stream_, &graph), "record a graph");
    context_.keep(graph, api_.cuGraphDestroy);
    void* executable = nullptr;
    api_.check(api_.cuGraphInstantiate_v2(&executable, graph, nullptr, nullptr, 0), "build a graph");
    context_.keep(executable, api_.cuGraphExecDestroy);
    return [this, executable] {
      context_.make_current();
      api_.check(api_.cuGraphLaunch(executable, stream_), "launch a graph");
    };
  }

  void wait() override { api_.check(api_.cuStreamSynchronize(stream_), "finish its work"); }

 private:
  struct Entry {
    void* function = nullptr;
    std::vector<void*> arguments;
  };

  void* load_module(const std::string& ptx) {
    std::array<char, 2048> log{};
    std::array<int, 2> options{kErrorLog, kErrorLogBytes};
    // The driver takes a number in the place of a pointer.
    std::array<void*, 2> values{log.data(), reinterpret_cast<void*>(log.size() - 1)};  // NOLINT(*-no-int-to-ptr)
    void* module = nullptr;
    const int result = api_.cuModuleLoadDataEx(&module, ptx.c_str(), options.size(), options.data(), values.data());
    api_.check(result, fmt::format("compile the kernels ({})", log.data()));
    return context_.keep(module, api_.cuModuleUnload);
  }

  CudaContext context_;
  const CudaApi& api_;
  int device_;
  void* stream_;
  int group_size_ = 0;
  std::unordered_map<const Kernel*, Entry> entries_;
  std::unique_ptr<CudaDense> dense_;
};

void add_limits(const CudaApi& api, int device, DeviceInfo& info) {
  int version = 0;
  api.check(api.cuDriverGetVersion(&version), "tell its version");
  const int major = attribute(api, device, kMajor);
  const int minor = attribute(api, device, kMinor);
  info.driver = fmt::format("CUDA {}.{}, compute capability {}.{}", version / 1000, version % 1000 / 10, major, minor);
  info.units = attribute(api, device, kMultiprocessors);
  info.largest_buffer = info.memory;
  info.largest_group = attribute(api, device, kLargestGroup);
  info.group_memory = attribute(api, device, kGroupMemory);
  info.float32_gain = attribute(api, device, kFloat32Ratio);
  info.watchdog = attribute(api, device, kWatchdog) != 0;
  if (10 * major + minor < 35) {
    info.problem = {"card_too_old", fmt::format("its compute capability is {}.{}, and 3.5 is needed", major, minor),
                    "Use --device opencl or --device cpu."};
  }
}

}  // namespace

std::vector<FoundDevice> find_cuda_devices() {
  const auto api = std::make_shared<const CudaApi>();
  int count = 0;
  api->check(api->cuDeviceGetCount(&count), "count its devices");
  std::vector<FoundDevice> devices;
  for (int k = 0; k < count; ++k) {
    int device = 0;
    std::array<char, 256> name{};
    size_t memory = 0;
    api->check(api->cuDeviceGet(&device, k), "find a device");
    api->check(api->cuDeviceGetName(name.data(), name.size() - 1, device), "describe the device");
    api->check(api->cuDeviceTotalMem_v2(&memory, device), "describe the device");
    constexpr double kFloat32FlopsPerUnit = 2 * 128 * 1.5e9;
    devices.push_back({{fmt::format("cuda:{}", k), name.data(), memory, true, true},
                       kFloat32FlopsPerUnit * attribute(*api, device, kMultiprocessors) /
                           std::max(attribute(*api, device, kFloat32Ratio), 1),
                       [api, device] { return std::make_unique<CudaQueue>(api, device); }});
    add_limits(*api, device, devices.back().info);
    devices.back().pci_place = {attribute(*api, device, kPciBus), attribute(*api, device, kPciSlot)};
  }
  return devices;
}

}  // namespace stanchion::device
