stanchion_library(api stanchion_capi)
target_include_directories(stanchion_api PUBLIC ${PROJECT_SOURCE_DIR}/include)
