hopd_sources(sources protocol protocol/cluster)
add_library(hopd_protocol STATIC ${sources})
hopd_use_schemas(hopd_protocol)
target_include_directories(hopd_protocol PUBLIC include)
target_link_libraries(hopd_protocol PUBLIC fmt::fmt PRIVATE Boost::headers cppzmq PkgConfig::xxhash)

# Shared, so that a trainer's build needs none of the libraries behind it. A wheel has no C++ users.
if(SKBUILD)
  set(linkage STATIC)
else()
  set(linkage SHARED)
endif()
hopd_sources(sources src src/graph src/sampling src/transport src/together src/upload)
add_library(hopd_client ${linkage} ${sources})
add_library(hopd::client ALIAS hopd_client)
set_target_properties(hopd_client PROPERTIES
  OUTPUT_NAME hopd EXPORT_NAME client VERSION ${PROJECT_VERSION}
  SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR})
target_compile_features(hopd_client PUBLIC cxx_std_20)
target_include_directories(hopd_client PUBLIC
  $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include>
  $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
target_link_libraries(hopd_client PRIVATE hopd_protocol hopd_shm cppzmq Threads::Threads)

hopd_sources(sources import/*)
add_library(hopd_import STATIC ${sources})
target_include_directories(hopd_import SYSTEM PRIVATE ${CCTZ_INCLUDE_DIR})
target_compile_definitions(hopd_import PRIVATE ZLIB_CONST)
target_link_libraries(hopd_import PUBLIC hopd::client hopd_protocol hopd_shm
  PRIVATE Boost::headers ${CCTZ_LIBRARY} nlohmann_json::nlohmann_json PkgConfig::archive
          PkgConfig::yaml ZLIB::ZLIB)

# Apart from the client library, which then needs neither METIS nor CUDA's runtime.
hopd_sources(sources partition)
add_library(hopd_partition STATIC ${sources})
target_link_libraries(hopd_partition PUBLIC hopd_import PRIVATE hopd_kernels hopd_shm ${METIS_LIBRARY})
target_include_directories(hopd_partition SYSTEM PRIVATE ${METIS_INCLUDE_DIR})

add_library(hopd_report STATIC report/report.cpp)
target_link_libraries(hopd_report PUBLIC hopd::client nlohmann_json::nlohmann_json PRIVATE fmt::fmt)

hopd_sources(sources load)
add_library(hopd_load STATIC ${sources})
target_link_libraries(hopd_load PUBLIC hopd_partition hopd_report)

if(HOPD_PYTHON)
  add_subdirectory(python)
endif()
if(SKBUILD)
  return()
endif()

# The demo runs this copy. The tests also build it against an installed hopd.
add_executable(hopd-example-trainer examples/trainer/trainer.cpp)
target_link_libraries(hopd-example-trainer PRIVATE hopd::client)

include(CMakePackageConfigHelpers)
set(package_dir ${CMAKE_INSTALL_LIBDIR}/cmake/hopd)
write_basic_package_version_file(hopdConfigVersion.cmake COMPATIBILITY AnyNewerVersion)
install(TARGETS hopd_client EXPORT hopd)
install(EXPORT hopd NAMESPACE hopd:: FILE hopdConfig.cmake DESTINATION ${package_dir})
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/hopdConfigVersion.cmake DESTINATION ${package_dir})
install(DIRECTORY include/hopd TYPE INCLUDE)
