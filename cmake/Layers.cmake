# Which source folder may include which. Calls go one way, and the build fails if one goes back.

# hopd_layer(FOLDER USED...): FOLDER may include the USED folders, and whatever those may. They must
# have been declared before it, so no cycle can be written here.
function(hopd_layer folder)
  set(allowed ${folder})
  foreach(used IN LISTS ARGN)
    if(NOT DEFINED layer_${used})
      message(FATAL_ERROR "${folder} uses ${used}, which must be declared before it")
    endif()
    list(APPEND allowed ${layer_${used}})
  endforeach()
  list(REMOVE_DUPLICATES allowed)
  set(layer_${folder} ${allowed} PARENT_SCOPE)

  file(GLOB sources CONFIGURE_DEPENDS ${folder}/*.h ${folder}/*.cpp ${folder}/*.cu*)
  string(REPLACE / _ name layer_${folder})
  # CMake would take a file that is named as the target for that target, and check nothing.
  set(stamp layers/${name}.checked)
  add_custom_command(OUTPUT ${stamp} DEPENDS ${sources} cmake/CheckLayer.cmake VERBATIM
    COMMAND ${CMAKE_COMMAND} "-DSOURCES=${sources}" "-DALLOWED=${allowed}" -DSTAMP=${stamp}
            -P ${PROJECT_SOURCE_DIR}/cmake/CheckLayer.cmake
    COMMENT "Checking what ${folder} includes")
  add_custom_target(${name} ALL DEPENDS ${stamp})
endfunction()

hopd_layer(shm)
hopd_layer(libclient/protocol)

hopd_layer(kernels/rules)
hopd_layer(kernels/plan kernels/rules)
hopd_layer(kernels kernels/plan)
hopd_layer(kernels/cpu kernels)
hopd_layer(kernels/cuda/common kernels)
hopd_layer(kernels/cuda/blocks kernels/cuda/common)
hopd_layer(kernels/cuda kernels/cuda/blocks)
hopd_layer(kernels/remote kernels/cpu kernels/cuda)

hopd_layer(daemon/common libclient/protocol shm)
hopd_layer(daemon/device daemon/common kernels/remote)
hopd_layer(daemon/graph daemon/device)
hopd_layer(daemon/engine daemon/graph)
hopd_layer(daemon/store daemon/graph)
hopd_layer(daemon/load daemon/store)
hopd_layer(daemon/cluster/transport daemon/common)
hopd_layer(daemon/cluster/membership daemon/cluster/transport daemon/store)
hopd_layer(daemon/cluster/commit daemon/cluster/membership daemon/load)
hopd_layer(daemon/cluster/exchange daemon/cluster/membership daemon/engine)
hopd_layer(daemon/cluster daemon/cluster/commit daemon/cluster/exchange)
hopd_layer(daemon/server daemon/cluster)
hopd_layer(daemon daemon/server)

hopd_layer(libclient/src/transport libclient/protocol shm)
hopd_layer(libclient/src/graph libclient/src/transport)
hopd_layer(libclient/src/sampling libclient/src/graph)
hopd_layer(libclient/src/upload libclient/src/graph)
hopd_layer(libclient/src libclient/src/sampling libclient/src/upload)

hopd_layer(libclient/import/io libclient/protocol shm)
hopd_layer(libclient/import/text libclient/import/io)
hopd_layer(libclient/import/graph libclient/import/text libclient/src/graph)
hopd_layer(libclient/import/arrays libclient/import/graph)
hopd_layer(libclient/import/frames libclient/import/graph kernels/rules)
hopd_layer(libclient/import/formats libclient/import/arrays libclient/import/frames)
hopd_layer(libclient/import/nodes libclient/import/formats)
hopd_layer(libclient/partition libclient/import/nodes libclient/src/upload kernels)
hopd_layer(libclient/report libclient/protocol)
hopd_layer(libclient/load libclient/partition libclient/report)
hopd_layer(libclient/python/src libclient/load kernels/cpu)

hopd_layer(tools/hopctl/commands libclient/load)
hopd_layer(tools/hopctl tools/hopctl/commands libclient/python/src)
hopd_layer(tools/bench/processes libclient/protocol shm)
hopd_layer(tools/bench tools/bench/processes libclient/partition kernels/cpu kernels/cuda)

# hopd_sources(VARIABLE FOLDER... [EXCEPT REGEX]): the folders' C++ and CUDA sources.
function(hopd_sources variable)
  cmake_parse_arguments(PARSE_ARGV 1 given "" EXCEPT "")
  set(all "")
  foreach(folder IN LISTS given_UNPARSED_ARGUMENTS)
    file(GLOB found CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} ${folder}/*.cpp ${folder}/*.cu)
    list(APPEND all ${found})
  endforeach()
  if(given_EXCEPT)
    list(FILTER all EXCLUDE REGEX ${given_EXCEPT})
  endif()
  set(${variable} ${all} PARENT_SCOPE)
endfunction()
