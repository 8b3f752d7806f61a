# Every library comes from the system. `tools/dev` lists the Debian and Ubuntu packages.

find_package(Threads REQUIRED)
find_package(PkgConfig REQUIRED)
find_package(ZLIB REQUIRED)
find_package(Boost 1.74 REQUIRED CONFIG)
find_package(CLI11 REQUIRED)
find_package(cppzmq REQUIRED)
find_package(FlatBuffers REQUIRED NAMES FlatBuffers flatbuffers)
find_package(fmt 9 REQUIRED)
find_package(nlohmann_json REQUIRED)
find_package(spdlog REQUIRED)
find_package(tomlplusplus REQUIRED)
pkg_check_modules(systemd REQUIRED IMPORTED_TARGET libsystemd)
pkg_check_modules(xxhash REQUIRED IMPORTED_TARGET libxxhash)
find_library(METIS_LIBRARY metis REQUIRED)
find_path(METIS_INCLUDE_DIR metis.h REQUIRED)
find_program(FLATC flatc REQUIRED)

# NAME_generated.h for each NAME.fbs. Generated headers demand the exact FlatBuffers version, so
# none is committed or installed.
set(schemas daemon/cluster/manifest.fbs daemon/cluster/peers.fbs libclient/protocol/wire.fbs
            shm/image.fbs)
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
