# Builds against an installed hopd:
#   cmake -S . -B build -DCMAKE_PREFIX_PATH=PREFIX && cmake --build build
cmake_minimum_required(VERSION 3.20)
project(trainer LANGUAGES CXX)

find_package(hopd REQUIRED)

add_executable(trainer trainer.cpp)
target_link_libraries(trainer PRIVATE hopd::client)
