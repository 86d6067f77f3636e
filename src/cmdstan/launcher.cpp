#include "cmdstan/launcher.hpp"

#include "base/process.hpp"

namespace stanchion::cmdstan {

void write_launcher(const std::filesystem::path& path, std::string_view command, const Bundle& bundle) {
  const std::string target = own_program().string() + '\0' + std::string(command) + '\0';
  std::string image(launcher_image());
  image.replace(image.find("The launcher's target goes here."), target.size(), target);
  write_bundled(path, image, bundle);
}

}  // namespace stanchion::cmdstan
