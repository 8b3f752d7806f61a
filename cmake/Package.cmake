# The Debian package. Its dependencies are those of the system that builds it.
set(CPACK_GENERATOR DEB)
set(CPACK_PACKAGE_CONTACT "The hopd maintainers")
set(CPACK_STRIP_FILES ON)
# The configuration lies outside the prefix.
set(CPACK_SET_DESTDIR ON)
set(CPACK_INSTALL_PREFIX /usr)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION science)
set(CPACK_DEBIAN_PACKAGE_DESCRIPTION
  "It holds each graph once a machine, and streams mini-batches to every trainer.
This package has the service, hopctl, the benchmark and the C++ client library.")
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_DEPENDS "init-system-helpers, systemd | systemd-sysusers")
set(CPACK_DEBIAN_PACKAGE_SUGGESTS libnccl2)
set(CPACK_DEBIAN_PACKAGE_CONTROL_STRICT_PERMISSION ON)
foreach(file conffiles postinst postrm prerm triggers)
  list(APPEND CPACK_DEBIAN_PACKAGE_CONTROL_EXTRA ${PROJECT_SOURCE_DIR}/systemd/debian/${file})
endforeach()
include(CPack)
