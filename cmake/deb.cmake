# `cpack` in the build folder makes a .deb of all that is installed.

set(CPACK_GENERATOR DEB)
set(CPACK_VERBATIM_VARIABLES ON)
set(CPACK_STRIP_FILES ON)
set(CPACK_PACKAGE_CONTACT "The weir maintainers" CACHE STRING "The Maintainer of the .deb")
set(CPACK_PACKAGE_DESCRIPTION
  "It runs a graph of stateful operators once per key, over millions of keys.
This package has the command, the C and C++ libraries, and their headers.")
set(CPACK_PRE_BUILD_SCRIPTS ${CMAKE_CURRENT_LIST_DIR}/deb_layout.cmake)

set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION devel)
set(CPACK_DEBIAN_PACKAGE_CONTROL_STRICT_PERMISSION ON)
set(CPACK_DEBIAN_PACKAGE_GENERATE_SHLIBS ON)
set(CPACK_DEBIAN_PACKAGE_GENERATE_SHLIBS_POLICY ">=")
# Libraries are read from the binaries.
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
# Those cannot show the time zones, nor which SQL is used.
set(CPACK_DEBIAN_PACKAGE_DEPENDS "tzdata, libsqlite3-0 (>= 3.35)")
# For linking with libweir.a.
string(JOIN ", " CPACK_DEBIAN_PACKAGE_SUGGESTS
  libabsl-dev libfmt-dev libhwy-dev libmd-dev libpcre2-dev libsleef-dev libsqlite3-dev
  libtbb-dev)

include(CPack)
