// Stands in for libcuda.so.1 or libOpenCL.so.1, steered by MOCK_* variables. As CUDA it computes nothing. As OpenCL it
// is linked with the real loader, which supplies whatever is not defined here.
#define _GNU_SOURCE
#include <dlfcn.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static int setting(const char* name, int otherwise) { return getenv(name) ? atoi(getenv(name)) : otherwise; }

static int answer(int* place, int value) {
  *place = value;
  return 0;
}

// Appends a line to the file MOCK_LOG.
static int note(const char* call, size_t amount) {
  FILE* log = getenv("MOCK_LOG") ? fopen(getenv("MOCK_LOG"), "a") : NULL;
  if (!log) return 0;
  fprintf(log, "%s %zu\n", call, amount);
  return fclose(log);
}

int cuInit(unsigned flags) { return setting("MOCK_INIT", 0); }
int cuDriverGetVersion(int* version) { return answer(version, setting("MOCK_VERSION", 11020)); }
int cuDeviceGetCount(int* count) { return answer(count, setting("MOCK_COUNT", 1)); }
int cuDeviceGet(int* device, int number) { return answer(device, number); }
int cuStreamSynchronize(void* stream) { return note("wait", 0) + setting("MOCK_SYNCHRONIZE", 0); }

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
  const int values[128] = {[1] = 1024, [8] = 49152, [16] = setting("MOCK_UNITS", 20), [17] = 1, [75] = sm / 10, [76] = sm % 10, [87] = 32};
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

#define REAL(name) ((typeof(&name))dlsym(RTLD_NEXT, #name))

typedef void* Any;

int cuStreamBeginCapture_v2(Any stream, int mode) { return note("record", 0); }
int cuGraphLaunch(Any graph, Any stream) { return note("replay", 0); }
int cuMemcpyHtoDAsync_v2(Any memory, Any host, size_t bytes, Any stream) { return note("upload", bytes); }
int cuMemcpyDtoHAsync_v2(Any host, Any memory, size_t bytes, Any stream) { return note("download", bytes); }
int cuLaunchKernel(Any kernel, unsigned x, unsigned y) { return note("launch", x * y); }
int cuMemAlloc_v2(Any* memory, size_t bytes) { return setting("MOCK_ALLOCATE", 0); }

static size_t allocated;

Any clCreateBuffer(Any context, uint64_t flags, size_t bytes, Any host, int* result) {
  if (bytes > setting("MOCK_LARGEST_BUFFER", 1 << 30)) return answer(result, -61), NULL;
  if ((allocated += bytes) > setting("MOCK_FREE_BYTES", 1 << 30)) return answer(result, -4), NULL;
  return REAL(clCreateBuffer)(context, flags, bytes, host, result);
}

int clReleaseContext(Any context) {
  allocated = 0;
  return REAL(clReleaseContext)(context);
}

int clEnqueueWriteBuffer(Any queue, Any memory, unsigned waits, size_t at, size_t bytes, Any host, unsigned n, Any a, Any b) {
  return note("upload", bytes) + REAL(clEnqueueWriteBuffer)(queue, memory, waits, at, bytes, host, n, a, b);
}

int clEnqueueReadBuffer(Any queue, Any memory, unsigned waits, size_t at, size_t bytes, Any host, unsigned n, Any a, Any b) {
  return note("download", bytes) + REAL(clEnqueueReadBuffer)(queue, memory, waits, at, bytes, host, n, a, b);
}

int clGetDeviceInfo(void* device, unsigned query, size_t size, void* value, size_t* written) {
  if (query == 0x1032 && setting("MOCK_NO_FLOAT64", 0)) {
    memset(value, 0, size);
    return 0;
  }
  // The type, the multiprocessors and the cap on a buffer.
  const char* name = query == 0x1000 ? "MOCK_TYPE" : query == 0x1002 ? "MOCK_UNITS" : query == 0x1010 ? "MOCK_LARGEST_BUFFER" : "";
  if (getenv(name)) {
    const uint64_t given = setting(name, 0);
    memcpy(value, &given, size);
    return 0;
  }
  if (query == 0x102F && getenv("MOCK_OPENCL_VERSION")) {
    strncpy(value, getenv("MOCK_OPENCL_VERSION"), size);
    return 0;
  }
  return REAL(clGetDeviceInfo)(device, query, size, value, written);
}

int clFinish(void* queue) {
  static _Atomic int calls;
  const int result = note("wait", 0) + REAL(clFinish)(queue);
  return ++calls > setting("MOCK_LOST_AFTER", 1 << 30) ? -5 : result;
}
