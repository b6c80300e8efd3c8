#include "operators/stored/record.hpp"

#include "weir/error.hpp"

namespace weir {

void refuse_snapshot(std::string_view cause) {
  throw Error(ErrorCode::kDamaged, "the snapshot is damaged: " + std::string(cause));
}

void RecordWriter::reserve(std::size_t bytes) {
  if (bytes <= capacity_) return;
  auto larger = std::make_unique_for_overwrite<char[]>(bytes);
  std::copy_n(data_.get(), size_, larger.get());
  data_ = std::move(larger);
  capacity_ = bytes;
}

void RecordWriter::refuse_block() {
  throw Error(ErrorCode::kLimit, "one key's state is over 4 GB, which a snapshot cannot hold");
}

}  // namespace weir
