// Compressed rows of dense blocks, on a device: the form in which matrices are assembled and multiplied.
#pragma once

#include "sparse/device.hpp"
#include "sparse/host_matrix.hpp"

namespace stanchion::sparse {

struct Csr {
  int rows = 0;  // In blocks, as are `columns`, `starts` and `indices`.
  int columns = 0;
  int height = 1;  // Of a block.
  int width = 1;
  Buffer starts;   // rows + 1 of them.
  Buffer indices;  // The column of each block.
  Buffer values;   // Block after block, each row by row.
  Buffer sources;  // Only in a transposed view: where each block is, untransposed, in `values`.

  int blocks() const { return indices.size; }
  int area() const { return height * width; }
};

// A Csr in a kernel.
struct CsrView {
  // Runs body(position) for the blocks of a row.
  void for_row(const Value& row, const Kernel::Body& body) const { k->loop(starts[row], starts[row + 1], body); }
  Place at(const Value& position, int r = 0, int c = 0) const {
    const int e = r * width + c;
    if (sources) return values[(*sources)[position] * (height * width) + (e % width * height + e / width)];
    return values[position * (height * width) + e];
  }

  Kernel* k;
  int height;
  int width;
  Value starts;
  Value indices;
  Value values;
  std::optional<Value> sources;
};

void pass(Call& call, const Csr& matrix);
CsrView receive(Kernel& k, const Csr& matrix);

// Given the length of each row in `starts`, makes them starts, and allocates the rest.
void allocate_rows(Device& device, Csr& matrix);

// The result's rows are sorted.
Csr transpose(Device& device, const Csr& matrix);
// The same, but it shares the matrix's values.
Csr transposed_view(Device& device, const Csr& matrix);

// The result's rows are in the order in which their columns are met.
Csr multiply(Device& device, const Csr& a, const Csr& b);
Csr multiply(Device& device, const Csr& a, const Csr& b, const Csr& c);

// Sorts each row, adds up duplicates, and gathers square blocks. The result's sizes count blocks.
HostEntries gather_blocks(const HostMatrix& matrix, int size);
// The same, on the device. Throws Error if the arrays are no matrix.
Csr upload(Device& device, const HostMatrix& matrix, int block_size = 1);
HostEntries download(Device& device, const Csr& matrix);

}  // namespace stanchion::sparse
