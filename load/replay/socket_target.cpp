#include "load/replay/socket_target.hpp"

#include <fmt/core.h>
#include <sys/socket.h>

#include <algorithm>
#include <cerrno>
#include <utility>

#include "io/text/names.hpp"
#include "load/replay/waiting.hpp"
#include "load/units.hpp"

namespace weir::load {
namespace {

constexpr std::size_t kMostUnanswered = 50'000'000;
/// Time enough, after Ctrl-C or the last row, to hear from a receiver that is well.
constexpr Nanos kLastWord = std::chrono::milliseconds(250);
/// The longest silence that is waited out after Ctrl-C.
constexpr Nanos kShortSilence = std::chrono::seconds(1);
/// So that a receiver that never stops talking is told of the end.
constexpr int kMostTimeoutsHeldOpen = 6;

}  // namespace

SocketTarget::SocketTarget(Options options, std::string_view header, Meter& meter)
    : options_(std::move(options)),
      meter_(meter),
      socket_(options_.address, options_.timeout, options_.stop),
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

void SocketTarget::listen(const auto& done, const auto& patience) {
  const Nanos start = meter_.now();
  while (!closed_after_ && !done()) {
    const Nanos limit =
        options_.stop.requested() ? std::min(patience(), kShortSilence) : patience();
    const Nanos silence = meter_.now() - std::max(start, last_heard_.value_or(start));
    // What came while this process was held up is no silence.
    if (!exchange(0, std::clamp(limit - silence, Nanos(0), kLastWord)) && silence >= limit) return;
  }
}

void SocketTarget::finish(bool /*input_ended*/) {
  listen([&] { return in_flight_.empty(); }, [&] { return options_.timeout; });
  if (options_.address.datagrams) {  // For word that nobody listens, or answers too many.
    const Nanos end = meter_.now() + kLastWord;
    return listen([&] { return meter_.now() >= end; }, [] { return kLastWord; });
  }
  await_delivery();
  if (!options_.replies) hold_open();
  closed_after_ ? check_early_close() : await_close();
}

void SocketTarget::transmit(std::span<const Nanos> due) {
  if (closed_after_ && (options_.replies || last_heard_)) throw lost("closed the connection");
  for (std::size_t offset = 0, row = 0; row < lines_.ends().size();) {
    const std::size_t before = std::exchange(offset, write_from(offset, row));
    const std::size_t first = std::exchange(row, note_sent(before, offset, row, due));
    if (!due.empty()) meter_.sent(due.subspan(first, row - first), meter_.now());
    if (offset != before) continue;

    const bool alive = exchange(POLLOUT, options_.stop.requested() ? kLastWord : options_.timeout);
    if (options_.stop.requested() && !alive) return;
    if (!alive) throw stalled();
  }
}

std::size_t SocketTarget::note_sent(std::size_t from, std::size_t to, std::size_t row,
                                    std::span<const Nanos> due) {
  if (in_flight_.size() >= kMostUnanswered) {
    throw lost("left " + io::counted(kMostUnanswered, "line") + " unanswered");
  }
  const std::string_view sent = lines_.text().substr(0, to);
  for (std::size_t at = sent.find('\n', from); at != sent.npos; at = sent.find('\n', at + 1)) {
    ++lines_sent_;
    const bool ends_row = at + 1 == lines_.ends()[row];
    if (options_.replies) in_flight_.add(ends_row && !due.empty() ? due[row] : InFlight::kNoRow);
    if (ends_row) ++row;
  }
  return row;
}

std::size_t SocketTarget::write_from(std::size_t offset, std::size_t row) {
  const std::string_view bytes =
      options_.address.datagrams ? lines_.row(row) : lines_.text().substr(offset);
  const ssize_t count = ::send(socket_.descriptor(), bytes.data(), bytes.size(), MSG_NOSIGNAL);
  if (count >= 0) return offset + static_cast<std::size_t>(count);
  if (errno == EAGAIN || errno == EINTR) return offset;
  if (errno != EMSGSIZE) throw lost(errno);
  throw io::run_failure(fmt::format("row {} has {}, too many for a datagram; use tcp://",
                                    meter_.rows_sent() + 1, io::counted(bytes.size(), "byte")));
}

bool SocketTarget::exchange(short events, Nanos patience) {
  const auto wanted = static_cast<short>(events | (closed_after_ ? 0 : POLLIN));
  const int happened = await(socket_.descriptor(), wanted, patience, options_.stop);
  if ((happened & POLLIN) != 0) receive();
  if ((happened & POLLERR) != 0) {
    if (const int error = socket_.take_error()) throw lost(error);
  }
  return happened != 0;
}

void SocketTarget::receive() {
  // A receiver that never stops talking must not keep rows from being sent.
  for (std::size_t reads = 0; reads <= lines_.ends().size() && !closed_after_; ++reads) {
    const ssize_t count = recv(socket_.descriptor(), received_.data(), received_.size(), 0);
    if (count < 0 && (errno == EAGAIN || errno == EINTR)) return;
    if (count < 0) throw lost(errno);
    auto lines = std::count(received_.data(), received_.data() + count, '\n');
    if (options_.address.datagrams && (count == 0 || received_[count - 1] != '\n')) ++lines;
    lines_heard_ += static_cast<std::uint64_t>(lines);
    if (count > 0 || lines > 0) last_heard_ = meter_.now();
    if (options_.replies) in_flight_.answer(lines, meter_);
    if (meter_.surplus_answers() > 0) {
      throw io::run_failure(fmt::format(
          "{} sent {} in answer to {}, so the latency is wrong; --reply line needs one for each",
          options_.address.url, io::counted(lines_heard_, "line"), lines_sent_));
    }
    if (options_.address.datagrams) continue;
    if (count == 0) closed_after_ = lines_sent_;
    if (closed_after_ && !in_flight_.empty()) throw lost("closed the connection");
    if (std::cmp_less(count, received_.size())) return;
  }
}

void SocketTarget::await_delivery() {
  constexpr Nanos kInterval = std::chrono::milliseconds(1);
  int unsent = socket_.bytes_unsent();
  for (Nanos moved = meter_.now(); unsent > 0;) {
    exchange(0, kInterval);
    if (const int before = std::exchange(unsent, socket_.bytes_unsent()); unsent < before) {
      moved = meter_.now();
    }
    const Nanos idle = meter_.now() - std::max(moved, last_heard_.value_or(moved));
    if (options_.stop.requested() && idle > kShortSilence) throw lost("had not taken everything");
    if (idle > options_.timeout) throw stalled();
  }
  if (const int error = socket_.take_error()) throw lost(error);
}

// A server that has had enough, as nginx has after 1,000 requests, closes its side and discards the
// rest. That looks like a proper end once this side has closed too, so this side waits its turn.
// A paused Redis does likewise when told of the end, and looks like a receiver that never speaks.
void SocketTarget::hold_open() {
  const Nanos start = meter_.now();
  bool told = false;
  const auto long_enough = [&] {
    const Nanos held = meter_.now() - start;
    if (held > 2 * kShortSilence && !std::exchange(told, true)) {
      options_.notes(fmt::format(
          "all is sent; waiting until {} has been silent for {}; shorten that to end sooner",
          options_.address.url, spelt_timeout()));
    }
    return held / kMostTimeoutsHeldOpen > options_.timeout;
  };
  listen(long_enough, [&] { return answered_each_line() ? kLastWord : options_.timeout; });
}

// Closing altogether with answers unread would reset the connection, and lose the receiver's queue.
void SocketTarget::await_close() {
  shutdown(socket_.descriptor(), SHUT_WR);
  listen([] { return false; }, [&] { return options_.timeout; });
  // With replies, the report says which rows went unanswered.
  if (closed_after_ || options_.replies || answered_each_line()) return;
  throw io::run_failure(fmt::format(
      "{}, and may not have taken them all{}", lost("did not close the connection").what(),
      options_.stop.requested() ? "" : "; it was silent for " + spelt_timeout()));
}

void SocketTarget::check_early_close() const {
  // A receiver that has nothing to say may close its side at the start. Later rows would have met a
  // reset if it had stopped listening.
  if (answered_each_line() || (!last_heard_ && closed_after_ < lines_sent_)) return;
  throw io::run_failure(fmt::format("{}, before weir did, and may not have taken them all",
                                    lost("closed the connection").what()));
}

std::string SocketTarget::spelt_timeout() const {
  return spell_nanoseconds(static_cast<double>(options_.timeout.count())) + " (--timeout)";
}

io::Failure SocketTarget::lost(const std::string& cause) const {
  const std::string answered =
      options_.replies ? " and " + io::counted(meter_.rows_done(), "answer") : "";
  return io::run_failure(fmt::format("{} {} after {}{}", options_.address.url, cause,
                                     io::counted(meter_.rows_sent(), "row"), answered));
}

io::Failure SocketTarget::lost(int error) const {
  if (error == ECONNREFUSED) return lost("was not listening");
  const bool closed = error == EPIPE || error == ECONNRESET;
  return lost(closed ? "closed the connection" : "failed (" + io::describe_errno(error) + ')');
}

io::Failure SocketTarget::stalled() const { return lost("took nothing for " + spelt_timeout()); }

}  // namespace weir::load
