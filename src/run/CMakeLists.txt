stanchion_library(run stanchion_model stanchion_inference stanchion_stan stanchion_io)
set_source_files_properties(load.cpp PROPERTIES COMPILE_DEFINITIONS STANCHION_VERSION="${PROJECT_VERSION}")
target_link_libraries(stanchion_run PRIVATE xxhash)
