#include "support/spill.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <unistd.h>

#include <cerrno>
#include <cstdlib>
#include <system_error>

#include "weir/error.hpp"

namespace weir {

Spill::Spill(const std::string& neighbour)
    : path_(neighbour + "-spill-XXXXXX"), descriptor_(mkostemp(path_.data(), O_CLOEXEC)) {
  if (descriptor_ < 0) fail(errno);
  unlink(path_.c_str());
}

Spill::~Spill() { close(descriptor_); }

Spill::Place Spill::append(std::string_view bytes) {
  constexpr std::size_t kWriteBytes = std::size_t{1} << 20;
  const Place place{written_ + unwritten_.size(), bytes.size()};
  unwritten_ += bytes;
  if (unwritten_.size() < kWriteBytes) return place;
  for (std::string_view rest = unwritten_; !rest.empty();) {
    const ssize_t count = write(descriptor_, rest.data(), rest.size());
    if (count < 0 && errno != EINTR) fail(errno);
    if (count > 0) rest.remove_prefix(static_cast<std::size_t>(count));
  }
  written_ += unwritten_.size();
  unwritten_.clear();
  return place;
}

std::string Spill::read(Place place) const {
  if (place.offset >= written_) return unwritten_.substr(place.offset - written_, place.size);
  std::string bytes(place.size, '\0');
  for (std::size_t filled = 0; filled < bytes.size();) {
    const ssize_t count = pread(descriptor_, &bytes[filled], bytes.size() - filled,
                                static_cast<off_t>(place.offset + filled));
    if (count == 0) fail(EIO);
    if (count < 0 && errno != EINTR) fail(errno);
    if (count > 0) filled += static_cast<std::size_t>(count);
  }
  return bytes;
}

void Spill::fail(int number) const {
  throw Error(ErrorCode::kSystem, fmt::format("cannot use the temporary file {}: {}", path_,
                                              std::generic_category().message(number)));
}

}  // namespace weir
