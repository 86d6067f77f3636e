#include "sparse/csr.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/error.hpp"
#include "sparse/vectors.hpp"

namespace stanchion::sparse {
namespace {

// Shell's sort, with gaps of the form (3^k - 1) / 2, since a few rows may be long.
void sort_range(Kernel& k, const Value& array, const Value& first, const Value& end) {
  const Place gap = k.variable(1);
  k.repeat([&] { return gap < (end - first) / 9; }, [&] { gap = gap * 3 + 1; });
  k.repeat([&] { return gap > 0; },
           [&] {
             k.loop(first + gap, end, [&](Value i) {
               const Value moving = array[i];
               const Place hole = k.variable(i);
               k.repeat([&] { return (hole - gap >= first) & (array[max(hole - gap, first)] > moving); },
                        [&] {
                          array[hole] = array[hole - gap];
                          hole -= gap;
                        });
               array[hole] = moving;
             });
             gap = gap / 3;
           });
}

// Returns whether every row is sorted and free of duplicates.
bool check_rows(const HostMatrix& matrix) {
  const auto& [rows, columns, starts, indices, values] = matrix;
  if (rows < 1 || columns < 1) throw Error("the matrix is empty");
  if (starts.size() != static_cast<size_t>(rows) + 1 || starts[0] != 0 || !std::ranges::is_sorted(starts) ||
      static_cast<size_t>(starts[rows]) != indices.size() || indices.size() != values.size()) {
    throw Error("the starts of the matrix's rows do not rise from 0 to the number of its entries");
  }
  bool sorted = true;
  for (int row = 0; row < rows; ++row) {
    for (int at = starts[row], before = -1; at < starts[row + 1]; before = indices[at++]) {
      if (indices[at] < 0 || indices[at] >= columns) {
        throw Error(fmt::format("row {} has an entry in column {}, but there are {} columns (both count from 0)", row,
                                indices[at], columns));
      }
      sorted = sorted && before < indices[at];
    }
  }
  return sorted;
}

}  // namespace

void pass(Call& call, const Csr& matrix) {
  call.fix(matrix.height);
  call.fix(matrix.width);
  for (const Buffer* buffer : {&matrix.starts, &matrix.indices, &matrix.values}) pass(call, *buffer);
  pass(call, static_cast<bool>(matrix.sources));
  if (matrix.sources) pass(call, matrix.sources);
}

CsrView receive(Kernel& k, const Csr& matrix) {
  CsrView view{&k, matrix.height, matrix.width, k.array(Type::Int), k.array(Type::Int), k.array(matrix.values.type)};
  if (matrix.sources) view.sources = k.array(Type::Int);
  return view;
}

void allocate_rows(Device& device, Csr& matrix) {
  matrix.indices = device.allocate(Type::Int, accumulate_counts(device, matrix.starts));
  matrix.values = device.allocate(device.real(), int64_t{matrix.blocks()} * matrix.area());
}

Csr transposed_view(Device& device, const Csr& matrix) {
  Csr result{matrix.columns, matrix.rows, matrix.width, matrix.height, integers(device, matrix.columns + 1, 0)};
  // Each block draws a place in its column. Sorting then removes the luck of the draw.
  const Buffer notes = device.allocate(Type::Int, matrix.blocks());
  const auto draw = [](Kernel& k, Value indices, Value lengths, Value places) {
    k.items([&](Value at) { places[at] = lengths[indices[at]].atomic_add(1); });
  };
  device.run("count_columns", device.items(matrix.blocks()), draw, matrix.indices, result.starts, notes);
  result.indices = device.allocate(Type::Int, accumulate_counts(device, result.starts));
  result.sources = device.allocate(Type::Int, result.blocks());
  result.values = matrix.values;
  const auto scatter = [](Kernel& k, Value starts, Value indices, Value new_starts, Value sources, Value notes) {
    k.items([&](Value row) {
      k.loop(starts[row], starts[row + 1], [&](Value at) {
        sources[new_starts[indices[at]] + notes[at]] = at;
        notes[at] = row;
      });
    });
  };
  device.run("scatter_columns", device.items(matrix.rows), scatter, matrix.starts, matrix.indices, result.starts,
             result.sources, notes);
  const auto sort = [](Kernel& k, CsrView t, Value rows) {
    k.items([&](Value row) {
      sort_range(k, *t.sources, t.starts[row], t.starts[row + 1]);
      t.for_row(row, [&](Value at) { t.indices[at] = rows[(*t.sources)[at]]; });
    });
  };
  device.run("sort_columns", device.items(result.rows), sort, result, notes);
  return result;
}

Csr transpose(Device& device, const Csr& matrix) {
  const Csr view = transposed_view(device, matrix);
  Csr result = view;
  result.values = device.allocate(matrix.values.type, matrix.values.size);
  result.sources = {};
  const auto gather = [](Kernel& k, CsrView view, CsrView result) {
    k.items([&](Value at) {
      for (int e = 0; e < view.height * view.width; ++e) result.at(at, 0, e) = view.at(at, 0, e);
    });
  };
  device.run("gather_columns", device.items(view.blocks()), gather, view, result);
  return result;
}

HostEntries gather_blocks(const HostMatrix& matrix, int size) {
  HostEntries blocks{matrix.rows / size, matrix.columns / size, {0}};
  blocks.values.reserve(matrix.values.size());
  std::vector<int32_t> block_of(matrix.columns);
  for (int column = 0; column < matrix.columns; ++column) block_of[column] = column / size;
  std::vector<int32_t> position(blocks.columns, -1);
  for (int row = 0; row < matrix.rows; row += size) {
    const int first = blocks.starts.back();
    for (int at = matrix.starts[row]; at < matrix.starts[row + size]; ++at) {
      const int column = block_of[matrix.indices[at]];
      if (position[column] >= first) continue;
      position[column] = first;
      blocks.indices.push_back(column);
    }
    const int end = static_cast<int>(blocks.indices.size());
    std::sort(blocks.indices.begin() + first, blocks.indices.end());
    for (int at = first; at < end; ++at) position[blocks.indices[at]] = at;
    blocks.values.resize(blocks.indices.size() * size * size);
    for (int r = 0; r < size; ++r) {
      for (int at = matrix.starts[row + r]; at < matrix.starts[row + r + 1]; ++at) {
        const int column = block_of[matrix.indices[at]];
        blocks.values[(int64_t{position[column]} * size + r - column) * size + matrix.indices[at]] += matrix.values[at];
      }
    }
    blocks.starts.push_back(end);
  }
  return blocks;
}

Csr upload(Device& device, const HostMatrix& matrix, int block_size) {
  const bool sorted = check_rows(matrix);
  if (block_size < 1 || block_size > kLargestBlock) {
    throw Error(fmt::format("the block size is {}, but must be from 1 to {}", block_size, kLargestBlock));
  }
  if (matrix.rows % block_size != 0 || matrix.columns % block_size != 0) {
    throw Error(fmt::format("a matrix of {} x {} has no blocks of size {}", matrix.rows, matrix.columns, block_size));
  }
  const bool ready = sorted && block_size == 1;
  const HostEntries gathered = ready ? HostEntries{} : gather_blocks(matrix, block_size);
  const HostMatrix blocks = ready ? matrix : gathered;
  Csr result{blocks.rows,
             blocks.columns,
             block_size,
             block_size,
             device.allocate(Type::Int, std::ssize(blocks.starts)),
             device.allocate(Type::Int, std::ssize(blocks.indices)),
             device.allocate(device.real(), std::ssize(blocks.values))};
  device.upload(result.starts, blocks.starts);
  device.upload(result.indices, blocks.indices);
  device.upload(result.values, blocks.values);
  return result;
}

HostEntries download(Device& device, const Csr& matrix) {
  HostEntries blocks{matrix.rows, matrix.columns, std::vector<int32_t>(matrix.rows + 1),
                     std::vector<int32_t>(matrix.blocks()), read_vector(device, matrix.values)};
  device.download(blocks.starts, matrix.starts);
  device.download(blocks.indices, matrix.indices);
  if (matrix.area() == 1) return blocks;
  HostEntries entries{matrix.rows * matrix.height, matrix.columns * matrix.width, {0}};
  for (int row = 0; row < entries.rows; ++row) {
    for (int at = blocks.starts[row / matrix.height]; at < blocks.starts[row / matrix.height + 1]; ++at) {
      for (int c = 0; c < matrix.width; ++c) {
        entries.indices.push_back(blocks.indices[at] * matrix.width + c);
        entries.values.push_back(blocks.values[(at * matrix.height + row % matrix.height) * matrix.width + c]);
      }
    }
    entries.starts.push_back(static_cast<int32_t>(entries.indices.size()));
  }
  return entries;
}

}  // namespace stanchion::sparse
