#include "io/sources/row_log.hpp"

#include <fmt/core.h>

#include <charconv>
#include <exception>
#include <filesystem>
#include <map>
#include <utility>

#include "io/row_codec.hpp"
#include "support/hash.hpp"
#include "weir/error.hpp"

namespace weir::io {
namespace {

constexpr std::string_view kRowLogMagic = "weir rows\n";
constexpr std::uint64_t kRowLogFormat = 1;
constexpr std::size_t kFrameHeadBytes = 2 * sizeof(std::uint64_t);

void put_frame(Buffer& out, std::string_view payload) {
  put_word(out, std::uint64_t{payload.size()});
  put_word(out, hash_bytes(payload));
  out.append(payload);
}

/// Reads a file's frames, up to the first that was not written whole.
class FrameReader {
 public:
  explicit FrameReader(const std::string& path) : file_(PrivateFile::named(path)) {}

  [[nodiscard]] std::optional<std::string_view> next() {
    if (file_.size() - offset_ < kFrameHeadBytes) return std::nullopt;
    bytes_.clear();
    file_.read(offset_, kFrameHeadBytes, bytes_);
    ByteReader head(bytes_.view());
    const auto size = head.word<std::uint64_t>();
    const auto hash = head.word<std::uint64_t>();
    if (file_.size() - offset_ - kFrameHeadBytes < size) return std::nullopt;
    bytes_.clear();
    file_.read(offset_ + kFrameHeadBytes, size, bytes_);
    if (hash_bytes(bytes_.view()) != hash) return std::nullopt;
    offset_ += kFrameHeadBytes + size;
    return bytes_.view();
  }

 private:
  PrivateFile file_;
  std::uint64_t offset_ = 0;
  Buffer bytes_;
};

/// The paths, by their first block.
std::map<std::uint64_t, std::string> find_segments(const std::string& prefix) {
  const std::filesystem::path path(prefix);
  const std::string stem = path.filename();
  std::map<std::uint64_t, std::string> paths;
  for (const auto& entry : std::filesystem::directory_iterator(path.parent_path() / ".")) {
    const std::string name = entry.path().filename();
    std::uint64_t first = 0;
    if (!name.starts_with(stem)) continue;
    const char* const end = name.data() + name.size();
    const auto [stop, error] = std::from_chars(name.data() + stem.size(), end, first);
    if (error == std::errc() && stop == end)
      paths.emplace(first, prefix + name.substr(stem.size()));
  }
  return paths;
}

std::string cut_path(const std::string& prefix) { return prefix + "end"; }

/// Takes several blocks at once where it can, so that they share one wait for the disk.
class Recorded final : public Source {
 public:
  Recorded(SourcePtr source, RowLog& log) : source_(std::move(source)), log_(log) {}

  Status next(RowBlock& block, Patience patience) override {
    if (given_ == held_) {
      if (error_) std::rethrow_exception(error_);
      const Status status = take_group(patience);
      if (held_ == 0) return status;
    }
    std::swap(block, group_[given_++]);
    return Status::kBlock;
  }

 private:
  Status take_group(Patience patience) {
    Status status = Status::kBlock;
    try {
      for (given_ = held_ = 0; held_ < group_.size(); ++held_) {
        status = source_->next(group_[held_], held_ == 0 ? patience : kNoWait);
        if (status != Status::kBlock) break;
        log_.add(group_[held_]);
      }
    } catch (...) {
      if (held_ == 0) throw;
      error_ = std::current_exception();
    }
    log_.commit();
    return status;
  }

  SourcePtr source_;
  RowLog& log_;
  std::array<RowBlock, 16> group_;
  std::size_t held_ = 0;
  std::size_t given_ = 0;
  std::exception_ptr error_;
};

class Recovered final : public Source {
 public:
  Recovered(const std::string& prefix, std::uint64_t skipped)
      : segments_(find_segments(prefix)), skipped_(skipped) {
    if (!std::filesystem::exists(cut_path(prefix))) return;
    FrameReader frames(cut_path(prefix));
    if (const std::optional<std::string_view> cut = frames.next()) {
      ByteReader in(*cut);
      last_block_ = in.count();
      last_rows_ = in.count();
    }
  }

