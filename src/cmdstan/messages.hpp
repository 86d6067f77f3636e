// Stanchion's messages in the forms that CmdStan's clients look for.
#pragma once

#include <stdexcept>
#include <string>
#include <string_view>

namespace stanchion::cmdstan {

// A failure whose message is in its final form.
class Worded : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

// "KIND in 'm.stan', line 2, column 4 to column 9:", then the excerpt and the message.
std::string as_stanc_message(std::string_view text, std::string_view kind);

// A message with a place becomes "Exception: TEXT (in 'm.stan', line 2, column 4 to column 9)", and any other error
// starts with "Error:".
std::string as_run_message(std::string_view text);

// The same while a run is starting, when a bound can only have been broken by an initial value.
std::string as_start_message(std::string_view text);

}  // namespace stanchion::cmdstan
