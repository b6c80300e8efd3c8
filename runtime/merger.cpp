#include "runtime/merger.hpp"

#include <algorithm>

#include "operators/state/key_word.hpp"

namespace weir {

Merger::Merger(Hub& hub)
    : hub_(hub),
      cut_(hub.plan().from_workers),
      store_(hub.budget, hub.options.reserve_keys),
      emitter_(hub.plan()),
      runner_(hub.plan(), {hub.plan().shard_end, hub.plan().nodes.size()}, store_, emitter_),
      state_(runner_),
      rows_multiply_(hub.plan().expands_before(hub.plan().shard_end)),
      next_chunks_(kMostInlets) {
  emitter_.bind(runner_.output());
  if (hub.sink) emitter_.stream_to(hub.sink);
  replies_.reserve(hub.options.workers);
  const Plan& plan = hub.plan();
  std::vector<Register> columns = cut_.columns;
  columns.insert(columns.end(), cut_.texts.begin(), cut_.texts.end());
  for (const ScopeId id : plan.due_scopes) {
    const PlanScope& scope = plan.scopes[id];
    DueOrder& order = due_orders_.emplace_back();
    for (std::size_t i = 0; i < scope.due_order.size(); ++i) {
      const auto found = std::ranges::find(columns, plan.at(scope.due_order[i]));
      order.emplace_back(found - columns.begin(), i == 0 ? Kind::kInt64 : scope.key_kinds[i - 1]);
    }
  }
}

bool Merger::gather(Channel& channel, Epoch epoch) {
  replies_.clear();
  has_paused_ = false;
  for (std::size_t worker = 0; worker < channel.lanes.size(); ++worker) {
    ParcelLane* lane = channel.lanes[worker].get();
    if (begun_ != nullptr && replies_.empty() && lane != begun_) continue;
    const Parcel* reply = lane->collect();
    const bool paused = reply == nullptr && rows_multiply_;
    if (paused) reply = lane->collect_part();
    if (reply == nullptr || reply->epoch != epoch ||
        (hub_.options.ordered && reply->header.number != next_chunks_[channel.index]))
      continue;
    replies_.push_back({reply, lane, worker, paused});
    has_paused_ |= paused;
    if (!hub_.options.ordered || replies_.size() == reply->parts) return true;
  }
  return false;
}

void Merger::release(Channel& channel) noexcept {
  for (const Reply& reply : replies_) channel.release(*reply.lane);
  ++next_chunks_[channel.index];
  begun_ = nullptr;
  reached_ = 0;
}

void Merger::abandon() noexcept {
  for (const Reply& reply : replies_) emitter_.abandon(reply.parcel->share);
}

std::uint32_t Merger::last_sequence(const Parcel& part) const noexcept {
  std::uint32_t last = 0;
  part.for_each_page(cut_, [&](const Page& page) { last = page.origin(page.rows() - 1).sequence; });
  return last;
}

// A worker's rows are in the order of their sequence, and no two workers have the same one.
void Merger::merge_part(ResultTable* table) noexcept {
  const auto end_of = [&](const Reply& reply) {
    return reply.paused ? last_sequence(*reply.parcel) : UINT32_MAX;
  };
  const Reply& slowest = *std::ranges::min_element(replies_, {}, end_of);
  if (table != nullptr) {
    try {
      run_replies(*table, end_of(slowest));
    } catch (...) {
      chunk_.note().fail(0, std::current_exception());
      broken_ = true;
    }
    begun_ = replies_.front().lane;
    reached_ = end_of(slowest);
    store_.collect();
  }
  slowest.lane->resume();
  hub_.work[slowest.worker].ring();
}

void Merger::run_replies(ResultTable& table, std::uint32_t last) {
  const Parcel& first = *replies_.front().parcel;
  if (begun_ == nullptr) chunk_.start(first.header.chunk);
  for (const Reply& reply : replies_) reply.parcel->tell(chunk_);
  store_.set_clock(chunk_.clock);
  emitter_.write_to(table);
  if (broken_) return;

  if (replies_.size() == 1 && (!chunk_.is_advance() || due_orders_.empty())) {
    bool going = true;
    first.for_each_page(cut_, [&](const Page& page) {
      if (!going) return;
      page.unpack(runner_.input());
      going = run_frame();
    });
  } else if (rows_multiply_) {
    merge_by_sorting(last);
  } else {
    merge_in_place();
  }
}

std::exception_ptr Merger::merge(ResultTable& table) {
  run_replies(table, UINT32_MAX);
  const Parcel& first = *replies_.front().parcel;
  if (hub_.options.ordered) {
    emitter_.settle(chunk_);
  } else {
    emitter_.settle(chunk_, first.share,
                    first.share - (chunk_.failed() ? first.behind_failure : 0));
  }
  store_.collect();
  return chunk_.failed() ? chunk_.faults.error : nullptr;
}

bool Merger::run_frame() {
  Frame& frame = runner_.input();
  if (!chunk_.failed()) [[likely]] {
    runner_.run(chunk_);
    broken_ = chunk_.failed();
    return !broken_;
  }
  const std::size_t failed_row = chunk_.faults.failed_row;
  std::size_t good = 0;
  while (good < frame.rows && frame.origin(good).row < failed_row) ++good;
  frame.cancel_from(good);
  runner_.run(chunk_);
  broken_ = chunk_.faults.failed_row != failed_row;
  return !broken_;
}

void Merger::merge_in_place() {
  Frame& frame = runner_.input();
  Page::blank(cut_, frame, chunk_.rows);
  frame.number_origins(chunk_.rows);
  std::size_t full_rows = 0;
  for (const Reply& reply : replies_) {
    reply.parcel->for_each_page(
        cut_, [&](const Page& page) { full_rows += page.is_full() ? page.rows() : 0; });
  }
  const bool full = full_rows == chunk_.rows;
  if (full) {
    for (const Register at : cut_.masks) frame.mask(at)->fill(chunk_.rows);
  }
  for (const Reply& reply : replies_) {
    reply.parcel->for_each_page(cut_, [&](const Page& page) { page.scatter(frame, full); });
  }
  run_frame();
}

std::size_t Merger::closer_of(const Page& page, std::uint32_t row) const noexcept {
  const auto has_start = [&](const DueOrder& order) {
    return int_of(page.column(order.front().first)[row]) != kEarliest;
  };
  return std::ranges::find_if(due_orders_, has_start) - due_orders_.begin();
}

// Each scope puts its keys right after the advance, and so before those of the earlier scopes.
bool Merger::is_due_earlier(const RowAt& a, const RowAt& b) const noexcept {
  const std::size_t closer = closer_of(a.page, a.row);
  if (const std::size_t other = closer_of(b.page, b.row); closer != other) return closer > other;
  if (closer == due_orders_.size()) return a.arrival < b.arrival;
  for (const auto& [column, kind] : due_orders_[closer]) {
    const auto order =
        compare_key_cells(a.page.column(column)[a.row], b.page.column(column)[b.row], kind);
    if (order != 0) return order < 0;
  }
  return a.arrival < b.arrival;
}

void Merger::merge_by_sorting(std::uint32_t last) {
  const bool by_due = chunk_.is_advance() && !due_orders_.empty();
  rows_.clear();
  for (const Reply& reply : replies_) {
    reply.parcel->for_each_page(cut_, [&](const Page& page) {
      for (std::uint32_t row = 0; row < page.rows(); ++row) {
        // Every worker gives back the advance itself, beside the rows of its own keys.
        const bool repeated =
            by_due && &reply != &replies_.front() && closer_of(page, row) == due_orders_.size();
        const std::uint32_t sequence = page.origin(row).sequence;
        if (!repeated && reached_ <= sequence && sequence <= last)
          rows_.push_back({page, row, sequence, rows_.size()});
      }
    });
  }
  std::ranges::sort(rows_, [&](const RowAt& a, const RowAt& b) {
    if (by_due) return is_due_earlier(a, b);
    return std::tie(a.sequence, a.arrival) < std::tie(b.sequence, b.arrival);
  });

  Frame& frame = runner_.input();
  for (std::size_t first = 0; first < rows_.size(); first += kFrameRows) {
    Page::blank(cut_, frame, std::min(kFrameRows, rows_.size() - first));
    for (std::size_t i = 0; i < frame.rows; ++i)
      rows_[first + i].page.copy_row(rows_[first + i].row, frame, i);
    if (!run_frame()) return;
  }
}

void Merger::add_to(Counters& counters) const noexcept {
  emitter_.add_to(counters);
  store_.add_to(counters);
}

}  // namespace weir
