// libFuzzer's entry points. One program holds every target: weir-fuzz --target=NAME
// [FOLDER|FILE...]

#include <algorithm>
#include <optional>
#include <span>

#include "tests/fuzz/json_mutator.hpp"
#include "tests/fuzz/targets.hpp"

// NOLINTBEGIN(readability-identifier-naming): the names are libFuzzer's.
extern "C" std::size_t LLVMFuzzerMutate(char* data, std::size_t size, std::size_t most);

namespace weir::fuzz {
namespace {

struct Target {
  const char* name;
  void (*run)(std::string_view input);
  bool takes_json = false;
};

constexpr Target kTargets[] = {{"programs", programs, true},
                               {"bytecode", bytecode},
                               {"formulas", formulas},
                               {"csv", csv},
                               {"dates", dates},
                               {"pipes", pipes, true},
                               {"snapshots", snapshots}};

const Target* chosen = nullptr;

void mutate_bytes(std::string& text) {
  const std::size_t size = text.size();
  text.resize(size + 16);
  text.resize(LLVMFuzzerMutate(text.data(), size, text.size()));
}

}  // namespace

extern "C" int LLVMFuzzerInitialize(const int* count, char*** arguments) {
  for (const char* argument : std::span(*arguments, *count)) {
    for (const Target& target : kTargets) {
      if (argument == "--target=" + std::string(target.name)) chosen = &target;
    }
  }
  if (chosen != nullptr) return 0;
  std::fputs("Give --target= and one of:", stderr);
  for (const Target& target : kTargets) std::fprintf(stderr, " %s", target.name);
  std::fputs("\n", stderr);
  std::_Exit(2);
}

extern "C" int LLVMFuzzerTestOneInput(const char* data, std::size_t size) {
  chosen->run({data, size});
  return 0;
}

extern "C" std::size_t LLVMFuzzerCustomMutator(char* data, std::size_t size, std::size_t most,
                                               unsigned seed) {
  if (chosen->takes_json && seed % 8 != 0) {
    const std::optional<std::string> json = mutate_json({data, size}, seed, mutate_bytes);
    if (json && json->size() <= most) return json->copy(data, most);
  }
  return LLVMFuzzerMutate(data, size, most);
}
// NOLINTEND(readability-identifier-naming)

}  // namespace weir::fuzz
