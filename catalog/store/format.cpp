#include "catalog/store/format.hpp"

#include <fmt/core.h>

#include <cstring>

#include "support/hash.hpp"
#include "weir/error.hpp"

namespace weir::store {

Digest digest_of(std::string_view payload) noexcept {
  XXH128_canonical_t canonical;
  XXH128_canonicalFromHash(&canonical, XXH3_128bits(payload.data(), payload.size()));
  Digest digest;
  std::memcpy(digest.bytes.data(), canonical.digest, digest.bytes.size());
  return digest;
}

Fields& Fields::add(std::uint64_t integer) {
  std::array<char, 8> low_first{};
  for (char& byte : low_first) {
    byte = static_cast<char>(integer);
    integer >>= 8;
  }
  bytes_.append(low_first.data(), low_first.size());
  return *this;
}

Fields& Fields::add(std::string_view bytes) {
  add(bytes.size());
  bytes_ += bytes;
  return *this;
}

std::uint64_t Fields::checksum() const noexcept { return hash_bytes(bytes_); }

std::uint64_t FieldReader::integer() {
  const std::string_view low_first = take(8);
  std::uint64_t value = 0;
  for (std::size_t i = 0; i < low_first.size(); ++i) {
    value |= std::uint64_t{static_cast<unsigned char>(low_first[i])} << (8 * i);
  }
  return value;
}

std::string FieldReader::bytes() { return std::string(take(integer())); }

std::string_view FieldReader::take(std::uint64_t count) {
  if (count > rest_.size()) {
    throw Error(ErrorCode::kDamaged, "one of weir's own partitions is not what weir wrote");
  }
  const std::string_view taken = rest_.substr(0, count);
  rest_.remove_prefix(count);
  return taken;
}

std::uint64_t Entry::checksum() const {
  return Fields().add(layer).add(name).add(since).add(digest).add(size).checksum();
}

std::uint64_t stamp_of(const VersionInfo& version, std::uint64_t contents) {
  Fields fields;
  fields.add(version.number).add(nanoseconds_of(version.time)).add(version.note).add(contents);
  for (const Dependency& input : version.dependencies) {
    fields.add(input.catalog).add(input.version).add(input.stamp).add(input.direct ? 1U : 0U);
  }
  return fields.checksum();
}

std::int64_t nanoseconds_of(std::chrono::system_clock::time_point time) noexcept {
  return std::chrono::nanoseconds(time.time_since_epoch()).count();
}

std::string place_of(std::string_view layer, std::string_view partition) {
  return fmt::format("partition {} of layer {}", in_quotes(partition), in_quotes(layer));
}

std::string in_quotes(std::string_view name) {
  constexpr std::size_t kShownBytes = 200;
  std::string text = "'";
  for (const char letter : name.substr(0, kShownBytes)) {
    const auto code = static_cast<unsigned char>(letter);
    if (code < ' ' || code == 0x7F) {
      text += fmt::format("\\x{:02x}", code);
    } else {
      text += letter;
    }
  }
  return text + (name.size() > kShownBytes ? "...'" : "'");
}

}  // namespace weir::store
