// BridgeStan's calls as its R package makes them. R's .C passes every argument by address, takes no result, and copies
// texts, so the address of a message comes back beside it, for freeing.
#include <stanchion/bridgestan.h>

namespace {

// Lends a call the place for its message, and copies the message's address when the call is over.
class Message {
 public:
  Message(char** text, void** address) : text_(text), address_(address) {}
  Message(const Message&) = delete;
  Message& operator=(const Message&) = delete;
  ~Message() { *address_ = *text_; }

  char** place() const { return text_; }

 private:
  char** text_;
  void** address_;
};

}  // namespace

#pragma GCC visibility push(default)
extern "C" {

void bs_version_R(int* major, int* minor, int* patch) {
  *major = bs_major_version;
  *minor = bs_minor_version;
  *patch = bs_patch_version;
}

void bs_model_construct_R(char** data, const int* seed, bs_model** model, char** text, void** address) {
  *model = bs_model_construct(*data, *seed, Message(text, address).place());
}

void bs_rng_construct_R(const int* seed, bs_rng** rng, char** text, void** address) {
  *rng = bs_rng_construct(*seed, Message(text, address).place());
}

void bs_model_destruct_R(bs_model** model) { bs_model_destruct(*model); }
void bs_rng_destruct_R(bs_rng** rng) { bs_rng_destruct(*rng); }
void bs_free_error_msg_R(void** address) { bs_free_error_msg(static_cast<char*>(*address)); }

void bs_name_R(bs_model** model, const char** name) { *name = bs_name(*model); }
void bs_model_info_R(bs_model** model, const char** info) { *info = bs_model_info(*model); }
void bs_param_unc_names_R(bs_model** model, const char** names) { *names = bs_param_unc_names(*model); }
void bs_param_unc_num_R(bs_model** model, int* size) { *size = bs_param_unc_num(*model); }

void bs_param_names_R(bs_model** model, const int* transformed, const int* generated, const char** names) {
  *names = bs_param_names(*model, *transformed, *generated);
}

void bs_param_num_R(bs_model** model, const int* transformed, const int* generated, int* size) {
  *size = bs_param_num(*model, *transformed, *generated);
}

void bs_param_constrain_R(bs_model** model, const int* transformed, const int* generated, const double* point,
                          double* values, bs_rng** rng, int* status, char** text, void** address) {
  *status = bs_param_constrain(*model, *transformed, *generated, point, values, *generated ? *rng : nullptr,
                               Message(text, address).place());
}

void bs_param_unconstrain_R(bs_model** model, const double* values, double* point, int* status, char** text,
                            void** address) {
  *status = bs_param_unconstrain(*model, values, point, Message(text, address).place());
}

void bs_param_unconstrain_json_R(bs_model** model, const char** json, double* point, int* status, char** text,
                                 void** address) {
  *status = bs_param_unconstrain_json(*model, *json, point, Message(text, address).place());
}

void bs_log_density_R(bs_model** model, const int* propto, const int* jacobian, const double* point, double* value,
                      int* status, char** text, void** address) {
  *status = bs_log_density(*model, *propto, *jacobian, point, value, Message(text, address).place());
}

void bs_log_density_gradient_R(bs_model** model, const int* propto, const int* jacobian, const double* point,
                               double* value, double* gradient, int* status, char** text, void** address) {
  *status = bs_log_density_gradient(*model, *propto, *jacobian, point, value, gradient, Message(text, address).place());
}

void bs_log_density_hessian_R(bs_model** model, const int* propto, const int* jacobian, const double* point,
                              double* value, double* gradient, double* hessian, int* status, char** text,
                              void** address) {
  *status = bs_log_density_hessian(*model, *propto, *jacobian, point, value, gradient, hessian,
                                   Message(text, address).place());
}

void bs_log_density_hessian_vector_product_R(bs_model** model, const int* propto, const int* jacobian,
                                             const double* point, const double* direction, double* value,
                                             double* product, int* status, char** text, void** address) {
  *status = bs_log_density_hessian_vector_product(*model, *propto, *jacobian, point, direction, value, product,
                                                  Message(text, address).place());
}
}
#pragma GCC visibility pop
