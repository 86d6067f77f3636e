// The random streams of a run.
#pragma once

#include "base/random.hpp"

namespace stanchion::run {

// Each chain or path has two streams, so that generated quantities and thinning do not change where it
// goes. Stream 0 is for transformed data.
inline Random method_stream(uint64_t seed, uint64_t id) { return {seed, id == 0 ? ~uint64_t{0} : 2 * id}; }
inline Random output_stream(uint64_t seed, uint64_t id) { return {seed, 2 * id + 1}; }

}  // namespace stanchion::run
