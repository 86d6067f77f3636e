#include "fem/sparsity.hpp"

#include <algorithm>
#include <bit>

#include "sparse/vectors.hpp"

namespace stanchion::fem {
namespace {

using sparse::Kernel;
using sparse::Place;
using sparse::Type;
using sparse::Value;

// The cells at each row, in any order.
struct Adjacency {
  Buffer starts;
  Buffer cells;
  int most = 0;
};

Adjacency find_adjacency(sparse::Device& device, const Buffer& blocks, int cells, int rows) {
  Adjacency adjacency{sparse::integers(device, rows + 2, 0), device.allocate(Type::Int, blocks.size)};
  // Each row's count, and then its start, is one place late. Filling the row moves that on to the next row's start.
  const Buffer late = adjacency.starts.part(1, rows + 1);
  const auto visit = [](Kernel& k, Value blocks, Value in_cell, Value cursors, Value found, bool fills) {
    k.items([&](Value cell) {
      k.loop(cell * in_cell, (cell + 1) * in_cell, [&](Value at) {
        const Value place = cursors[blocks[at]].atomic_add(1);
        fills ? found[place] = cell : k.when(-1 - place < found[0], [&] { found[0].atomic_min(-1 - place); });
      });
    });
  };
  const Buffer most = sparse::integers(device, 1, 0);
  device.run("count_cells", device.items(cells), visit, blocks, blocks.size / cells, late, most, false);
  adjacency.most = -sparse::read_integer(device, most);
  sparse::accumulate_counts(device, late);
  device.run("list_cells", device.items(cells), visit, blocks, blocks.size / cells, late, adjacency.cells, true);
  return adjacency;
}

// For each cell, itself and the cell beyond each facet.
Indices find_neighbours(const Mesh& mesh) {
  const Entities& facets = mesh.entities(mesh.cell().dimension - 1);
  const int count = mesh.cell().facets();
  Indices neighbours;
  for (int place = 0; place < std::ssize(facets.of_cells); ++place) {
    if (place % count == 0) neighbours.push_back(place / count);
    const int facet = facets.of_cells[place];
    neighbours.push_back((facets.first_places[facet] == place ? facets.last_places : facets.first_places)[facet] /
                         count);
  }
  return neighbours;
}

// Each item takes a range of rows, and has a hash table of columns, followed by a list of the slots in use.
void define_rows(Kernel& k, Value cell_starts, Value cells, Value neighbours, int reach, Value blocks, Value in_cell,
                 Value rows, Value share, Value scratch, Value slots, Value shift, Value starts, Value indices,
                 bool fills) {
  k.items([&](Value item) {
    const Value table = item * slots * 2;
    const Value list = table + slots;
    k.loop(item * share, min(rows, (item + 1) * share), [&](Value row) {
      const Place length = k.variable(0);
      const auto insert = [&](const Value& column) {
        const Place slot = k.variable(Kernel::apply(codegen::kernel::Op::Scramble, column, 0x61C88647) >> shift);
        k.repeat([&] { return scratch[table + slot] != column; },
                 [&] {
                   k.when(
                       scratch[table + slot] >= 0, [&] { slot = (slot + 1) & (slots - 1); },
                       [&] {
                         scratch[table + slot] = column;
                         scratch[list + length] = slot;
                         length += 1;
                       });
                 });
      };
      const auto insert_cell = [&](const Value& cell) {
        k.loop(0, in_cell, [&](Value j) { insert(blocks[cell * in_cell + j]); });
      };
      k.loop(cell_starts[row], cell_starts[row + 1], [&](Value at) {
        if (reach == 1) return insert_cell(cells[at]);
        k.loop(0, reach, [&](Value n) { insert_cell(neighbours[cells[at] * reach + n]); });
      });
      if (!fills) starts[row] = length;
      k.loop(0, length, [&](Value n) {
        const Place entry = scratch[table + scratch[list + n]];
        const Value column = entry;
        entry = -1;
        if (!fills) return;
        const Value first = starts[row];
        const Place hole = k.variable(first + n);
        k.repeat([&] { return (hole > first) & (indices[max(hole - 1, first)] > column); },
                 [&] {
                   indices[hole] = indices[hole - 1];
                   hole -= 1;
                 });
        indices[hole] = column;
      });
    });
  });
}

}  // namespace

sparse::Csr find_sparsity(DeviceMesh& mesh, const Space& test, const Space& trial, bool across_facets) {
  sparse::Device& device = mesh.device();
  const auto blocks_of = [&](const Space& space) {
    const auto blocks = space.cell_blocks();
    return blocks == space.fields()[0].nodes->of_cells ? mesh.resident(blocks) : share_indices(device, blocks);
  };
  const int cells = mesh.mesh().cell_count();
  sparse::Csr matrix{test.size() / test.block_size(), trial.size() / trial.block_size(), test.block_size(),
                     trial.block_size()};
  const Buffer row_blocks = blocks_of(test);
  const Buffer blocks = &test == &trial ? row_blocks : blocks_of(trial);
  const Adjacency adjacency = find_adjacency(device, row_blocks, cells, matrix.rows);
  const Buffer neighbours = upload_indices(device, across_facets ? find_neighbours(mesh.mesh()) : Indices{});
  const int reach = std::max(neighbours.size / cells, 1);
  const int in_cell = blocks.size / cells;

  constexpr int kMostScratch = 1 << 24;
  const auto longest = std::clamp<int64_t>(int64_t{adjacency.most} * reach * in_cell, 1, matrix.columns);
  const int bits = std::bit_width(static_cast<uint64_t>(2 * longest - 1));
  const int workers = std::clamp(kMostScratch >> (bits + 1), 1, device.gpu() ? matrix.rows : device.most_groups());
  const Buffer scratch = sparse::integers(device, int64_t{workers} << (bits + 1), -1);
  const auto define = [](Kernel& k, const auto&... arguments) { define_rows(k, arguments...); };
  const auto find_rows = [&](const char* name, const Buffer& indices, bool fills) {
    device.run(name, device.gpu() ? device.items(workers) : sparse::Grid{workers, 1}, define, adjacency.starts,
               adjacency.cells, neighbours, sparse::Fixed{reach}, blocks, in_cell, matrix.rows,
               (matrix.rows - 1) / workers + 1, scratch, 1 << bits, 32 - bits, matrix.starts, indices, fills);
  };
  matrix.starts = device.allocate(Type::Int, matrix.rows + 1);
  find_rows("count_row_blocks", matrix.starts, false);
  matrix.indices = device.allocate(Type::Int, sparse::accumulate_counts(device, matrix.starts));
  find_rows("list_row_blocks", matrix.indices, true);
  return matrix;
}

}  // namespace stanchion::fem
