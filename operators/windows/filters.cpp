#include <algorithm>
#include <cstring>

#include "operators/base/prefetch.hpp"
#include "operators/windows/windows.hpp"

namespace weir {
namespace {

/// The last `size` values, newest first and in one run. They creep down a buffer with some slack,
/// and move back up when they reach its start.
class History {
 public:
  struct Cursor {
    std::uint32_t newest = 0;
    std::uint32_t count = 0;
  };

  static void add_states(Lowering& lowering, std::size_t size, std::vector<StateId>& states) {
    states.push_back(lowering.state<Cursor>());
    states.push_back(size <= kLongestInSlot ? lowering.state(0.0, size + slack(size))
                                            : lowering.state<double*>(nullptr));
  }

  History(Binding& binding, std::size_t first_state, std::size_t size)
      : cursor_(binding.state<Cursor>(first_state)),
        offset_(binding.state<double>(first_state + 1).offset),
        size_(size),
        store_(&binding.store()) {}

  [[nodiscard]] std::size_t count(Slot slot) const noexcept { return cursor_(slot).count; }
  /// Only once there are any.
  [[nodiscard]] const double* values(Slot slot) const noexcept {
    return buffer(slot) + cursor_(slot).newest;
  }

  void push(Slot slot, double x) const { *add(slot) = x; }

  /// Makes room for a newest value, which the caller must store.
  [[nodiscard]] double* add(Slot slot) const {
    Cursor& cursor = cursor_(slot);
    if (cursor.newest == 0) [[unlikely]] {
      if (size_ > kLongestInSlot && cursor.count == 0) {
        block(slot) = reinterpret_cast<double*>(store_->allocate(buffer_bytes()));
      }
      cursor.newest = slack(size_) + 1;
      std::memmove(buffer(slot) + cursor.newest, buffer(slot),
                   std::min<std::size_t>(cursor.count, size_ - 1) * sizeof(double));
    }
    cursor.count += cursor.count < size_ ? 1 : 0;
    return buffer(slot) + --cursor.newest;
  }

  void prefetch(Slot slot) const noexcept {
    if (count(slot) != 0) prefetch_bytes(values(slot), size_ * sizeof(double));
  }

  void release(Slot slot) const noexcept {
    if (size_ > kLongestInSlot) store_->free(block(slot), buffer_bytes());
  }

  /// Oldest first.
  void save(Slot slot, RecordWriter& out) const {
    out.count(count(slot));
    for (std::size_t age = count(slot); age-- > 0;) out.cell(values(slot)[age]);
  }
  void load(Slot slot, RecordReader& in) const {
    for (std::size_t left = in.length(size_); left > 0; --left) push(slot, in.cell());
  }

 private:
  static constexpr std::size_t kLongestInSlot = 256;

  static std::size_t slack(std::size_t size) noexcept { return size < 4 ? size : size / 4 + 3; }
  [[nodiscard]] std::size_t buffer_bytes() const noexcept {
    return (size_ + slack(size_)) * sizeof(double);
  }
  [[nodiscard]] double*& block(Slot slot) const noexcept { return InSlot<double*>{offset_}(slot); }
  [[nodiscard]] double* buffer(Slot slot) const noexcept {
    return size_ <= kLongestInSlot ? InSlot<double>{offset_}.array(slot) : block(slot);
  }

  InSlot<Cursor> cursor_;
  std::size_t offset_;
  std::size_t size_;
  Store* store_;
};

struct FiniteResponse {
  static constexpr bool kWarmsUp = true;

  bool step(Slot slot, double x, double& y) const {
    double* values = inputs.add(slot);
    const bool ready = inputs.count(slot) == b.size();
    const std::size_t odd = b.size() % kDotLanes;
    double sum = 0;
    if (ready) [[likely]] {
      for (std::size_t i = 0; i < odd; ++i) sum += b[i] * (i == 0 ? x : values[i]);
      if (odd != b.size())
        sum += dot(b.data() + odd, values + odd, b.size() - odd, odd == 0 ? x : values[odd]);
    }
    values[0] = x;
    y = sum;
    return ready;
  }

  void prefetch(Slot slot) const noexcept { inputs.prefetch(slot); }
  void release(Slot slot) const noexcept { inputs.release(slot); }
  void save(Slot slot, RecordWriter& out) const { inputs.save(slot, out); }
  void load(Slot slot, RecordReader& in) const { inputs.load(slot, in); }

  Binding& binding;
  std::span<const double> b = binding.parameter<std::vector<double>>("b");
  History inputs{binding, 0, b.size()};
  decltype(VectorCode::dot_product) dot = vector_code().dot_product;
};

struct InfiniteResponse {
  static constexpr bool kWarmsUp = true;

  bool step(Slot slot, double x, double& y) const {
    inputs.push(slot, x);
    y = 0;
    if (inputs.count(slot) < b.size()) return false;
    double sum = 0;
    double compensation = 0;
    for (std::size_t i = 0; i < b.size(); ++i) {
      compensated_add(sum, compensation, b[i] * inputs.values(slot)[i]);
    }
    for (std::size_t i = 0; i < outputs.count(slot); ++i) {
      compensated_add(sum, compensation, -a[i] * outputs.values(slot)[i]);
    }
    if (!a.empty()) outputs.push(slot, sum);
    y = sum;
    return true;
  }

  void prefetch(Slot slot) const noexcept {
    inputs.prefetch(slot);
    outputs.prefetch(slot);
  }
  void release(Slot slot) const noexcept {
    inputs.release(slot);
    outputs.release(slot);
  }
  void save(Slot slot, RecordWriter& out) const {
    inputs.save(slot, out);
    outputs.save(slot, out);
  }
  void load(Slot slot, RecordReader& in) const {
    inputs.load(slot, in);
    outputs.load(slot, in);
  }

  Binding& binding;
  std::span<const double> b = binding.parameter<std::vector<double>>("b");
  std::span<const double> a = binding.parameter<std::vector<double>>("a");
  History inputs{binding, 0, b.size()};
  History outputs{binding, 2, a.size()};
};

}  // namespace

Computed finite_response(Lowering& lowering, ValueId mask, ValueId x,
                         const std::vector<double>& b) {
  std::vector<StateId> states;
  History::add_states(lowering, b.size(), states);
  const Part part("FIR", {list_of("inputs", {{"value"}})});
  return add_row_kernel<FiniteResponse>(lowering, mask, {x}, {"FIR", {{"b", b}}, part, states});
}

Computed infinite_response(Lowering& lowering, ValueId mask, ValueId x,
                           const std::vector<double>& b, const std::vector<double>& a) {
  std::vector<StateId> states;
  History::add_states(lowering, b.size(), states);
  History::add_states(lowering, a.size(), states);
  const Part part("IIR", {list_of("inputs", {{"value"}}), list_of("outputs", {{"value"}})});
  return add_row_kernel<InfiniteResponse>(lowering, mask, {x},
                                          {"IIR", {{"b", b}, {"a", a}}, part, states});
}

}  // namespace weir
