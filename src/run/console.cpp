#include "run/console.hpp"

#include <algorithm>
#include <cstdio>
#include <utility>

namespace stanchion::run {

void Console::message(std::string_view line) {
  const std::scoped_lock lock(mutex_);
  redraw(std::string(line) + '\n', status_);
}

void Console::status(std::string lines) {
  const std::scoped_lock lock(mutex_);
  redraw({}, std::move(lines));
}

void Console::redraw(std::string_view above, std::string status) {
  std::string text;
  // Up to the start of the old status, and erase from there.
  if (!status_.empty()) text = "\r\x1b[" + std::to_string(std::ranges::count(status_, '\n')) + "A\x1b[J";
  status_ = std::move(status);
  text.append(above).append(status_);
  std::fwrite(text.data(), 1, text.size(), stderr);  // A run goes on even if nobody can read its messages.
}

}  // namespace stanchion::run
