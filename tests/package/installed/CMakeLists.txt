# A user's project that finds an installed weir. LANGUAGE is C or CXX, and it knows no other.
cmake_minimum_required(VERSION 3.21)
project(installed ${LANGUAGE})

find_package(weir 0.1 REQUIRED)
find_package(weir 0.1 REQUIRED COMPONENTS static)

foreach(source ${SOURCES})
  cmake_path(GET source STEM name)
  foreach(library weir static)
    add_executable(${name}-${library} ${source})
    target_link_libraries(${name}-${library} PRIVATE weir::${library})
  endforeach()
endforeach()
