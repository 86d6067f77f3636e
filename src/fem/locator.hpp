// Finds the cell that holds a point, with a tree of bounding boxes.
#pragma once

#include "fem/points.hpp"

namespace stanchion::fem {

struct Location {
  Point reference{};
  // How far the point is outside the cell, as a share of the cell's size.
  double excess = 0;
};

Location pull_back(const Mesh& mesh, int cell, const Point& point);

class Locator {
 public:
  // For the mesh as it is now.
  explicit Locator(std::shared_ptr<const Mesh> mesh);

  // The cells with an excess of at most `tolerance`, the least first.
  Indices cells_at(const Point& point, double tolerance) const;

 private:
  void build(size_t branch, std::span<int32_t> cells, const std::vector<Point>& centres);

  std::shared_ptr<const Mesh> mesh_;
  Indices cells_;           // Each branch has a range of them, and its two children have the halves.
  std::vector<Box> boxes_;  // The children of branch k are 2k + 1 and 2k + 2.
};

}  // namespace stanchion::fem
