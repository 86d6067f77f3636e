find_package(GTest REQUIRED)

# tests/NAME/*.cpp tests the library of src/NAME.
file(GLOB sources CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} */*.cpp)
set(folders ${sources})
list(TRANSFORM folders REPLACE "/.*" "")
list(REMOVE_DUPLICATES folders)
foreach(folder ${folders})
  if(NOT TARGET stanchion_${folder})
    continue()
  endif()
  set(own ${sources})
  list(FILTER own INCLUDE REGEX "^${folder}/")
  add_executable(${folder}_tests ${own})
  target_compile_options(${folder}_tests PRIVATE -O0)
  target_compile_definitions(${folder}_tests PRIVATE TESTS_DIR="${CMAKE_CURRENT_SOURCE_DIR}")
  target_link_libraries(${folder}_tests PRIVATE stanchion_${folder} GTest::gtest_main)
  add_test(NAME ${folder} COMMAND ${folder}_tests)
endforeach()

add_executable(lower_program EXCLUDE_FROM_ALL oracle/lower_program.cpp)
target_link_libraries(lower_program PRIVATE stanchion_model)

# For the linter. The tests build this example against an installation.
add_executable(coin EXCLUDE_FROM_ALL ../examples/cpp/coin.cpp)
target_link_libraries(coin PRIVATE stanchion_api)
