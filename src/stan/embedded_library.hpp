// The files of library/, as the build embeds them.
#pragma once

namespace stanchion::stan {

struct EmbeddedFile {
  const char* path;
  const char* text;
};

// Ends with an entry whose path is null.
extern const EmbeddedFile embedded_library[];

}  // namespace stanchion::stan