  Status next(RowBlock& block, Patience /*patience*/) override {
    for (std::optional<std::string_view> frame; (frame = next_frame()) && number_ <= last_block_;) {
      if (number_++ < skipped_) continue;
      ByteReader in(*frame);
      block.clear();
      decode_block(in, origins_, block);
      if (number_ > last_block_) block.end_after(last_rows_);
      return Status::kBlock;
    }
    return Status::kEnded;
  }

 private:
  std::optional<std::string_view> next_frame() {
    std::optional<std::string_view> frame = frames_ ? frames_->next() : std::nullopt;
    while (!frame && !segments_.empty()) {
      const auto segment = segments_.extract(segments_.begin());
      if (segment.key() > std::max(number_, skipped_)) {
        throw Error(ErrorCode::kDamaged,
                    fmt::format("the rows before those of {} are missing or damaged; remove it "
                                "and the files like it to go on without them",
                                segment.mapped()));
      }
      number_ = segment.key();
      if (frames_.emplace(segment.mapped()).next()) frame = frames_->next();
    }
    return frame;
  }

  std::map<std::uint64_t, std::string> segments_;  // Those not yet opened.
  std::uint64_t skipped_;
  std::uint64_t last_block_ = UINT64_MAX;
  std::size_t last_rows_ = 0;
  std::optional<FrameReader> frames_;
  std::uint64_t number_ = 0;  // Of the next block.
  std::deque<Origin> origins_;
};

}  // namespace

RowLog::RowLog(std::string prefix, std::string preface)
    : prefix_(std::move(prefix)), preface_(std::move(preface)) {}

SourcePtr RowLog::record(SourcePtr source) {
  return std::make_unique<Recorded>(std::move(source), *this);
}

void RowLog::add(const RowBlock& block) {
  if (!file_ && frames_.empty()) {
    payload_.clear();
    put_text(payload_, kRowLogMagic);
    put_count(payload_, kRowLogFormat);
    put_text(payload_, preface_);
    put_frame(frames_, payload_.view());
  }
  payload_.clear();
  encode_block(block, payload_);
  put_frame(frames_, payload_.view());
  ++added_;
}

void RowLog::commit() {
  if (frames_.empty()) return;
  if (!file_) {
    segments_.push_back({prefix_ + std::to_string(committed_)});
    file_ = PrivateFile::named(segments_.back().path);
  }
  file_->append(frames_.view());
  file_->sync();
  frames_.clear();
  segments_.back().end_block = committed_ = added_;
}

void RowLog::trim(std::uint64_t blocks) {
  for (; !segments_.empty() && segments_.front().end_block <= blocks; segments_.pop_front()) {
    if (segments_.size() == 1) roll();
    std::filesystem::remove(segments_.front().path);
  }
}

std::optional<StoredRowLog> StoredRowLog::find(const std::string& prefix) {
  for (const auto& [first, path] : find_segments(prefix)) {
    FrameReader frames(path);
    const std::optional<std::string_view> start = frames.next();
    if (!start) continue;
    ByteReader in(*start);
    if (in.text() != kRowLogMagic || in.count() != kRowLogFormat) {
      throw Error(ErrorCode::kDamaged, "a later release of weir wrote " + path);
    }
    StoredRowLog log;
    log.prefix_ = prefix;
    log.preface_ = in.text();
    return log;
  }
  return std::nullopt;
}

SourcePtr StoredRowLog::blocks_after(std::uint64_t count) const {
  return std::make_unique<Recovered>(prefix_, count);
}

void cut_row_log(const std::string& prefix, std::uint64_t block, std::size_t rows) {
  Buffer cut;
  put_count(cut, block);
  put_count(cut, rows);
  Buffer frame;
  put_frame(frame, cut.view());
  PrivateFile file = PrivateFile::named(cut_path(prefix));
  file.truncate(0);
  file.append(frame.view());
  file.sync();
}

void remove_row_log(const std::string& prefix) {
  for (const auto& [first, path] : find_segments(prefix)) std::filesystem::remove(path);
  std::filesystem::remove(cut_path(prefix));
}

}  // namespace weir::io
