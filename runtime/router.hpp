#pragma once

#include <array>
#include <cstddef>
#include <optional>
#include <vector>

#include "operators/engine/ingress.hpp"
#include "operators/exec/runner.hpp"
#include "operators/keyed/stage_state.hpp"
#include "operators/state/key_word.hpp"
#include "runtime/hub.hpp"

namespace weir {

/// Runs the nodes before the shards on the producer's thread, and sends each row to the worker that
/// owns its key.
class Router final : private FrameSink {
 public:
  Router(Hub& hub, Channel& channel);

  [[nodiscard]] Ingress& ingress() noexcept { return ingress_; }
  [[nodiscard]] const Ingress& ingress() const noexcept { return ingress_; }
  [[nodiscard]] StageState& state() noexcept { return state_; }
  /// Sends a chunk that the ingress has just loaded. Every lane must have room.
  void send(InputChunk& chunk, Epoch epoch) noexcept;

  /// From any thread.
  [[nodiscard]] std::uint64_t rows_sent(std::size_t worker) const noexcept {
    return shards_[worker].rows_sent.get();
  }
  void add_to(Counters& counters) const noexcept { store_.add_to(counters); }

 private:
  struct Shard {
    Parcel* parcel = nullptr;  // For the chunk in hand.
    std::size_t rows = 0;
    Counter rows_sent;
  };

  void take(Frame& frame) override;
  Parcel& parcel_for(std::size_t worker, std::size_t rows) noexcept;
  void pick_by_key(const Mask& live, std::size_t rows) noexcept;

  Hub& hub_;
  Channel& channel_;
  Store store_;
  Runner runner_;
  Ingress ingress_;
  StageState state_;
  std::vector<KeyColumn> key_;  // Empty if all rows go to one worker.
  bool broadcasts_advances_ = false;
  bool rows_multiply_;

  Parcel::Header header_;
  std::uint32_t sequence_ = 0;
  std::vector<Shard> shards_;
  std::vector<std::size_t> opened_;  // The workers with a parcel.
  std::vector<std::array<std::uint8_t, kFrameRows>> picked_;
  std::vector<std::uint32_t> counts_;
};

}  // namespace weir
