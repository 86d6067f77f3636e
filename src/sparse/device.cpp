#include "sparse/device.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <limits>

#include "base/error.hpp"
#include "base/system.hpp"
#include "codegen/cpu/abi.hpp"
#include "device/devices.hpp"

namespace stanchion::sparse {
namespace {

using codegen::kernel::kGroupSize;
using codegen::kernel::size_of;

int divide_up(int64_t a, int64_t b) { return static_cast<int>((a + b - 1) / b); }

}  // namespace

// A solver that is set up again asks for the same arrays again, and so allocates nothing.
class Device::Pool {
 public:
  explicit Pool(std::shared_ptr<Backend> backend) : backend_(std::move(backend)) {}
  ~Pool() { trim(); }

  // May raise `bytes`.
  void* take(size_t& bytes) {
    void* memory = nullptr;
    if (const auto spare = spare_.lower_bound(bytes); spare != spare_.end() && spare->first <= bytes + bytes / 4) {
      std::tie(bytes, memory) = *spare;
      spare_bytes_ -= bytes;
      spare_.erase(spare);
    } else {
      if (!repeats && !backend_->gpu && spare_bytes_ > kNegligible && bytes > kNegligible / 4) trim();
      memory = allocate(bytes);
    }
    used += bytes;
    return memory;
  }

  void give(void* memory, size_t bytes) {
    used -= bytes;
    spare_.emplace(bytes, memory);
    spare_bytes_ += bytes;
    if (spare_bytes_ > 4 * (used + kNegligible)) trim();
  }

  void trim() {
    for (const auto& [bytes, memory] : spare_) backend_->release(memory);
    spare_.clear();
    spare_bytes_ = 0;
  }

  size_t used = 0;
  int64_t allocations = 0;
  bool repeats = false;

 private:
  static constexpr size_t kNegligible = size_t{4} << 20;

  void* allocate(size_t bytes) {
    ++allocations;
    try {
      return backend_->allocate(bytes);
    } catch (const Error&) {
      trim();
      return backend_->allocate(bytes);
    }
  }

