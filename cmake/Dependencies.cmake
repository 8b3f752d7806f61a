# Every library comes from the system. All that are missing are named at once, since whoever runs
# `pip install` has not read `tools/dev`.

find_package(Threads REQUIRED)
find_package(PkgConfig)
find_package(ZLIB)
find_package(Boost 1.74 QUIET CONFIG)
find_package(CLI11 QUIET)
find_package(FlatBuffers QUIET NAMES FlatBuffers flatbuffers)
find_package(fmt 9 QUIET)
find_package(nlohmann_json QUIET)
find_package(spdlog QUIET)
find_package(tomlplusplus QUIET)
if(PkgConfig_FOUND)
  pkg_check_modules(archive IMPORTED_TARGET libarchive)
  pkg_check_modules(prometheus IMPORTED_TARGET prometheus-cpp-pull prometheus-cpp-core)
  pkg_check_modules(yaml IMPORTED_TARGET yaml-cpp)
  pkg_check_modules(systemd IMPORTED_TARGET libsystemd)
  pkg_check_modules(uring IMPORTED_TARGET liburing)
  pkg_check_modules(xxhash IMPORTED_TARGET libxxhash)
  pkg_check_modules(zeromq libzmq)
endif()
if(zeromq_FOUND)  # Without it, cppzmq's own script stops with an error.
  find_package(cppzmq QUIET)
endif()
find_library(CCTZ_LIBRARY cctz)
find_path(CCTZ_INCLUDE_DIR cctz/time_zone.h)
find_library(METIS_LIBRARY metis)
find_path(METIS_INCLUDE_DIR metis.h)
find_program(FLATC flatc)
set(needed
  archive_FOUND=libarchive-dev prometheus_FOUND=prometheus-cpp-dev yaml_FOUND=libyaml-cpp-dev
  Boost_FOUND=libboost-dev CCTZ_INCLUDE_DIR=libcctz-dev CLI11_FOUND=libcli11-dev
  cppzmq_FOUND=cppzmq-dev
  FLATC=flatbuffers-compiler FlatBuffers_FOUND=libflatbuffers-dev fmt_FOUND=libfmt-dev
  METIS_INCLUDE_DIR=libmetis-dev nlohmann_json_FOUND=nlohmann-json3-dev PkgConfig_FOUND=pkg-config
  spdlog_FOUND=libspdlog-dev systemd_FOUND=libsystemd-dev tomlplusplus_FOUND=libtomlplusplus-dev
  uring_FOUND=liburing-dev xxhash_FOUND=libxxhash-dev zeromq_FOUND=libzmq3-dev
  ZLIB_FOUND=zlib1g-dev)

if(HOPD_PYTHON)
  find_package(Python 3.10 COMPONENTS Interpreter Development.Module ${SKBUILD_SABI_COMPONENT})
  list(APPEND needed Python_FOUND=python3-dev)
endif()

set(missing "")
foreach(entry IN LISTS needed)
  string(REGEX MATCH "(.*)=(.*)" entry ${entry})
  if(NOT ${CMAKE_MATCH_1})
    string(APPEND missing " ${CMAKE_MATCH_2}")
  endif()
endforeach()
if(missing)
  message(FATAL_ERROR "Building hopd needs more libraries. On Debian or Ubuntu, run:\n"
                      "  sudo apt-get install${missing}\n"
                      "Elsewhere install their equivalents, or install a wheel of hopd.")
endif()

# NAME_generated.h for each NAME.fbs. Generated headers demand the exact FlatBuffers version, so
# none is committed or installed.
set(schemas daemon/cluster/transport/manifest.fbs daemon/cluster/transport/peers.fbs
            libclient/protocol/update.fbs libclient/protocol/wire.fbs
            daemon/graph/graph_manifest.fbs)
foreach(schema IN LISTS schemas)
  get_filename_component(name ${schema} NAME_WE)
  list(APPEND schema_headers ${PROJECT_BINARY_DIR}/generated/${name}_generated.h)
  add_custom_command(
    OUTPUT ${PROJECT_BINARY_DIR}/generated/${name}_generated.h
    COMMAND ${FLATC} --cpp --cpp-std c++17 --scoped-enums --gen-object-api
            -o ${PROJECT_BINARY_DIR}/generated ${PROJECT_SOURCE_DIR}/${schema}
    DEPENDS ${schema})
endforeach()
add_custom_target(hopd_schemas DEPENDS ${schema_headers})

function(hopd_use_schemas target)
  add_dependencies(${target} hopd_schemas)
  target_link_libraries(${target} PUBLIC flatbuffers::flatbuffers_shared)
endfunction()
