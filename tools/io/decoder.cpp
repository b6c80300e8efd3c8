#include "tools/io/decoder.hpp"

#include <fmt/core.h>
#include <iconv.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <utility>

#include "tools/io/failure.hpp"
#include "tools/text/names.hpp"

namespace weir::tools {
namespace {

using namespace std::literals;

/// No row is shorter, so waiting for them holds none back.
constexpr std::size_t kFewestFirstBytes = 4;
constexpr std::size_t kMostFirstBytes = 8;

struct Signature {
  std::string_view bytes;
  std::string_view meaning;
};

/// The first bytes are the byte-order mark, and the meaning the encoding.
Signature marked_encoding(std::string_view start) {
  constexpr std::array<Signature, 5> kMarks{{{"\xEF\xBB\xBF", ""},
                                             {"\xFF\xFE\0\0"sv, "UTF-32LE"},
                                             {"\0\0\xFE\xFF"sv, "UTF-32BE"},
                                             {"\xFF\xFE", "UTF-16LE"},
                                             {"\xFE\xFF", "UTF-16BE"}}};
  for (const Signature& mark : kMarks) {
    if (start.starts_with(mark.bytes)) return mark;
  }
  return {};
}

/// A table begins in ASCII, nearly always, which in UTF-16 makes every other byte zero.
std::string_view unmarked_encoding(std::string_view start) {
  if (start.size() < kFewestFirstBytes) return {};
  const auto zero_at = [&](std::size_t i) {
    return start[i] == 0 && start[i + 2] == 0 && start[1 - i] != 0 && start[3 - i] != 0;
  };
  return zero_at(1) ? "UTF-16LE" : zero_at(0) ? "UTF-16BE" : "";
}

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

void append_windows_1252(Buffer& out, unsigned char byte) {
  // Only these differ from their code points. The five that have no meaning keep theirs.
  constexpr std::u16string_view kFrom128 = u"€\x81‚ƒ„…†‡ˆ‰Š‹Œ\x8DŽ\x8F\x90‘’“”•–—˜™š›œ\x9DžŸ";
  static_assert(kFrom128.size() == 32);
  const unsigned code = byte < 0xA0 ? kFrom128[byte - 0x80] : byte;
  if (code >= 0x800) out.append(static_cast<char>(0xE0 | code >> 12));
  out.append(static_cast<char>(code >= 0x800 ? 0x80 | (code >> 6 & 0x3F) : 0xC0 | code >> 6));
  out.append(static_cast<char>(0x80 | (code & 0x3F)));
}

}  // namespace

void Decoder::CloseConverter::operator()(void* converter) const noexcept { iconv_close(converter); }

Decoder::Decoder(const std::string& path, std::string encoding)
    : bytes_(path), encoding_(std::move(encoding)) {
  if (!encoding_.empty()) open_converter();
}

void Decoder::read(Buffer& buffer, std::size_t size) {
  if (!recognised_ && !recognise(buffer)) return;
  if (!converter_) bytes_.read(buffer, size);
  for (bool grew = converter_ != nullptr; grew && fault_.empty() && buffer.size() < size;) {
    const std::size_t held = encoded_.size();
    bytes_.read(encoded_, held + size - buffer.size());
    grew = encoded_.size() > held;
    convert(buffer);
  }
}

bool Decoder::recognise(Buffer& buffer) {
  bytes_.read(encoded_, kMostFirstBytes);
  const std::string_view start = encoded_.view();
  if (start.size() < kFewestFirstBytes && !bytes_.ended()) return false;
  if (const std::string_view kind = foreign_kind(start); !kind.empty()) {
    throw run_failure(fmt::format("{} is {}", name(), kind));
  }
  const Signature mark = marked_encoding(start);
  if (!mark.bytes.empty() || encoding_.empty()) {
    encoding_ = mark.bytes.empty() ? unmarked_encoding(start) : mark.meaning;
    converter_.reset();
    if (!encoding_.empty()) open_converter();
  }
  if (!converter_ && start.find('\0') != std::string_view::npos) {
    throw run_failure(name() + " is not text, or is in an encoding that --encoding must name");
  }
  encoded_.drop_front(mark.bytes.size());
  converter_ ? convert(buffer) : buffer.append(encoded_.view());
  recognised_ = true;
  return true;
}

void Decoder::open_converter() {
  iconv_t converter = iconv_open("UTF-8", encoding_.c_str());
  if (converter == reinterpret_cast<iconv_t>(-1)) {
    throw usage_failure(fmt::format(
        "there is no encoding {}; `iconv -l` lists those for --encoding", shown(encoding_)));
  }
  converter_.reset(converter);
}

// Leaves in encoded_ only the start of a character.
void Decoder::convert(Buffer& buffer) {
  char* in = const_cast<char*>(encoded_.view().data());  // iconv() only reads it.
  std::size_t in_left = encoded_.size();
  int error = E2BIG;
  while (in_left > 0 && error == E2BIG) {
    std::size_t out_left = 2 * in_left + 16;
    char* out = buffer.room(out_left);
    error = iconv(converter_.get(), &in, &in_left, &out, &out_left) == SIZE_MAX ? errno : 0;
    buffer.end_at(out);
  }
  encoded_.drop_front(encoded_.size() - in_left);
  if (error == EILSEQ) {
    fault_ = fmt::format("the text is not {} here (--encoding names the encoding)", encoding_);
  } else if (in_left > 0 && bytes_.ended() && bytes_.fault().empty()) {
    fault_ = fmt::format("the text ends in the middle of a character of {}", encoding_);
    cut_short_ = true;
  }
}

void append_mended(Buffer& out, std::string_view text) {
  const auto is_ascii = [](char c) { return static_cast<unsigned char>(c) < 0x80; };
  while (!text.empty()) {
    const auto begin = std::ranges::find_if_not(text, is_ascii);
    const std::string_view run(begin, std::find_if(begin, text.end(), is_ascii));
    out.append({text.begin(), begin});
    if (is_utf8(run)) {
      out.append(run);
    } else {
      for (const char c : run) append_windows_1252(out, static_cast<unsigned char>(c));
    }
    text = {run.end(), text.end()};
  }
}

}  // namespace weir::tools