  std::shared_ptr<Backend> backend_;
  std::multimap<size_t, void*> spare_;
  size_t spare_bytes_ = 0;
};

void Call::add(Argument argument) {
  launch.arguments.at(launch.count++) = argument;
  fix(static_cast<int>(argument.type));
}

void pass(Call& call, const Buffer& buffer) {
  call.add({reinterpret_cast<uintptr_t>(buffer.memory.get()), buffer.offset, buffer.type, true});
}

void pass(Call& call, int number) { call.add({static_cast<uint32_t>(number)}); }

void pass(Call& call, double number) {
  const bool wide = call.real == Type::Double;
  call.add(
      {wide ? std::bit_cast<uint64_t>(number) : std::bit_cast<uint32_t>(static_cast<float>(number)), 0, call.real});
}

std::string choose_device(const std::string& name, int64_t entries) {
  // One core solves a smaller system in about the time that a driver takes to start.
  constexpr int64_t kWorthAGpu = 10'000'000;
  if (name != "auto") return name;
  if (entries >= kWorthAGpu) {
    for (const device::DeviceInfo& info : device::list_devices()) {
      if (info.gpu && info.problem.empty()) return info.id;
    }
  }
  return "cpu";
}

Device::Device(const DeviceOptions& options)
    : Device(options.name == "cpu"
                 ? open_cpu(std::min(options.threads > 0 ? options.threads : core_count(), codegen::cpu::kMostBlocks))
                 : open_driver(options.name),
             options.precision) {}

Device::Device(std::unique_ptr<Backend> backend, Precision precision)
    : backend_(std::move(backend)),
      pool_(std::make_shared<Pool>(backend_)),
      real_(precision == Precision::kFloat32 || (precision == Precision::kAuto && !backend_->float64) ? Type::Float
                                                                                                      : Type::Double),
      rough_(precision == Precision::kFloat64 ? Type::Double : Type::Float) {
  if (real_ == Type::Double && !backend_->float64) {
    throw Error(fmt::format("the device {} has no float64 arithmetic: use the precision float32", name()));
  }
  partials_ = allocate(real_, int64_t{4} * most_groups());
  results_ = allocate(real_, 4);
}

Buffer Device::allocate(Type type, int64_t size) {
  if (size > std::numeric_limits<int32_t>::max() - 2 * kSlack) {
    throw Error(fmt::format("the problem is too large: it needs an array of {} elements, and 2^31 is the limit", size));
  }
  size_t bytes = (size + kSlack) * size_of(type);
  void* memory = pool_->take(bytes);
  return {{memory, [pool = pool_, bytes](void* block) { pool->give(block, bytes); }}, type, static_cast<int>(size)};
}

void Device::trim() { pool_->trim(); }
void Device::expect_repeats(bool expects) { pool_->repeats = expects; }
size_t Device::bytes_in_use() const { return pool_->used; }
int64_t Device::allocations() const { return pool_->allocations; }

void Device::transfer(const Buffer& buffer, void* host, size_t count, bool up) {
  if (count > static_cast<size_t>(buffer.size)) throw InternalError("a transfer beyond the end of a buffer");
  if (count == 0) return;
  // Drivers copy from the start of a buffer.
  const Buffer whole = buffer.offset == 0 ? buffer : allocate(buffer.type, static_cast<int64_t>(count));
  const auto move = [&](const Buffer& to, const Buffer& from) {
    if (buffer.offset == 0) return;
    const auto define = [](Kernel& k, Value to, Value from) { k.items([&](Value i) { to[i] = from[i]; }); };
    run("move", items(whole.size), define, to, from);
  };
  if (up) {
    backend_->upload(whole.memory.get(), host, count * size_of(buffer.type));
    move(buffer, whole);
  } else {
    move(whole, buffer);
    backend_->download(host, whole.memory.get(), count * size_of(buffer.type));
  }
}

void Device::upload(const Buffer& buffer, std::span<const double> values) {
  if (buffer.type == Type::Double) return transfer(buffer, const_cast<double*>(values.data()), values.size(), true);
  narrow_.assign(values.begin(), values.end());
  transfer(buffer, narrow_.data(), values.size(), true);
}

void Device::upload(const Buffer& buffer, std::span<const int32_t> values) {
  transfer(buffer, const_cast<int32_t*>(values.data()), values.size(), true);
}

void Device::download(std::span<double> values, const Buffer& buffer) {
  if (buffer.type == Type::Double) return transfer(buffer, values.data(), values.size(), false);
  narrow_.resize(values.size());
  transfer(buffer, narrow_.data(), values.size(), false);
  std::ranges::copy(narrow_, values.begin());
}

void Device::download(std::span<int32_t> values, const Buffer& buffer) {
  transfer(buffer, values.data(), values.size(), false);
}

int Device::most_groups() const { return gpu() ? 8192 : codegen::cpu::kMostBlocks; }

Grid Device::items(int count) const {
  constexpr int kWorthAThread = 2048;
  return {count, gpu() ? kGroupSize : std::max(kWorthAThread, divide_up(count, most_groups()))};
}

Grid Device::slices(int count, int64_t entries_in_row) const {
  constexpr int kWorthAThread = 512;
  constexpr int kAtOnce = kGroupSize / kLanes;
  const int share = std::max(divide_up(count, most_groups()), 1);
  if (gpu()) return {count, divide_up(share, kAtOnce) * kAtOnce};
  return {count, std::max(share, divide_up(kWorthAThread, std::max<int64_t>(entries_in_row, 1)))};
}

void Device::submit(const char* name, Grid grid, Call& call, const std::function<void(Kernel&)>& write) {
  if (grid.count == 0) return;
  void*& kernel = kernels_[call.signature];
  if (!kernel) {
    Kernel definition(name, gpu(), real_);
    write(definition);
    kernel = backend_->load(definition);
  }
  launch(kernel, grid, call);
}

void* Device::load(const Kernel& kernel) {
  void*& loaded = loaded_[codegen::kernel::print_opencl(kernel)];
  if (!loaded) loaded = backend_->load(kernel);
  return loaded;
}

void Device::launch(void* kernel, Grid grid, Call& call) {
  if (grid.count == 0) return;
  call.launch.kernel = kernel;
  call.launch.groups = grid.groups();
  if (recording_) return recording_->push_back(call.launch);
  backend_->run(call.launch);
}

// The launches are gathered first, so that nothing is compiled while a driver records.
std::function<void()> Device::record(const std::function<void()>& commands) {
  std::vector<Launch> launches;
  recording_ = &launches;
  try {
    commands();
  } catch (...) {
    recording_ = nullptr;
    throw;
  }
  recording_ = nullptr;
  return backend_->record([backend = backend_.get(), launches = std::move(launches)] {
    for (const Launch& launch : launches) backend->run(launch);
  });
}

}  // namespace stanchion::sparse
