// What libstanchion_mpi.so offers: bytes from one rank to another, in order. It needs nothing else of Stanchion, so
// it can be built on its own against any MPI.
#pragma once

namespace stanchion::mpi {

inline constexpr int kTextSize = 1024;

struct Place {
  int rank = 0;
  int size = 1;
  int machine = 0;  // The lowest rank that shares its memory.
  char host[kTextSize] = {};
};

// For one thread at a time. Each call but the last returns 0, or a code that `describe` turns into text.
struct Component {
  int (*open)(Place* place);
  int (*send)(int to, const char* bytes, int size);
  int (*peek)(int from, int* size);  // The size of the next message, or -1 if none has come.
  int (*receive)(int from, char* bytes, int size);
  int (*close)();
  void (*describe)(int code, char* text);  // Of at most kTextSize bytes.
};

// Of the component's one Component. The number rises whenever this file changes.
inline constexpr const char* kSymbol = "stanchion_mpi_1";

}  // namespace stanchion::mpi
