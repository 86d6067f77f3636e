#include "io/vtk.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <cmath>

#include "base/error.hpp"

namespace stanchion::io {
namespace {

constexpr const char* kDeclaration = "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n";

std::string as_attribute(std::string_view text) {
  std::string quoted = "\"";
  for (const char c : text) {
    if (std::string_view("&<>\"\t\n\r").contains(c)) {
      quoted += fmt::format("&#{};", int{c});
    } else {
      quoted += c >= 0 && c < ' ' ? '?' : c;  // XML has no way to spell the other control characters.
    }
  }
  return quoted + '"';
}

void append_base64(std::string& text, std::span<const std::byte> bytes) {
  constexpr std::string_view kDigits = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
  size_t at = text.size();
  text.resize(at + (bytes.size() + 2) / 3 * 4, '=');
  for (size_t first = 0; first < bytes.size(); first += 3, at += 4) {
    const size_t count = std::min<size_t>(3, bytes.size() - first);
    uint32_t bits = 0;
    for (size_t k = 0; k < count; ++k) bits |= std::to_integer<uint32_t>(bytes[first + k]) << (16 - 8 * k);
    for (size_t k = 0; k <= count; ++k) text[at + k] = kDigits[bits >> (18 - 6 * k) & 63];
  }
}

// Raw bytes after the XML would be shorter, but meshio then confuses the arrays at some sizes.
void write_array(File& file, std::string_view type, std::string_view name, int components,
                 std::span<const std::byte> bytes) {
  std::string text = fmt::format("<DataArray type=\"{}\" Name={}{} format=\"binary\">\n", type, as_attribute(name),
                                 components == 1 ? "" : fmt::format(" NumberOfComponents=\"{}\"", components));
  constexpr size_t kPiece = 3 << 16;
  std::vector<std::byte> piece(std::from_range, std::bit_cast<std::array<std::byte, 8>>(uint64_t{bytes.size()}));
  do {
    const size_t count = std::min(bytes.size(), kPiece - piece.size());
    piece.append_range(bytes.first(count));
    bytes = bytes.subspan(count);
    append_base64(text, piece);
    file.write(text);
    text.clear();
    piece.clear();
  } while (!bytes.empty());
  file.write("\n</DataArray>\n");
}

void write_fields(File& file, std::span<const VtkArray> arrays, bool on_cells) {
  const char* section = on_cells ? "CellData" : "PointData";
  std::string start = fmt::format("<{}", section);
  // ParaView colours by the first scalar, and warps by the first vector.
  for (const auto& [role, components] : {std::pair{"Scalars", 1}, {"Vectors", 3}, {"Tensors", 9}}) {
    const auto first = std::ranges::find_if(
        arrays, [&](const VtkArray& array) { return array.on_cells == on_cells && array.components == components; });
    if (first != arrays.end()) start += fmt::format(" {}={}", role, as_attribute(first->name));
  }
  file.write(start + ">\n");
  for (const VtkArray& array : arrays) {
    if (array.on_cells == on_cells) write_array(file, "Float64", array.name, array.components, as_bytes(array.values));
  }
  file.write(fmt::format("</{}>\n", section));
}

}  // namespace

void write_vtu(const std::filesystem::path& path, const LagrangeGrid& grid, std::span<const VtkArray> arrays) {
  for (const VtkArray& array : arrays) {
    if (std::ssize(array.values) != (array.on_cells ? grid.cell_count() : grid.point_count()) * array.components)
      throw Error(array.name + " does not fit the mesh");
  }
  std::vector<int32_t> ends(grid.cell_count());
  for (size_t cell = 0; cell < ends.size(); ++cell) ends[cell] = static_cast<int32_t>(cell + 1) * grid.nodes_per_cell;
  const std::vector<std::byte> types(ends.size(), std::byte{grid.vtk_type});

  File file(path, File::Mode::kReplace);
  file.write(
      fmt::format("{}<VTKFile type=\"UnstructuredGrid\" version=\"1.0\" byte_order=\"{}\" header_type=\"UInt64\">\n"
                  "<UnstructuredGrid>\n<Piece NumberOfPoints=\"{}\" NumberOfCells=\"{}\">\n<Points>\n",
                  kDeclaration, std::endian::native == std::endian::little ? "LittleEndian" : "BigEndian",
                  grid.point_count(), grid.cell_count()));
  write_array(file, "Float64", "Points", 3, as_bytes(std::span(grid.points)));
  file.write("</Points>\n<Cells>\n");
  write_array(file, "Int32", "connectivity", 1, as_bytes(std::span(grid.nodes)));
  write_array(file, "Int32", "offsets", 1, as_bytes(std::span(ends)));
  write_array(file, "UInt8", "types", 1, types);
  file.write("</Cells>\n");
  write_fields(file, arrays, false);
  write_fields(file, arrays, true);
  file.write("</Piece>\n</UnstructuredGrid>\n</VTKFile>\n");
  file.close();
}

VtkSeries::VtkSeries(const std::filesystem::path& path) : file_(path, File::Mode::kReplace) {
  finish_after(fmt::format("{}<VTKFile type=\"Collection\" version=\"1.0\">\n<Collection>\n", kDeclaration));
}

void VtkSeries::add(double time, const std::string& file) {
  if (!std::isfinite(time)) throw Error(fmt::format("the time is {}, but must be finite", time));
  file_.truncate(end_of_steps_);
  finish_after(fmt::format("<DataSet timestep=\"{}\" part=\"0\" file={}/>\n", time, as_attribute(file)));
}

void VtkSeries::finish_after(const std::string& text) {
  file_.write(text + "</Collection>\n</VTKFile>\n");
  end_of_steps_ += std::ssize(text);
}

}  // namespace stanchion::io
