#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>
#include <string_view>

#include "io/buffer.hpp"
#include "io/files/unpacker.hpp"

namespace weir::io {

/// The text of an input: unpacked, converted to UTF-8, and without its byte-order mark. It ends at
/// the first bytes that do not decode. Its members are as InputFile's.
class Decoder {
 public:
  /// `encoding` is a name that iconv knows, or empty for UTF-8.
  Decoder(const std::string& path, std::string encoding, StopToken stop);

  [[nodiscard]] const std::string& name() const noexcept { return bytes_.source().name(); }
  [[nodiscard]] std::uint64_t stored_bytes() const noexcept { return bytes_.source().bytes_read(); }
  [[nodiscard]] bool ended() const noexcept { return bytes_.ended() || !fault_.empty(); }
  /// Why it ended too soon; empty if it did not.
  [[nodiscard]] const std::string& fault() const noexcept {
    return fault_.empty() ? bytes_.fault() : fault_;
  }
  /// Whether the fault is one that more bytes would have mended.
  [[nodiscard]] bool cut_short() const noexcept {
    return fault_.empty() ? bytes_.cut_short() : cut_short_;
  }

  /// It may append somewhat more than is asked for. Throws if the input is not text at all.
  void read(Buffer& buffer, std::size_t size);
  [[nodiscard]] bool wait(
      std::chrono::milliseconds patience = std::chrono::milliseconds(-1)) const {
    return bytes_.wait(patience);
  }

 private:
  struct CloseConverter {
    void operator()(void* converter) const noexcept;
  };

  bool check_start();
  void convert(Buffer& buffer);
  [[nodiscard]] std::string not_text() const;

  Unpacker bytes_;
  bool is_utf8_;
  std::string encoding_;
  bool is_text_ = false;
  bool at_start_ = true;
  std::unique_ptr<void, CloseConverter> converter_;
  Buffer encoded_;  // What has been read and not yet converted.
  std::string fault_;
  bool cut_short_ = false;
};

}  // namespace weir::io
