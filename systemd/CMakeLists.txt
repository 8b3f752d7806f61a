# The units name absolute paths, so they are filled in at install time, when the prefix is final.
install(CODE "
  set(bindir \"${CMAKE_INSTALL_BINDIR}\")
  set(sysconfdir \"${CMAKE_INSTALL_SYSCONFDIR}\")
  set(source_dir \"${CMAKE_CURRENT_SOURCE_DIR}\")
  set(binary_dir \"${CMAKE_CURRENT_BINARY_DIR}\")")
install(SCRIPT install.cmake)
install(FILES hopd.sysusers RENAME hopd.conf DESTINATION lib/sysusers.d)
install(FILES hopd.8 DESTINATION ${CMAKE_INSTALL_MANDIR}/man8)
