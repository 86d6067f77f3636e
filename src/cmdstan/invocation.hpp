// One start of a built model: its arguments, together with its build options and the environment.
#pragma once

#include "cmdstan/arguments.hpp"
#include "cmdstan/bundle.hpp"
#include "run/options.hpp"

namespace stanchion::cmdstan {

class Invocation {
 public:
  // Settles the seed and the threads. Throws Error.
  Invocation(const Bundle& bundle, Argument parsed);

  const Argument& operator[](std::string_view name) const { return arguments_[name]; }
  const Argument& method() const { return arguments_["method"]; }
  const Argument& output(std::string_view name) const { return arguments_["output"][name]; }
  const std::string& source() const { return bundle_.files.at(0).text; }
  int chains() const;  // Or paths.
  int digits() const;
  uint64_t seed() const { return static_cast<uint64_t>(arguments_["random"]["seed"].real()); }

  // A STANCHION_ variable of the environment, or else of the build. Empty if there is neither.
  std::string setting(const char* name) const;

  // Fills in what all methods have. Returns the radius of random initial values.
  double configure(run::RunOptions& options) const;

  // A file for each chain, from names between commas, or from one name to which several chains add their ids. `tag`
  // goes before the id, and `extension` after it unless the name has its own and is of a CSV file.
  std::vector<std::string> chain_files(const std::string& names, std::string_view tag,
                                       std::string_view extension) const;
  // The same for inputs, where one file without an id may also serve all chains.
  std::vector<run::Values> chain_inputs(const std::string& names) const;

  std::vector<std::string> echo() const { return as_lines(arguments_); }
  std::vector<std::string> header(const std::string& device, device::Precision precision) const;
  std::string as_json() const;

 private:
  model::DeviceRequest placement() const;

  const Bundle& bundle_;
  Argument arguments_;
  std::string started_;
};

// "out/fit.csv" with "_1" and ".json" is "out/fit_1.json". The extension is as for chain_files().
std::string tagged(const std::string& name, std::string_view tag, std::string_view extension);

}  // namespace stanchion::cmdstan
