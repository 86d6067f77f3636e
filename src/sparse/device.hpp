// A processor for sparse work: its memory, and kernels that are compiled when they first run.
#pragma once

#include <map>
#include <optional>
#include <tuple>
#include <type_traits>
#include <vector>

#include "sparse/backend.hpp"
#include "sparse/choices.hpp"

namespace stanchion::sparse {

using codegen::kernel::kLanes;
using codegen::kernel::Place;
using codegen::kernel::Value;

inline constexpr int kLargestBlock = 8;
// Kernels take whole slices, so this many elements follow each array. After a vector they are zero.
inline constexpr int kSlack = kLanes * kLargestBlock;

inline int slice_count(int64_t rows) { return static_cast<int>((rows + kLanes - 1) / kLanes); }

// An array on a device. Copies share it.
struct Buffer {
  std::shared_ptr<void> memory;
  Type type = Type::Int;
  int size = 0;
  int offset = 0;

  Buffer part(int first, int count) const { return {memory, type, count, offset + first}; }
  explicit operator bool() const { return memory != nullptr; }
};

// `count` items or slices, of which each group takes `share`.
struct Grid {
  int count = 1;
  int share = 1;

  int groups() const { return count == 0 ? 0 : (count - 1) / share + 1; }
};

// An argument that is known when the kernel is compiled, as every bool is.
struct Fixed {
  int value;
};

// The arguments of one launch, and all that the kernel's code depends on.
struct Call {
  using Signature = std::pair<const void*, std::array<uint8_t, 64>>;

  void add(Argument argument);
  void fix(int value) { signature.second.at(length++) = static_cast<uint8_t>(value); }

  Type real;
  Signature signature;
  size_t length = 0;
  Launch launch;
};

// For each kind of argument, `pass` adds it to a call, and `receive` gives what the kernel's definition sees.
void pass(Call& call, const Buffer& buffer);
void pass(Call& call, int number);
void pass(Call& call, double number);
inline void pass(Call& call, bool flag) { call.fix(flag); }
inline void pass(Call& call, Fixed fixed) { call.fix(fixed.value); }
inline Value receive(Kernel& k, const Buffer& buffer) { return k.array(buffer.type); }
inline Value receive(Kernel& k, int) { return k.scalar(Type::Int); }
inline Value receive(Kernel& k, double) { return k.scalar(k.real); }
inline bool receive(Kernel&, bool flag) { return flag; }
inline int receive(Kernel&, Fixed fixed) { return fixed.value; }

struct DeviceOptions {
  std::string name = "cpu";  // cpu, cuda[:N] or opencl[:N].
  int threads = 0;           // On the CPU; 0 takes every core.
  Precision precision = Precision::kAuto;
};

// "auto" becomes a GPU if there is one and a matrix of this many entries repays its start, and otherwise "cpu".
std::string choose_device(const std::string& name, int64_t entries);

// For one thread at a time. It must outlive its matrices and solvers.
class Device {
 public:
  explicit Device(const DeviceOptions& options);
  Device(std::unique_ptr<Backend> backend, Precision precision);

  const std::string& name() const { return backend_->name; }
  bool gpu() const { return backend_->gpu; }
  int units() const { return backend_->units; }
  Type real() const { return real_; }
  Type rough() const { return rough_; }  // For preconditioners.
  double epsilon() const { return real_ == Type::Double ? 0x1p-52 : 0x1p-23; }

  // Uninitialised. Memory that is given up is kept for the next request of about its size, until trim().
  Buffer allocate(Type type, int64_t size);
  void trim();
  // A CPU allocates cheaply, so it trims before it takes much more, unless the same requests are about to come again.
  void expect_repeats(bool expects);
  size_t bytes_in_use() const;
  int64_t allocations() const;  // From the system or the driver, so far.

  // These convert to and from the buffer's type, and wait.
  void upload(const Buffer& buffer, std::span<const double> values);
  void upload(const Buffer& buffer, std::span<const int32_t> values);
  void download(std::span<double> values, const Buffer& buffer);
  void download(std::span<int32_t> values, const Buffer& buffer);

  // The grids depend on the count alone, so that sums do not depend on the number of threads.
  Grid items(int count) const;
  Grid slices(int count, int64_t entries_in_row = 1) const;
  Grid elements(int count) const { return slices(slice_count(count)); }
  int most_groups() const;  // Of slices.

  // Runs define(kernel, arguments...). The definition captures nothing, so the arguments say all about its code.
  template <typename Define, typename... Arguments>
  void run(const char* name, Grid grid, Define define, const Arguments&... arguments) {
    static_assert(std::is_empty_v<Define>);
    static char identity;  // Only its address is used.
    Call call{real_, {&identity, {}}};
    pass(call, grid.count);
    pass(call, grid.share);
    (pass(call, arguments), ...);
    const auto write = [&](Kernel& k) {
      std::apply([&](const auto&... received) { define(k, received...); }, std::tuple{receive(k, arguments)...});
    };
    submit(name, grid, call, std::cref(write));
  }

  // For a kernel whose code depends on more than its arguments. The call starts with the grid's count and share.
  void* load(const Kernel& kernel);
  void launch(void* kernel, Grid grid, Call& call);

  // The launches that `commands` makes, as one submission. Their buffers must outlive it.
  std::function<void()> record(const std::function<void()>& commands);

  // For the partial sums of up to four reductions, and for their results.
  const Buffer& partials() const { return partials_; }
  const Buffer& results() const { return results_; }

 private:
  class Pool;

  void submit(const char* name, Grid grid, Call& call, const std::function<void(Kernel&)>& write);
  void transfer(const Buffer& buffer, void* host, size_t count, bool up);

  std::shared_ptr<Backend> backend_;
  std::shared_ptr<Pool> pool_;
  Type real_;
  Type rough_;
  std::map<Call::Signature, void*> kernels_;
  std::map<std::string, void*> loaded_;  // By their text.
  std::vector<Launch>* recording_ = nullptr;
  std::vector<float> narrow_;
  Buffer partials_;
  Buffer results_;
};

}  // namespace stanchion::sparse
