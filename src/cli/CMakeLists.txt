find_package(CLI11 REQUIRED)
file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_executable(stanchion ${sources})
target_link_libraries(stanchion PRIVATE stanchion_run stanchion_device CLI11::CLI11)
# CLI11 is slow to optimise, and runs once.
set_source_files_properties(main.cpp PROPERTIES COMPILE_OPTIONS -O0)
