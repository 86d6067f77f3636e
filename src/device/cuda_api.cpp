#include "device/cuda_api.hpp"

#include <fmt/format.h>

#include "base/error.hpp"
#include "device/diagnosis.hpp"

namespace stanchion::device {
namespace {

constexpr int kOutOfMemory = 2;
constexpr unsigned kNonBlockingStream = 1;
constexpr unsigned kEventWithoutTiming = 2;

}  // namespace

CudaApi::CudaApi() : library(start_cuda_driver()) {}

void CudaApi::check(int result, std::string_view action) const {
  if (result == 0) return;
  const char* text = nullptr;
  cuGetErrorString(result, &text);
  const std::string message =
      fmt::format("CUDA could not {}: {} (code {})", action, text ? text : "no reason given", result);
  if (result == kOutOfMemory) throw OutOfMemory(message);
  throw Error(message);
}

CudaContext::CudaContext(std::shared_ptr<const CudaApi> driver, int device) : api(std::move(driver)) {
  // Never released: ending a context takes long, and the process is about to end or to use it again.
  api->check(api->cuDevicePrimaryCtxRetain(&context_, device), "open the device");
  make_current();
}

CudaContext::~CudaContext() {
  api->cuCtxSetCurrent(context_);
  for (; !kept_.empty(); kept_.pop_back()) kept_.back().second(kept_.back().first);
}

void CudaContext::make_current() const { api->check(api->cuCtxSetCurrent(context_), "select the device"); }

void* CudaContext::keep(void* handle, int (*destroy)(void*)) { return kept_.emplace_back(handle, destroy).first; }

void* CudaContext::allocate(size_t bytes) {
  void* memory = nullptr;
  api->check(api->cuMemAlloc_v2(&memory, bytes), fmt::format("allocate {} bytes on the device", bytes));
  return keep(memory, api->cuMemFree_v2);
}

void* CudaContext::stream() {
  void* stream = nullptr;
  api->check(api->cuStreamCreate(&stream, kNonBlockingStream), "create a stream");
  return keep(stream, api->cuStreamDestroy_v2);
}

void* CudaContext::event() {
  void* event = nullptr;
  api->check(api->cuEventCreate(&event, kEventWithoutTiming), "create an event");
  return keep(event, api->cuEventDestroy_v2);
}

}  // namespace stanchion::device
