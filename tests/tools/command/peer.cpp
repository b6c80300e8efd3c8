#include "tests/tools/command/peer.hpp"

#include <poll.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include <array>
#include <stdexcept>
#include <utility>

namespace weir::test {
namespace {

int once_readable(int descriptor) {
  pollfd watched{descriptor, POLLIN, 0};
  if (poll(&watched, 1, 60'000) != 1) throw std::runtime_error("nothing came to the peer");
  return descriptor;
}

sockaddr* generic(sockaddr_in& address) { return reinterpret_cast<sockaddr*>(&address); }

}  // namespace

Peer::Peer(Protocol protocol, State state)
    : protocol_(protocol),
      bound_(socket(protocol == kUnix ? AF_UNIX : AF_INET,
                    (protocol == kUdp ? SOCK_DGRAM : SOCK_STREAM) | SOCK_CLOEXEC, 0)) {
  if (protocol == kUnix) {
    listen_in_folder();
    return;
  }
  address_.sin_family = AF_INET;
  address_.sin_addr.s_addr = htonl(INADDR_LOOPBACK);
  socklen_t size = sizeof address_;
  if (bind(bound_, generic(address_), size) != 0 ||
      getsockname(bound_, generic(address_), &size) != 0) {
    throw std::runtime_error("cannot bind a socket");
  }
  url_ = std::string(protocol == kTcp ? "tcp" : "udp") +
         "://127.0.0.1:" + std::to_string(ntohs(address_.sin_port));
  if (state == kListening && protocol == kTcp) listen(bound_, 1);
  // Connected to itself, it takes datagrams from nobody else.
  if (state == kRefusing && protocol == kUdp && connect(bound_, generic(address_), size) != 0) {
    throw std::runtime_error("cannot connect a socket");
  }
}

void Peer::listen_in_folder() {
  const std::string path = folder_.emplace().path("socket");
  sockaddr_un name{.sun_family = AF_UNIX};
  path.copy(name.sun_path, sizeof name.sun_path - 1);
  if (bind(bound_, reinterpret_cast<sockaddr*>(&name), sizeof name) != 0 ||
      listen(bound_, 1) != 0) {
    throw std::runtime_error("cannot bind a socket");
  }
  url_ = "unix://" + path;
}

Peer::~Peer() {
  hang_up();
  close(bound_);
}

std::string Peer::receive() {
  std::array<char, 1 << 16> bytes;
  if (protocol_ == kUdp) {
    socklen_t size = sizeof sender_;
    const ssize_t count =
        recvfrom(once_readable(bound_), bytes.data(), bytes.size(), 0, generic(sender_), &size);
    return {bytes.data(), static_cast<std::size_t>(std::max<ssize_t>(count, 0))};
  }
  if (connection_ < 0) connection_ = accept4(once_readable(bound_), nullptr, nullptr, SOCK_CLOEXEC);
  while (unread_.find('\n') == std::string::npos) {
    const ssize_t count = read(once_readable(connection_), bytes.data(), bytes.size());
    if (count <= 0) return std::exchange(unread_, "");
    unread_.append(bytes.data(), static_cast<std::size_t>(count));
  }
  std::string line = unread_.substr(0, unread_.find('\n') + 1);
  unread_.erase(0, line.size());
  return line;
}

void Peer::send(std::string_view bytes) {
  if (protocol_ != kUdp) {
    ::send(connection_, bytes.data(), bytes.size(), MSG_NOSIGNAL);
  } else {
    sendto(bound_, bytes.data(), bytes.size(), 0, generic(sender_), sizeof sender_);
  }
}

void Peer::hang_up() {
  if (connection_ >= 0) close(std::exchange(connection_, -1));
}

}  // namespace weir::test
