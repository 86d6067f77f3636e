// A form's kernels on a device. Each is compiled at its first use. Later calls allocate nothing, whatever the inputs,
// and the same inputs give the same bits.
#pragma once

#include "fem/device_mesh.hpp"
#include "sparse/csr.hpp"

namespace stanchion::fem {

class Assembler {
 public:
  // The mesh must outlive it.
  Assembler(DeviceMesh& mesh, std::shared_ptr<const Form> form);
  Assembler(Assembler&&) noexcept;
  ~Assembler();

  const Form& form() const { return *form_; }

  // Without arguments.
  double scalar(const Inputs& inputs);
  // With a test function: b += L.
  void add_vector(const Inputs& inputs, const Buffer& b);
  // With both. The matrix has sorted rows, and zeros.
  sparse::Csr make_matrix();
  void add_matrix(const Inputs& inputs, const sparse::Csr& matrix);
  // b += A x, without the matrix. Cells on which x is zero are skipped.
  void add_product(const Inputs& inputs, const Buffer& x, const Buffer& b);

 private:
  struct Part;

  DeviceMesh* mesh_;
  std::shared_ptr<const Form> form_;
  std::vector<Part> parts_;
  Buffer constants_;
};

}  // namespace stanchion::fem
