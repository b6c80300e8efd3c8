#include "io/files/decoder.hpp"

#include <fmt/core.h>
#include <iconv.h>

#include <array>
#include <cerrno>
#include <utility>

#include "io/failure.hpp"
#include "io/text/names.hpp"

namespace weir::io {
namespace {

/// No row is shorter, so waiting for them holds none back.
constexpr std::size_t kFewestFirstBytes = 4;
constexpr std::size_t kMostFirstBytes = 8;

struct Signature {
  std::string_view bytes;
  std::string_view meaning;
};

/// What a file is and what to do about it, if it is not text.
std::string_view foreign_kind(std::string_view start) {
  constexpr std::array<Signature, 7> kSignatures{{
      {"\x1F\x8B", "compressed twice; pipe it through zcat"},
      {"\x28\xB5\x2F\xFD", "compressed with zstd; pipe it through zstdcat"},
      {"\xFD\x37zXZ", "compressed with xz; pipe it through xzcat"},
      {"BZh91AY", "compressed with bzip2; pipe it through bzcat"},
      {"PK\x03\x04", "a ZIP archive or a workbook; save the table as CSV"},
      {"\xD0\xCF\x11\xE0", "a workbook; save the table as CSV"},
      {"PAR1\x15", "Parquet; save the table as CSV"},
  }};
  for (const auto& [signature, kind] : kSignatures) {
    if (start.starts_with(signature)) return kind;
  }
  return {};
}

}  // namespace

void Decoder::CloseConverter::operator()(void* converter) const noexcept { iconv_close(converter); }

Decoder::Decoder(const std::string& path, std::string encoding, StopToken stop)
    : bytes_(path, stop),
      is_utf8_(encoding.empty()),
      encoding_(is_utf8_ ? "UTF-8" : std::move(encoding)) {
  iconv_t converter = iconv_open("UTF-8", encoding_.c_str());
  if (converter == reinterpret_cast<iconv_t>(-1)) {
    throw usage_failure(fmt::format(
        "there is no encoding {}; `iconv -l` lists those for --encoding", shown(encoding_)));
  }
  converter_.reset(converter);
}

void Decoder::read(Buffer& buffer, std::size_t size) {
  if (!is_text_ && !check_start()) return;
  for (bool grew = true; grew && fault_.empty() && buffer.size() < size;) {
    const std::size_t begin = buffer.size();
    const std::size_t held = encoded_.size();
    buffer.append(encoded_.view());
    bytes_.read(buffer, size + held);
    const std::string_view bytes = buffer.view().substr(begin);
    grew = bytes.size() > held;

    // Whole lines that are UTF-8 already stay where they are.
    std::size_t ready = is_utf8_ ? bytes.rfind('\n') + 1 : 0;
    if (!is_utf8(bytes.substr(0, ready))) ready = 0;
    encoded_.clear();
    encoded_.append(bytes.substr(ready));
    buffer.truncate(begin + ready);
    convert(buffer);

    if (!buffer.empty() && std::exchange(at_start_, false) &&
        buffer.view().starts_with(kByteOrderMark)) {
      buffer.drop_front(kByteOrderMark.size());
    }
  }
}

bool Decoder::check_start() {
  bytes_.read(encoded_, kMostFirstBytes);
  const std::string_view start = encoded_.view();
  if (start.size() < kFewestFirstBytes && !bytes_.ended()) return false;
  if (const std::string_view kind = foreign_kind(start); !kind.empty()) {
    throw run_failure(fmt::format("{} is {}", name(), kind));
  }
  if (is_utf8_ && start.find('\0') != std::string_view::npos) {
    throw run_failure(name() + ", line 1: " + not_text());
  }
  return is_text_ = true;
}

// Leaves in encoded_ only the start of a character.
void Decoder::convert(Buffer& buffer) {
  char* in = const_cast<char*>(encoded_.view().data());  // iconv() only reads it.
  std::size_t in_left = encoded_.size();
  const auto call = [&](char** from) {
    std::size_t out_left = 2 * in_left + 16;
    char* out = buffer.room(out_left);
    const std::size_t result = iconv(converter_.get(), from, &in_left, &out, &out_left);
    buffer.end_at(out);
    return result == SIZE_MAX ? errno : 0;
  };
  int error = E2BIG;
  while (in_left > 0 && error == E2BIG) error = call(&in);
  encoded_.drop_front(encoded_.size() - in_left);
  if (error == EILSEQ) {
    fault_ = not_text();
  } else if (in_left > 0 && bytes_.ended() && bytes_.fault().empty()) {
    fault_ = fmt::format(
        "the text ends in the middle of a character of {} (--encoding names the encoding)",
        encoding_);
    cut_short_ = true;
  } else if (bytes_.ended()) {
    call(nullptr);  // Some converters hold a letter back, in case an accent follows.
  }
}

std::string Decoder::not_text() const {
  return fmt::format(
      "the text is not {}; name its encoding, as with --encoding windows-1252 or --encoding utf-16",
      encoding_);
}

}  // namespace weir::io
