add_library(hopd_protocol STATIC
  protocol/address.cpp protocol/amount.cpp protocol/attributes.cpp protocol/book.cpp
  protocol/checks.cpp protocol/cluster_files.cpp protocol/content_hash.cpp protocol/paths.cpp
  protocol/relation_name.cpp protocol/text.cpp)
hopd_use_schemas(hopd_protocol)
target_include_directories(hopd_protocol PUBLIC include)
target_link_libraries(hopd_protocol PUBLIC fmt::fmt PRIVATE Boost::headers cppzmq PkgConfig::xxhash)

# Shared, so that a trainer's build needs none of the libraries behind it. A wheel has no C++ users.
if(SKBUILD)
  set(linkage STATIC)
else()
  set(linkage SHARED)
endif()
add_library(hopd_client ${linkage}
  src/answers.cpp src/arrays_to_send.cpp src/attributes.cpp src/batch.cpp src/batch_queue.cpp
  src/blocks.cpp src/book_to_send.cpp src/client.cpp src/connection.cpp src/dispatcher.cpp
  src/edge_values.cpp
  src/edges_to_send.cpp src/epoch.cpp src/errors.cpp src/fork_guard.cpp src/fork_snapshot.cpp
  src/graph.cpp src/graph_handle.cpp src/graph_to_send.cpp src/holes.cpp src/id_map.cpp
  src/lease.cpp src/link.cpp src/link_requests.cpp src/load.cpp src/negatives.cpp
  src/partition_book.cpp src/read_ahead.cpp src/requests.cpp src/result_arena.cpp
  src/sampling.cpp src/schema.cpp src/status.cpp src/stream.cpp src/time_order.cpp src/time_unit.cpp)
add_library(hopd::client ALIAS hopd_client)
set_target_properties(hopd_client PROPERTIES
  OUTPUT_NAME hopd EXPORT_NAME client VERSION ${PROJECT_VERSION}
  SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR})
target_compile_features(hopd_client PUBLIC cxx_std_20)
target_include_directories(hopd_client PUBLIC
  $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include>
  $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
target_link_libraries(hopd_client PRIVATE hopd_protocol hopd_shm cppzmq Threads::Threads)

add_library(hopd_import STATIC
  import/adjacency.cpp import/attribute_file.cpp import/attribute_table.cpp import/bundle.cpp
  import/columns.cpp import/dates.cpp import/edge_collector.cpp import/edge_comments.cpp
  import/edge_numbers.cpp import/edge_table.cpp import/end_names.cpp import/export.cpp
  import/feature_column.cpp import/fields.cpp import/filter_program.cpp import/graph_file.cpp
  import/graphbolt.cpp import/input.cpp import/konect.cpp import/label_column.cpp
  import/layout_checks.cpp import/line_reader.cpp import/masks.cpp import/matrix_market.cpp
  import/metis.cpp import/mirrors.cpp import/networkx.cpp import/node_columns.cpp
  import/node_files.cpp import/node_finder.cpp import/node_layout.cpp import/node_numbering.cpp
  import/node_rows.cpp import/npy_array.cpp import/npy_header.cpp import/npy_reader.cpp
  import/npz.cpp import/number_table.cpp import/ogb.cpp import/parts.cpp import/read_graph.cpp
  import/relations.cpp import/row_reader.cpp import/sparse_matrix.cpp import/table_keys.cpp
  import/table_layout.cpp import/triples.cpp import/unpack.cpp)
target_include_directories(hopd_import SYSTEM PRIVATE ${CCTZ_INCLUDE_DIR})
target_compile_definitions(hopd_import PRIVATE ZLIB_CONST)
target_link_libraries(hopd_import PUBLIC hopd::client hopd_protocol hopd_shm
  PRIVATE Boost::headers ${CCTZ_LIBRARY} nlohmann_json::nlohmann_json PkgConfig::archive
          PkgConfig::yaml ZLIB::ZLIB)

# Apart from the client library, which then needs neither METIS nor CUDA's runtime.
add_library(hopd_partition STATIC
  partition/by_hotness.cpp partition/by_metis.cpp partition/partition.cpp partition/topology.cpp)
target_link_libraries(hopd_partition PUBLIC hopd_import PRIVATE hopd_kernels hopd_shm ${METIS_LIBRARY})
target_include_directories(hopd_partition SYSTEM PRIVATE ${METIS_INCLUDE_DIR})

add_library(hopd_report STATIC report/report.cpp)
target_link_libraries(hopd_report PUBLIC hopd::client nlohmann_json::nlohmann_json PRIVATE fmt::fmt)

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
