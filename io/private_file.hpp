#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "io/buffer.hpp"

namespace weir::io {

/// A file of weir's own that only its owner can read. Each failure is an Error (kSystem).
class PrivateFile {
 public:
  /// A file in $TMPDIR or /tmp that has no name, and so is gone however the process ends.
  [[nodiscard]] static PrivateFile temporary();
  /// Opens the file, or makes it and waits until its name is on the disk.
  [[nodiscard]] static PrivateFile named(const std::string& path);

  PrivateFile(PrivateFile&& other) noexcept;
  PrivateFile& operator=(PrivateFile&& other) noexcept;
  ~PrivateFile();

  [[nodiscard]] std::uint64_t size() const noexcept { return size_; }
  void append(std::string_view bytes);
  /// Appends to `out` so many bytes from `offset` on, which the file must have.
  void read(std::uint64_t offset, std::size_t count, Buffer& out) const;
  void truncate(std::uint64_t size);
  void sync() const;

 private:
  PrivateFile(int descriptor, std::string name);
  [[noreturn]] void fail(const char* verb) const;

  int descriptor_;
  std::string name_;  // For messages.
  std::uint64_t size_ = 0;
};

/// Waits until the names in a file's folder are on the disk, if it can be asked to.
void sync_folder_of(const std::string& path);

}  // namespace weir::io
