// The part of the CUDA driver API that Stanchion uses, as cuda.h declares it. Handles and device addresses are void*.
// Every entry point must exist in CUDA 11.0.
#pragma once

#include <string_view>

#include "base/system.hpp"
#include "device/driver.hpp"

namespace stanchion::device {

struct CudaApi {
  // Loads and initialises the driver.
  CudaApi();
  // Throws Error unless the result is success.
  void check(int result, std::string_view action) const;

  SharedLibrary library;
  STANCHION_ENTRY(library, int, cuDriverGetVersion, int*);
  STANCHION_ENTRY(library, int, cuGetErrorString, int, const char**);
  STANCHION_ENTRY(library, int, cuDeviceGetCount, int*);
  STANCHION_ENTRY(library, int, cuDeviceGet, int*, int);
  STANCHION_ENTRY(library, int, cuDeviceGetName, char*, int, int);
  STANCHION_ENTRY(library, int, cuDeviceGetAttribute, int*, int, int);
  STANCHION_ENTRY(library, int, cuDeviceTotalMem_v2, size_t*, int);
  STANCHION_ENTRY(library, int, cuDevicePrimaryCtxRetain, void**, int);
  STANCHION_ENTRY(library, int, cuCtxSetCurrent, void*);
  STANCHION_ENTRY(library, int, cuMemGetInfo_v2, size_t*, size_t*);
  STANCHION_ENTRY(library, int, cuMemAlloc_v2, void**, size_t);
  STANCHION_ENTRY(library, int, cuMemFree_v2, void*);
  STANCHION_ENTRY(library, int, cuMemAllocHost_v2, void**, size_t);
  STANCHION_ENTRY(library, int, cuMemFreeHost, void*);
  STANCHION_ENTRY(library, int, cuMemcpyHtoDAsync_v2, void*, const void*, size_t, void*);
  STANCHION_ENTRY(library, int, cuMemcpyDtoHAsync_v2, void*, void*, size_t, void*);
  STANCHION_ENTRY(library, int, cuMemsetD8Async, void*, unsigned char, size_t, void*);
  STANCHION_ENTRY(library, int, cuModuleLoadDataEx, void**, const void*, unsigned, int*, void**);
  STANCHION_ENTRY(library, int, cuModuleUnload, void*);
  STANCHION_ENTRY(library, int, cuModuleGetFunction, void**, void*, const char*);
  STANCHION_ENTRY(library, int, cuLaunchKernel, void*, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned,
                  unsigned, void*, void**, void**);
  STANCHION_ENTRY(library, int, cuStreamCreate, void**, unsigned);
  STANCHION_ENTRY(library, int, cuStreamDestroy_v2, void*);
  STANCHION_ENTRY(library, int, cuStreamSynchronize, void*);
  STANCHION_ENTRY(library, int, cuStreamWaitEvent, void*, void*, unsigned);
  STANCHION_ENTRY(library, int, cuEventCreate, void**, unsigned);
  STANCHION_ENTRY(library, int, cuEventDestroy_v2, void*);
  STANCHION_ENTRY(library, int, cuEventRecord, void*, void*);
  STANCHION_ENTRY(library, int, cuStreamBeginCapture_v2, void*, int);
  STANCHION_ENTRY(library, int, cuStreamEndCapture, void*, void**);
  STANCHION_ENTRY(library, int, cuGraphInstantiate_v2, void**, void*, void**, char*, size_t);
  STANCHION_ENTRY(library, int, cuGraphDestroy, void*);
  STANCHION_ENTRY(library, int, cuGraphExecDestroy, void*);
  STANCHION_ENTRY(library, int, cuGraphLaunch, void*, void*);
};

// The primary context of a device, and what has been made in it.
class CudaContext {
 public:
  CudaContext(std::shared_ptr<const CudaApi> api, int device);
  ~CudaContext();
  CudaContext(const CudaContext&) = delete;
  CudaContext& operator=(const CudaContext&) = delete;

  // For the calling thread.
  void make_current() const;
  // Destroys the handle when the context ends, newest first.
  void* keep(void* handle, int (*destroy)(void*));
  // Destroys a kept handle now.
  void release(void* handle) noexcept;
  void* allocate(size_t bytes);
  void* stream();
  void* event();

  const std::shared_ptr<const CudaApi> api;

 private:
  void* context_ = nullptr;
  std::vector<std::pair<void*, int (*)(void*)>> kept_;
};

}  // namespace stanchion::device
