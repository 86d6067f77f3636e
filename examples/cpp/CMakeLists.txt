cmake_minimum_required(VERSION 4.4)
project(coin CXX)

find_package(stanchion 0.1 REQUIRED)
add_executable(coin coin.cpp)
target_link_libraries(coin PRIVATE stanchion::stanchion)
