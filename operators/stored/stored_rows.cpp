#include "operators/stored/stored_rows.hpp"

namespace weir {
namespace {

Kind read_column_kind(RecordReader& in) {
  const std::uint64_t type = in.count();
  for (const Kind kind : {Kind::kNumber, Kind::kInt64, Kind::kText}) {
    if (type == static_cast<std::uint64_t>(field_type(kind))) return kind;
  }
  refuse_snapshot("a waiting row has a column of an unknown type");
}

}  // namespace

Value read_value(RecordReader& in, FieldType type) {
  if (type == FieldType::kText) return in.text();
  return type == FieldType::kInteger ? Value(in.integer()) : Value(in.cell());
}

StoredRows StoredRows::read(std::string_view bytes) {
  StoredRows stored;
  if (bytes.empty()) return stored;
  RecordReader in(bytes);
  stored.ports.resize(in.length());
  for (std::vector<Column>& columns : stored.ports) {
    for (std::size_t left = in.length(); left > 0; --left)
      columns.push_back({std::string(in.text()), read_column_kind(in)});
  }
  for (std::size_t left = in.length(); left > 0; --left) {
    Row& row = stored.rows.emplace_back(Row{in.count(), in.integer(), in.flag(), {}});
    if (row.port >= stored.ports.size()) refuse_snapshot("a waiting row is of no input");
    for (const Column& column : stored.ports[row.port])
      row.values.push_back(in.flag() ? read_value(in, field_type(column.kind)) : std::nullopt);
  }
  in.finish();
  return stored;
}

std::string StoredRows::write() const {
  if (rows.empty()) return "";
  RecordWriter out;
  out.count(ports.size());
  for (const std::vector<Column>& columns : ports) {
    out.count(columns.size());
    for (const Column& column : columns) {
      out.text(column.name);
      out.count(static_cast<std::uint64_t>(field_type(column.kind)));
    }
  }
  out.count(rows.size());
  for (const Row& row : rows) {
    out.count(row.port);
    out.integer(row.time);
    out.flag(row.due);
    for (const Value& value : row.values) {
      out.flag(!value.missing());
      if (!value.missing()) out.value(cell_of_value(value), value.kind());
    }
  }
  return std::string(out.view());
}

}  // namespace weir
