// The words and numbers of a Gmsh file, whose sections have the same values whether they are text or binary.
#pragma once

#include <limits>

#include "io/text_input.hpp"

namespace stanchion::io {

class GmshInput {
 public:
  explicit GmshInput(const std::filesystem::path& path) : input_(path), path_(path.string()) {}

  // Reads the 1 that shows the order of bytes.
  void become_binary(int size_bytes);
  bool binary() const { return binary_; }

  // Text, in any file. `what` names the value for a message.
  bool find_line();         // Skips blank lines. False at the end of the file.
  std::string_view word();  // The next on this line, unread.
  std::string rest_of_line();
  void end_line();
  int64_t text_integer(std::string_view what, int64_t least, int64_t most);
  void end_section(std::string_view name);
  void skip_section(std::string_view name);

  // Text or binary. A record is a line of text, or nothing special in a binary file.
  void begin_record();
  void end_record();
  int integer(std::string_view what, int least = -kMostInt, int most = kMostInt);
  int64_t size(std::string_view what, int64_t most = std::numeric_limits<int64_t>::max());
  double real(std::string_view what);

  // About the value that was read last.
  [[noreturn]] void fail(std::string_view message);
  [[noreturn]] void unexpected(std::string_view wanted);

  static constexpr int kMostInt = std::numeric_limits<int32_t>::max();

 private:
  uint64_t bits(size_t bytes, std::string_view what);
  int64_t in_range(int64_t value, std::string_view what, int64_t least, int64_t most);

  TextInput input_;
  std::string path_;
  size_t pending_ = 0;  // The last value is skipped late, so that a message points at its start.
  bool binary_ = false;
  bool swapped_ = false;
  size_t size_bytes_ = 8;
};

}  // namespace stanchion::io
