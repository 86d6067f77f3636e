find_package(Eigen3 REQUIRED)

stanchion_library(sparse stanchion_device stanchion_io stanchion_linalg)
target_link_libraries(stanchion_sparse PRIVATE Eigen3::Eigen)
# Refuses the few parts of Eigen that are under the LGPL.
target_compile_definitions(stanchion_sparse PRIVATE EIGEN_MPL2_ONLY NDEBUG)
