stanchion_library(device stanchion_codegen)
target_link_libraries(stanchion_device PRIVATE xxhash)

# Cached code is valid only for the sources that generated it.
file(GLOB_RECURSE emitters CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/src/ir/* ${PROJECT_SOURCE_DIR}/src/codegen/*
     ${CMAKE_CURRENT_SOURCE_DIR}/cpu_program.cpp)
set(identity ${CMAKE_CURRENT_BINARY_DIR}/emitter_identity.hpp)
add_custom_command(
  OUTPUT ${identity}
  COMMAND ${CMAKE_COMMAND} "-DFILES=${emitters}" -DLLVM_CONFIG=${LLVM_CONFIG} -DVERSION=${PROJECT_VERSION} -DOUTPUT=${identity}
          -P ${CMAKE_CURRENT_SOURCE_DIR}/emitter_identity.cmake
  DEPENDS ${emitters} emitter_identity.cmake
  COMMENT "Hashing the emitters" VERBATIM)
target_sources(stanchion_device PRIVATE ${identity})
target_include_directories(stanchion_device PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
