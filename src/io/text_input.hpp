// A text file of any size, read through a small buffer, that knows its line and column.
#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/system.hpp"

namespace stanchion::io {

class TextInput {
 public:
  // Skips a UTF-8 byte-order mark.
  explicit TextInput(const std::filesystem::path& path);
  // Text in memory, which messages call `name`.
  TextInput(std::string name, std::string_view text);

  // The unread bytes in the buffer: at least `size` of them, unless the file ends first.
  std::string_view ahead(size_t size) {
    if (end_ - next_ < size) refill(size);
    return {buffer_.data() + next_, end_ - next_};
  }
  void skip(size_t size) { next_ += size; }

  bool at_end() { return ahead(1).empty(); }
  char peek() { return at_end() ? '\0' : buffer_[next_]; }
  char take() { return at_end() ? '\0' : buffer_[next_++]; }
  uint64_t offset() const { return discarded_ + next_; }

  // "message (path, line L, column C)", for the next unread byte.
  std::string locate(std::string_view message);

 private:
  void read_byte_order_mark();
  void refill(size_t size);
  void count_lines();

  std::string name_;
  std::optional<File> file_;
  std::vector<char> buffer_;
  size_t next_ = 0;
  size_t end_ = 0;
  size_t counted_ = 0;  // How far into the buffer line_ and line_offset_ hold.
  bool exhausted_ = false;
  uint64_t discarded_ = 0;
  uint64_t line_ = 1;
  uint64_t line_offset_ = 0;
};

}  // namespace stanchion::io
