find_package(Boost CONFIG REQUIRED)
find_package(Eigen3 REQUIRED NO_MODULE)
stanchion_library(inference stanchion_base)
target_link_libraries(stanchion_inference PRIVATE Boost::headers Eigen3::Eigen)
