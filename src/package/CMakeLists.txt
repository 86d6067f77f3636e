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
set_target_properties(stanchion_shared PROPERTIES OUTPUT_NAME stanchion LINK_DEPENDS ${exports} INSTALL_RPATH $ORIGIN)

add_executable(stanchion_installed main.cpp)
target_link_libraries(stanchion_installed PRIVATE stanchion_shared)
set_target_properties(stanchion_installed PROPERTIES OUTPUT_NAME stanchion INSTALL_RPATH $ORIGIN/../lib
                      RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})

install(TARGETS stanchion_installed RUNTIME DESTINATION bin COMPONENT runtime)
install(TARGETS stanchion_shared LIBRARY DESTINATION lib COMPONENT runtime)
