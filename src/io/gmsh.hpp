// Gmsh's mesh files: formats 2.2, 4.1 and 4.2, as text or binary.
#pragma once

#include <filesystem>
#include <string>

#include "io/cells.hpp"

namespace stanchion::io {

struct PhysicalGroup {
  int dimension = 0;
  int tag = 0;
  std::string name;
};

// An entity that is in several physical groups comes once for each.
struct TaggedEntities {
  Cells entities;
  std::vector<int32_t> tags;
};

struct GmshMesh {
  std::vector<double> points;            // x, y and z of each node that a cell uses.
  Cells cells;                           // The elements of the highest dimension, each once, in the file's order.
  std::array<TaggedEntities, 4> tagged;  // By dimension.
  std::vector<PhysicalGroup> groups;     // Those that have a name.
  bool hollow = false;  // The geometry has a higher dimension than the cells, but none of it is in a physical group.
};

// Throws Error with the line, or the byte of a binary file, if it is malformed or has other cells than kCellShapes.
GmshMesh read_gmsh(const std::filesystem::path& path);

}  // namespace stanchion::io
