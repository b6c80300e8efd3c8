#include <fcntl.h>
#include <tbb/global_control.h>
#include <unistd.h>

#include <cerrno>
#include <csignal>
#include <exception>
#include <new>

#include "io/failure.hpp"
#include "io/files/output_file.hpp"
#include "support/cores.hpp"
#include "tools/command/console.hpp"
#include "tools/command/signals.hpp"
#include "tools/command/subcommands.hpp"
#include "weir/error.hpp"

namespace weir::tools {
namespace {

io::ExitStatus status_of(ErrorCode code) {
  const bool failed =
      code == ErrorCode::kSystem || code == ErrorCode::kConflict || code == ErrorCode::kDamaged;
  return failed ? io::ExitStatus::kFailed : io::ExitStatus::kUsage;
}

/// A file that was opened later would get the number of a closed one, and so its messages or rows.
void reserve_standard_descriptors() {
  for (const int standard : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) {
    if (fcntl(standard, F_GETFD) >= 0) continue;
    // Messages may go nowhere. Rows may not, so to use the others must still be an error, even by
    // the name /dev/stdout.
    if ((standard == STDERR_FILENO ? open("/dev/null", O_WRONLY) : open("/", O_PATH)) < 0)
      throw io::run_failure("cannot stand in for a closed descriptor: " +
                            io::describe_errno(errno));
  }
}

io::ExitStatus execute(int argc, const char* const* argv) {
  try {
    reserve_standard_descriptors();
    ignore_write_signals();
    std::signal(SIGCHLD, SIG_DFL);  // Left ignored by a parent, it loses the status of commands.
    const tbb::global_control threads(tbb::global_control::max_allowed_parallelism, usable_cores());
    Command::execute(
        "Runs a graph of stateful operators once per key, over streams of rows.",
        "Example:\n  weir run bands.json trades.csv --columns id,price\n\n"
        "`weir SUBCOMMAND --help` lists its options. The examples work in the source's "
        "examples/ folder.",
        add_subcommands, argc, argv);
    return io::ExitStatus::kSuccess;
  } catch (const io::OutputClosed&) {
    return io::ExitStatus::kSuccess;
  } catch (const io::Failure& failure) {
    tell(failure.what());
    return failure.status();
  } catch (const Error& error) {
    // Errors while rows run arrive as a Failure, with their line.
    tell(io::explain(error));
    return status_of(error.code());
  } catch (const std::bad_alloc&) {
    tell("out of memory");
  } catch (const std::exception& error) {
    tell(error.what());
  }
  return io::ExitStatus::kFailed;
}

}  // namespace
}  // namespace weir::tools

int main(int argc, char** argv) { return static_cast<int>(weir::tools::execute(argc, argv)); }
