#include "io/files/unpacker.hpp"

#define ZLIB_CONST
#include <zlib.h>

#include <algorithm>
#include <new>
#include <string_view>

namespace weir::io {
namespace {

constexpr std::string_view kGzipSignature = "\x1F\x8B";
constexpr int kGzipWindowBits = MAX_WBITS + 16;
constexpr std::size_t kPackedBytes = std::size_t{64} << 10;

}  // namespace

void Unpacker::EndStream::operator()(z_stream_s* stream) const noexcept {
  inflateEnd(stream);
  delete stream;
}

void Unpacker::read(Buffer& buffer, std::size_t size) {
  if (!recognised_ && !recognise(buffer)) return;
  if (!stream_) return source_.read(buffer, size);
  starved_ = false;
  while (!ended_ && !starved_ && buffer.size() < size && !source_.is_stopped()) {
    starved_ = !inflate_some(buffer, std::min<std::size_t>(size - buffer.size(), INT32_MAX));
  }
  if (starved_ && !ended_ && source_.ended()) {
    ended_ = true;
    if (in_member_) fault_ = "the gzip data is cut short";
  }
}

bool Unpacker::wait(std::chrono::milliseconds patience) const {
  return starved_ ? source_.wait(patience) : !source_.is_stopped();
}

bool Unpacker::recognise(Buffer& buffer) {
  source_.read(packed_, kGzipSignature.size());
  if (packed_.size() < kGzipSignature.size() && !source_.ended()) return false;
  if (packed_.view() == kGzipSignature) {
    stream_.reset(new z_stream{});
    if (inflateInit2(stream_.get(), kGzipWindowBits) != Z_OK) throw std::bad_alloc();
  } else {
    buffer.append(packed_.view());
  }
  recognised_ = true;
  return true;
}

// Returns whether it got any further.
bool Unpacker::inflate_some(Buffer& buffer, std::size_t most) {
  if (unpacked_ == packed_.size()) {
    packed_.clear();
    unpacked_ = 0;
    source_.read(packed_, kPackedBytes);
  }
  const std::string_view packed = packed_.view().substr(unpacked_);
  if (!in_member_) {
    // Files may be joined end to end, and tapes pad them with zeros.
    const std::size_t zeros = std::min(packed.find_first_not_of('\0'), packed.size());
    unpacked_ += zeros;
    in_member_ = zeros < packed.size();
    return !packed.empty();
  }
  char* const room = buffer.room(most);
  stream_->next_in = reinterpret_cast<const Bytef*>(packed.data());
  stream_->avail_in = static_cast<uInt>(packed.size());
  stream_->next_out = reinterpret_cast<Bytef*>(room);
  stream_->avail_out = static_cast<uInt>(most);
  const int status = inflate(stream_.get(), Z_NO_FLUSH);
  unpacked_ += packed.size() - stream_->avail_in;
  buffer.end_at(room + (most - stream_->avail_out));
  if (status == Z_STREAM_END) {
    in_member_ = false;
    inflateReset(stream_.get());
  } else if (status != Z_OK && status != Z_BUF_ERROR) {
    ended_ = true;
    fault_ = std::string("the gzip data is damaged: ") +
             (stream_->msg != nullptr ? stream_->msg : zError(status));
  }
  return status != Z_BUF_ERROR;
}

}  // namespace weir::io
