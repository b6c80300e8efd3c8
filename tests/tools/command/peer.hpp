#pragma once

#include <netinet/in.h>

#include <optional>
#include <string>
#include <string_view>

#include "tests/scratch.hpp"

namespace weir::test {

/// A receiver on the loopback interface or a Unix socket, for one sender. Each wait throws if it
/// lasts a minute.
class Peer {
 public:
  enum Protocol { kTcp, kUdp, kUnix };
  /// One that refuses still holds its port, so that nothing else can come to listen there.
  enum State { kListening, kRefusing };

  explicit Peer(Protocol protocol, State state = kListening);
  Peer(const Peer&) = delete;
  Peer& operator=(const Peer&) = delete;
  ~Peer();

  [[nodiscard]] const std::string& url() const { return url_; }

  /// A datagram, or else a line with its end. Empty once the sender has closed.
  [[nodiscard]] std::string receive();
  void send(std::string_view bytes);
  void hang_up();

 private:
  void listen_in_folder();

  Protocol protocol_;
  std::optional<Scratch> folder_;
  int bound_;
  int connection_ = -1;
  sockaddr_in address_{};
  sockaddr_in sender_{};
  std::string url_;
  std::string unread_;
};

}  // namespace weir::test
