// Nanoseconds for one message's offer, dispatch and feedback, on one thread.

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <memory>
#include <mutex>
#include <random>
#include <unordered_map>

#include "perf/measure.hpp"
#include "support/read_file.hpp"
#include "weir/pipe.hpp"

namespace weir::perf {
namespace {

constexpr std::size_t kBacklog = 1'000'000;
constexpr std::size_t kMessagesInPass = std::size_t{1} << 20;
/// Messages are made in so many at a time, outside the timing. Freeing them is inside it.
constexpr std::size_t kMessagesInBatch = 1024;

enum class Classified { kByPatterns, kByRoute };
enum class Cached { kNone, kMillion, kMillionDuplicates };

/// The example of PipeNode's manual, with a KeyTemplate on each ruleset and room for a backlog.
PipeConfig example_week() {
  std::string text = read_file(WEIR_PIPE_EXAMPLE, SIZE_MAX);
  const auto put_before = [&](std::string_view place, std::string_view addition) {
    require(text.find(place) != std::string::npos, "the example has changed");
    text.insert(text.find(place), addition);
  };
  put_before(R"("Name": "proxy")", R"("KeyTemplate": "##AssetID##",)");
  put_before(R"("Name": "hd2sd")", R"("KeyTemplate": "##AssetID##",)");
  put_before(R"(32",)", "20000");
  return PipeConfig::parse(text);
}

struct Asset {
  std::string id;
  std::size_t ruleset;  ///< 0 is proxy, and 1 is hd2sd.
  const char* type;
};

std::vector<Asset> random_assets() {
  constexpr std::array kTypes{"1", "8", "650", "20", "21", "100"};
  std::mt19937 random(1);
  std::vector<Asset> assets(16 * kMessagesInBatch);
  for (Asset& asset : assets) {
    const std::size_t type = random() % kTypes.size();
    asset = {std::to_string(random() % 100'000), type / 3, kTypes[type]};
  }
  return assets;
}

class PipeSide {
 public:
  explicit PipeSide(Classified classified) : classified_(classified) {}

  [[nodiscard]] PipeMessage make(const Asset& asset) const {
    if (classified_ == Classified::kByRoute) return {.payload = &asset};
    return {.properties = {{"AssetID", asset.id}, {"Type", asset.type}}, .body = "text"};
  }
  void offer(PipeMessage&& message, const Asset& asset) {
    if (classified_ == Classified::kByRoute) {
      pipe_.offer(std::move(message), {ids_[asset.ruleset], asset.id});
    } else {
      pipe_.offer(std::move(message));
    }
  }
  bool serve() {
    std::optional<Ticket> ticket = pipe_.poll();
    if (ticket) ticket->done();
    return ticket.has_value();
  }
  void hold_one() { held_ = pipe_.poll(); }

 private:
  Classified classified_;
  Pipe pipe_{example_week()};
  std::array<RulesetId, 2> ids_{pipe_.ruleset("proxy"), pipe_.ruleset("hd2sd")};
  std::optional<Ticket> held_;
};

/// The usual design: one mutex, a heap for each ruleset, and a map of the keys in flight with the
/// duplicates that wait for them. It does less than a Pipe: no clock, Capacity, counters or waking.
class MutexAndHeap {
 public:
  [[nodiscard]] static PipeMessage make(const Asset& asset) { return {.payload = &asset}; }

  void offer(PipeMessage&& message, const Asset& asset) {
    Item item = std::make_unique<Entry>(0, asset.ruleset, asset.id, std::move(message));
    const std::scoped_lock lock(mutex_);
    item->sequence = arrivals_++;
    push(std::move(item));
  }
  bool serve() {
    const Item item = dispatch();
    if (item) finish(*item);
    return item != nullptr;
  }
  void hold_one() { held_ = dispatch(); }

 private:
  struct Entry {
    std::uint64_t sequence;
    std::size_t ruleset;
    std::string key;
    PipeMessage message;
  };
  using Item = std::unique_ptr<Entry>;

  struct Ruleset {
    std::size_t threshold;
    std::vector<Item> heap;
    std::unordered_map<std::string, std::vector<Item>> in_flight;
  };

  static bool is_later(const Item& a, const Item& b) { return a->sequence > b->sequence; }

  void push(Item item) {
    std::vector<Item>& heap = rulesets_[item->ruleset].heap;
    heap.push_back(std::move(item));
    std::ranges::push_heap(heap, is_later);
  }
  Item dispatch() {
    const std::scoped_lock lock(mutex_);
    for (auto& [threshold, heap, in_flight] : rulesets_) {
      while (!heap.empty() && in_flight.size() < threshold) {
        std::ranges::pop_heap(heap, is_later);
        Item item = std::move(heap.back());
        heap.pop_back();
        const auto [place, is_new] = in_flight.try_emplace(item->key);
        if (is_new) return item;
        place->second.push_back(std::move(item));
      }
    }
    return nullptr;
  }
  void finish(const Entry& entry) {
    const std::scoped_lock lock(mutex_);
    const auto node = rulesets_[entry.ruleset].in_flight.extract(entry.key);
    for (Item& duplicate : node.mapped()) push(std::move(duplicate));
  }

  std::mutex mutex_;
  std::array<Ruleset, 2> rulesets_{{{24}, {8}}};
  std::uint64_t arrivals_ = 0;
  Item held_;
};

/// Each offer is followed by a dispatch and its feedback, so the backlog keeps its length.
template <class Side>
Pass message_pass(const std::shared_ptr<Side>& side, Cached cached) {
  const auto assets = std::make_shared<const std::vector<Asset>>(random_assets());
  static const Asset duplicate{"100000", 0, "1"};
  for (std::size_t i = 0; cached != Cached::kNone && i < kBacklog; ++i) {
    const Asset& asset = cached == Cached::kMillion ? (*assets)[i % assets->size()] : duplicate;
    side->offer(side->make(asset), asset);
  }
  if (cached == Cached::kMillionDuplicates) side->hold_one();

  return [side, assets] {
    double took = 0;
    std::size_t served = 0;
    std::vector<PipeMessage> messages(kMessagesInBatch);
    for (std::size_t first = 0; first < kMessagesInPass; first += kMessagesInBatch) {
      const Asset* batch = &(*assets)[first % assets->size()];
      for (std::size_t i = 0; i < kMessagesInBatch; ++i) messages[i] = side->make(batch[i]);
      took += nanoseconds_of([&] {
        for (std::size_t i = 0; i < kMessagesInBatch; ++i) {
          side->offer(std::move(messages[i]), batch[i]);
          served += side->serve() ? 1 : 0;
        }
      });
    }
    require(served == kMessagesInPass, "the scheduler did not serve a message for each offer");
    return took / kMessagesInPass;
  };
}

void add_with_backlog(Cached cached, const char* name) {
  const auto pipe_pass = [cached](Classified classified) {
    return message_pass(std::make_shared<PipeSide>(classified), cached);
  };
  const double allowance = cached == Cached::kNone ? 1 : 2;
  const char* const row = "a row of the hand-written loop for bands";
  add({fmt::format("pipe/patterns/{}", name), "ns a message", row, {20 * allowance}, [=] {
         return Sides{pipe_pass(Classified::kByPatterns), bands_row_pass()};
       }});
  add({fmt::format("pipe/routed/{}", name), "ns a message", row, {4 * allowance}, [=] {
         return Sides{pipe_pass(Classified::kByRoute), bands_row_pass()};
       }});
  add({fmt::format("pipe/mutex-heap/{}", name),
       "ns a routed message",
       "a mutex and heaps",
       {},
       [=] {
         return Sides{pipe_pass(Classified::kByRoute),
                      message_pass(std::make_shared<MutexAndHeap>(), cached)};
       }});
}

}  // namespace

void add_pipe_measures() {
  add_with_backlog(Cached::kNone, "empty");
  add_with_backlog(Cached::kMillion, "1M-cached");
  add_with_backlog(Cached::kMillionDuplicates, "1M-duplicates");
}

}  // namespace weir::perf
