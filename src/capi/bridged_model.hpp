// A model behind BridgeStan's calls.
#pragma once

#include <memory>
#include <string>

#include "capi/boundary.hpp"
#include "model/model.hpp"

namespace stanchion::capi {

inline constexpr const char* kExactHessiansOption = "BRIDGESTAN_AD_HESSIAN";

// What a model's build chose.
struct Settings {
  std::string name;
  std::string device = "auto";
  bool exact_hessians = false;
};

// `data` is as bs_model_construct takes it. Throws Error.
std::unique_ptr<bs_model> make_model(stan::Program program, const Settings& settings, const char* data,
                                     model::Options options);

std::unique_ptr<bs_rng> make_rng(unsigned int seed);

}  // namespace stanchion::capi
