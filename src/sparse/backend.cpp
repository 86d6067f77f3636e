#include "sparse/backend.hpp"

#include <fmt/core.h>

#include <bit>
#include <chrono>
#include <cstring>
#include <ctime>
#include <map>

#include "base/debug.hpp"
#include "base/pages.hpp"
#include "codegen/cpu/instruction_set.hpp"
#include "codegen/llvm/loaded_object.hpp"
#include "device/code_cache.hpp"
#include "device/cpu_team.hpp"
#include "device/driver.hpp"

namespace stanchion::sparse {
namespace {

namespace kernel = codegen::kernel;

// Where the handle is an address.
uint64_t with_offset(const Argument& argument) {
  return argument.bits + argument.offset * kernel::size_of(argument.type);
}

class CpuBackend : public Backend {
 public:
  explicit CpuBackend(int threads) : team_(threads) {
    name = "cpu";
    units = threads;
  }

  void* allocate(size_t bytes) override {
    Pages pages(bytes);
    void* memory = pages.data();
    blocks_.emplace(memory, std::move(pages));
    return memory;
  }

  void release(void* memory) noexcept override { blocks_.erase(memory); }
  void upload(void* memory, const void* host, size_t bytes) override { std::memcpy(memory, host, bytes); }
  void download(void* host, void* memory, size_t bytes) override { std::memcpy(host, memory, bytes); }

  void* load(const Kernel& kernel) override {
    const std::string object = device::CodeCache().get(processor_, kernel::print_opencl(kernel),
                                                       [&] { return kernel::compile_object(kernel, processor_); });
    return objects_.emplace_back(object).function(kernel.name.c_str());
  }

  void run(const Launch& launch) override {
    std::array<uint64_t, Launch::kMostArguments> parameters{};
    for (size_t k = 0; k < launch.count; ++k) parameters[k] = with_offset(launch.arguments[k]);
    const auto function = reinterpret_cast<void (*)(const uint64_t*, int)>(launch.kernel);
    if (units > 1 && launch.groups > 1 && launch.groups <= codegen::cpu::kMostBlocks) {
      team_.run(launch.groups, [&](int group, int) { function(parameters.data(), group); });
    } else {
      for (int group = 0; group < launch.groups; ++group) function(parameters.data(), group);
    }
  }

 private:
  const std::string processor_{codegen::cpu::host_instruction_set().processor};
  std::vector<codegen::llvm::LoadedObject> objects_;
  std::map<void*, Pages> blocks_;
  device::Team team_;
};

class DriverBackend : public Backend {
 public:
  explicit DriverBackend(const device::FoundDevice& found)
      : queue_(found.open()), capability_(queue_->compute_capability()) {
    name = found.info.id;
    gpu = true;
    float64 = found.info.float64;
    units = queue_->units();
  }

  void* allocate(size_t bytes) override { return queue().allocate(bytes); }
  void release(void* memory) noexcept override { queue_->release(memory); }

  void upload(void* memory, const void* host, size_t bytes) override {
    queue().upload(memory, host, bytes);
    queue_->wait();
  }

  void download(void* host, void* memory, size_t bytes) override {
    queue().download(host, memory, bytes);
    queue_->wait();
  }

  void* load(const Kernel& kernel) override {
    std::string code = kernel::print_opencl(kernel);
    if (capability_ > 0) {
      code = device::CodeCache().get(fmt::format("sm_{}", capability_), code,
                                     [&] { return kernel::compile_ptx(kernel, capability_); });
    }
    if (dump_requested("kernels")) fmt::print(stderr, "{}", code);
    return queue().load_kernel(code, kernel.name);
  }

  void run(const Launch& launch) override {
    std::array<uint64_t, Launch::kMostArguments> bits{};
    std::array<device::KernelArgument, 2 * Launch::kMostArguments> list{};
    size_t count = 0;
    for (size_t k = 0; k < launch.count; ++k) {
      const Argument& argument = launch.arguments[k];
      static_assert(std::endian::native == std::endian::little, "a small number is the start of its bits");
      bits[k] = capability_ > 0 ? with_offset(argument) : argument.bits;
      list[count++] = {&bits[k], argument.array ? sizeof(void*) : kernel::size_of(argument.type)};
      if (argument.array && capability_ == 0) list[count++] = {&argument.offset, sizeof argument.offset};
    }
    queue().run_kernel(launch.kernel, launch.groups, kernel::kGroupSize, std::span(list).first(count));
  }

  std::function<void()> record(const std::function<void()>& launches) override { return queue().record(launches); }

 private:
  device::Queue& queue() {
    queue_->attach_thread();
    return *queue_;
  }

  std::unique_ptr<device::Queue> queue_;
  int capability_;
};

// Waits for each kernel, and at the end prints where the time went. A CPU's is processor time.
class TimedBackend : public Backend {
 public:
  explicit TimedBackend(std::unique_ptr<Backend> inner) : Backend(*inner), inner_(std::move(inner)) {}

  ~TimedBackend() override {
    if (probe_) inner_->release(probe_);
    for (const auto& [kernel, time] : times_) {
      fmt::print(stderr, "{:10.3f} ms in {:6} launches of {}\n", 1e3 * time.first, time.second, kernel);
    }
    fmt::print(stderr, "{} allocations, and {} transfers to or from the host\n", allocations_, transfers_);
  }

  void* allocate(size_t bytes) override {
    ++allocations_;
    return inner_->allocate(bytes);
  }

  void release(void* memory) noexcept override { inner_->release(memory); }

  void upload(void* memory, const void* host, size_t bytes) override {
    ++transfers_;
    inner_->upload(memory, host, bytes);
  }

  void download(void* host, void* memory, size_t bytes) override {
    ++transfers_;
    inner_->download(host, memory, bytes);
  }

  void* load(const Kernel& kernel) override {
    void* handle = inner_->load(kernel);
    names_[handle] = kernel.name;
    return handle;
  }

  void run(const Launch& launch) override {
    if (!probe_) probe_ = inner_->allocate(1);
    const double start = now();
    inner_->run(launch);
    char byte = 0;
    inner_->download(&byte, probe_, 1);
    auto& [seconds, launches] = times_[names_[launch.kernel]];
    seconds += now() - start;
    ++launches;
  }

 private:
  double now() const {
    const std::chrono::duration<double> wall = std::chrono::steady_clock::now().time_since_epoch();
    return gpu ? wall.count() : static_cast<double>(std::clock()) / CLOCKS_PER_SEC;
  }

  std::unique_ptr<Backend> inner_;
  void* probe_ = nullptr;
  int allocations_ = 0;
  int transfers_ = 0;
  std::map<void*, std::string> names_;
  std::map<std::string, std::pair<double, int>> times_;
};

std::unique_ptr<Backend> timed_if_asked(std::unique_ptr<Backend> backend) {
  return dump_requested("steps") ? std::make_unique<TimedBackend>(std::move(backend)) : std::move(backend);
}

}  // namespace

std::unique_ptr<Backend> open_cpu(int threads) { return timed_if_asked(std::make_unique<CpuBackend>(threads)); }

// That precision admits devices without float64.
std::unique_ptr<Backend> open_driver(const std::string& name) {
  return timed_if_asked(std::make_unique<DriverBackend>(device::find_device(name, device::Precision::kMixed)));
}

}  // namespace stanchion::sparse
