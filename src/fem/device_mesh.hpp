// A mesh's arrays on a device, each copied at its first use. Like the device, it is for one thread at a time: another
// thread takes a Device and a DeviceMesh of its own, for the same Mesh.
#pragma once

#include "fem/form.hpp"
#include "sparse/device.hpp"

namespace stanchion::fem {

using sparse::Buffer;

// The values that a form or an expression is evaluated with.
struct Inputs {
  std::vector<Buffer> coefficients;  // From sparse::make_vector.
  std::vector<double> constants;
};

// Runs of consecutive entities, in colours. No two runs of a colour share a vertex, so they can add to a matrix at
// once, and each entry gets its terms in an order that does not depend on the threads.
struct Schedule {
  int run = 1;
  std::vector<Buffer> colors;  // The numbers of the runs.
};

class DeviceMesh {
 public:
  DeviceMesh(sparse::Device& device, std::shared_ptr<const Mesh> mesh) : device_(&device), mesh_(std::move(mesh)) {}

  sparse::Device& device() const { return *device_; }
  const Mesh& mesh() const { return *mesh_; }
  const std::shared_ptr<const Mesh>& shared_mesh() const { return mesh_; }

  // dimension() for each vertex. Follows Mesh::move.
  const Buffer& coordinates();
  // For an array that the Mesh owns.
  const Buffer& resident(const std::shared_ptr<const Indices>& indices);
  Schedule schedule(const Domain& domain);

 private:
  sparse::Device* device_;
  std::shared_ptr<const Mesh> mesh_;
  Buffer coordinates_;
  int version_ = -1;
  std::map<const Indices*, Buffer> residents_;
  std::optional<Schedule> all_cells_;
};

Buffer upload_indices(sparse::Device& device, IndexSpan indices);
// The same, but a CPU takes the array as it is.
Buffer share_indices(sparse::Device& device, const std::shared_ptr<const Indices>& indices);

}  // namespace stanchion::fem
