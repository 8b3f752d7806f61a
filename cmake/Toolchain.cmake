# Languages, flags and output folders.

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_VISIBILITY_INLINES_HIDDEN ON)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)
set(CMAKE_BUILD_RPATH_USE_ORIGIN ON)
if(SKBUILD)
  # From a wheel's hopd/bin, where the "nccl" extra puts the library.
  set(CMAKE_INSTALL_RPATH "$ORIGIN/../../nvidia/nccl/lib")
else()
  set(CMAKE_INSTALL_RPATH "$ORIGIN/../${CMAKE_INSTALL_LIBDIR}")
endif()

if(HOPD_CUDA STREQUAL "AUTO")
  include(CheckLanguage)
  set(ENV{PATH} "$ENV{PATH}:/usr/local/cuda/bin")
  check_language(CUDA)
  set(HOPD_CUDA OFF)
  if(NOT CMAKE_CUDA_COMPILER)
    message(WARNING "No working nvcc found: building for the CPU only")
  else()
    execute_process(COMMAND ${CMAKE_CUDA_COMPILER} --version OUTPUT_VARIABLE nvcc_says)
    string(REGEX MATCH "release ([0-9.]+)" nvcc_says "${nvcc_says}")
    if(CMAKE_MATCH_1 VERSION_LESS 12.0)
      message(WARNING "nvcc ${CMAKE_MATCH_1} is older than 12.0: building for the CPU only")
    else()
      set(HOPD_CUDA ON)
    endif()
  endif()
endif()

if(HOPD_CUDA)
  if(NOT DEFINED CMAKE_CUDA_ARCHITECTURES AND NOT DEFINED ENV{CUDAARCHS})
    # Turing to Hopper as machine code; newer cards compile Hopper's PTX when the daemon starts.
    set(CMAKE_CUDA_ARCHITECTURES 75-real 80-real 90)
  endif()
  # The static runtime lets a CUDA build start on a machine with no driver.
  set(CMAKE_CUDA_RUNTIME_LIBRARY Static)
  set(CMAKE_CUDA_STANDARD 17)
  enable_language(CUDA)
  # Debian 12's CMake, 3.25.1, is the last that does not know nvcc's flag for C++20.
  set(CMAKE_CUDA20_STANDARD_COMPILE_OPTION -std=c++20)
  set(CMAKE_CUDA20_EXTENSION_COMPILE_OPTION -std=c++20)
  set(CMAKE_CUDA_STANDARD 20)
  find_package(CUDAToolkit 12.0 REQUIRED)
endif()

include_directories(${PROJECT_SOURCE_DIR})
include_directories(SYSTEM ${PROJECT_BINARY_DIR}/generated)
add_compile_definitions(HOPD_VERSION="${PROJECT_VERSION}")

# Designated initialisers that leave members at their defaults are the style of the options types.
add_compile_options(
  "$<$<COMPILE_LANGUAGE:CXX>:-Wall;-Wextra;-Wpedantic;-Wshadow;-Wconversion;-Wno-sign-conversion>"
  "$<$<COMPILE_LANGUAGE:CXX>:-Wno-missing-field-initializers;-ffp-contract=off>"
  "$<$<COMPILE_LANGUAGE:CUDA>:--fmad=false;--expt-relaxed-constexpr;-lineinfo;-Xcompiler=-Wall>")
if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU" AND CMAKE_CXX_COMPILER_VERSION VERSION_LESS 13)
  # g++ 12 sees overlapping copies in any "text" + std::string.
  add_compile_options("$<$<COMPILE_LANGUAGE:CXX>:-Wno-restrict>")
endif()
if(HOPD_WERROR)
  add_compile_options("$<$<COMPILE_LANGUAGE:CXX>:-Werror>"
                      "$<$<COMPILE_LANGUAGE:CUDA>:--Werror=all-warnings>")
endif()
if(HOPD_SANITIZE)
  add_compile_options(
    "$<$<COMPILE_LANGUAGE:CXX>:-fsanitize=${HOPD_SANITIZE};-fno-sanitize-recover=all>"
    "$<$<COMPILE_LANGUAGE:CXX>:-fno-omit-frame-pointer;-D_GLIBCXX_ASSERTIONS>")
  add_link_options(-fsanitize=${HOPD_SANITIZE})
endif()
if(HOPD_FUZZ)
  add_compile_options(-fsanitize=fuzzer-no-link)
endif()
