#include "mpi/component.hpp"

#include <mpi.h>

namespace stanchion::mpi {
namespace {

static_assert(MPI_MAX_PROCESSOR_NAME <= kTextSize);
static_assert(MPI_MAX_ERROR_STRING <= kTextSize);

// MPI ends the job itself if any of these fails.
int open(Place* place) {
  int threading = 0;
  MPI_Init_thread(nullptr, nullptr, MPI_THREAD_SERIALIZED, &threading);
  MPI_Comm_rank(MPI_COMM_WORLD, &place->rank);
  MPI_Comm_size(MPI_COMM_WORLD, &place->size);
  int length = 0;
  MPI_Get_processor_name(place->host, &length);
  MPI_Comm machine = MPI_COMM_NULL;
  MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &machine);
  MPI_Allreduce(&place->rank, &place->machine, 1, MPI_INT, MPI_MIN, machine);
  MPI_Comm_free(&machine);
  MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN);
  return threading >= MPI_THREAD_SERIALIZED ? MPI_SUCCESS : MPI_ERR_UNSUPPORTED_OPERATION;
}

int send(int to, const char* bytes, int size) { return MPI_Send(bytes, size, MPI_BYTE, to, 0, MPI_COMM_WORLD); }

int peek(int from, int* size) {
  int arrived = 0;
  MPI_Status status;
  *size = -1;
  const int code = MPI_Iprobe(from, 0, MPI_COMM_WORLD, &arrived, &status);
  return code == MPI_SUCCESS && arrived != 0 ? MPI_Get_count(&status, MPI_BYTE, size) : code;
}

int receive(int from, char* bytes, int size) {
  return MPI_Recv(bytes, size, MPI_BYTE, from, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
}

void describe(int code, char* text) {
  int length = 0;
  MPI_Error_string(code, text, &length);
}

}  // namespace

extern "C" const Component stanchion_mpi_1{open, send, peek, receive, MPI_Finalize, describe};

}  // namespace stanchion::mpi
