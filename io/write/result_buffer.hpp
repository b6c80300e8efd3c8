#pragma once

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <functional>
#include <span>
#include <string_view>

#include "io/buffer.hpp"
#include "weir/results.hpp"
#include "weir/schema.hpp"

namespace weir::io {

/// A copy of results, which are only views, that another thread can format later. It is written
/// and read from end to end: for each row its time and output, then for each cell whether it is
/// there and its value. Text is its length and its bytes.
class ResultBuffer {
 public:
  /// Gives the text to print for a cell of that output and column.
  using Respell = std::function<std::string_view(std::size_t, std::size_t, std::string_view)>;

  void append(const Results& results, std::span<const Output> outputs, const Respell& respell = {});

  void clear() noexcept {
    bytes_.clear();
    rows_ = 0;
  }
  [[nodiscard]] std::size_t rows() const noexcept { return rows_; }
  [[nodiscard]] std::size_t bytes() const noexcept { return bytes_.size(); }

  class Player {
   public:
    explicit Player(const ResultBuffer& buffer) noexcept : at_(buffer.bytes_.view().data()) {}

    [[nodiscard]] Time time() noexcept { return take<Time>(); }
    [[nodiscard]] std::size_t output() noexcept { return take<std::uint32_t>(); }
    /// If true, the cell's value is next.
    [[nodiscard]] bool present() noexcept { return take<bool>(); }
    [[nodiscard]] double number() noexcept { return take<double>(); }
    [[nodiscard]] std::int64_t int64() noexcept { return take<std::int64_t>(); }
    [[nodiscard]] std::string_view text() noexcept {
      const auto size = take<std::size_t>();
      at_ += size;
      return {at_ - size, size};
    }

   private:
    template <class T>
    T take() noexcept {
      T value;
      std::memcpy(&value, at_, sizeof value);
      at_ += sizeof value;
      return value;
    }

    const char* at_;
  };

 private:
  Buffer bytes_;
  std::size_t rows_ = 0;
};

}  // namespace weir::io
