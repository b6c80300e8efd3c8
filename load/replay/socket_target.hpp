#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "io/failure.hpp"
#include "load/replay/in_flight.hpp"
#include "load/replay/lines.hpp"
#include "load/replay/socket.hpp"

namespace weir::load {

/// A TCP or Unix connection, or UDP with a datagram for each row. A row is sent when the system has
/// its last byte, and done when the line that answers it has come.
///
/// That the system delivered the rows does not mean that the receiver took them. So finish() fails
/// unless a connection's receiver has answered each line, or has closed its side only after ours.
class SocketTarget final : public Target {
 public:
  struct Options {
    Address address;
    bool replies = false;  ///< One line comes back for each that is sent. Otherwise any may.
    Nanos timeout;         ///< The longest that the receiver may neither take nor say anything.
    bool retime = false;
    io::Notes notes{};
    io::StopToken stop{};
  };

  /// Connects, and sends `header` unless it is empty.
  SocketTarget(Options options, std::string_view header, Meter& meter);

  void send(const DueRows& rows) override;
  void watch(Nanos patience) override;
  void finish(bool input_ended) override;

 private:
  /// Sends `lines_`. `due` is empty for the header.
  void transmit(std::span<const Nanos> due);
  /// Counts the lines that end in these bytes of `lines_`. Returns the first row not yet whole.
  std::size_t note_sent(std::size_t from, std::size_t to, std::size_t row,
                        std::span<const Nanos> due);
  /// Sends what there is room for, and returns where that ends.
  std::size_t write_from(std::size_t offset, std::size_t row);
  /// Receives while it waits. Returns whether anything happened.
  bool exchange(short events, Nanos patience);
  void receive();
  /// Receives until `done()`, the receiver's end, or a silence as long as `patience()`.
  void listen(const auto& done, const auto& patience);
  void await_delivery();
  void hold_open();
  void await_close();
  void check_early_close() const;
  [[nodiscard]] bool answered_each_line() const noexcept { return lines_heard_ == lines_sent_; }
  [[nodiscard]] std::string spelt_timeout() const;
  [[nodiscard]] io::Failure lost(const std::string& cause) const;
  [[nodiscard]] io::Failure lost(int error) const;
  [[nodiscard]] io::Failure stalled() const;

  Options options_;
  Meter& meter_;
  Socket socket_;
  Lines lines_;
  InFlight in_flight_;
  std::vector<char> received_ = std::vector<char>(std::size_t{64} << 10);
  std::uint64_t lines_sent_ = 0;
  std::uint64_t lines_heard_ = 0;
  std::optional<Nanos> last_heard_;
  /// The lines that had been sent when the receiver closed its side. It may still listen.
  std::optional<std::uint64_t> closed_after_;
};

}  // namespace weir::load
