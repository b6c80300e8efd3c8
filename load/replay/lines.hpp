#pragma once

#include <cstddef>
#include <span>
#include <string_view>
#include <vector>

#include "io/buffer.hpp"
#include "io/files/output_file.hpp"
#include "load/replay/driver.hpp"

namespace weir::load {

/// Rows as they were recorded, each ended by a line feed.
class Lines {
 public:
  /// With `retime`, the times of later laps are written as shifted.
  explicit Lines(bool retime) : retime_(retime) {}

  void assign(const DueRows& rows);
  void assign(std::string_view line);

  [[nodiscard]] std::string_view text() const noexcept { return text_.view(); }
  /// Where each row ends in text().
  [[nodiscard]] std::span<const std::size_t> ends() const noexcept { return ends_; }
  [[nodiscard]] std::string_view row(std::size_t i) const noexcept {
    const std::size_t begin = i == 0 ? 0 : ends_[i - 1];
    return text().substr(begin, ends_[i] - begin);
  }

 private:
  void append_retimed(const io::Binding& binding, std::string_view record, Time time);
  void end_row();

  bool retime_;
  io::Buffer text_;
  std::vector<std::size_t> ends_;
};

/// Standard output. A row is sent when its write returns, and nothing says when it is done.
class OutputTarget final : public Target {
 public:
  /// `header` is written at once, unless it is empty.
  OutputTarget(io::FilesInUse& files, std::string_view header, bool retime, Meter& meter);

  void send(const DueRows& rows) override;
  void watch(Nanos patience) override;
  void finish(bool /*input_ended*/) override { output_.finish(); }

 private:
  io::OutputFile output_;
  Lines lines_;
  Meter& meter_;
};

}  // namespace weir::load
