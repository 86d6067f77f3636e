#include "io/text_input.hpp"

#include <fmt/core.h>

#include <cstring>

#include "base/error.hpp"

namespace stanchion::io {

TextInput::TextInput(const std::filesystem::path& path)
    : name_(path.string()), file_(std::in_place, path, File::Mode::kRead), buffer_(size_t{1} << 16) {
  read_byte_order_mark();
}

TextInput::TextInput(std::string name, std::string_view text)
    : name_(std::move(name)), buffer_(text.begin(), text.end()), end_(text.size()) {
  read_byte_order_mark();
}

void TextInput::read_byte_order_mark() {
  constexpr std::string_view kMark = "\xEF\xBB\xBF";
  const std::string_view start = ahead(kMark.size());
  if (start.starts_with("\xFF\xFE") || start.starts_with("\xFE\xFF")) {
    throw Error(fmt::format("{} is encoded as UTF-16; save it as UTF-8", name_));
  }
  if (!start.starts_with(kMark)) return;
  skip(kMark.size());
  line_offset_ = offset();
}

std::string TextInput::locate(std::string_view message) {
  count_lines();
  return fmt::format("{} ({}, line {}, column {})", message, name_, line_, offset() - line_offset_ + 1);
}

void TextInput::count_lines() {
  const std::string_view read(buffer_.data(), next_);
  for (size_t at = read.find('\n', counted_); at != std::string_view::npos; at = read.find('\n', at + 1)) {
    ++line_;
    line_offset_ = discarded_ + at + 1;
  }
  counted_ = next_;
}

void TextInput::refill(size_t size) {
  if (!file_ || exhausted_) return;
  count_lines();
  std::memmove(buffer_.data(), buffer_.data() + next_, end_ - next_);
  discarded_ += next_;
  end_ -= next_;
  next_ = counted_ = 0;
  if (buffer_.size() < size) buffer_.resize(2 * size);
  end_ += file_->read(buffer_.data() + end_, buffer_.size() - end_);
  exhausted_ = end_ < buffer_.size();
}

}  // namespace stanchion::io
