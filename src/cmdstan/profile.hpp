// The times of a program's profile blocks. The compiler moves and fuses code across them, so they hold no clocks:
// a run only counts its gradients, and afterwards one of them is timed step by step.
#pragma once

#include "cmdstan/profile_blocks.hpp"
#include "run/load.hpp"

namespace stanchion::cmdstan {

class ProfiledModel : public run::LoadedModel {
 public:
  ProfiledModel(run::Inputs inputs, stan::Program program, io::Data data, model::Options options);

  std::unique_ptr<model::Gradient> gradient(const model::DeviceRequest& request, model::Terms terms) const override;

  // After a run that wrote so many draws. Writes nothing if the program has no profile blocks.
  void write_profile(const std::filesystem::path& path, int64_t draws) const;

  struct Usage;

 private:
  // The blocks are found before the program is handed on.
  ProfiledModel(ProfileBlocks blocks, run::Inputs& inputs, stan::Program& program, io::Data& data,
                model::Options& options);

  ProfileBlocks blocks_;
  std::shared_ptr<Usage> usage_;
};

}  // namespace stanchion::cmdstan
