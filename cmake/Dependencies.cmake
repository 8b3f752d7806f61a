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
find_program(FLATC flatc REQUIRED)

# Generates NAME_generated.h from NAME.fbs for `target`. Generated headers demand the exact
# FlatBuffers version, so none is committed or installed.
function(hopd_add_schema target schema)
  get_filename_component(name ${schema} NAME_WE)
  set(header ${PROJECT_BINARY_DIR}/generated/${name}_generated.h)
  add_custom_command(
    OUTPUT ${header}
    COMMAND ${FLATC} --cpp --cpp-std c++17 --scoped-enums --gen-object-api
            -o ${PROJECT_BINARY_DIR}/generated ${CMAKE_CURRENT_SOURCE_DIR}/${schema}
    DEPENDS ${schema})
  target_sources(${target} PRIVATE ${header})
  target_link_libraries(${target} PUBLIC flatbuffers::flatbuffers_shared)
endfunction()
