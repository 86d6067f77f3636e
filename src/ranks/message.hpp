// Several fields as one message.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace stanchion::ranks {

// Texts, each after its length.
std::string pack(const std::vector<std::string>& fields);
// Also of several results of pack, one after another.
std::vector<std::string> unpack(std::string_view message);

}  // namespace stanchion::ranks
