stanchion_library(cmdstan stanchion_ranks stanchion_run)

# Built models and the directory's tools are copies of this program, which the library holds as bytes.
add_executable(launcher ${PROJECT_SOURCE_DIR}/src/base/launcher.c)
set_target_properties(launcher PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR} SKIP_BUILD_RPATH ON)
target_link_options(launcher PRIVATE -s)
set(embedded ${CMAKE_CURRENT_BINARY_DIR}/launcher_image.cpp)
add_custom_command(
  OUTPUT ${embedded}
  COMMAND ${CMAKE_COMMAND} -DINPUT=$<TARGET_FILE:launcher> -DOUTPUT=${embedded}
          -P ${CMAKE_CURRENT_SOURCE_DIR}/embed_launcher.cmake
  DEPENDS launcher embed_launcher.cmake
  COMMENT "Embedding the launcher"
  VERBATIM)
target_sources(stanchion_cmdstan PRIVATE ${embedded})
