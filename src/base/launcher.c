// A small executable that hands over to Stanchion: `LAUNCHER ARGS` becomes `STANCHION COMMAND LAUNCHER ARGS`.
// Unlike a script, it needs no shell, and takes a path of any length and with any characters.
#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

// Each copy has Stanchion's path and the command here, both ended by a zero byte.
char target[PATH_MAX + 64] = "The launcher's target goes here.";

int main(int argc, char** argv) {
  char** arguments = calloc(argc + 3, sizeof *arguments);
  char* self = realpath("/proc/self/exe", NULL);
  if (arguments && self) {
    arguments[0] = target;
    arguments[1] = target + strlen(target) + 1;
    arguments[2] = self;
    for (int k = 1; k < argc; ++k) arguments[k + 2] = argv[k];
    execv(target, arguments);
  }
  fprintf(stderr,
          "Error: cannot start '%s': %s. If Stanchion has moved, lay out its directory again and rebuild the model.\n",
          target, strerror(errno));
  free(self);
  free(arguments);
  return 1;
}
