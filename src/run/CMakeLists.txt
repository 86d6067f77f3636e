stanchion_library(run $<TARGET_NAME_IF_EXISTS:stanchion_model> stanchion_inference stanchion_stan stanchion_io)
set_source_files_properties(load.cpp PROPERTIES COMPILE_DEFINITIONS STANCHION_VERSION="${PROJECT_VERSION}")
