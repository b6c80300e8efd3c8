#pragma once

// Each declares one subcommand. Their actions throw Failure or Error.

#include "tools/command/command.hpp"

namespace weir::tools {

void add_run(Command& parent);
void add_check(Command& parent);
void add_operators(Command& parent);
void add_generate(Command& parent);
void add_bench(Command& parent);
void add_replay(Command& parent);
void add_pipe(Command& parent);
void add_catalog(Command& parent);
void add_compile(Command& parent);
void add_state(Command& parent);

/// In the order that --help lists them.
inline void add_subcommands(Command& weir) {
  add_run(weir);
  add_check(weir);
  add_operators(weir);
  add_generate(weir);
  add_bench(weir);
  add_replay(weir);
  add_pipe(weir);
  add_catalog(weir);
  add_compile(weir);
  add_state(weir);
}

}  // namespace weir::tools
