execute_process(COMMAND ${Python_EXECUTABLE} -m nanobind --cmake_dir OUTPUT_VARIABLE nanobind_DIR
                OUTPUT_STRIP_TRAILING_WHITESPACE)
find_package(nanobind CONFIG REQUIRED)

# Our warnings are not for nanobind's own sources, which this folder also builds.
get_directory_property(options COMPILE_OPTIONS)
set_directory_properties(PROPERTIES COMPILE_OPTIONS "")

# python/hopd in the build folder is the package, as a wheel lays it out.
set(package ${PROJECT_BINARY_DIR}/python/hopd)

function(add_module target name)
  nanobind_add_module(${target} STABLE_ABI NB_SUPPRESS_WARNINGS PROTECT_STACK ${ARGN})
  target_compile_options(${target} PRIVATE ${options})
  # A RUNPATH would hide a conda Python's own, newer libstdc++, and break packages imported later.
  target_link_options(${target} PRIVATE LINKER:--disable-new-dtags)
  set_target_properties(${target} PROPERTIES
    OUTPUT_NAME ${name} INSTALL_RPATH "" LIBRARY_OUTPUT_DIRECTORY ${package})
  if(SKBUILD)
    install(TARGETS ${target} LIBRARY DESTINATION .)
  endif()
endfunction()

hopd_sources(sources src)
add_module(hopd_python _core ${sources})
target_link_libraries(hopd_python PRIVATE hopd_kernels hopd_load)
add_module(hopd_python_hopctl _hopctl ${PROJECT_SOURCE_DIR}/tools/hopctl/python_module.cpp)
target_link_libraries(hopd_python_hopctl PRIVATE hopd_checked_new hopctl_commands)
if(SKBUILD)
  return()
endif()

file(MAKE_DIRECTORY ${package})
file(CREATE_LINK ../../bin ${package}/bin SYMBOLIC)
file(GLOB sources CONFIGURE_DEPENDS hopd/*)
list(FILTER sources EXCLUDE REGEX __pycache__)
foreach(source IN LISTS sources)
  get_filename_component(name ${source} NAME)
  file(CREATE_LINK ${source} ${package}/${name} SYMBOLIC)
endforeach()
