#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <vector>

#include "io/read/history.hpp"
#include "io/state/checkpoint_options.hpp"
#include "io/state/input_log.hpp"

namespace weir::io {

/// Keeps the input log's inputs, layouts and deliveries: knows an input again, and follows how far
/// this run gets in each.
class InputHistory final : public History {
 public:
  /// `restored` is the version that `input_log` is of. A run that reads a pipe cannot be the same
  /// delivery again, so it `may_resume` only if all its inputs are files.
  InputHistory(InputLog& input_log, std::optional<std::uint64_t> restored, bool inherits_layouts,
               bool may_resume, OnOverlap overlap);

  [[nodiscard]] std::span<const Layout> layouts() const override { return inherited_layouts_; }
  void settled(std::vector<Layout> layouts) override { input_log_.layouts = std::move(layouts); }
  void enter(std::unique_ptr<Input>& input, const Binding& binding) override;

  /// Whether any input has had rows, new or not.
  [[nodiscard]] bool has_entered() const noexcept { return entered_; }
  [[nodiscard]] bool had_rows() const noexcept { return had_rows_; }
  /// Whether this run goes on with one that was stopped.
  [[nodiscard]] bool resumes() const noexcept { return resumes_; }
  [[nodiscard]] const Delivery& delivery() const noexcept { return delivery_; }
  /// If not, the input only goes on from where the state got to.
  [[nodiscard]] bool may_overlap(const Origin& input) const;

  /// For a block that is about to be run, whose latest row has the time `highest`.
  void advance(const RowBlock& block, Time highest);
  /// The input log as a snapshot taken now is to have it.
  [[nodiscard]] InputLog save(bool inputs_ended) const;

 private:
  [[nodiscard]] std::optional<std::size_t> recognise(std::unique_ptr<Input>& input,
                                                     const Binding& binding) const;
  void begin_delivery(const std::string& first_input, bool is_known);
  [[nodiscard]] std::size_t entry_for(std::optional<std::size_t> known);
  [[nodiscard]] bool is_of_last_delivery(const InputRead& read) const;

  InputLog& input_log_;
  std::vector<Layout> inherited_layouts_;
  bool may_resume_;
  OnOverlap overlap_;

  bool entered_ = false;
  bool resumes_ = false;
  bool had_rows_ = false;  // New ones, so that delivery_ belongs in the input log.
  Delivery delivery_;
  std::map<std::size_t, std::size_t> entries_;  // Of InputLog::inputs, by Origin::number.
  std::set<std::size_t> named_;                 // The entries of all this run's inputs.
};

}  // namespace weir::io
