# run.sh builds it in its own way. This is for clang-tidy.
add_executable(lane-race EXCLUDE_FROM_ALL lane_race.cpp)
target_link_libraries(lane-race PRIVATE weir-support)
