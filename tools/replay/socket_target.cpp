#include "tools/replay/socket_target.hpp"

#include <fmt/core.h>
#include <sys/socket.h>

#include <algorithm>
#include <cerrno>
#include <utility>

#include "tools/replay/waiting.hpp"
#include "tools/report/units.hpp"
#include "tools/text/names.hpp"

namespace weir::tools {
namespace {

constexpr std::size_t kMostUnanswered = 50'000'000;
/// Time enough, after Ctrl-C or the last row, to hear from a receiver that is well.
constexpr Nanos kLastWord = std::chrono::milliseconds(250);

}  // namespace

SocketTarget::SocketTarget(Options options, std::string_view header, Meter& meter)
    : options_(std::move(options)),
      meter_(meter),
      socket_(options_.address, options_.timeout),
      lines_(options_.retime) {
  if (header.empty()) return;
  lines_.assign(header);
  transmit({});
}

void SocketTarget::send(const DueRows& rows) {
  lines_.assign(rows);
  transmit(rows.due);
  receive();
}

void SocketTarget::watch(Nanos patience) { exchange(0, patience); }

void SocketTarget::finish(bool /*input_ended*/) {
  await_replies();
  if (!options_.address.datagrams) return await_delivery();
  if (!options_.replies) exchange(0, kLastWord);  // For word that nobody listens.
}

void SocketTarget::transmit(std::span<const Nanos> due) {
  if (options_.replies && receiver_finished_) throw lost("closed the connection");
  const std::span<const std::size_t> ends = lines_.ends();
  for (std::size_t offset = 0, row = 0; row < ends.size();) {
    const std::size_t before = std::exchange(offset, write_from(offset, row));
    const std::size_t first = row;
    for (; row < ends.size() && ends[row] <= offset; ++row) {
      if (options_.replies)
        expect_reply(lines_.row(row), due.empty() ? InFlight::kNoRow : due[row]);
    }
    if (!due.empty()) meter_.sent(due.subspan(first, row - first), meter_.now());
    if (offset != before) continue;

    const bool alive = exchange(POLLOUT, interrupted() ? kLastWord : options_.timeout);
    if (interrupted() && !alive) return;
    if (!alive) throw stalled();
  }
}

void SocketTarget::expect_reply(std::string_view row, Nanos due) {
  if (in_flight_.size() >= kMostUnanswered) {
    throw lost("left " + counted(kMostUnanswered, "line") + " unanswered");
  }
  for (auto lines = std::ranges::count(row, '\n'); lines > 1; --lines) {
    in_flight_.add(InFlight::kNoRow);
  }
  in_flight_.add(due);
}

std::size_t SocketTarget::write_from(std::size_t offset, std::size_t row) {
  const std::string_view bytes =
      options_.address.datagrams ? lines_.row(row) : lines_.text().substr(offset);
  const ssize_t count = ::send(socket_.descriptor(), bytes.data(), bytes.size(), MSG_NOSIGNAL);
  if (count >= 0) return offset + static_cast<std::size_t>(count);
  if (errno == EAGAIN || errno == EINTR) return offset;
  if (errno != EMSGSIZE) throw lost(errno);
  throw run_failure(fmt::format("row {} has {}, too many for a datagram; use tcp://",
                                meter_.rows_sent() + 1, counted(bytes.size(), "byte")));
}

bool SocketTarget::exchange(short events, Nanos patience) {
  const auto wanted = static_cast<short>(events | (receiver_finished_ ? 0 : POLLIN));
  const int happened = await(socket_.descriptor(), wanted, patience);
  if ((happened & POLLIN) != 0) receive();
  if ((happened & POLLERR) != 0) {
    if (const int error = socket_.take_error()) throw lost(error);
  }
  return happened != 0;
}

void SocketTarget::receive() {
  // A receiver that never stops talking must not keep rows from being sent.
  for (std::size_t reads = 0; reads <= lines_.ends().size() && !receiver_finished_; ++reads) {
    const ssize_t count = recv(socket_.descriptor(), received_.data(), received_.size(), 0);
    if (count < 0 && (errno == EAGAIN || errno == EINTR)) return;
    if (count < 0) throw lost(errno);
    auto lines = std::count(received_.data(), received_.data() + count, '\n');
    if (options_.address.datagrams && (count == 0 || received_[count - 1] != '\n')) ++lines;
    if (options_.replies) in_flight_.answer(lines, meter_);
    if (options_.address.datagrams) continue;
    receiver_finished_ = count == 0;
    if (receiver_finished_ && !in_flight_.empty()) throw lost("closed the connection");
    if (std::cmp_less(count, received_.size())) return;
  }
}

void SocketTarget::await_replies() {
  while (!in_flight_.empty() && exchange(0, interrupted() ? kLastWord : options_.timeout)) {
  }
}

// That the system took the rows does not mean that the receiver did. One that closes with rows
// unread resets the connection, and so would this side by closing with replies unread.
void SocketTarget::await_delivery() {
  constexpr Nanos kInterval = std::chrono::milliseconds(1);
  int unsent = socket_.bytes_unsent();
  for (Nanos moved = meter_.now(); unsent > 0 && !interrupted();) {
    exchange(0, kInterval);
    if (const int before = std::exchange(unsent, socket_.bytes_unsent()); unsent < before) {
      moved = meter_.now();
    }
    if (meter_.now() - moved > options_.timeout) throw stalled();
  }
  shutdown(socket_.descriptor(), SHUT_WR);
  const Nanos deadline = meter_.now() + kLastWord;
  while (!receiver_finished_ && meter_.now() < deadline) exchange(0, kLastWord);
}

Failure SocketTarget::lost(const std::string& cause) const {
  const std::string answered =
      options_.replies ? " and " + counted(meter_.rows_done(), "answer") : "";
  return run_failure(fmt::format("{} {} after {}{}", options_.address.url, cause,
                                 counted(meter_.rows_sent(), "row"), answered));
}

Failure SocketTarget::lost(int error) const {
  if (error == ECONNREFUSED) return lost("was not listening");
  const bool closed = error == EPIPE || error == ECONNRESET;
  return lost(closed ? "closed the connection" : "failed (" + describe_errno(error) + ')');
}

Failure SocketTarget::stalled() const {
  return lost(fmt::format("took nothing for {} (--timeout)",
                          spell_nanoseconds(static_cast<double>(options_.timeout.count()))));
}

}  // namespace weir::tools
