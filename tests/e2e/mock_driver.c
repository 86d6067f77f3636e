// Stands in for libcuda.so.1 or libOpenCL.so.1, steered by MOCK_* variables. As CUDA it computes nothing. As OpenCL it
// is linked with the real loader, which supplies whatever is not defined here.
#define _GNU_SOURCE
#include <dlfcn.h>
#include <stdlib.h>
#include <string.h>

static int setting(const char* name, int otherwise) { return getenv(name) ? atoi(getenv(name)) : otherwise; }

static int answer(int* place, int value) {
  *place = value;
  return 0;
}

int cuInit(unsigned flags) { return setting("MOCK_INIT", 0); }
int cuDriverGetVersion(int* version) { return answer(version, setting("MOCK_VERSION", 11020)); }
int cuDeviceGetCount(int* count) { return answer(count, setting("MOCK_COUNT", 1)); }
int cuDeviceGet(int* device, int number) { return answer(device, number); }
int cuStreamSynchronize(void* stream) { return setting("MOCK_SYNCHRONIZE", 0); }

int cuGetErrorString(int code, const char** text) {
  *text = "the mock's reason";
  return 0;
}

int cuDeviceGetName(char* name, int size, int device) {
  strncpy(name, "Mock GTX 1080", size);
  return 0;
}

int cuDeviceTotalMem_v2(size_t* bytes, int device) {
  *bytes = (size_t)8 << 30;
  return 0;
}

int cuMemGetInfo_v2(size_t* available, size_t* total) {
  return cuDeviceTotalMem_v2(available, 0) + cuDeviceTotalMem_v2(total, 0);
}

int cuDeviceGetAttribute(int* value, int which, int device) {
  const int sm = setting("MOCK_CAPABILITY", 61);
  const int values[128] = {[1] = 1024, [8] = 49152, [16] = 20, [17] = 1, [75] = sm / 10, [76] = sm % 10, [87] = 32};
  return answer(value, values[which]);
}

int cuMemAllocHost_v2(void** memory, size_t bytes) {
  *memory = calloc(bytes, 1);
  return 0;
}

int cuMemFreeHost(void* memory) {
  free(memory);
  return 0;
}

int clGetDeviceInfo(void* device, unsigned query, size_t size, void* value, size_t* written) {
  if (query == 0x1032 && setting("MOCK_NO_FLOAT64", 0)) {
    memset(value, 0, size);
    return 0;
  }
  if (query == 0x102F && getenv("MOCK_OPENCL_VERSION")) {
    strncpy(value, getenv("MOCK_OPENCL_VERSION"), size);
    return 0;
  }
  return ((typeof(&clGetDeviceInfo))dlsym(RTLD_NEXT, __func__))(device, query, size, value, written);
}

int clFinish(void* queue) {
  static _Atomic int calls;
  const int result = ((typeof(&clFinish))dlsym(RTLD_NEXT, __func__))(queue);
  return ++calls > setting("MOCK_LOST_AFTER", 1 << 30) ? -5 : result;
}
