// The small library that each NAME_model.so is a copy of. The build writes the path of libstanchion into the copy, and
// appends the program.
#include <dlfcn.h>
#include <stanchion/bridgestan.h>

#include <array>
#include <cstdio>
#include <cstdlib>
#include <cstring>

#include "capi/boundary.hpp"

namespace {

using namespace stanchion::capi;

// Not const, or the compiler could use the mark in place of what the build writes.
std::array<char, kEnginePathRoom> engine_path [[gnu::used]] = {STANCHION_ENGINE_PATH_MARK};

struct Opened {
  PackedProgram* program = nullptr;  // Never freed, as clients destroy models while the process exits.
  char* error = nullptr;
};

Opened open_program() noexcept {
  Opened opened;
  void* engine = dlopen(engine_path.data(), RTLD_NOW | RTLD_LOCAL);
  auto* entry = reinterpret_cast<OpenProgram*>(engine ? dlsym(engine, kEntryName) : nullptr);
  if (!entry) {
    constexpr const char* kMessage =
        "error: the Stanchion that built this model has moved or changed; build it again (%s)";
    if (asprintf(&opened.error, kMessage, dlerror()) < 0) opened.error = nullptr;
    return opened;
  }
  Dl_info self = {};
  dladdr(engine_path.data(), &self);
  opened.program = entry(self.dli_fname, &opened.error);
  return opened;
}

// On loading, because nutpie deletes the file before it makes a model.
const Opened opened = open_program();

bool is_open(char** error) {
  if (!opened.program && error) *error = strdup(opened.error ? opened.error : "error: out of memory");
  return opened.program;
}

}  // namespace

const int bs_major_version = kMajorVersion;
const int bs_minor_version = kMinorVersion;
const int bs_patch_version = kPatchVersion;

bs_model* bs_model_construct(const char* data, unsigned int seed, char** error) {
  return is_open(error) ? opened.program->new_model(data, seed, error) : nullptr;
}

bs_rng* bs_rng_construct(unsigned int seed, char** error) {
  return is_open(error) ? opened.program->new_rng(seed, error) : nullptr;
}

int bs_set_print_callback(STREAM_CALLBACK callback, char** error) {
  if (!is_open(error)) return -1;
  opened.program->set_print_callback(callback);
  return 0;
}

void bs_model_destruct(bs_model* model) { delete model; }
void bs_rng_destruct(bs_rng* rng) { delete rng; }
void bs_free_error_msg(char* error) { std::free(error); }

const char* bs_name(const bs_model* model) { return model->name(); }
const char* bs_model_info(const bs_model* model) { return model->info(); }
const char* bs_param_unc_names(const bs_model* model) { return model->unconstrained_names(); }
int bs_param_unc_num(const bs_model* model) { return model->unconstrained_size(); }

const char* bs_param_names(const bs_model* model, bool transformed, bool generated) {
  return model->names(transformed, generated);
}

int bs_param_num(const bs_model* model, bool transformed, bool generated) {
  return model->size(transformed, generated);
}

int bs_param_constrain(const bs_model* model, bool transformed, bool generated, const double* point, double* values,
                       bs_rng* rng, char** error) {
  return model->constrain(transformed, generated, point, values, rng, error);
}

int bs_param_unconstrain(const bs_model* model, const double* values, double* point, char** error) {
  return model->unconstrain(values, point, error);
}

int bs_param_unconstrain_json(const bs_model* model, const char* json, double* point, char** error) {
  return model->unconstrain_json(json, point, error);
}

int bs_param_initialize(const bs_model* model, const char* json, bs_rng* rng, double radius, int tries, bool jacobian,
                        double* point, char** error) {
  return model->initialize(json, rng, radius, tries, jacobian, point, error);
}

int bs_log_density(const bs_model* model, bool propto, bool jacobian, const double* point, double* value,
                   char** error) {
  return model->log_density(propto, jacobian, point, value, nullptr, error);
}

int bs_log_density_gradient(const bs_model* model, bool propto, bool jacobian, const double* point, double* value,
                            double* gradient, char** error) {
  return model->log_density(propto, jacobian, point, value, gradient, error);
}

int bs_log_density_hessian(const bs_model* model, bool propto, bool jacobian, const double* point, double* value,
                           double* gradient, double* hessian, char** error) {
  return model->hessian(propto, jacobian, point, value, gradient, hessian, error);
}

int bs_log_density_hessian_vector_product(const bs_model* model, bool propto, bool jacobian, const double* point,
                                          const double* direction, double* value, double* product, char** error) {
  return model->hessian_product(propto, jacobian, point, direction, value, product, error);
}
