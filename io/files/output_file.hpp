#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "io/notes.hpp"

namespace weir::io {

/// The regular files that a command reads or writes, under whatever name, so that it never writes
/// over one of them.
class FilesInUse {
 public:
  /// `role` completes "it is ...". The path "-" is standard input.
  void add_input(const std::string& path, std::string role);

  /// Throws if the open file is already in use, and otherwise adds it.
  void add_output(int descriptor, const std::string& name);

 private:
  struct File {
    std::uint64_t device;
    std::uint64_t inode;
    std::string role;
  };
  std::vector<File> files_;
};

/// Where bytes go, unbuffered. Any failure to write is thrown: OutputClosed if nobody reads
/// standard output any more, and otherwise a Failure.
class OutputFile {
 public:
  /// The path "-" is standard output. A file keeps its contents until the first write() or
  /// finish(), so a command that is refused destroys nothing. One that another run is writing is
  /// refused.
  OutputFile(const std::string& path, FilesInUse& files);
  OutputFile(const OutputFile&) = delete;
  OutputFile& operator=(const OutputFile&) = delete;
  ~OutputFile();

  void write(std::string_view bytes);

  /// Begins a file of rows: the header goes first, and again whenever the file has been emptied.
  void begin(std::string header);
  /// The same for a regular file whose first bytes stay. What follows them stays too, for as long
  /// as it is what would be written; the rest is moved to a file beside it.
  void go_on_after(std::uint64_t bytes, std::string header, Notes notes);
  /// Moves out whatever is left of that.
  void set_aside_rest();
  /// If another file has taken its name, or none has, goes on there.
  void reopen(FilesInUse& files);

  /// Closes the file, which is when some file systems report that they are full.
  void finish();

  [[nodiscard]] const std::string& name() const noexcept { return name_; }
  [[nodiscard]] bool is_terminal() const noexcept;
  /// Whether it is a regular file that was opened by name. The three after it need that.
  [[nodiscard]] bool is_regular() const noexcept { return regular_; }

  [[nodiscard]] std::uint64_t size() const;
  /// The length of what has been kept or written.
  [[nodiscard]] std::uint64_t position() const noexcept { return position_; }
  /// Whether a write has found it emptied since the last call.
  [[nodiscard]] bool take_emptied() noexcept { return std::exchange(was_emptied_, false); }
  /// Waits until what has been written is on the disk. Any thread may call it.
  void sync() const;

 private:
  void open_file(FilesInUse& files);
  void prepare_to_write();
  [[nodiscard]] std::size_t count_already_there(std::string_view bytes) const;
  void put(std::string_view bytes);
  void cut_at_position();
  [[noreturn]] void fail() const;

  bool standard_;
  bool regular_ = false;
  bool has_begun_ = false;
  bool was_emptied_ = false;
  std::uint64_t position_ = 0;
  std::uint64_t old_size_ = 0;  // While there are old bytes to compare with: where they end.
  std::string header_;
  Notes notes_;
  std::string name_;
  int descriptor_ = -1;
};

/// With no link or dot in it; as it is if there is no such file.
[[nodiscard]] std::string absolute_path(const std::string& path);

}  // namespace weir::io
