find_package(Boost CONFIG REQUIRED)
find_package(Eigen3 REQUIRED)

# OpenBLAS is not linked: lapack.cpp loads it when a program first needs it.
stanchion_library(linalg stanchion_ir)
target_link_libraries(stanchion_linalg PRIVATE Boost::headers Eigen3::Eigen)
set_source_files_properties(small_eigen.cpp tiles.cpp PROPERTIES COMPILE_OPTIONS -ffp-contract=fast)
