// VTK's XML files, for ParaView: a grid with its fields, and a series of such files in time.
#pragma once

#include <filesystem>
#include <string>

#include "base/system.hpp"
#include "io/lagrange_grid.hpp"

namespace stanchion::io {

struct VtkArray {
  std::string name;  // In UTF-8.
  bool on_cells = false;
  int components = 1;
  std::span<const double> values;
};

void write_vtu(const std::filesystem::path& path, const LagrangeGrid& grid, std::span<const VtkArray> arrays);

// A .pvd file. It is whole after each step, so a run can be watched, or break off.
class VtkSeries {
 public:
  explicit VtkSeries(const std::filesystem::path& path);

  // `file` is relative to the series' folder.
  void add(double time, const std::string& file);

 private:
  void finish_after(const std::string& text);

  File file_;
  int64_t end_of_steps_ = 0;
};

}  // namespace stanchion::io
