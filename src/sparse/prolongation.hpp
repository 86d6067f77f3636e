// The interpolation from aggregates to their nodes, by smoothed aggregation (Vanek, Mandel and Brezina, 1996).
#pragma once

#include "sparse/aggregation.hpp"

namespace stanchion::sparse {

// Near-null vectors are kept with the entries of each unknown side by side.
Buffer interleave(Device& device, std::span<const Buffer> vectors, int rows, int block_size);

struct Tentative {
  Csr prolongation;  // The near-null vectors, cut along the aggregates and made orthonormal within each.
  Buffer near_null;  // What it takes to the fine level's.
  // For each coarse unknown, a diagonal entry that is only rounding errors. `diagonal` is the fine level's.
  Buffer negligible;
};

Tentative tentative_prolongation(Device& device, const Aggregates& aggregates, const Buffer& near_null, int block_size,
                                 const Buffer& diagonal);

// (I - weight D^-1 A) T. D is `diagonal`, or without one the sums of the magnitudes in each row.
Csr smooth_prolongation(Device& device, const Csr& matrix, const Csr& tentative, double weight, const Buffer& diagonal);

// The three rigid motions of a plane or six of space, for points with their coordinates side by side.
std::vector<std::vector<double>> rigid_body_modes(std::span<const double> coordinates, int dimension);

}  // namespace stanchion::sparse
