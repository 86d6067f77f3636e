stanchion_library(ranks stanchion_run stanchion_device)
if(TARGET stanchion_mpi)
  add_dependencies(stanchion_ranks stanchion_mpi)
endif()
