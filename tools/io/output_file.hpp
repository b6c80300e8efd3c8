#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace weir::tools {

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
  /// finish(), so a command that is refused destroys nothing.
  OutputFile(const std::string& path, FilesInUse& files);
  OutputFile(const OutputFile&) = delete;
  OutputFile& operator=(const OutputFile&) = delete;
  ~OutputFile();

  void write(std::string_view bytes);

  /// Closes the file, which is when some file systems report that they are full.
  void finish();

  [[nodiscard]] const std::string& name() const noexcept { return name_; }
  [[nodiscard]] bool is_terminal() const noexcept;
  /// Whether it is a regular file that was opened by name. The three after it need that.
  [[nodiscard]] bool is_regular() const noexcept { return regular_; }

  [[nodiscard]] std::uint64_t size() const;
  /// What the first write() or finish() is to keep of it, and to put after that.
  void start_after(std::uint64_t bytes, std::string heading);
  /// Waits until what has been written is on the disk. Any thread may call it.
  void sync() const;

 private:
  void start();
  [[noreturn]] void fail() const;

  bool standard_;
  bool regular_ = false;
  bool holds_old_contents_ = false;
  std::uint64_t kept_bytes_ = 0;
  std::string heading_;
  std::string name_;
  int descriptor_;
};

/// With no link or dot in it; as it is if there is no such file.
[[nodiscard]] std::string absolute_path(const std::string& path);

/// Writes to standard output, and throws as OutputFile does.
void print(std::string_view text);

/// Writes "weir: MESSAGE" as a line of standard error.
void tell(std::string_view message);

}  // namespace weir::tools
