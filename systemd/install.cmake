# Installs the units, and the sample configuration unless the administrator already has one.

cmake_path(ABSOLUTE_PATH CMAKE_INSTALL_PREFIX NORMALIZE OUTPUT_VARIABLE prefix)
cmake_path(ABSOLUTE_PATH bindir BASE_DIRECTORY "${prefix}")
if(prefix MATCHES "^/usr(/local)?/?$")
  cmake_path(ABSOLUTE_PATH sysconfdir BASE_DIRECTORY "/")
else()
  cmake_path(ABSOLUTE_PATH sysconfdir BASE_DIRECTORY "${prefix}")
endif()

configure_file("${source_dir}/hopd.service.in" "${binary_dir}/hopd.service" @ONLY)
file(INSTALL "${binary_dir}/hopd.service" DESTINATION "${prefix}/lib/systemd/system")
configure_file("${source_dir}/user.service.in" "${binary_dir}/user/hopd.service" @ONLY)
file(INSTALL "${binary_dir}/user/hopd.service" DESTINATION "${prefix}/lib/systemd/user")
if(NOT EXISTS "$ENV{DESTDIR}${sysconfdir}/hopd/hopd.toml")
  file(INSTALL "${source_dir}/hopd.toml" DESTINATION "${sysconfdir}/hopd")
endif()
