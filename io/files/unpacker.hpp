#pragma once

#include <chrono>
#include <cstddef>
#include <memory>
#include <string>

#include "io/buffer.hpp"
#include "io/files/input_file.hpp"

struct z_stream_s;  // NOLINT(readability-identifier-naming): it is zlib's.

namespace weir::io {

/// The bytes of an InputFile, inflated if it begins as gzip does. Its members are as InputFile's.
class Unpacker {
 public:
  Unpacker(const std::string& path, StopToken stop) : source_(path, stop) {}

  [[nodiscard]] const InputFile& source() const noexcept { return source_; }
  [[nodiscard]] bool ended() const noexcept { return stream_ ? ended_ : source_.ended(); }
  /// Why it ended too soon; empty if it did not.
  [[nodiscard]] const std::string& fault() const noexcept { return fault_; }
  [[nodiscard]] bool cut_short() const noexcept { return ended_ && starved_ && in_member_; }

  void read(Buffer& buffer, std::size_t size);
  [[nodiscard]] bool wait(std::chrono::milliseconds patience) const;

 private:
  struct EndStream {
    void operator()(z_stream_s* stream) const noexcept;
  };

  bool recognise(Buffer& buffer);
  bool inflate_some(Buffer& buffer, std::size_t most);

  InputFile source_;
  bool recognised_ = false;
  std::unique_ptr<z_stream_s, EndStream> stream_;  // Null unless it is gzip.
  Buffer packed_;
  std::size_t unpacked_ = 0;  // So much of packed_ has been used.
  bool in_member_ = false;
  bool starved_ = true;  // zlib holds nothing back.
  bool ended_ = false;
  std::string fault_;
};

}  // namespace weir::io
