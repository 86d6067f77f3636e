/* BridgeStan's C interface, as each NAME_model.so that Stanchion builds exports it.
 *
 * A call that fails returns -1 or null. If `error` is not null, it then gets a message for bs_free_error_msg.
 * Any number of threads may use one model at once; each needs its own bs_rng. */
#ifndef STANCHION_BRIDGESTAN_H
#define STANCHION_BRIDGESTAN_H

#include <stdbool.h>
#include <stddef.h>

#ifdef __cplusplus
extern "C" {
#endif
#pragma GCC visibility push(default)

typedef struct bs_model bs_model;
typedef struct bs_rng bs_rng;
typedef void (*STREAM_CALLBACK)(const char* text, size_t size);

extern const int bs_major_version;
extern const int bs_minor_version;
extern const int bs_patch_version;

/* `data` is JSON text, a path that ends in .json, or null or empty for none. `seed` is for transformed data. */
bs_model* bs_model_construct(const char* data, unsigned int seed, char** error);
void bs_model_destruct(bs_model* model);
bs_rng* bs_rng_construct(unsigned int seed, char** error);
void bs_rng_destruct(bs_rng* rng);
void bs_free_error_msg(char* error);
/* Takes the prints of all this library's models, one call at a time. Null sends them to stdout again. */
int bs_set_print_callback(STREAM_CALLBACK callback, char** error);

/* The texts last as long as the model. Names are joined by commas. */
const char* bs_name(const bs_model* model);
const char* bs_model_info(const bs_model* model);
const char* bs_param_names(const bs_model* model, bool transformed, bool generated);
const char* bs_param_unc_names(const bs_model* model);
int bs_param_num(const bs_model* model, bool transformed, bool generated);
int bs_param_unc_num(const bs_model* model);

/* A `point` is unconstrained, and `values` are in the order of bs_param_names. `rng` is only for `generated`. */
int bs_param_constrain(const bs_model* model, bool transformed, bool generated, const double* point, double* values,
                       bs_rng* rng, char** error);
int bs_param_unconstrain(const bs_model* model, const double* values, double* point, char** error);
int bs_param_unconstrain_json(const bs_model* model, const char* json, double* point, char** error);
/* Finds a point with a finite density. Parameters that `json` lacks, or all if it is null, lie within `radius` of 0. */
int bs_param_initialize(const bs_model* model, const char* json, bs_rng* rng, double radius, int tries, bool jacobian,
                        double* point, char** error);

/* `propto` drops the constants that `~` drops. */
int bs_log_density(const bs_model* model, bool propto, bool jacobian, const double* point, double* value, char** error);
int bs_log_density_gradient(const bs_model* model, bool propto, bool jacobian, const double* point, double* value,
                            double* gradient, char** error);
int bs_log_density_hessian(const bs_model* model, bool propto, bool jacobian, const double* point, double* value,
                           double* gradient, double* hessian, char** error);
int bs_log_density_hessian_vector_product(const bs_model* model, bool propto, bool jacobian, const double* point,
                                          const double* direction, double* value, double* product, char** error);

#pragma GCC visibility pop
#ifdef __cplusplus
}
#endif

#endif
