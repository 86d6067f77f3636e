cmake_minimum_required(VERSION 3.22)
project(stanchion VERSION 0.1.0 LANGUAGES C CXX)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
# The same objects serve the program and the shared library.
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
option(STANCHION_TESTS "Build the unit tests" ON)

find_program(CCACHE ccache)
if(CCACHE)
  set(CMAKE_CXX_COMPILER_LAUNCHER env CCACHE_BASEDIR=${PROJECT_SOURCE_DIR} CCACHE_NOHASHDIR=1 ${CCACHE})
endif()
find_program(MOLD mold)
if(MOLD)
  add_link_options(-fuse-ld=mold)
endif()
add_compile_options(-Wall -Wextra -Wno-missing-field-initializers -Wno-restrict -fno-semantic-interposition)

find_package(fmt REQUIRED)
find_package(Threads REQUIRED)

# A folder of src/ as one library, which sees the folders and packages named after it.
function(stanchion_library name)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${CMAKE_CURRENT_SOURCE_DIR}/*.cpp)
  add_library(stanchion_${name} STATIC ${sources})
  target_include_directories(stanchion_${name} PUBLIC ${PROJECT_SOURCE_DIR}/src)
  target_link_libraries(stanchion_${name} PUBLIC ${ARGN})
endfunction()

foreach(folder base io ir stan passes codegen device linalg solvers model inference run cli)
  if(EXISTS ${PROJECT_SOURCE_DIR}/src/${folder}/CMakeLists.txt)
    add_subdirectory(src/${folder})
  endif()
endforeach()

if(STANCHION_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
