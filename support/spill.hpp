#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace weir {

/// Bytes that wait in a file with no name, which goes when this does or the process dies.
class Spill {
 public:
  struct Place {
    std::uint64_t offset = 0;
    std::uint64_t size = 0;
  };

  /// The file is made next to `neighbour`, since the temporary folder is often memory itself.
  explicit Spill(const std::string& neighbour);
  Spill(const Spill&) = delete;
  Spill& operator=(const Spill&) = delete;
  ~Spill();

  /// One thread at a time.
  Place append(std::string_view bytes);
  /// Any number of threads, while none appends.
  [[nodiscard]] std::string read(Place place) const;

 private:
  [[noreturn]] void fail(int number) const;

  std::string path_;
  int descriptor_;
  std::uint64_t written_ = 0;
  std::string unwritten_;
};

}  // namespace weir
