// The C++ that the README and the manual show, with what it takes to run it. Start it in a copy of
// this folder: it reads bands.json and node.json there, and leaves two catalogs.

#include <poll.h>

#include <array>
#include <atomic>
#include <chrono>
#include <cstdint>
#include <iostream>
#include <numeric>
#include <optional>
#include <string>
#include <thread>
#include <vector>

#include "weir/weir.hpp"

namespace {

constexpr weir::Time kWindow = 20;  // That of bands.json.

void use(weir::Time time, std::string_view symbol, double lower) {
  std::cout << time << ' ' << symbol << ' ' << lower << '\n';
}

void sink(const weir::Results& rows) {
  for (const auto row : rows) use(row.time(), row.text(0), row.number(1));
}

void rows_and_batches() {
  const auto program = weir::Program::load("bands.json");
  const weir::Schema trades{weir::text("symbol"), weir::number("price")};

  weir::Engine engine(program, trades);
  for (weir::Time time = 1; time <= kWindow; ++time) {
    for (auto row : engine.push(time, "AAPL", 189.7)) use(row.time(), row.text(0), row.number(1));
  }

  weir::Engine other(program, trades);
  const std::string bytes = engine.collect();
  other.restore(bytes);
  sink(other.push(kWindow + 1, "AAPL", 189.7));

  std::vector<weir::Time> times(kWindow);
  std::iota(times.begin(), times.end(), 1);
  const std::vector<std::string_view> symbols(kWindow, "MSFT");
  const std::vector<double> prices(kWindow, 402.5);
  const std::array<weir::ColumnView, 2> columns{symbols, prices};
  const weir::Batch batch(times, columns);

  weir::Runtime runtime(program, trades, {.workers = 4}, sink);
  runtime.inlet("nasdaq").push(batch);
  runtime.stop();
}

void event_loop() {
  const weir::Formulas formulas{.key = {"symbol"}, .select = {"m = mean(price, 5s)"}};
  const auto program = weir::Program::parse(formulas.json());
  weir::Schema schema{weir::text("symbol"), weir::number("price")};
  schema.tick = std::chrono::milliseconds(1);

  weir::Runtime runtime(program, schema, {.workers = 2});
  std::atomic<bool> feeds_are_open = true;
  const std::jthread producer([&] {
    runtime.inlet("nyse").push(1000, "IBM", 243.1);
    feeds_are_open = false;
  });

  pollfd ready{.fd = runtime.descriptor(), .events = POLLIN, .revents = 0};
  while (feeds_are_open) {
    poll(&ready, 1, 100);
    while (const weir::Results* rows = runtime.poll()) sink(*rows);
  }
  runtime.stop();
  while (const weir::Results* rows = runtime.poll()) sink(*rows);
}

/// Stands for a feed that numbers its packets, and can send them again.
class Feed {
 public:
  static constexpr std::array<std::string_view, 1> kSymbols{"NVDA"};
  static constexpr std::array<double, 1> kPrices{55.5};

  struct Packet {
    std::uint64_t sequence;
    std::array<weir::Time, 1> times;
    std::array<weir::ColumnView, 2> columns{kSymbols, kPrices};

    [[nodiscard]] weir::Batch batch() const { return {times, columns}; }
  };

  void seek(std::uint64_t last_seen) { sent_ = static_cast<weir::Time>(last_seen); }
  std::optional<Packet> next() {
    if (sent_ == kWindow) return std::nullopt;
    ++sent_;
    return Packet{static_cast<std::uint64_t>(sent_), {sent_}};
  }

 private:
  weir::Time sent_ = 0;
};

void state_and_metrics(const weir::Pipe& pipe) {
  const auto program = weir::Program::load("bands.json");
  const weir::Schema schema{weir::text("symbol"), weir::number("price")};
  Feed feed;

  weir::RuntimeOptions options{.workers = 4};
  options.state = {.catalog = "state.weir", .every = std::chrono::seconds(1)};
  options.sample_keys = true;
  weir::Runtime runtime(program, schema, options, sink);

  weir::Inlet inlet = runtime.inlet("nasdaq");
  feed.seek(inlet.position().mark);
  while (auto packet = feed.next()) inlet.push(packet->batch(), packet->sequence);

  runtime.snapshot();
  runtime.stop();
  std::cout << "the next run goes on after packet "
            << runtime.snapshot().get().inlets[0].position.mark << '\n';

  weir::Metrics metrics;
  metrics.add(runtime.counters(), {{"program", "bands"}});
  metrics.add(runtime.hot_keys(), {{"program", "bands"}});
  metrics.add(pipe.counters());
  const std::string text = metrics.text();
  const std::size_t line = text.find("\nweir_keys") + 1;
  std::cout << text.substr(line, text.find('\n', line) - line) << '\n';
}

weir::Pipe one_job() {
  const std::string my_job = "encode 42";
  const auto work = [](const weir::PipeMessage& message) {
    std::cout << std::any_cast<const std::string&>(message.payload) << '\n';
  };

  weir::Pipe pipe(weir::PipeConfig::load("node.json"));
  pipe.offer({.properties = {{"AssetID", "42"}}, .payload = my_job});
  pipe.close();
  while (auto ticket = pipe.wait()) {
    work(ticket->message());
    ticket->done();
  }
  return pipe;
}

void one_commit() {
  weir::Catalog catalog("survey.weir");
  const weir::CatalogVersion before = catalog.latest();

  weir::Commit commit = catalog.begin(before);
  commit.put("pois", "377894444", "p Cafe 111\n");
  const weir::CatalogVersion after = commit.finish("Monday's survey");

  for (const auto& change : after.changes_from(before, "pois")) std::cout << change.name << '\n';
}

}  // namespace

int main() try {
  rows_and_batches();
  event_loop();
  state_and_metrics(one_job());
  one_commit();
} catch (const weir::Error& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
