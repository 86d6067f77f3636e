#include "fem/device_mesh.hpp"

#include <algorithm>
#include <bit>
#include <numeric>

namespace stanchion::fem {
namespace {

// Greedily, 64 colours at a time.
std::vector<Indices> color_runs(const Mesh& mesh, const Domain& domain, int run) {
  Indices waiting((domain.count + run - 1) / run);
  std::ranges::iota(waiting, 0);
  const auto for_vertices = [&](int number, const auto& visit) {
    const int end = std::min(domain.count, (number + 1) * run) * domain.sides();
    for (int at = number * run * domain.sides(); at < end; ++at) {
      for (const int vertex : mesh.vertices_of(domain.cells.empty() ? at : domain.cells[at])) visit(vertex);
    }
  };
  std::vector<Indices> colors;
  while (!waiting.empty()) {
    std::vector<uint64_t> used(mesh.points().size());
    const size_t first = colors.size();
    Indices later;
    for (const int number : waiting) {
      uint64_t taken = 0;
      for_vertices(number, [&](int vertex) { taken |= used[vertex]; });
      if (taken == ~uint64_t{0}) {
        later.push_back(number);
        continue;
      }
      const int color = std::countr_one(taken);
      for_vertices(number, [&](int vertex) { used[vertex] |= uint64_t{1} << color; });
      colors.resize(std::max(colors.size(), first + color + 1));
      colors[first + color].push_back(number);
    }
    waiting = std::move(later);
  }
  return colors;
}

}  // namespace

Buffer upload_indices(sparse::Device& device, IndexSpan indices) {
  Buffer buffer = device.allocate(sparse::Type::Int, std::ssize(indices));
  device.upload(buffer, indices);
  return buffer;
}

Buffer share_indices(sparse::Device& device, const std::shared_ptr<const Indices>& indices) {
  if (device.gpu()) return upload_indices(device, *indices);
  return {{indices, const_cast<int32_t*>(indices->data())}, sparse::Type::Int, static_cast<int>(indices->size())};
}

const Buffer& DeviceMesh::coordinates() {
  if (version_ == mesh_->version()) return coordinates_;
  std::vector<double> values;
  values.reserve(mesh_->points().size() * mesh_->dimension());
  for (const Point& point : mesh_->points()) {
    for (int d = 0; d < mesh_->dimension(); ++d) values.push_back(point[d]);
  }
  if (!coordinates_) coordinates_ = device_->allocate(device_->real(), std::ssize(values));
  device_->upload(coordinates_, values);
  version_ = mesh_->version();
  return coordinates_;
}

const Buffer& DeviceMesh::resident(const std::shared_ptr<const Indices>& indices) {
  Buffer& buffer = residents_[indices.get()];
  if (!buffer) buffer = share_indices(*device_, indices);
  return buffer;
}

Schedule DeviceMesh::schedule(const Domain& domain) {
  const bool whole = domain.cells.empty() && domain.count > 0;
  if (whole && all_cells_) return *all_cells_;
  // A CPU's runs are long, so that neighbouring cells find their rows in the cache.
  constexpr int kShortest = 64;
  constexpr int kRuns = 512;
  Schedule schedule{device_->gpu() ? 1 : std::max(kShortest, domain.count / kRuns)};
  for (const Indices& color : color_runs(*mesh_, domain, schedule.run)) {
    schedule.colors.push_back(upload_indices(*device_, color));
  }
  if (whole) all_cells_ = schedule;
  return schedule;
}

}  // namespace stanchion::fem
