#include <oneapi/tbb/flow_graph.h>

#include <memory>

#include "perf/baseline.hpp"

namespace weir::perf {

std::size_t run_flow_graph(Loop& loop, const Rows& rows) {
  namespace flow = oneapi::tbb::flow;
  struct Message {
    std::shared_ptr<Loop::Buffer> buffer;
    std::span<const double> results;
  };

  std::size_t next_row = 0;
  std::size_t numbers = 0;
  flow::graph graph;
  flow::input_node<Slice> source(graph, [&](oneapi::tbb::flow_control& control) {
    if (next_row == rows.size()) control.stop();
    const Slice slice = rows.slice(next_row);
    next_row += slice.times.size();
    return slice;
  });
  flow::function_node<Slice, Message> keyed(graph, flow::serial, [&](Slice slice) {
    auto buffer = std::make_shared_for_overwrite<Loop::Buffer>();
    return Message{buffer, loop.run(slice, *buffer)};
  });
  flow::function_node<Message> sink(graph, flow::serial, [&](const Message& message) {
    numbers += message.results.size();
    return flow::continue_msg{};
  });
  flow::make_edge(source, keyed);
  flow::make_edge(keyed, sink);
  source.activate();
  graph.wait_for_all();
  return numbers;
}

}  // namespace weir::perf
