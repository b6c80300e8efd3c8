#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>
#include <string_view>

#include "tools/io/buffer.hpp"
#include "tools/io/unpacker.hpp"

namespace weir::tools {

/// The text of an input: unpacked, without its byte-order mark, and converted to UTF-8 from the
/// encoding that the user names or that its first bytes show. Text that shows none is handed on as
/// it is; see append_mended(). Its members are as Source's.
class Decoder {
 public:
  /// `encoding` is a name that iconv knows, or empty.
  Decoder(const std::string& path, std::string encoding);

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

  bool recognise(Buffer& buffer);
  void open_converter();
  void convert(Buffer& buffer);

  Unpacker bytes_;
  std::string encoding_;
  bool recognised_ = false;
  std::unique_ptr<void, CloseConverter> converter_;  // Null if the bytes are the text.
  Buffer encoded_;
  std::string fault_;
  bool cut_short_ = false;
};

/// Appends `text` as UTF-8. Each run of bytes beyond ASCII that is not UTF-8 already is taken for
/// Windows-1252, so the result does not depend on how a file is cut into lines.
void append_mended(Buffer& out, std::string_view text);

}  // namespace weir::tools
