// The edges, faces and nodes of a mesh.
#include <fmt/core.h>

#include <algorithm>
#include <limits>
#include <numeric>

#include "base/error.hpp"
#include "fem/mesh.hpp"

namespace stanchion::fem {
namespace {

constexpr int32_t kLargest = std::numeric_limits<int32_t>::max();

int32_t lowest_vertex(const int32_t* vertices, const Corners& corners) {
  int32_t lowest = kLargest;
  for (const int corner : corners) lowest = std::min(lowest, vertices[corner]);
  return lowest;
}

// The next two vertices tell an entity below a cell from any other with the same lowest one.
int64_t key_of(const int32_t* vertices, const Corners& corners, int32_t lowest) {
  int32_t second = kLargest;
  int32_t third = kLargest;
  for (const int corner : corners) {
    const int32_t vertex = vertices[corner] == lowest ? kLargest : vertices[corner];
    third = std::min(third, std::max(second, vertex));
    second = std::min(second, vertex);
  }
  return int64_t{second} << 32 | third;
}

int checked_size(int64_t size) {
  if (size >= kLargest / 2) throw Error("the mesh is too large for 32-bit indices");
  return static_cast<int>(size);
}

// Calls found(places) once for each entity among the places that `for_places` offers, in the order of their keys.
void match_places(const Mesh& mesh, int dimension, const auto& for_places, const auto& found) {
  const std::vector<Corners>& local = mesh.cell().entities[dimension];
  const int count = mesh.cell().count(dimension);
  const int32_t* cells = mesh.cells()->data();
  const ptrdiff_t corners = mesh.cell().corners();
  const auto owner = [&](int cell, int number) { return lowest_vertex(cells + cell * corners, local[number]); };
  Indices ends(mesh.points().size() + 1);
  for_places([&](int cell, int number) { ++ends[owner(cell, number) + 1]; });
  std::partial_sum(ends.begin(), ends.end(), ends.begin());
  Indices places(ends.back());
  for_places([&](int cell, int number) { places[ends[owner(cell, number)]++] = cell * count + number; });

  std::vector<std::pair<int64_t, int32_t>> bucket;
  for (int vertex = 0, first = 0; vertex < std::ssize(mesh.points()); first = ends[vertex++]) {
    bucket.clear();
    for (int at = first; at < ends[vertex]; ++at) {
      const int place = places[at];
      bucket.emplace_back(key_of(cells + place / count * corners, local[place % count], vertex), place);
    }
    std::ranges::sort(bucket);
    for (size_t k = 0, start = 0; k < bucket.size(); ++k) {
      places[first + k] = bucket[k].second;
      if (k + 1 < bucket.size() && bucket[k + 1].first == bucket[k].first) continue;
      found(IndexSpan(places).subspan(first + start, k + 1 - start));
      start = k + 1;
    }
  }
}

void check_facet(const Mesh& mesh, IndexSpan places) {
  if (places.size() <= 2) return;
  const auto cell = [&](int k) {
    const int number = places[k] / mesh.cell().facets();
    return mesh.origins().cells.empty() ? number : mesh.origins().cells[number];
  };
  throw Error(fmt::format("the cells {}, {} and {} (counting from 0) share a facet: a cell may be listed twice",
                          cell(0), cell(1), cell(2)));
}

uint64_t scramble(uint64_t bits) {
  bits = (bits ^ (bits >> 32)) * 0x9E3779B97F4A7C15;
  bits = (bits ^ (bits >> 29)) * 0xBF58476D1CE4E5B9;
  return bits ^ (bits >> 32);
}

// Each facet leaves its hash at its lowest vertex, and those that two cells leave cancel. Fixed sizes let the compiler
// unroll the loops.
template <size_t kCorners, size_t kFacets, size_t kInFacet>
std::vector<uint64_t> unpaired_hashes(const Mesh& mesh) {
  std::array<std::array<int, kInFacet>, kFacets> facets{};
  for (size_t f = 0; f < kFacets; ++f)
    std::ranges::copy(mesh.cell().entities[mesh.cell().dimension - 1][f], facets[f].begin());
  std::vector<uint64_t> hashes(mesh.points().size());
  for (size_t first = 0; first < mesh.cells()->size(); first += kCorners) {
    const int32_t* vertices = mesh.cells()->data() + first;
    std::array<uint64_t, kCorners> own{};
#pragma GCC unroll 8
    for (size_t corner = 0; corner < kCorners; ++corner) own[corner] = scramble(vertices[corner] + 1);
#pragma GCC unroll 6
    for (const auto& facet : facets) {
      uint64_t sum = 0;
      int32_t lowest = kLargest;
#pragma GCC unroll 4
      for (const int corner : facet) {
        sum += own[corner];
        lowest = std::min(lowest, vertices[corner]);
      }
      hashes[lowest] ^= scramble(sum);
    }
  }
  return hashes;
}

std::vector<uint64_t> unpaired_hashes(const Mesh& mesh) {
  const Cell& cell = mesh.cell();
  if (cell.dimension == 1) return unpaired_hashes<2, 2, 1>(mesh);
  if (cell.dimension == 2) return cell.simplex ? unpaired_hashes<3, 3, 2>(mesh) : unpaired_hashes<4, 4, 2>(mesh);
  return cell.simplex ? unpaired_hashes<4, 4, 3>(mesh) : unpaired_hashes<8, 6, 4>(mesh);
}

}  // namespace

const Boundary& Mesh::boundary() const {
  const std::scoped_lock lock(mutex_);
  if (boundary_) return *boundary_;
  const int dimension = cell_->dimension - 1;
  const std::vector<uint64_t> hashes = unpaired_hashes(*this);
  std::vector<std::pair<int, int>> candidates;
  for (int cell = 0, cells = cell_count(); cell < cells; ++cell) {
    const IndexSpan vertices = vertices_of(cell);
    if (std::ranges::all_of(vertices, [&](int vertex) { return hashes[vertex] == 0; })) continue;
    for (int facet = 0; facet < cell_->facets(); ++facet) {
      if (hashes[lowest_vertex(vertices.data(), cell_->entities[dimension][facet])])
        candidates.emplace_back(cell, facet);
    }
  }
  Boundary boundary;
  const auto for_places = [&](const auto& visit) {
    for (const auto& [cell, facet] : candidates) visit(cell, facet);
  };
  match_places(*this, dimension, for_places, [&](IndexSpan places) {
    check_facet(*this, places);
    if (places.size() > 1) return;
    boundary.facets.push_back(dimension == 0 ? (*cells_)[places[0]] : static_cast<int>(boundary.facets.size()));
    boundary.places.push_back(places[0]);
  });
  return boundary_.emplace(std::move(boundary));
}

const Entities& Mesh::entities(int dimension) const {
  if (dimension < 0 || dimension > cell_->dimension) {
    throw Error(fmt::format("a {} mesh has no entities of dimension {}", cell_->name, dimension));
  }
  const std::scoped_lock lock(mutex_);
  if (entities_[dimension]) return *entities_[dimension];
  const int count = cell_->count(dimension);
  Entities all{Indices(checked_size(int64_t{cell_count()} * count))};
  if (dimension == cell_->dimension) {
    std::ranges::iota(all.of_cells, 0);
    all.first_places = all.last_places = all.of_cells;
    return entities_[dimension].emplace(std::move(all));
  }
  const bool facets = dimension == cell_->dimension - 1;
  const bool boundary_first = facets && dimension > 0;
  if (boundary_first) all.first_places = all.last_places = boundary().places;
  const auto for_places = [&](const auto& visit) {
    for (int cell = 0, cells = cell_count(); cell < cells; ++cell) {
      for (int number = 0; number < count; ++number) visit(cell, number);
    }
  };
  int outer = 0;
  match_places(*this, dimension, for_places, [&](IndexSpan places) {
    if (facets) check_facet(*this, places);
    if (boundary_first && places.size() == 1) {
      all.of_cells[places[0]] = outer++;
      return;
    }
    for (const int place : places) all.of_cells[place] = all.count();
    all.first_places.push_back(places.front());
    all.last_places.push_back(places.back());
  });
  return entities_[dimension].emplace(std::move(all));
}

int Mesh::place_of(int dimension, int entity) const {
  if (dimension == cell_->dimension && entity >= 0 && entity < cell_count()) return entity;
  if (dimension == cell_->dimension - 1 && dimension > 0 && entity >= 0 && entity < std::ssize(boundary().places)) {
    return boundary().places[entity];
  }
  const Entities& all = entities(dimension);
  if (entity < 0 || entity >= all.count()) {
    throw Error(fmt::format("the mesh has {} entities of dimension {}, and none has the number {}", all.count(),
                            dimension, entity));
  }
  return all.first_places[entity];
}

Indices Mesh::vertices_of(int dimension, IndexSpan entities) const {
  Indices vertices;
  for (const int entity : entities) {
    const int place = place_of(dimension, entity);
    const int count = cell_->count(dimension);
    for (const int corner : cell_->entities[dimension][place % count]) {
      vertices.push_back(vertices_of(place / count)[corner]);
    }
  }
  return vertices;
}

// The nodes of an entity follow those of its lowest vertex, so that neighbours have close numbers.
const Nodes& Mesh::nodes(const Layout& layout) const {
  const std::scoped_lock lock(mutex_);
  if (const auto known = nodes_.find(layout); known != nodes_.end()) return known->second;
  Nodes nodes{layout, static_cast<int>(points_.size()), 0, cells_};
  for (int d = 0; d <= cell_->dimension; ++d) nodes.in_cell += layout[d] * cell_->count(d);
  if (layout == Layout{1, 0, 0, 0}) return nodes_[layout] = nodes;
  Indices of_cells(checked_size(int64_t{cell_count()} * nodes.in_cell));
  if (layout[0] == 0) {
    std::ranges::iota(of_cells, 0);
    nodes.count = static_cast<int>(of_cells.size());
  } else {
    Indices next(points_.size() + 1, layout[0]);
    next[0] = 0;
    std::array<Indices, 4> firsts;
    for (int d = 1; d <= cell_->dimension; ++d) {
      if (layout[d] == 0) continue;
      const int count = cell_->count(d);
      for (const int place : entities(d).first_places) {
        const int owner = lowest_vertex(vertices_of(place / count).data(), cell_->entities[d][place % count]);
        firsts[d].push_back(owner);
        next[owner + 1] += layout[d];
      }
    }
    std::partial_sum(next.begin(), next.end(), next.begin());
    nodes.count = next.back();
    firsts[0].resize(points_.size());
    std::ranges::iota(firsts[0], 0);
    for (int d = 0, offset = 0; d <= cell_->dimension; offset += layout[d] * cell_->count(d), ++d) {
      if (layout[d] == 0) continue;
      for (int32_t& first : firsts[d]) first = (next[first] += layout[d]) - layout[d];
      const int32_t* entity = (d == 0 ? *cells_ : entities(d).of_cells).data();
      for (int cell = 0, cells = cell_count(); cell < cells; ++cell) {
        const IndexSpan vertices = vertices_of(cell);
        int32_t* node = &of_cells[cell * nodes.in_cell + offset];
        for (const Corners& corners : cell_->entities[d]) {
          // Along an edge, they run from its lower vertex.
          const bool reversed = d == 1 && vertices[corners[0]] > vertices[corners[1]];
          const int first = firsts[d][*entity++];
          for (int k = 0; k < layout[d]; ++k) *node++ = first + (reversed ? layout[d] - 1 - k : k);
        }
      }
    }
  }
  nodes.of_cells = std::make_shared<const Indices>(std::move(of_cells));
  return nodes_[layout] = nodes;
}

Indices find_entities(const Mesh& mesh, int dimension, IndexSpan vertices) {
  using Sorted = std::array<int32_t, kMostCorners>;
  const size_t size = mesh.vertices_of(dimension, std::array{0}).size();
  const auto sorted = [&](IndexSpan some) {
    Sorted key{};
    std::ranges::partial_sort_copy(some, key);
    return key;
  };
  std::vector<std::pair<Sorted, int32_t>> wanted;
  std::vector<bool> is_lowest(mesh.points().size());
  for (size_t k = 0; k < vertices.size() / size; ++k) {
    const int lowest = wanted.emplace_back(sorted(vertices.subspan(k * size, size)), k).first[0];
    if (lowest >= 0 && lowest < std::ssize(is_lowest)) is_lowest[lowest] = true;
  }
  std::ranges::sort(wanted);
  Indices found(wanted.size(), -1);
  const auto look_among = [&](IndexSpan entities) {
    const Indices all = mesh.vertices_of(dimension, entities);
    for (size_t k = 0; k < entities.size(); ++k) {
      const IndexSpan own = IndexSpan(all).subspan(k * size, size);
      if (!is_lowest[std::ranges::min(own)]) continue;
      for (const auto& match :
           std::ranges::equal_range(wanted, sorted(own), {}, &decltype(wanted)::value_type::first)) {
        found[match.second] = entities[k];
      }
    }
  };
  if (dimension == mesh.cell().dimension - 1) look_among(mesh.boundary().facets);
  if (!std::ranges::contains(found, -1)) return found;
  Indices every(mesh.entities(dimension).count());
  std::ranges::iota(every, 0);
  look_among(every);
  return found;
}

}  // namespace stanchion::fem
