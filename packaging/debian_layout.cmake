# Run by cpack on the staged tree: puts files where, and as, Debian expects them.
if(NOT CPACK_GENERATOR STREQUAL DEB)
  return()
endif()

set(share "${CPACK_TEMPORARY_DIRECTORY}${CPACK_PACKAGING_INSTALL_PREFIX}/share")
file(RENAME "${share}/zsh/site-functions" "${share}/zsh/vendor-completions")
file(CREATE_LINK LICENSE "${share}/doc/voxwarp/copyright" SYMBOLIC)
execute_process(COMMAND gzip -9n "${share}/man/man1/voxwarp.1" COMMAND_ERROR_IS_FATAL ANY)
