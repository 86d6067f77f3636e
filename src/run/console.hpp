// Messages and progress on stderr, from any thread.
#pragma once

#include <mutex>
#include <string>
#include <string_view>

namespace stanchion::run {

class Console {
 public:
  // Prints a line, above the status if there is one.
  void message(std::string_view line);
  // For terminals: replaces the lines at the bottom. Each must end in a newline and fit the width.
  void status(std::string lines);

 private:
  void redraw(std::string_view above, std::string status);

  std::mutex mutex_;
  std::string status_;
};

}  // namespace stanchion::run
