#include "device/cuda_dense.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "base/error.hpp"
#include "device/diagnosis.hpp"

namespace stanchion::device {
namespace {

using codegen::gpu::Dense;
using codegen::gpu::Matrix;
using codegen::gpu::Plan;

constexpr int kMostStreams = 8;
constexpr size_t kBlasWorkspace = size_t{32} << 20;
constexpr int kBand = 512;
constexpr int kLeaf = 32;  // The diagonal blocks that are inverted by substitution.

// As cublas_api.h numbers them.
constexpr int kLower = 0;
constexpr int kNonUnit = 0;
constexpr int kLeft = 0;
constexpr int kPlain = 0;
constexpr int kTransposed = 1;
constexpr double kOne = 1;
constexpr double kMinusOne = -1;
constexpr double kZero = 0;

std::optional<SharedLibrary> load_newest(const char* name, std::initializer_list<int> versions) {
  for (const int version : versions) {
    SharedLibrary library = load_driver_library(fmt::format("{}.so.{}", name, version));
    if (library.loaded()) return library;
  }
  return std::nullopt;
}

std::optional<SharedLibrary> load_blas() { return load_newest("libcublas", {13, 12, 11}); }
std::optional<SharedLibrary> load_solver() { return load_newest("libcusolver", {12, 11}); }

void check(int status, std::string_view routine) {
  if (status != 0) throw Error(fmt::format("{} failed on the device with status {}", routine, status));
}

// Elements for the inverse of the factor, and for the products that build it.
size_t inverse_workspace(const Dense& step) {
  const size_t n = step.operands[0].rows;
  return step.kind == Dense::Kind::CholeskyInverse ? n * n + n * n / 2 : 0;
}

struct Libraries {
  SharedLibrary blas = load_blas().value();
  SharedLibrary solver = load_solver().value();
  using In = const double*;
  STANCHION_ENTRY(blas, int, cublasCreate_v2, void**);
  STANCHION_ENTRY(blas, int, cublasDestroy_v2, void*);
  STANCHION_ENTRY(blas, int, cublasSetStream_v2, void*, void*);
  STANCHION_ENTRY(blas, int, cublasSetWorkspace_v2, void*, void*, size_t);
  STANCHION_ENTRY(blas, int, cublasDcopy_v2, void*, int, In, int, double*, int);
  STANCHION_ENTRY(blas, int, cublasDgemm_v2, void*, int, int, int, int, int, In, In, int, In, int, In, double*, int);
  STANCHION_ENTRY(blas, int, cublasDgemmStridedBatched, void*, int, int, int, int, int, In, In, int, long long, In, int,
                  long long, In, double*, int, long long, int);
  STANCHION_ENTRY(blas, int, cublasDsyrk_v2, void*, int, int, int, int, In, In, int, In, double*, int);
  STANCHION_ENTRY(blas, int, cublasDtrsv_v2, void*, int, int, int, int, In, int, double*, int);
  STANCHION_ENTRY(blas, int, cublasDtrsm_v2, void*, int, int, int, int, int, int, In, In, int, double*, int);
  STANCHION_ENTRY(blas, int, cublasDtrsmBatched, void*, int, int, int, int, int, int, In, double* const*, int,
                  double* const*, int, int);
  STANCHION_ENTRY(solver, int, cusolverDnCreate, void**);
  STANCHION_ENTRY(solver, int, cusolverDnDestroy, void*);
  STANCHION_ENTRY(solver, int, cusolverDnSetStream, void*, void*);
  STANCHION_ENTRY(solver, int, cusolverDnDpotrf_bufferSize, void*, int, int, double*, int, int*);
  STANCHION_ENTRY(solver, int, cusolverDnDpotrf, void*, int, int, double*, int, double*, int, int*);
};

class LibraryDense : public CudaDense {
 public:
  LibraryDense(CudaContext& context, void* stream) : context_(context), api_(*context.api), stream_(stream) {}

  void prepare(const Plan& plan, std::span<void* const> memory) override {
    plan_ = &plan;
    memory_ = memory;
    std::vector<const Dense*> steps;
    for (const auto& step : plan.steps) {
      if (const auto* dense = std::get_if<Dense>(&step)) steps.push_back(dense);
    }
    if (steps.empty()) return;
    fork_ = context_.event();
    for (int k = 0; k < std::min(plan.chains, kMostStreams); ++k) workers_.push_back(make_worker());

    size_t workspace = 1;
    for (const Dense* step : steps) workspace = std::max(workspace, workspace_for(*step));
    for (Worker& worker : workers_) worker.workspace = static_cast<double*>(context_.allocate(8 * workspace));
    for (const Dense* step : steps) {
      if (step->kind == Dense::Kind::CholeskyInverse) prepare_inverse(*step);
    }
  }

