#include <exception>
#include <new>

#include "tools/command/subcommands.hpp"
#include "tools/io/failure.hpp"
#include "tools/io/output_file.hpp"
#include "tools/io/signals.hpp"
#include "weir/error.hpp"

namespace weir::tools {
namespace {

ExitStatus status_of(ErrorCode code) {
  const bool failed =
      code == ErrorCode::kSystem || code == ErrorCode::kConflict || code == ErrorCode::kDamaged;
  return failed ? ExitStatus::kFailed : ExitStatus::kUsage;
}

ExitStatus execute(int argc, const char* const* argv) {
  try {
    ignore_write_signals();
    Command::execute(
        "Runs a graph of stateful operators once per key, over streams of rows.",
        "Example:\n  weir run bands.json trades.csv --columns id,price\n\n"
        "`weir SUBCOMMAND --help` lists its options. The examples work in the source's "
        "examples/ folder.",
        add_subcommands, argc, argv);
    return ExitStatus::kSuccess;
  } catch (const OutputClosed&) {
    return ExitStatus::kSuccess;
  } catch (const Failure& failure) {
    tell(failure.what());
    return failure.status();
  } catch (const Error& error) {
    // Errors while rows run arrive as a Failure, with their line.
    tell(explain(error));
    return status_of(error.code());
  } catch (const std::bad_alloc&) {
    tell("out of memory");
  } catch (const std::exception& error) {
    tell(error.what());
  }
  return ExitStatus::kFailed;
}

}  // namespace
}  // namespace weir::tools

int main(int argc, char** argv) { return static_cast<int>(weir::tools::execute(argc, argv)); }
