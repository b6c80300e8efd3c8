#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "tools/io/failure.hpp"
#include "tools/replay/in_flight.hpp"
#include "tools/replay/lines.hpp"
#include "tools/replay/socket.hpp"

namespace weir::tools {

/// A TCP connection, or UDP with a datagram for each row. A row is sent when the system has its
/// last byte, and done when the line that answers it has come.
class SocketTarget final : public Target {
 public:
  struct Options {
    Address address;
    bool replies = false;  ///< One line comes back for each that is sent. Otherwise any may.
    Nanos timeout;         ///< The longest that the receiver may neither take nor say anything.
    bool retime = false;
  };

  /// Connects, and sends `header` unless it is empty.
  SocketTarget(Options options, std::string_view header, Meter& meter);

  void send(const DueRows& rows) override;
  void watch(Nanos patience) override;
  void finish(bool input_ended) override;

 private:
  /// Sends `lines_`. `due` is empty for the header.
  void transmit(std::span<const Nanos> due);
  void expect_reply(std::string_view row, Nanos due);
  /// Sends what there is room for, and returns where that ends.
  std::size_t write_from(std::size_t offset, std::size_t row);
  /// Receives while it waits. Returns whether anything happened.
  bool exchange(short events, Nanos patience);
  void receive();
  void await_replies();
  void await_delivery();
  [[nodiscard]] Failure lost(const std::string& cause) const;
  [[nodiscard]] Failure lost(int error) const;
  [[nodiscard]] Failure stalled() const;

  Options options_;
  Meter& meter_;
  Socket socket_;
  Lines lines_;
  InFlight in_flight_;
  std::vector<char> received_ = std::vector<char>(std::size_t{64} << 10);
  bool receiver_finished_ = false;  // It will say no more, though it may still listen.
};

}  // namespace weir::tools