  void run(const Dense& step, int chains) override {
    const auto busy = std::span(workers_).first(std::min<size_t>(chains, workers_.size()));
    api_.check(api_.cuEventRecord(fork_, stream_), "record an event");
    for (const Worker& worker : busy) api_.check(api_.cuStreamWaitEvent(worker.stream, fork_, 0), "order streams");
    for (int chain = 0; chain < chains; ++chain) run_chain(step, chain);
    for (const Worker& worker : busy) {
      api_.check(api_.cuEventRecord(worker.done, worker.stream), "record an event");
      api_.check(api_.cuStreamWaitEvent(stream_, worker.done, 0), "order streams");
    }
  }

 private:
  struct Worker {
    void* stream = nullptr;
    void* done = nullptr;
    void* blas = nullptr;
    void* solver = nullptr;
    double* workspace = nullptr;
  };

  // On the device, for one step: a vector of ones, and for each chain the addresses of the factor's diagonal blocks
  // and then those of the inverse's.
  struct InverseTables {
    const double* ones = nullptr;
    double* const* blocks = nullptr;
  };

  Worker make_worker() {
    Worker worker{context_.stream(), context_.event()};
    void* workspace = context_.allocate(kBlasWorkspace);
    check(lib_.cublasCreate_v2(&worker.blas), "cublasCreate");
    context_.keep(worker.blas, lib_.cublasDestroy_v2);
    check(lib_.cublasSetStream_v2(worker.blas, worker.stream), "cublasSetStream");
    check(lib_.cublasSetWorkspace_v2(worker.blas, workspace, kBlasWorkspace), "cublasSetWorkspace");
    check(lib_.cusolverDnCreate(&worker.solver), "cusolverDnCreate");
    context_.keep(worker.solver, lib_.cusolverDnDestroy);
    check(lib_.cusolverDnSetStream(worker.solver, worker.stream), "cusolverDnSetStream");
    return worker;
  }

  const Worker& worker_of(int chain) const { return workers_[chain % workers_.size()]; }

  double* address(const Matrix& matrix, int chain) const {
    return static_cast<double*>(memory_[matrix.storage]) +
           plan_->storages[matrix.storage].position(matrix.offset, chain);
  }

  size_t workspace_for(const Dense& step) const {
    const int n = step.operands[0].rows;
    int elements = 0;
    if (step.kind == Dense::Kind::Cholesky) {
      check(lib_.cusolverDnDpotrf_bufferSize(workers_[0].solver, kLower, n, address(step.operands[0], 0), n, &elements),
            "cusolverDnDpotrf_bufferSize");
    }
    return elements + inverse_workspace(step);
  }

  void* upload(const void* host, size_t bytes) {
    void* memory = context_.allocate(std::max<size_t>(bytes, 1));
    api_.check(api_.cuMemcpyHtoDAsync_v2(memory, host, bytes, stream_), "copy to the device");
    api_.check(api_.cuStreamSynchronize(stream_), "copy to the device");
    return memory;
  }

  void prepare_inverse(const Dense& step) {
    const int64_t n = step.operands[0].rows;
    const std::vector<double> ones(n, 1.0);
    std::vector<double*> blocks;
    for (int chain = 0; chain < plan_->chains; ++chain) {
      for (double* matrix : {address(step.operands[0], chain), worker_of(chain).workspace}) {
        for (int64_t k = 0; k < n / kLeaf; ++k) blocks.push_back(matrix + k * kLeaf * (n + 1));
      }
    }
    inverse_tables_[&step] = {static_cast<double*>(upload(ones.data(), 8 * ones.size())),
                              static_cast<double**>(upload(blocks.data(), sizeof(double*) * blocks.size()))};
  }

  void run_chain(const Dense& step, int chain) const {
    const Worker& worker = worker_of(chain);
    const Matrix& out = step.operands[0];
    const auto at = [&](int operand) { return address(step.operands[operand], chain); };
    const auto flag = [&](int k) { return step.flags[k] ? 1 : 0; };
    switch (step.kind) {
      case Dense::Kind::Gemm: {
        const Matrix& a = step.operands[1];
        return check(lib_.cublasDgemm_v2(worker.blas, flag(0), flag(1), out.rows, out.columns,
                                         step.flags[0] ? a.rows : a.columns, &kOne, at(1), a.rows, at(2),
                                         step.operands[2].rows, &kZero, at(0), out.rows),
                     "cublasDgemm");
      }
      case Dense::Kind::Cholesky:
        // cuSOLVER writes the low half of `info`.
        api_.check(api_.cuMemsetD8Async(at(1), 0, 8, worker.stream), "clear memory");
        return check(lib_.cusolverDnDpotrf(worker.solver, kLower, out.rows, at(0), out.rows, worker.workspace,
                                           static_cast<int>(workspace_for(step)), reinterpret_cast<int*>(at(1))),
                     "cusolverDnDpotrf");
      case Dense::Kind::TriangularSolve: {
        const int n = step.operands[1].rows;
        if (!step.flags[0] && out.columns == 1) {
          return check(lib_.cublasDtrsv_v2(worker.blas, kLower, flag(1), kNonUnit, n, at(1), n, at(0), 1),
                       "cublasDtrsv");
        }
        return check(lib_.cublasDtrsm_v2(worker.blas, flag(0), kLower, flag(1), kNonUnit, out.rows, out.columns, &kOne,
                                         at(1), n, at(0), out.rows),
                     "cublasDtrsm");
      }
      case Dense::Kind::CholeskyInverse:
        // With W the inverse of the factor, the result is W' W. cuSOLVER's potri is several times slower.
        invert_diagonal_blocks(step, chain);
        join_inverses(worker, at(0), out.rows);
        return multiply_inverse(worker, at(0), out.rows);
    }
  }

