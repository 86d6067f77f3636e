// From the public form of data to the engine's.
#pragma once

#include "io/data.hpp"
#include "stanchion/stanchion.hpp"

namespace stanchion {
inline namespace api {

// Throws Error if an array's values do not fill its dimensions.
io::Data engine_data(Data data);

}  // namespace api
}  // namespace stanchion
