// Section 7 of the operator specification: where weir differs from RtBot on purpose.

#include "tests/operators/harness.hpp"

namespace weir::test {
namespace {

std::string fused(const std::string& code, const std::string& more = "") {
  return single("'type':'FusedExpressionVector','numOutputs':1,'bytecode':" + code + more, kVector);
}

/// A Pipeline "op" with these inputs, around an Input "a" and an operator "b".
std::string pipeline(const std::string& ports, const std::string& inner, const std::string& links) {
  return "{'id':'op','type':'Pipeline','input_port_types':" + ports +
         ",'output_port_types':['number'],'entryOperator':'a','outputMappings':{'b':{'o1':'o1'}},"
         "'operators':[{'id':'a','type':'Input','portTypes':" +
         ports + "},{'id':'b'," + inner + "}],'connections':[" + links + "]}";
}

TEST_CASE("D1: keys of several columns are equal only if every column is") {
  for (const auto& [columns, rows] :
       {std::pair("[0,1]", "[1,0] [0,1000003]"), std::pair("[0,1]", "[1e11,1] [1e11,2]"),
        std::pair("[0,1,2]", "[10000,0,0] [10000,0,1]"),
        std::pair("[0,1,2,3]", "[1,0,0,1] [1,0,0,2]")}) {
    const std::string count =
        per_key(std::string("'keyColumnIndices':") + columns, "'type':'CountNumber'");
    CHECK(values(single(count, kVector), rows) == "[1] [1]");
  }
}

TEST_CASE("D2: all NaNs are one key of their own") {
  CHECK(values(keyed_sum(), "[1,10] [2,20] [nan,5] [1,1]") == "[1,10] [2,20] [nan,5] [1,11]");
  CHECK(values(keyed_sum(), "[nan,5] [1,10] [2,20] [-nan,1]") == "[nan,5] [1,10] [2,20] [nan,6]");
}

TEST_CASE("D3: a restore keeps exact keys, last times and every operator's state") {
  CHECK(values(keyed_sum(), "[0.1234567,10] | [0.1234567,1]") == "[0.1234567,10] [0.1234567,11]");
  CHECK(run(single("'type':'CumulativeSum'"), "5:1 | 3:1") == "5:1 (late)");
  const std::string burst = single(
      "'type':'BurstAggregate','aggBytecode':[0,1,21,0,20],'numAggOutputs':1,'numInputCols':2,'"
      "segBytecode':[0,0,20]",
      "vector_number");
  CHECK(values(burst, "[1,10] | [1,1] [2,1]") == "[11]");
}

TEST_CASE("D4: equal times are accepted, unless the order is strict") {
  const std::string rows = "1:[1,10] 1:[2,20] 2:[2,1]";
  CHECK(run(keyed_sum(), rows) == "1:[1,10] 1:[2,20] 2:[2,21]");
  CHECK(run(keyed_sum(), rows, {.order = Order::kStrict}) == "1:[1,10] (late) 2:[2,1]");
}

TEST_CASE("D4: a row's messages never pair with another row's of that time") {
  const std::string operators =
      "{'id':'big','type':'GreaterThan','value':5},{'id':'low','type':'LessThan','value':0},{'id':'"
      "op','type':'Addition'}";
  CHECK(run(graph("number", operators, "in>big in>op big>op.i2", "op"), "1:1 1:10") == "1:20");
  CHECK(run(graph("number", operators, "in>big in>low in>op big>op.i2 low>op.i2", "op"),
            "1:1 1:10") == "1:20");
}

TEST_CASE("D5: a KeyedPipeline gives vectors at the row's time") {
  CHECK(values(single(per_key("'key_index':0", "'type':'CompareGT','value':5"), kVector),
               "[1,10] [1,0]") == "[1,1] [1,0]");
  CHECK(run(single(per_key("'keyColumnIndices':[0]", "'type':'TimeShift','shift':100"), kVector),
            "1:[1,10]") == "1:[10]");
}

TEST_CASE("D6: a NaN has no effect once it has left the window") {
  CHECK(values(window("MovingSum", 2), "1 nan 1 2 3") == "nan nan 3 5");
  CHECK(values(fused("[0,0,36,2,20]"), "[1] [inf] [1] [2]") == "[inf] [inf] [3]");
}

TEST_CASE("D7: nor has a huge value") {
  CHECK(values(window("MovingSum", 2), "1 1e20 1 1 1") == "1e+20 1e+20 2 2");
  CHECK(values(window("StandardDeviation", 2), "1 1e20 1 1 1").ends_with(" 0 0"));
}

TEST_CASE("D8: a running sum stays infinite") {
  CHECK(values(single("'type':'CumulativeSum'"), "1 inf 1") == "1 inf inf");
  CHECK(values(fused("[0,0,21,0,20]"), "[1] [inf] [1]") == "[1] [inf] [inf]");
}

TEST_CASE("D9: NaN in orderings") {
  CHECK(values(window("WindowMinMax", 3), "5 nan 1 2 3") == "1 1 1");
  CHECK(values(single("'type':'TopK','k':1,'score_index':0", kVector), "[5] [nan] [1]") ==
        "[5] [5] [5]");
  CHECK(values(window("PeakDetector", 3), "1 nan 1").empty());
  CHECK(values(window("MovingKeyCount", 5), "nan nan") == "1 2");
}

TEST_CASE("D10: LogicalNand and LogicalNor") {
  const std::string rows = "1:0 i2/1:0 2:0 i2/2:1 3:1 i2/3:0 4:1 i2/4:1";
  CHECK(values(
            graph("boolean boolean", "{'id':'op','type':'LogicalNand'}", "in>op in.o2>op.i2", "op"),
            rows) == "1 1 1 0");
  CHECK(
      values(graph("boolean boolean", "{'id':'op','type':'LogicalNor'}", "in>op in.o2>op.i2", "op"),
             rows) == "1 0 0 0");
}

TEST_CASE("D11: WIN_MIN on rising values") {
  CHECK(values(fused("[0,0,40,2,20]"), "[10] [20] [30]") == "[10] [20]");
}

TEST_CASE("D12: a new segment resets everything") {
  const std::string op =
      pipeline("['number']", "'type':'MovingKeyCount','window_size':9", "{'from':'a','to':'b'}");
  CHECK(run(graph("number number", op, "in>op in.o2>op.c1", "op"),
            "1:1 i2/1:0 2:1 i2/2:1 3:1 i2/3:2") == "2:1 3:1");
}

TEST_CASE("D13: all of a Pipeline's inputs are matched") {
  const std::string op =
      pipeline("['number','number']", "'type':'Addition'",
               "{'from':'a','to':'b'},{'from':'a','fromPort':'o2','to':'b','toPort':'i2'}");
  CHECK(run(graph("number number number", op, "in>op in.o2>op.i2 in.o3>op.c1", "op"),
            "1:10 i2/2:200 i3/1:0 2:20 i3/2:0 3:1 i2/3:1 i3/3:1") == "3:220");
}

TEST_CASE("D14: control ports work inside a composite") {
  const std::string op = pipeline("['number']", "'type':'Variable'",
                                  "{'from':'a','to':'b'},{'from':'a','to':'b','toPort':'c1'}");
  CHECK(run(graph("number", op, "in>op in>op.c1", "op"), "7 8") == "2:7");
}

TEST_CASE("D15: a KeyedVariable gives no value from the future") {
  CHECK(run(graph("vector_number number", "{'id':'op','type':'KeyedVariable','mode':'lookup'}",
                  "in>op in.o2>op.c1", "op"),
            "1:[7,100] i2/2:7 3:[7,200]") == "2:100");
}

TEST_CASE("D16: a Multiplexer waits for its selected input") {
  const std::string program =
      graph("number number boolean boolean", "{'id':'op','type':'Multiplexer'}",
            "in>op in.o2>op.i2 in.o3>op.c1 in.o4>op.c2", "op");
  CHECK(run(program, "i2/2:20 i3/1:1 i4/1:0").empty());
  CHECK(run(program, "i2/2:20 i3/1:1 i4/1:0 1:5") == "1:5");
}

TEST_CASE("D17 and D28: a row of another width is skipped, and the run goes on") {
  const std::string program = single("'type':'VectorExtract','index':1", kVector);
  CHECK(run(program, "[1,2] [1] [1,3]") == "1:2 (width) 3:3");
  CHECK(run(program, "[1,2] [1,3,4]") == "1:2 (width)");
}

TEST_CASE("D18: endless work ends at a limit") {
  const Mentions limit{{"'op'", "messages_per_row"}};
  CHECK(error_of(ErrorCode::kLimit, [] {
          run(graph("number", "{'id':'op','type':'Add','value':1}", "in>op op>op", "op"), "1");
        }) == limit);
  CHECK(error_of(ErrorCode::kLimit, [] {
          run(single("'type':'ResamplerConstant','interval':1"), "0:1 1000000000000:1");
        }) == limit);
}

TEST_CASE("D19: so do the one-sided joins of many keys together, but not their short queues") {
  const std::string join = prototype(
      "{'id':'a','type':'VectorExtract','index':1},{'id':'later','type':'TimeShift','shift':1000},{"
      "'id':'op','type':'Addition'}",
      "a>later a>op later>op.i2", "op");
  const std::string program =
      single("'type':'KeyedPipeline','key_index':0,'prototype':" + join, "vector_number");
  const auto rows = [](int each) {
    std::string messages;
    for (int i = 0; i < 20 * each; ++i) messages += " [" + std::to_string(i % 20) + ",1]";
    return messages.substr(1);
  };
  CHECK(run(program, rows(10), {}, {.queue_bytes = 2000}).empty());
  CHECK(error_of(ErrorCode::kLimit, [&] { run(program, rows(11), {}, {.queue_bytes = 2000}); }) ==
        Mentions{{"'op/op'", "'queue_bytes' is 2000"}});
}

TEST_CASE("D19: a one-sided join ends at a limit") {
  for (const auto& [type, port] : {std::pair("Addition", "i2"), std::pair("Variable", "c1")}) {
    const std::string program =
        graph("number number", std::string("{'id':'op','type':'") + type + "'}",
              std::string("in>op in.o2>op.") + port, "op");
    CHECK(run(program, "1 2 3", {}, {.queue = 3}).empty());
    CHECK(error_of(ErrorCode::kLimit, [&] { run(program, "1 2 3 4", {}, {.queue = 3}); }) ==
          Mentions{{"'op'", "i1", "'queue' is 3"}});
  }
}

TEST_CASE("D20: a batch gives the one-by-one result") {
  Engine engine(Program::parse(graph("number",
                                     "{'id':'a','type':'Scale','value':1},{'id':'b','type':'Scale',"
                                     "'value':10},{'id':'sum','type':'CumulativeSum'}",
                                     "in>a in>b a>sum b>sum", "sum")),
                {});
  const std::vector<Time> times{1, 2};
  const std::vector<double> rows{1, 2};
  CHECK(format(engine.push({times, rows}), engine.outputs()) == " 1:1 1:11 2:13 2:33");
}

TEST_CASE("D21: a BurstAggregate is labelled by the segment that closed") {
  CHECK(run(single("'type':'BurstAggregate','aggBytecode':[0,1,21,0,20],'numAggOutputs':1,'"
                   "numInputCols':2,'segBytecode':[0,0,20],'keyColumns':[0]",
                   kVector),
            "[1,10] [1,20] [2,5]") == "3:[1,30]");
}

TEST_CASE("D22: times in fields are exact 64-bit integers") {
  CHECK(run(single("'type':'TimeShift','shift':5000000000"), "1:1") == "5000000001:1");
  CHECK(run(single("'type':'ResamplerConstant','interval':3600000000"), "0:1 3600000001:2") ==
        "3600000000:1");
  CHECK(run(single("'type':'ResamplerConstant','interval':4294967306"), "0:1 4294967306:2") ==
        "4294967306:2");
  CHECK(run(single("'type':'ResamplerConstant','interval':10,'t0':1700000000000000001"),
            "0:1 1700000000000000002:2") == "1700000000000000001:1");
}

TEST_CASE("D23: documented fields work") {
  CHECK(values(graph("number", "{'id':'op','type':'Addition','num_ports':3}",
                     "in>op in>op.i2 in>op.i3", "op"),
               "2") == "6");
  CHECK(values(single("'type':'EqualTo','value':1,'tolerance':0.5"), "1.25 2") == "1.25");
  CHECK(values(single("'type':'InfiniteImpulseResponse','b':[1],'a':[-1]"), "1 2") == "1 3");
  CHECK(run(single("'type':'Difference','use_oldest_time':false"), "1:1 5:3") == "1:2");
  CHECK(run(single("'type':'ResamplerHermite','interval':10,'t0':5"), "0:0 10:10 20:20 30:30") ==
        "15:15");
  CHECK(values(single("'type':'TopK','k':1,'score_index':0,'descending':false", kVector),
               "[5] [1] [3]") == "[5] [1] [1]");
  const std::string second_ports =
      "{'id':'u','prototype':{'operators':[{'id':'a','type':'Output','portTypes':['boolean','"
      "number']}],"
      "'entry':{'operator':'a','port':'i2'},'output':{'operator':'a','port':'o2'}}},{'id':'op','"
      "type':'Identity'}";
  CHECK(values(graph("number", second_ports, "in>u u>op", "op"), "7") == "7");
}

TEST_CASE("D24: prototypes work anywhere") {
  const std::string prototypes =
      "'prototypes':{'times':{'parameters':[{'name':'k','type':'number'}],'operators':[{'id':'a','"
      "type':'Scale','value':'${k}'}],"
      "'entry':{'operator':'a'},'output':{'operator':'a'}},"
      "'keyed':{'parameters':[{'name':'k','type':'number'}],'entry':{'operator':'a'},'output':{'"
      "operator':'a'},"
      "'operators':[{'id':'a','type':'KeyedPipeline','key_index':0,'prototype':" +
      prototype(
          "{'id':'a','type':'VectorExtract','index':1},{'id':'n','prototype':'times','parameters':{"
          "'k':'${k}'}}",
          "a>n", "n") +
      "}]}}";
  CHECK(values(graph("number",
                     "{'id':'u','prototype':'times','parameters':{'k':2}},{'id':'v','prototype':'"
                     "times','parameters':{'k':5}}",
                     "in>u u>v", "v", prototypes),
               "1") == "10");
  CHECK(values(graph(kVector, "{'id':'u','prototype':'keyed','parameters':{'k':3}}", "in>u", "u",
                     prototypes),
               "[1,2]") == "[1,6]");
  const std::string nested = prototype(
      "{'id':'a','prototype':" + prototype("{'id':'a','type':'Add','value':1}", "", "a") + "}", "",
      "a");
  CHECK(values(graph("number", "{'id':'u','prototype':" + nested + "}", "in>u", "u"), "1") == "2");
}

TEST_CASE("D25: operators without a schema load, and a LogicalNand of one is a NOT") {
  CHECK(values(single("'type':'MinTracker'"), "2 1 3") == "2 1 1");
  CHECK(values(single("'type':'MaxTracker'"), "2 1 3") == "2 2 3");
  CHECK(values(single("'type':'LogicalNand','numPorts':1", "boolean"), "0 1") == "1 0");
}

TEST_CASE("D26: bad bytecode does not load, and wide rows work") {
  CHECK(load_error(fused("[2,20]")) == Mentions{{"'op'", "ADD", "stack"}});
  CHECK(load_error(fused("[1,0,20]")) == Mentions{{"CONST", "constant 0 of 0"}});
  CHECK(load_error(fused("[99,20]")) == Mentions{{"opcode 99"}});
  CHECK(load_error(fused("[0,0,35,0,20]")) == Mentions{{"window of 0"}});
  CHECK(load_error(fused("[0,0,42,0,2,20]", ",'coefficients':[1]")) ==
        Mentions{{"2 coefficients"}});
  CHECK(load_error(single("'type':'BurstAggregate','aggBytecode':[0,0,20],'numAggOutputs':1,'"
                          "numInputCols':1,'segBytecode':[22,0,20]",
                          kVector)) == Mentions{{"segBytecode", "COUNT"}});
  std::string row = "[";
  for (int i = 0; i <= 200; ++i) row += std::to_string(i) + (i < 200 ? "," : "]");
  CHECK(values(fused("[0,200,20]"), row) == "[200]");
}

TEST_CASE("D27: mistakes are load errors that name the operator and field") {
  CHECK(load_error(graph("number", "{'id':'op','type':'Abs'},{'id':'op','type':'Sin'}", "",
                         "op")) == Mentions{{"'op'", "'id'"}});
  CHECK(load_error(single("'type':'WindowMinMax','window_size':2,'mode':'MIN'")) ==
        Mentions{{"'op'", "'mode'"}});
  for (const std::string size : {"2.9", "-1"}) {
    CHECK(load_error(single(per_key("'key_index':0", "'type':'MovingSum','window_size':" + size),
                            kVector)) == Mentions{{"'b'", "'op'", "window_size", size}});
  }
  CHECK(load_error(graph("number", pipeline("['number']", "'type':'Abs'", ""), "", "b")) ==
        Mentions{{"'output'", "'b'"}});
  CHECK(load_error(single("'type':'KeyedPipeline','key_index':0,'prototype':" +
                              prototype("{'id':'a','type':'Abs'}", "", "a"),
                          kVector)) == Mentions{{"'op'", "'a'", "vector_number"}});
  CHECK(load_error(graph("number", "{'id':'u','prototype':'p'}", "", "in",
                         "'prototypes':{'p':" + prototype("{'id':'a','prototype':'p'}", "", "a") +
                             "}")) == Mentions{{"'u::a'", "contains itself", "nesting"}});
}

}  // namespace
}  // namespace weir::test
