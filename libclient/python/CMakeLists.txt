execute_process(COMMAND ${Python_EXECUTABLE} -m nanobind --cmake_dir OUTPUT_VARIABLE nanobind_DIR
                OUTPUT_STRIP_TRAILING_WHITESPACE)
find_package(nanobind CONFIG REQUIRED)

# Our warnings are not for nanobind's own sources, which this folder also builds.
get_directory_property(options COMPILE_OPTIONS)
set_directory_properties(PROPERTIES COMPILE_OPTIONS "")
hopd_sources(sources src)
nanobind_add_module(hopd_python STABLE_ABI NB_SUPPRESS_WARNINGS PROTECT_STACK ${sources})
target_compile_options(hopd_python PRIVATE ${options})
target_link_libraries(hopd_python PRIVATE hopd_import hopd_kernels hopd_report)

# A RUNPATH would hide a conda Python's own, newer libstdc++, and break packages imported later.
target_link_options(hopd_python PRIVATE LINKER:--disable-new-dtags)

if(SKBUILD)
  set_target_properties(hopd_python PROPERTIES OUTPUT_NAME _core INSTALL_RPATH "")
  install(TARGETS hopd_python LIBRARY DESTINATION .)
  return()
endif()

# python/hopd in the build folder is then the package, as a wheel lays it out.
set(package ${PROJECT_BINARY_DIR}/python/hopd)
set_target_properties(hopd_python PROPERTIES OUTPUT_NAME _core LIBRARY_OUTPUT_DIRECTORY ${package})
file(MAKE_DIRECTORY ${package})
file(CREATE_LINK ../../bin ${package}/bin SYMBOLIC)
file(GLOB sources CONFIGURE_DEPENDS hopd/*)
list(FILTER sources EXCLUDE REGEX __pycache__)
foreach(source IN LISTS sources)
  get_filename_component(name ${source} NAME)
  file(CREATE_LINK ${source} ${package}/${name} SYMBOLIC)
endforeach()
