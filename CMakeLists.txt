cmake_minimum_required(VERSION 4.4)
project(stanchion VERSION 0.1.0 LANGUAGES C CXX)

if(CMAKE_CXX_COMPILER_ID STREQUAL GNU AND CMAKE_CXX_COMPILER_VERSION VERSION_LESS 16)
  message(FATAL_ERROR "Stanchion needs GCC 16 or later, and ${CMAKE_CXX_COMPILER} is ${CMAKE_CXX_COMPILER_VERSION}")
endif()

set(CMAKE_C_STANDARD 23)
set(CMAKE_C_STANDARD_REQUIRED ON)
set(CMAKE_CXX_STANDARD 23)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
# There are no modules, and looking for them would preprocess every file twice.
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
# The same objects serve the program and the shared library.
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
option(STANCHION_TESTS "Build the unit tests" ON)
option(STANCHION_PYTHON "Build the Python module" ${SKBUILD})

find_program(CCACHE ccache)
if(CCACHE)
  set(CMAKE_CXX_COMPILER_LAUNCHER env CCACHE_BASEDIR=${PROJECT_SOURCE_DIR} CCACHE_NOHASHDIR=1 ${CCACHE})
endif()
find_program(MOLD mold)
if(MOLD)
  set(CMAKE_LINKER_TYPE MOLD)
endif()
add_compile_options(-Wall -Wextra -Wno-missing-field-initializers -fno-semantic-interposition)

find_package(fmt REQUIRED)
find_package(Threads REQUIRED)

# A folder of src/ as one library, which sees the folders and packages named after it.
function(stanchion_library name)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${CMAKE_CURRENT_SOURCE_DIR}/*.cpp)
  add_library(stanchion_${name} STATIC ${sources})
  target_include_directories(stanchion_${name} PUBLIC ${PROJECT_SOURCE_DIR}/src)
  target_link_libraries(stanchion_${name} PUBLIC ${ARGN})
  set_property(GLOBAL APPEND PROPERTY STANCHION_LIBRARIES stanchion_${name})
endfunction()

foreach(folder base io ir stan passes codegen device linalg solvers sparse fem model inference run mpi ranks cmdstan capi api cli package)
  add_subdirectory(src/${folder})
endforeach()

if(STANCHION_PYTHON)
  add_subdirectory(python)
endif()

if(STANCHION_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
