stanchion_library(stan stanchion_io stanchion_ir)

file(GLOB_RECURSE library_files CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/library/*.stan)
set(embedded ${CMAKE_CURRENT_BINARY_DIR}/embedded_library.cpp)
add_custom_command(
  OUTPUT ${embedded}
  COMMAND ${CMAKE_COMMAND} -DROOT=${PROJECT_SOURCE_DIR} "-DFILES=${library_files}" -DOUTPUT=${embedded}
          -P ${CMAKE_CURRENT_SOURCE_DIR}/embed_library.cmake
  DEPENDS ${library_files} embed_library.cmake
  COMMENT "Embedding the Stan library"
  VERBATIM)
target_sources(stanchion_stan PRIVATE ${embedded})
