#include "load/replay/socket.hpp"

#include <fmt/core.h>
#include <linux/sockios.h>
#include <netdb.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include <cerrno>
#include <memory>
#include <vector>

#include "io/failure.hpp"
#include "io/text/numbers.hpp"
#include "load/replay/waiting.hpp"

namespace weir::load {

std::optional<Address> Address::parse(const std::string& url) {
  constexpr std::string_view kUnix = "unix://";
  if (url.starts_with(kUnix) && url != kUnix)
    return Address{.url = url, .path = url.substr(kUnix.size())};
  constexpr std::size_t kHostAt = std::string_view("tcp://").size();
  const std::size_t colon = url.rfind(':');
  if ((!url.starts_with("tcp://") && !url.starts_with("udp://")) || colon <= kHostAt) return {};
  std::string host = url.substr(kHostAt, colon - kHostAt);
  if (host.starts_with('[') && host.ends_with(']')) host = host.substr(1, host.size() - 2);
  std::int64_t port = 0;
  if (!io::parse_integer(url.substr(colon + 1), port) || port < 1 || port > UINT16_MAX) return {};
  return Address{url, url.starts_with("udp"), host, std::to_string(port), ""};
}

Socket::Socket(const Address& address, Nanos patience, io::StopToken stop) {
  address.path.empty() ? connect_to_host(address, patience, stop)
                       : connect_to_path(address, patience, stop);
}

void Socket::connect_to_path(const Address& address, Nanos patience, io::StopToken stop) {
  constexpr Nanos kInterval = std::chrono::milliseconds(10);
  sockaddr_un name{.sun_family = AF_UNIX};
  const auto attempt = [&] {
    if (address.path.copy(name.sun_path, sizeof name.sun_path - 1) < address.path.size())
      return ENAMETOOLONG;
    return connect(descriptor_, reinterpret_cast<sockaddr*>(&name), sizeof name) == 0 ? 0 : errno;
  };
  descriptor_ = socket(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
  int error = descriptor_ < 0 ? errno : attempt();
  // The listener's queue is full, and poll() cannot wait for that.
  for (; error == EAGAIN && patience > Nanos(0) && !stop.requested(); patience -= kInterval) {
    doze(kInterval, stop);
    error = attempt();
  }
  if (error == 0) return;
  if (descriptor_ >= 0) close(descriptor_);
  throw io::run_failure(
      fmt::format("cannot connect to {}: {}", address.url, io::describe_errno(error)));
}

void Socket::connect_to_host(const Address& address, Nanos patience, io::StopToken stop) {
  addrinfo wanted{.ai_flags = AI_NUMERICSERV,
                  .ai_socktype = address.datagrams ? SOCK_DGRAM : SOCK_STREAM};
  addrinfo* found = nullptr;
  if (const int error = getaddrinfo(address.host.c_str(), address.port.c_str(), &wanted, &found)) {
    throw io::run_failure(fmt::format("cannot find {}: {}", address.url, gai_strerror(error)));
  }
  const std::unique_ptr<addrinfo, void (*)(addrinfo*)> owner(found, freeaddrinfo);

  // IPv4 first: UDP cannot tell whether anyone listens, and `localhost` mostly means 127.0.0.1.
  std::vector<const addrinfo*> candidates;
  for (const bool ipv4 : {true, false}) {
    for (const addrinfo* next = found; next != nullptr; next = next->ai_next) {
      if ((next->ai_family == AF_INET) == ipv4) candidates.push_back(next);
    }
  }

  int first_error = 0;
  for (const addrinfo* candidate : candidates) {
    descriptor_ =
        socket(candidate->ai_family, candidate->ai_socktype | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    const bool connected =
        descriptor_ >= 0 && connect(descriptor_, candidate->ai_addr, candidate->ai_addrlen) == 0;
    int error = connected ? 0 : errno;
    if (error == EINPROGRESS) {
      error = await(descriptor_, POLLOUT, patience, stop) == 0 ? ETIMEDOUT : take_error();
    }
    if (error == 0) {
      const int on = 1;
      if (!address.datagrams) setsockopt(descriptor_, IPPROTO_TCP, TCP_NODELAY, &on, sizeof on);
      return;
    }
    if (descriptor_ >= 0) close(descriptor_);
    if (first_error == 0) first_error = error;
  }
  throw io::run_failure(
      fmt::format("cannot connect to {}: {}", address.url, io::describe_errno(first_error)));
}

Socket::~Socket() { close(descriptor_); }

int Socket::take_error() const noexcept {
  int error = 0;
  socklen_t size = sizeof error;
  return getsockopt(descriptor_, SOL_SOCKET, SO_ERROR, &error, &size) == 0 ? error : errno;
}

int Socket::bytes_unsent() const noexcept {
  int bytes = 0;
  return ioctl(descriptor_, SIOCOUTQ, &bytes) == 0 ? bytes : 0;
}

}  // namespace weir::load
