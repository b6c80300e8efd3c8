#pragma once

#include <chrono>
#include <cstdint>
#include <map>
#include <mutex>
#include <optional>

#include "tools/stream/pump.hpp"

namespace weir {
class FrontPipe;
}

namespace weir::tools {

/// A Pump for a Runtime with a pipe in front, where a row may finish long after later blocks have.
/// So results are written as they come, and a block is kept until its last row is done, in case
/// that is skipped.
///
/// A block goes into the pipe whole, which lets a snapshot name a place in the input. The next is
/// read once the pipe has room.
class PipedPump {
 public:
  PipedPump(Pump::Ends ends, const Program& program, const Schema& schema, RuntimeOptions options,
            std::size_t batch);

  /// Until the inputs have ended and the pipe is empty, or Ctrl-C.
  void run(Reader& reader);
  void finish();

  [[nodiscard]] Runtime& runtime() noexcept { return runtime_; }
  [[nodiscard]] Counters counters() const { return runtime_.counters(); }
  [[nodiscard]] std::uint64_t rows_out() const;

 private:
  struct Kept {
    Block block;
    std::size_t rows_left = 0;
  };

  RuntimeOptions with_callbacks(RuntimeOptions options);
  void read_all(Reader& reader);
  void feed(Block block);
  /// Until the pipe holds fewer rows than that, or Ctrl-C.
  void wait_until_below(std::size_t rows);
  void pause_if_due();
  void write(const Results& results);
  void note_done(std::uint64_t row);

  Pump::Ends ends_;
  std::size_t capacity_;
  bool keeps_state_;
  std::uint64_t rows_fed_ = 0;
  std::chrono::steady_clock::time_point pause_at_;

  mutable std::mutex mutex_;              // For all of these, and the callbacks of ends_.
  std::map<std::uint64_t, Kept> blocks_;  // By the number of their first row.
  bool has_moved_ = false;                // Since the last pause.
  std::uint64_t rows_out_ = 0;
  std::uint64_t restored_skipped_ = 0;
  Tape results_;
  Buffer text_;

  Runtime runtime_;  // After all that its threads use.
  std::optional<Inlet> inlet_;
  FrontPipe* pipe_ = nullptr;
};

}  // namespace weir::tools
