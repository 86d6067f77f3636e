// Multigrid, and the simpler preconditioners that are its first level alone. Each level works on its matrix scaled to a
// diagonal of ones, which keeps any matrix within the range of float32.
#pragma once

#include "sparse/matrix.hpp"

namespace stanchion::sparse {

struct LevelSize {
  int rows;
  int64_t entries;
};

// It approximates the inverse of the matrix, or of its negative if the diagonal is negative. Kernels that fuse with it
// write input = weights * r, call cycle(), and read z = gain * weights * output.
class Preconditioner {
 public:
  // The matrix must outlive it.
  Preconditioner(const Matrix& matrix, Preconditioning kind, std::vector<Buffer> near_null);
  ~Preconditioner();

  // For the matrix's new values. Keeping the interpolation between levels saves much of the work.
  void update(bool keep_interpolation);

  const Buffer& weights() const { return weights_; }
  double gain() const { return gain_; }
  const Buffer& input() const;
  // Returns the output, which is always the same buffer.
  const Buffer& cycle() const { return cycle(0); }

  // z = M r with the matrix's sign, for r of any length.
  void apply(const Buffer& z, const Buffer& r) const;

  std::vector<LevelSize> levels() const;
  // If the coarsest matrix is singular, one of its null vectors, interpolated to the finest level.
  Buffer suspected_null_vector() const;

 private:
  struct Level;

  void find_scales(Level& level, const Csr& entries, const Buffer& diagonal);
  void prepare(Level& level, const Csr& entries);
  void find_weights();
  bool coarsen(Level& level, Level& next, const Csr& entries, const Buffer& diagonal, Buffer& near_null);
  const Buffer& cycle(size_t depth) const;

  Device& device_;
  const Matrix& matrix_;
  Preconditioning kind_;
  Type type_;
  std::vector<Buffer> near_null_;
  int sign_ = 1;
  Buffer weights_;
  double gain_ = 1;
  std::vector<Level> levels_;
};

}  // namespace stanchion::sparse
