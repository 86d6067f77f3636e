// What passes between a model's library and libstanchion. A model's library outlives upgrades, so only C types cross,
// nothing throws, and any change here needs a new number in the name of the entry.
#pragma once

#include <cstddef>

struct bs_rng {
  virtual ~bs_rng() = default;
};

// stanchion/bridgestan.h describes the calls.
struct bs_model {
  virtual ~bs_model() = default;

  virtual const char* name() const noexcept = 0;
  virtual const char* info() const noexcept = 0;
  virtual const char* names(bool transformed, bool generated) const noexcept = 0;
  virtual const char* unconstrained_names() const noexcept = 0;
  virtual int size(bool transformed, bool generated) const noexcept = 0;
  virtual int unconstrained_size() const noexcept = 0;

  virtual int constrain(bool transformed, bool generated, const double* point, double* values, bs_rng* rng,
                        char** error) const noexcept = 0;
  virtual int unconstrain(const double* values, double* point, char** error) const noexcept = 0;
  virtual int unconstrain_json(const char* json, double* point, char** error) const noexcept = 0;
  virtual int initialize(const char* json, bs_rng* rng, double radius, int tries, bool jacobian, double* point,
                         char** error) const noexcept = 0;

  // `gradient` may be null.
  virtual int log_density(bool propto, bool jacobian, const double* point, double* value, double* gradient,
                          char** error) const noexcept = 0;
  virtual int hessian(bool propto, bool jacobian, const double* point, double* value, double* gradient, double* hessian,
                      char** error) const noexcept = 0;
  virtual int hessian_product(bool propto, bool jacobian, const double* point, const double* direction, double* value,
                              double* product, char** error) const noexcept = 0;
};

namespace stanchion::capi {

// The BridgeStan release whose interface this is.
inline constexpr int kMajorVersion = 2;
inline constexpr int kMinorVersion = 9;
inline constexpr int kPatchVersion = 0;

using PrintCallback = void (*)(const char* text, size_t size);

// The program in one model's library.
class PackedProgram {
 public:
  virtual ~PackedProgram() = default;
  virtual bs_model* new_model(const char* data, unsigned int seed, char** error) noexcept = 0;
  virtual bs_rng* new_rng(unsigned int seed, char** error) noexcept = 0;
  virtual void set_print_callback(PrintCallback callback) noexcept = 0;
};

// libstanchion's entry, which reads the program from the end of a model's library. Messages are made by malloc.
using OpenProgram = PackedProgram*(const char* library_file, char** error) noexcept;
inline constexpr const char* kEntryName = "stanchion_open_bridgestan_program_1";

// A model's library has this much room for the path of libstanchion. The build finds it by the mark.
inline constexpr size_t kEnginePathRoom = 4096;
#define STANCHION_ENGINE_PATH_MARK "<the path of libstanchion goes here>"

}  // namespace stanchion::capi
