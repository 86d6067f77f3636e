# The package's own CMake files would also demand MPI and PETSc.
find_library(CVODE_LIBRARY libsundials_cvode.a REQUIRED)
find_library(IDA_LIBRARY libsundials_ida.a REQUIRED)
find_package(Eigen3 REQUIRED NO_MODULE)

stanchion_library(solvers stanchion_ir stanchion_linalg)
target_link_libraries(stanchion_solvers PRIVATE ${CVODE_LIBRARY} ${IDA_LIBRARY} Eigen3::Eigen)
set_source_files_properties(laplace_curvature.cpp runge_kutta.cpp sundials.cpp PROPERTIES COMPILE_OPTIONS -ftree-vectorize)