  // W' W by bands of rows, which skips most of the zeros. The last band is the only one that reaches every column.
  void multiply_inverse(const Worker& worker, double* result, int n) const {
    for (int end = n; end > 0; end -= kBand) {
      const int first = std::max(end - kBand, 0);
      check(lib_.cublasDsyrk_v2(worker.blas, kLower, kTransposed, end, end - first, &kOne, worker.workspace + first, n,
                                end == n ? &kZero : &kOne, result, n),
            "cublasDsyrk");
    }
  }

  void invert_diagonal_blocks(const Dense& step, int chain) const {
    const Worker& worker = worker_of(chain);
    const InverseTables& tables = inverse_tables_.at(&step);
    const int n = step.operands[0].rows;
    api_.check(api_.cuMemsetD8Async(worker.workspace, 0, size_t{8} * n * n, worker.stream), "clear memory");
    check(lib_.cublasDcopy_v2(worker.blas, n, tables.ones, 1, worker.workspace, n + 1), "cublasDcopy");
    if (const int whole = n / kLeaf) {
      double* const* blocks = tables.blocks + int64_t{2} * whole * chain;
      check(lib_.cublasDtrsmBatched(worker.blas, kLeft, kLower, kPlain, kNonUnit, kLeaf, kLeaf, &kOne, blocks, n,
                                    blocks + whole, n, whole),
            "cublasDtrsmBatched");
    }
    if (const int rest = n % kLeaf) {
      const int64_t corner = int64_t{n - rest} * (n + 1);
      check(lib_.cublasDtrsm_v2(worker.blas, kLeft, kLower, kPlain, kNonUnit, rest, rest, &kOne,
                                address(step.operands[0], chain) + corner, n, worker.workspace + corner, n),
            "cublasDtrsm");
    }
  }

  // Doubles the inverted diagonal blocks until they are the whole of W, by W21 = -W22 (L21 W11).
  void join_inverses(const Worker& worker, const double* factor, int n) const {
    double* inverse = worker.workspace;
    double* product = inverse + int64_t{n} * n;
    for (int width = kLeaf; width < n; width *= 2) {
      const int64_t stride = int64_t{2} * width * (n + 1);
      const auto join = [&](int first_pair, int pairs, int height) {
        if (pairs == 0 || height <= 0) return;
        const int64_t top = first_pair * stride;
        const int64_t area = int64_t{height} * width;
        check(lib_.cublasDgemmStridedBatched(worker.blas, kPlain, kPlain, height, width, width, &kOne,
                                             factor + top + width, n, stride, inverse + top, n, stride, &kZero, product,
                                             height, area, pairs),
              "cublasDgemmStridedBatched");
        check(lib_.cublasDgemmStridedBatched(worker.blas, kPlain, kPlain, height, width, height, &kMinusOne,
                                             inverse + top + stride / 2, n, stride, product, height, area, &kZero,
                                             inverse + top + width, n, stride, pairs),
              "cublasDgemmStridedBatched");
      };
      const int whole = n / (2 * width);
      join(0, whole, width);
      join(whole, 1, n % (2 * width) - width);
    }
  }

  CudaContext& context_;
  const CudaApi& api_;
  void* stream_;
  Libraries lib_;
  const Plan* plan_ = nullptr;
  std::span<void* const> memory_;
  void* fork_ = nullptr;
  std::vector<Worker> workers_;
  std::map<const Dense*, InverseTables> inverse_tables_;
};

}  // namespace

bool CudaDense::available() { return environment("STANCHION_CUBLAS") != "0" && load_blas() && load_solver(); }

size_t CudaDense::working_bytes(const Plan& plan) {
  // Each of the two libraries keeps a workspace for every stream.
  size_t most = 0;
  for (const auto& step : plan.steps) {
    const auto* dense = std::get_if<Dense>(&step);
    if (dense) most = std::max(most, 2 * kBlasWorkspace + 8 * inverse_workspace(*dense));
  }
  return most * std::min(plan.chains, kMostStreams);
}

std::unique_ptr<CudaDense> CudaDense::load(CudaContext& context, void* stream) {
  if (!available()) return nullptr;
  return std::make_unique<LibraryDense>(context, stream);
}

}  // namespace stanchion::device
