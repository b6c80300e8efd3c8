#pragma once

#include <memory>
#include <mutex>
#include <utility>
#include <vector>

#include "runtime/hub.hpp"
#include "runtime/outlet.hpp"
#include "runtime/producer.hpp"
#include "runtime/worker.hpp"

namespace weir {

/// The stages of a Runtime.
struct Crew {
  Crew(std::shared_ptr<const CompiledProgram> program, RuntimeOptions options, Sink sink)
      : hub(std::move(program), std::move(options), std::move(sink)), outlet(hub) {
    producers.reserve(kMostInlets);
    for (std::size_t i = 0; i < hub.options.workers; ++i) {
      workers.push_back(std::make_unique<Worker>(hub, outlet, i));
      hub.stages.push_back(&workers.back()->state());
    }
    if (StageState* merge = outlet.state()) hub.stages.push_back(merge);
  }

  /// It has no name yet. The caller holds the mutex.
  Producer& add_producer() {
    auto producer = std::make_unique<Producer>(hub, outlet, producers.size());
    outlet.prepare(producer->channel());
    for (const auto& worker : workers) worker->prepare(producer->channel());
    if (closed) producer->close();
    producers.push_back(std::move(producer));
    hub.add(producers.back()->channel());
    return *producers.back();
  }

  /// From any thread, without the mutex: a callback may ask while that is held.
  [[nodiscard]] std::span<const std::unique_ptr<Producer>> known_producers() const noexcept {
    return {producers.data(), hub.channels().size()};
  }

  Hub hub;
  Outlet outlet;
  std::mutex mutex;  ///< For these two, and for naming a producer.
  bool closed = false;
  std::vector<std::unique_ptr<Producer>> producers;
  std::vector<std::unique_ptr<Worker>> workers;
};

}  // namespace weir
