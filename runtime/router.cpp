#include "runtime/router.hpp"

#include <algorithm>
#include <utility>

namespace weir {

Router::Router(Hub& hub, Channel& channel)
    : hub_(hub),
      channel_(channel),
      store_(hub.budget),
      runner_(hub.plan(), {0, hub.plan().shard_begin}, store_, *this),
      ingress_(*hub.program, runner_.input(), hub.options.lateness, hub.options.on_late),
      state_(runner_),
      rows_multiply_(hub.plan().expands_before(hub.plan().shard_begin)),
      shards_(hub.options.workers),
      picked_(hub.options.workers),
      counts_(hub.options.workers) {
  opened_.reserve(shards_.size());
  const Plan& plan = hub.plan();
  if (plan.shard_scope == kNone || shards_.size() == 1) return;
  const PlanScope& scope = plan.scopes[plan.shard_scope];
  broadcasts_advances_ = !plan.due_scopes.empty();
  for (std::size_t i = 0; i < scope.keys.size(); ++i) {
    key_.push_back({runner_.output().column(plan.at(scope.keys[i])), scope.key_kinds[i]});
  }
}

Parcel& Router::parcel_for(std::size_t worker, std::size_t rows) noexcept {
  Shard& shard = shards_[worker];
  if (shard.parcel == nullptr) {
    shard.parcel = &channel_.lanes[worker]->request();
    shard.parcel->start(header_, 0, 0);
    opened_.push_back(worker);
  }
  shard.rows += rows;
  return *shard.parcel;
}

void Router::pick_by_key(const Mask& live, std::size_t rows) noexcept {
  std::array<std::uint8_t, kFrameRows> owners;
  const auto owner = [workers = shards_.size()](std::uint64_t word) {
    return static_cast<std::uint8_t>(worker_of(word, workers));
  };
  const auto [cells, kind] = key_.front();
  if (key_.size() > 1 || kind == Kind::kText) {
    for (std::size_t row = 0; row < rows; ++row) owners[row] = owner(row_word(key_, row));
  } else if (kind == Kind::kNumber) {
    for (std::size_t row = 0; row < rows; ++row) owners[row] = owner(number_word(cells[row]));
  } else {
    for (std::size_t row = 0; row < rows; ++row) owners[row] = owner(bits_of(cells[row]));
  }
  const auto pick = [&owners, picked = picked_.data(), counts = counts_.data()](std::size_t row) {
    const std::size_t worker = owners[row];
    picked[worker][counts[worker]++] = static_cast<std::uint8_t>(row);
  };
  if (!live.all(rows)) return live.for_each(rows, pick);
  for (std::size_t row = 0; row < rows; ++row) pick(row);
}

void Router::take(Frame& frame) {
  const Cut& cut = hub_.plan().to_workers;
  for (std::size_t row = 0; rows_multiply_ && row < frame.rows; ++row) {
    frame.column(Frame::kOrigins)[row] = to_cell(Origin{frame.origin(row).row, sequence_++});
  }
  if (header_.chunk.is_advance() && broadcasts_advances_) {
    for (std::size_t worker = 0; worker < shards_.size(); ++worker)
      parcel_for(worker, 0).add(cut, frame);
    return;
  }

  Mask live;
  const std::size_t count = live_rows(cut, frame, live);
  if (!key_.empty()) {
    pick_by_key(live, frame.rows);
  } else if (count == frame.rows) {
    return parcel_for(0, count).add(cut, frame);
  } else {
    live.for_each(frame.rows, [&](std::size_t row) {
      picked_[0][counts_[0]++] = static_cast<std::uint8_t>(row);
    });
  }
  for (std::size_t worker = 0; worker < shards_.size(); ++worker) {
    const std::size_t rows = std::exchange(counts_[worker], 0);
    if (rows != 0) parcel_for(worker, rows).add(cut, frame, {picked_[worker].data(), rows});
  }
}

void Router::send(InputChunk& chunk, Epoch epoch) noexcept {
  header_.chunk = chunk;
  sequence_ = 0;
  store_.set_clock(chunk.clock);
  runner_.run(chunk);
  store_.collect();

  // The first parcel also answers for the rows that go nowhere, and carries the chunk's faults.
  if (opened_.empty()) parcel_for(0, 0);
  shards_[opened_.front()].parcel->set_trouble(chunk);
  std::size_t unclaimed = chunk.rows;
  for (std::size_t i = opened_.size(); i-- > 0;) {
    const std::size_t worker = opened_[i];
    Shard& shard = shards_[worker];
    const std::size_t share = i == 0 ? unclaimed : std::min(shard.rows, unclaimed);
    unclaimed -= share;
    shard.parcel->parts = static_cast<std::uint16_t>(opened_.size());
    shard.parcel->share = static_cast<std::uint16_t>(share);
    shard.parcel->epoch = epoch;
    shard.parcel->keep_context(chunk);
    shard.parcel = nullptr;
    shard.rows_sent += std::exchange(shard.rows, 0);
    channel_.lanes[worker]->send();
    if (hub_.parks()) hub_.work[worker].ring();
  }
  opened_.clear();
  ++header_.number;
}

}  // namespace weir
