# Run by CPack on the staged files: puts the licence and a completion where Debian looks.

if(CPACK_GENERATOR STREQUAL "DEB")
  set(share ${CPACK_TEMPORARY_DIRECTORY}${CPACK_PACKAGING_INSTALL_PREFIX}/share)
  file(COPY_FILE ${share}/doc/weir/LICENSE ${share}/doc/weir/copyright)
  if(EXISTS ${share}/zsh/site-functions)
    file(RENAME ${share}/zsh/site-functions ${share}/zsh/vendor-completions)
  endif()
endif()
