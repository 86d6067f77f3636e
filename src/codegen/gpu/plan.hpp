// A gradient function as steps for a GPU, with all the memory that they use. docs/gpu.md explains the schedule.
#pragma once

#include <array>
#include <memory>
#include <string>
#include <variant>
#include <vector>

#include "codegen/gpu/sizes.hpp"
#include "ir/ir.hpp"

namespace stanchion::codegen::gpu {

// A group has this many workers for each of its chains, or lanes. The order of every sum follows from the workers
// alone, so a chain's result does not depend on the size of the batch.
inline constexpr int kWorkers = 32;
inline constexpr int kMaxLanes = 4;

struct Target {
  int chains = 1;               // The largest batch.
  int units = 1;                // Multiprocessors.
  bool dense = false;           // The device has a library for Dense steps.
  bool require_device = false;  // No loop over many independent rows may stay on the host.
  bool mixed = false;           // Row work is done in float32.
  bool float64 = true;          // The device has it. Without, all other work stays on the host.
  std::vector<int> on_host;     // Maps that must stay there, as Kernel::map names them.

  // Enough to keep the device busy.
  int64_t most_groups() const { return int64_t{16} * units; }
};

// An array on the device.
struct Storage {
  std::string name;
  ir::Type type = ir::Type::Real;
  int64_t size = 0;  // Elements for each chain.
  int lanes = 1;     // This many chains have their elements side by side.
  // If set, this is uploaded once and all chains share it.
  std::shared_ptr<const ir::DataArray> contents;
  bool float32 = false;  // Only float32 kernels use it. Its contents are the bits, as Ints.

  bool common = false;  // All chains share it, though it has no contents.
  // A piece stands for some bytes of another storage, which is too large for one buffer.
  std::optional<int> piece_of;
  size_t first_byte = 0;

  bool is_shared() const { return contents || common; }
  int64_t position(int64_t element, int chain) const;
  size_t element_bytes() const { return type == ir::Type::Int || float32 ? 4 : 8; }
  size_t bytes(int chains) const;  // Of the first `chains`.
};

// The first two storages. The output has the gradient and then the OutputWords.
inline constexpr int kPoint = 0;
inline constexpr int kOutput = 1;
enum OutputWord : uint8_t { kLogDensity, kRejected, kStopped, kOutputWords };

// Runs `groups` groups along `group_axis` for each set of Plan::lanes chains along the other axis.
struct Kernel {
  std::shared_ptr<ir::Function> function;  // Several steps may run the same.
  std::vector<int> storages;               // Its arguments.
  int groups = 1;
  int group_axis = 0;
  double work = 0;  // For one chain, roughly, if it is large.
  std::string purpose;
  // If it runs the rows of a map: their number, and a name for the map that lasts from one schedule to the next.
  int64_t rows = 0;
  int map = -1;

  // Of two kernels for one map, the first gives each group several sets of chains. It takes the batches that it can
  // divide evenly, and the second takes the others.
  int sets = 1;
  int sets_of_other = 0;

  bool takes(int lane_sets) const { return sets_of_other > 0 ? lane_sets % sets_of_other != 0 : lane_sets % sets == 0; }
  std::array<int, 2> grid(int lane_sets) const {
    return group_axis == 0 ? std::array{groups, lane_sets / sets} : std::array{lane_sets / sets, groups};
  }
};

// A column-major matrix in a storage.
struct Matrix {
  int storage = 0;
  int64_t offset = 0;
  int rows = 1;
  int columns = 1;
};

struct Dense {
  enum class Kind : uint8_t { Gemm, Cholesky, TriangularSolve, CholeskyInverse };
  Kind kind = Kind::Gemm;
  std::string name;
  std::vector<Matrix> operands;  // As the routine takes them. Cholesky's `info` has 64 bits.
  std::vector<bool> flags;
  SourceSpan span;
};

// Runs on the host for one chain, on the host's copies of the storages.
struct HostSegment {
  std::unique_ptr<ir::Function> function;
  std::vector<int> storages;  // Its arguments.
};

struct Transfer {
  enum class Kind : uint8_t { Upload, Download, Clear };
  Kind kind = Kind::Upload;
  int storage = 0;
};

using Step = std::variant<Kernel, Dense, HostSegment, Transfer>;

// What the sampler does to vectors that stay on the device. trajectory.hpp says how.
enum Chore : uint8_t { kBeginStep, kEndStep, kWriteVector, kReadVector, kDrawVector, kChores };
struct Trajectories {
  int vectors = 0;   // For each chain.
  int commands = 0;  // This and the next two are storages.
  int results = 0;
  int staging = 0;
  std::array<std::vector<Step>, kChores> chores;
};

// The steps start from the host's copy of the point and zeroed copies of the output and the status, and end with those
// two there.
struct Plan {
  int lanes = 1;
  int chains = 1;  // A multiple of lanes.
  std::vector<Storage> storages;
  std::vector<Step> steps;
  // Ends with the words kRejected and kStopped. It is a storage of its own if host segments would move a large output.
  int status = kOutput;
  Trajectories trajectories;
  // The host lets the device finish after about so much work for all chains.
  double work_between_waits = std::numeric_limits<double>::infinity();

  int whole(int storage) const { return storages[storage].piece_of.value_or(storage); }
  bool has_host_segment() const;
  int group_size() const { return kWorkers * lanes; }
  int add(Storage storage);
  int add_table(std::string name, std::vector<int32_t> values);
  std::vector<const Kernel*> kernels() const;
  std::vector<const ir::Function*> kernel_functions() const;
  std::string describe(const Step& step) const;
};

// The function's module must outlive the result. Throws Error if Target::require_device cannot be met.
Plan schedule(const ir::Function& gradient, Sizes sizes, const Target& target);

}  // namespace stanchion::codegen::gpu
