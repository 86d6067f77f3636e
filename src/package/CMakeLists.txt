# The build tree's program is linked statically, as it then starts sooner.
add_executable(stanchion main.cpp)
target_link_libraries(stanchion PRIVATE stanchion_cli)

# libstanchion holds the engine once, for the installed program, the Python module, BridgeStan models and C++ programs.
add_library(stanchion_shared SHARED)
get_property(libraries GLOBAL PROPERTY STANCHION_LIBRARIES)
foreach(library ${libraries})
  target_sources(stanchion_shared PRIVATE $<TARGET_OBJECTS:${library}>)
endforeach()
target_link_libraries(stanchion_shared PRIVATE ${libraries} PUBLIC $<BUILD_INTERFACE:fmt::fmt>)
target_include_directories(stanchion_shared INTERFACE $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/src>)
set(exports ${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
target_link_options(stanchion_shared PRIVATE LINKER:--version-script=${exports} LINKER:-Bsymbolic-functions
                    LINKER:-z,nodelete)
target_compile_features(stanchion_shared INTERFACE cxx_std_17)
set_target_properties(stanchion_shared PROPERTIES OUTPUT_NAME stanchion EXPORT_NAME stanchion LINK_DEPENDS ${exports}
                      INSTALL_RPATH $ORIGIN BUILD_WITH_INSTALL_RPATH ON)

add_executable(stanchion_installed main.cpp)
target_link_libraries(stanchion_installed PRIVATE stanchion_shared)
set_target_properties(stanchion_installed PROPERTIES OUTPUT_NAME stanchion INSTALL_RPATH $ORIGIN/../lib
                      RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})

# Each BridgeStan model is a copy of this.
add_library(stanchion_bridgestan MODULE model_library.cpp model_library_r.cpp)
target_include_directories(stanchion_bridgestan PRIVATE ${PROJECT_SOURCE_DIR}/include ${PROJECT_SOURCE_DIR}/src)
target_compile_options(stanchion_bridgestan PRIVATE -fno-exceptions -fvisibility=hidden)
target_link_options(stanchion_bridgestan PRIVATE LINKER:--as-needed)
target_link_libraries(stanchion_bridgestan PRIVATE ${CMAKE_DL_LIBS})
add_dependencies(stanchion_installed stanchion_bridgestan)

install(TARGETS stanchion_installed RUNTIME DESTINATION bin COMPONENT runtime)
install(TARGETS stanchion_bridgestan LIBRARY DESTINATION lib COMPONENT runtime)
install(TARGETS stanchion_shared EXPORT stanchion LIBRARY DESTINATION lib COMPONENT runtime INCLUDES DESTINATION include)
install(FILES ${PROJECT_SOURCE_DIR}/LICENSE DESTINATION share/stanchion COMPONENT runtime)

include(CMakePackageConfigHelpers)
write_basic_package_version_file(stanchionConfigVersion.cmake COMPATIBILITY SameMinorVersion)
install(EXPORT stanchion NAMESPACE stanchion:: FILE stanchionConfig.cmake DESTINATION lib/cmake/stanchion
        COMPONENT development)
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/stanchionConfigVersion.cmake DESTINATION lib/cmake/stanchion
        COMPONENT development)
install(DIRECTORY ${PROJECT_SOURCE_DIR}/include/ DESTINATION include COMPONENT development)
install(DIRECTORY ${PROJECT_SOURCE_DIR}/examples DESTINATION share/stanchion COMPONENT development)

# The portable build brings its own OpenBLAS, and the licences of what it links.
if(STANCHION_OPENBLAS)
  cmake_path(GET STANCHION_OPENBLAS FILENAME openblas_name)
  set_property(SOURCE ../linalg/lapack.cpp TARGET_DIRECTORY stanchion_linalg APPEND
               PROPERTY COMPILE_DEFINITIONS STANCHION_OPENBLAS="${openblas_name}")
  install(PROGRAMS ${STANCHION_OPENBLAS} DESTINATION lib COMPONENT runtime)
endif()
if(STANCHION_NOTICES)
  install(DIRECTORY ${STANCHION_NOTICES}/ DESTINATION share/stanchion/licences COMPONENT runtime)
endif()

# For building the MPI component against a cluster's own MPI.
install(FILES ../mpi/component.cpp ../mpi/component.hpp DESTINATION share/stanchion/mpi COMPONENT runtime)
