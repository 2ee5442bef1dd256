cmake_minimum_required(VERSION 3.21)
project(callback LANGUAGES CXX)

find_package(phasefast CONFIG REQUIRED)
add_executable(callback callback.cpp)
target_link_libraries(callback PRIVATE phasefast::core)
