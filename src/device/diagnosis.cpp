#include "device/diagnosis.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cstdlib>

#include "device/driver.hpp"

namespace stanchion::device {
namespace {

namespace fs = std::filesystem;

// As cuda.h numbers them.
enum CudaResult : uint16_t {
  kStubLibrary = 34,
  kNoDevice = 100,
  kInvalidDevice = 101,
  kDriverMismatch = 803,
  kCompatibilityUnsupported = 804,
};
constexpr int kOldestCuda = 11000;  // Driver 450, which added cuGraphInstantiate_v2.
constexpr char kCudaLibrary[] = "libcuda.so.1";

std::optional<std::string> system_root() { return environment("STANCHION_SYSTEM_ROOT"); }
fs::path system_path(const std::string& path) { return system_root().value_or("") + path; }

bool present(const std::string& path) {
  std::error_code ignored;
  return fs::exists(system_path(path), ignored);
}

// Empty if the file cannot be read.
std::string first_line(const fs::path& path) {
  try {
    const std::string text = read_file(path);
    return text.substr(0, text.find_first_of("\r\n"));
  } catch (const Error&) {
    return {};
  }
}

std::vector<fs::path> entries_of(const fs::path& folder) {
  std::error_code ignored;
  std::vector<fs::path> entries(fs::directory_iterator(folder, ignored), fs::directory_iterator{});
  std::ranges::sort(entries);
  return entries;
}

std::string library_path(const std::string& name) {
  return system_root() && name.find('/') == std::string::npos ? system_path("/usr/lib/" + name).string() : name;
}

// The loader's message begins with the file at fault, which may be another library that this one needs.
bool is_absent(const SharedLibrary& library, const std::string& name) {
  return library.error().starts_with(library_path(name) + ": cannot open shared object file: No such file");
}

Fault cannot_load(const std::string& name, const std::string& reason) {
  return {"cannot_load", fmt::format("{} is installed but could not be loaded: {}", name, reason),
          "Reinstall the package that has it, and check that LD_LIBRARY_PATH does not lead to another copy."};
}

bool has_nvidia_card() {
  return std::ranges::any_of(entries_of(system_path("/sys/bus/pci/devices")), [](const fs::path& device) {
    // Class 3 is a display controller. NVIDIA also makes bridges and sound devices.
    return first_line(device / "vendor") == "0x10de" && first_line(device / "class").starts_with("0x03");
  });
}

bool in_container() {
  return std::ranges::any_of(
      std::array{"/.dockerenv", "/run/.containerenv", "/.singularity.d", "/run/secrets/kubernetes.io"}, present);
}

bool in_wsl() {
  const std::string release = first_line(system_path("/proc/sys/kernel/osrelease"));
  return release.find("microsoft") != std::string::npos || release.find("Microsoft") != std::string::npos;
}

std::string kernel_module() { return first_line(system_path("/proc/driver/nvidia/version")); }

Fault explain_wsl(bool has_library) {
  if (!present("/dev/dxg")) {
    return {"wsl", "this WSL system has no GPU access (/dev/dxg is missing)",
            "Use WSL 2, run 'wsl --update', and install NVIDIA's driver in Windows."};
  }
  if (!present("/usr/lib/wsl/lib/libcuda.so.1")) {
    return {"wsl", "Windows gives WSL no NVIDIA driver", "Install NVIDIA's driver in Windows, and none inside WSL."};
  }
  return {"wsl",
          has_library ? "the libcuda.so.1 that was loaded finds no card; in WSL only the one from Windows can"
                      : "WSL has the driver from Windows, but it is not on the library path",
          "Put /usr/lib/wsl/lib first in LD_LIBRARY_PATH, and remove any NVIDIA driver installed inside WSL."};
}

// What keeps any driver library from reaching a card.
std::optional<Fault> explain_machine(bool has_library) {
  const bool card = has_nvidia_card();
  const bool module = !kernel_module().empty();
  const bool node = present("/dev/nvidiactl") || present("/dev/dxg");
  if (in_container() && (node ? !has_library : card || module || in_wsl())) {
    return Fault{"container",
                 node ? "this container has the device, but not the host's driver library"
                      : "this container was started without the GPU",
                 "Start it with 'docker run --gpus all' (the host needs the NVIDIA Container Toolkit), "
                 "'podman run --device nvidia.com/gpu=all' or 'apptainer run --nv'."};
  }
  if (in_wsl()) return explain_wsl(has_library);
  if (!card && !module && !node) {
    return Fault{"no_card", "this machine has no NVIDIA card",
                 "Nothing, unless it should have one: then check that 'lspci' lists it. Other makes use OpenCL."};
  }
  if (!has_library) {
    return Fault{"no_driver", "there is an NVIDIA card, but its driver (libcuda.so.1) is not installed",
                 "Install it (Debian: 'apt install nvidia-driver libcuda1'; Ubuntu: 'ubuntu-drivers install') and "
                 "reboot. The CUDA toolkit is not needed."};
  }
  if (!module && !node) {
    return Fault{"no_kernel_module", "NVIDIA's driver is installed, but its kernel module is not loaded",
                 "Reboot, or run 'modprobe nvidia'. If that fails, 'dmesg' says whether Secure Boot or nouveau is in "
                 "the way."};
  }
  return std::nullopt;
}

Fault explain_start(const SharedLibrary& driver, int result) {
  if (result == kStubLibrary) {
    return {"stub_library", "the libcuda.so.1 that was loaded is the CUDA toolkit's stub, which is only for linking",
            "Take the toolkit's 'stubs' folder out of LD_LIBRARY_PATH and /etc/ld.so.conf.d, and install NVIDIA's "
            "driver if there is none."};
  }
  if (result == kDriverMismatch) {
    const std::string module = kernel_module();
    return {"driver_mismatch",
            "NVIDIA's library and kernel module have different versions" + (module.empty() ? "" : " (" + module + ")"),
            "Reboot, as the driver has probably been updated. If that does not help, reinstall it."};
  }
  if (result == kCompatibilityUnsupported) {
    return {"driver_mismatch",
            "the libcuda.so.1 that was loaded is newer than the kernel module, which this card forbids",
            "Reboot if the driver has been updated. Otherwise remove the cuda-compat package."};
  }
  // An empty value hides every card, so it differs from none.
  const char* visible = std::getenv("CUDA_VISIBLE_DEVICES");  // NOLINT(concurrency-mt-unsafe)
  const bool reachable = present("/dev/nvidiactl") || present("/dev/dxg");
  if (visible && reachable && (result == kNoDevice || result == kInvalidDevice)) {
    return {"hidden_devices", fmt::format("CUDA_VISIBLE_DEVICES is '{}', which selects no card", visible),
            "Unset it, or set it to numbers that 'nvidia-smi -L' lists. On a cluster, ask the scheduler for a GPU."};
  }
  if (auto fault = explain_machine(true)) return *fault;
  const char* text = nullptr;
  if (void* describe = driver.find("cuGetErrorString")) {
    reinterpret_cast<int (*)(int, const char**)>(describe)(result, &text);
  }
  return {"driver_failed",
          fmt::format("NVIDIA's driver did not start: {} (code {})", text ? text : "no reason given", result),
          "Check that you may read and write /dev/nvidia*, and see what 'nvidia-smi' and 'dmesg' report."};
}

// The loader's own rules: the first variable may also name one file.
fs::path icd_place() {
  for (const char* variable : {"OCL_ICD_VENDORS", "OPENCL_VENDOR_PATH"}) {
    if (const auto place = environment(variable)) return *place;
  }
  return system_path("/etc/OpenCL/vendors");
}

std::vector<fs::path> icd_files() {
  std::vector<fs::path> files = entries_of(icd_place());
  if (std::error_code ignored; fs::is_regular_file(icd_place(), ignored)) files.push_back(icd_place());
  std::erase_if(files, [](const fs::path& file) { return file.extension() != ".icd"; });
  return files;
}

}  // namespace

SharedLibrary load_driver_library(const std::string& name) { return SharedLibrary(library_path(name)); }

SharedLibrary start_cuda_driver() {
  SharedLibrary driver = load_driver_library(kCudaLibrary);
  if (is_absent(driver, kCudaLibrary)) throw DriverError(explain_machine(false).value());
  if (!driver.loaded()) throw DriverError(cannot_load(kCudaLibrary, driver.error()));
  struct Entries {
    const SharedLibrary& library;
    STANCHION_ENTRY(library, int, cuInit, unsigned);
    STANCHION_ENTRY(library, int, cuDriverGetVersion, int*);
    STANCHION_ENTRY(library, int, cuDeviceGetCount, int*);
  } const api{driver};
  if (const int result = api.cuInit(0)) throw DriverError(explain_start(driver, result));
  // Only the driver's own word shows that it is old.
  if (int version = 0; api.cuDriverGetVersion(&version) == 0 && version > 0 && version < kOldestCuda) {
    throw DriverError({"driver_too_old",
                       fmt::format("NVIDIA's driver is too old: it has CUDA {}.{}, and 11.0 is needed", version / 1000,
                                   version % 1000 / 10),
                       "Install driver 450 or later, or use --device opencl."});
  }
  int count = 0;
  if (const int result = api.cuDeviceGetCount(&count); result != 0 || count == 0) {
    throw DriverError(explain_start(driver, result != 0 ? result : kNoDevice));
  }
  return driver;
}

SharedLibrary load_opencl_loader() {
  // PoCL 3.1's default, which vectorises across work-items, miscompiles some private arrays with AVX-512.
  set_default_environment("POCL_WORK_GROUP_METHOD", "loops");
  const std::string name = "libOpenCL.so.1";
  SharedLibrary loader = load_driver_library(name);
  if (is_absent(loader, name)) {
    throw DriverError({"no_opencl_loader", "the OpenCL loader (libOpenCL.so.1) is not installed",
                       "Run 'apt install ocl-icd-libopencl1'. An NVIDIA card does not need it, as it has CUDA."});
  }
  if (!loader.loaded()) throw DriverError(cannot_load(name, loader.error()));
  return loader;
}

// This is how a loader asks a driver (cl_khr_icd). Its handles carry their own dispatch table, so the loader's
// functions take them.
std::vector<void*> nvidia_opencl_platforms() {
  if (environment("OCL_ICD_VENDORS")) return {};
  void* find = load_driver_library("libnvidia-opencl.so.1").find("clGetExtensionFunctionAddress");
  void* list = find ? reinterpret_cast<void* (*)(const char*)>(find)("clIcdGetPlatformIDsKHR") : nullptr;
  std::vector<void*> platforms(8);
  unsigned count = 0;
  if (!list ||
      reinterpret_cast<int (*)(unsigned, void**, unsigned*)>(list)(platforms.size(), platforms.data(), &count)) {
    return {};
  }
  platforms.resize(std::min<size_t>(count, platforms.size()));
  return platforms;
}

std::vector<Fault> stale_icd_files() {
  std::vector<Fault> faults;
  for (const fs::path& file : icd_files()) {
    const std::string name = first_line(file);
    const std::string reason = name.empty() ? "it names none" : load_driver_library(name).error();
    if (reason.empty()) continue;
    faults.push_back({"stale_icd", fmt::format("the driver of {} cannot be loaded: {}", file.string(), reason),
                      "Reinstall that OpenCL driver, or delete the file."});
  }
  return faults;
}

Fault explain_missing_opencl(bool has_platform) {
  if (!has_platform && icd_files().empty()) {
    return {"no_icd", fmt::format("no OpenCL driver is registered: {} has no .icd file", icd_place().string()),
            "Install your card's OpenCL driver, such as nvidia-opencl-icd, rocm-opencl-icd or intel-opencl-icd. If "
            "you have it, write its library's name into an .icd file there."};
  }
  if (const std::vector<Fault> stale = stale_icd_files(); !stale.empty()) return stale.front();
  return {"no_opencl_device", "no OpenCL driver finds a device",
          "Check that the driver is the one for your card, and that you may use its files in /dev (often the groups "
          "'render' and 'video')."};
}

}  // namespace stanchion::device
