#pragma once

#include <optional>
#include <string>

#include "io/stop.hpp"
#include "scheduler/clock.hpp"

namespace weir::load {

struct Address {
  /// Of "tcp://HOST:PORT", "udp://HOST:PORT" or "unix://PATH". An IPv6 host is in brackets.
  [[nodiscard]] static std::optional<Address> parse(const std::string& url);

  std::string url;
  bool datagrams = false;
  std::string host;
  std::string port;
  std::string path;  ///< Of a Unix socket, which has no host or port.
};

/// Connected, and never blocking.
class Socket {
 public:
  /// Tries each of the host's addresses, and throws a Failure if none will do.
  Socket(const Address& address, Nanos patience, io::StopToken stop);
  Socket(const Socket&) = delete;
  Socket& operator=(const Socket&) = delete;
  ~Socket();

  [[nodiscard]] int descriptor() const noexcept { return descriptor_; }
  /// An errno that no call has reported yet, or 0.
  [[nodiscard]] int take_error() const noexcept;
  /// Bytes that the other side has not acknowledged.
  [[nodiscard]] int bytes_unsent() const noexcept;

 private:
  void connect_to_path(const Address& address, Nanos patience, io::StopToken stop);
  void connect_to_host(const Address& address, Nanos patience, io::StopToken stop);

  int descriptor_ = -1;
};

}  // namespace weir::load
