hopd_sources(sources . commands EXCEPT "main|python_module")
add_library(hopctl_commands STATIC ${sources})
target_link_libraries(hopctl_commands PUBLIC hopd_load hopd_shm CLI11::CLI11 ${CMAKE_DL_LIBS})
# A wheel has python_module.cpp in place of the program.
if(SKBUILD)
  return()
endif()

add_executable(hopctl main.cpp)
target_link_libraries(hopctl PRIVATE hopd_checked_new hopctl_commands)
install(TARGETS hopctl)

function(install_output name destination)
  add_custom_command(OUTPUT ${name} COMMAND hopctl ${ARGN} > ${name} DEPENDS hopctl VERBATIM)
  # Here the name "hopctl" is the program's, but bash looks for completions under it.
  string(REPLACE .bash "" installed ${name})
  install(FILES ${CMAKE_CURRENT_BINARY_DIR}/${name} RENAME ${installed}
          DESTINATION ${CMAKE_INSTALL_DATADIR}/${destination})
endfunction()
install_output(hopctl.1 man/man1 manual)
install_output(hopctl.bash bash-completion/completions completion bash)
install_output(_hopctl zsh/vendor-completions completion zsh)
install_output(hopctl.fish fish/vendor_completions.d completion fish)
add_custom_target(hopctl_pages ALL DEPENDS hopctl.1 hopctl.bash _hopctl hopctl.fish)
