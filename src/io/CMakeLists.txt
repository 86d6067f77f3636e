find_path(RAPIDJSON_INCLUDE_DIR rapidjson/reader.h REQUIRED)
stanchion_library(io stanchion_base)
target_include_directories(stanchion_io SYSTEM PRIVATE ${RAPIDJSON_INCLUDE_DIR})
