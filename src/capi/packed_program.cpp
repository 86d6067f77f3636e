// The entry by which a model's library reaches the engine.
#include <atomic>
#include <cstdio>
#include <mutex>
#include <type_traits>

#include "capi/bridged_model.hpp"
#include "capi/guard.hpp"
#include "cmdstan/bundle.hpp"
#include "stan/frontend.hpp"

namespace stanchion::capi {
namespace {

Settings settings_of(const cmdstan::Bundle& bundle) {
  Settings settings{.name = bundle.option("name"), .exact_hessians = bundle.option(kExactHessiansOption) == "true"};
  if (std::string device = bundle.option("STANCHION_DEVICE"); !device.empty()) settings.device = std::move(device);
  return settings;
}

class BundledProgram : public PackedProgram {
 public:
  explicit BundledProgram(cmdstan::Bundle bundle) : bundle_(std::move(bundle)) {}

  bs_model* new_model(const char* data, unsigned int seed, char** error) noexcept override try {
    model::Options options{.seed = seed, .print = [this](std::string_view line) { print(line); }};
    return make_model(stan::load_program(bundle_.files), settings_of(bundle_), data, std::move(options)).release();
  } catch (...) {
    report_exception(error);
    return nullptr;
  }

  bs_rng* new_rng(unsigned int seed, char** error) noexcept override try {
    return make_rng(seed).release();
  } catch (...) {
    report_exception(error);
    return nullptr;
  }

  void set_print_callback(PrintCallback callback) noexcept override { callback_ = callback; }

 private:
  void print(std::string_view line) {
    const std::lock_guard lock(printing_);
    const PrintCallback callback = callback_;
    for (const std::string_view text : {line, std::string_view("\n")}) {
      if (callback) {
        callback(text.data(), text.size());
      } else {
        std::fwrite(text.data(), 1, text.size(), stdout);
      }
    }
    if (!callback) std::fflush(stdout);
  }

  cmdstan::Bundle bundle_;
  std::mutex printing_;
  // Set without the lock: the setter may hold an interpreter's own lock, for which a callback is waiting.
  std::atomic<PrintCallback> callback_ = nullptr;
};

}  // namespace

extern "C" PackedProgram* stanchion_open_bridgestan_program_1(const char* library_file, char** error) noexcept try {
  return new BundledProgram(cmdstan::read_bundle(library_file));
} catch (...) {
  report_exception(error);
  return nullptr;
}

static_assert(std::is_same_v<decltype(stanchion_open_bridgestan_program_1), OpenProgram>);

}  // namespace stanchion::capi
