cmake_minimum_required(VERSION 3.25)
project(hopd VERSION 0.1.0 LANGUAGES CXX DESCRIPTION "A graph sampling daemon for GNN training")

set(HOPD_CUDA AUTO CACHE STRING "Build the CUDA code: ON, OFF, or AUTO for wherever nvcc is found")
set(HOPD_SANITIZE "" CACHE STRING "Sanitizers, as -fsanitize takes them")
option(HOPD_WERROR "Treat compiler warnings as errors" OFF)
option(HOPD_PYTHON "Build the Python module, for Python_EXECUTABLE, which needs nanobind" OFF)
option(HOPD_TESTS "Build the tests" ON)

include(GNUInstallDirs)
include(cmake/Toolchain.cmake)
include(cmake/Dependencies.cmake)

add_subdirectory(kernels)
add_subdirectory(shm)
add_subdirectory(libclient)
add_subdirectory(daemon)
add_subdirectory(tools/hopctl)
if(SKBUILD)
  return()
endif()

add_subdirectory(tools/bench)
add_subdirectory(systemd)

if(HOPD_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
