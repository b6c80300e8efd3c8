#pragma once

// A recipe adds one operator to a graph, or a small pattern of them.

#include <cstddef>
#include <string>
#include <vector>

#include "tests/reference/generator/sketch.hpp"

namespace reference {

struct Recipe {
  void (*add)(Sketch&, const std::string& type);
  /// It is called with each of these, all equally often.
  std::vector<const char*> types;
  std::size_t weight = 1;
};

/// Operators that keep their row's time.
std::vector<Recipe> one_clock_recipes();
/// Operators that change time or answer later, fan-in and cycles.
std::vector<Recipe> timing_recipes();
std::vector<Recipe> composite_recipes();
std::vector<Recipe> bytecode_recipes();
/// The operators of docs/streams.md.
std::vector<Recipe> stream_recipes();

/// Applies some of the recipes of the program's profile.
void grow(Sketch& sketch, std::size_t least, std::size_t most);

void add_keyed_pipeline(Sketch& sketch);

/// Stateless bytecode over a vector, whose result changes now and then.
struct SegmentCode {
  Json bytecode;
  Json constants;
};
SegmentCode make_segment_code(Sketch& sketch, const Stream& input);

}  // namespace reference
