#pragma once

// What the patterns share: which inputs changed since the previous run, and the commit.

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "catalog/compile/parallel.hpp"
#include "catalog/compile/run.hpp"

namespace weir::compilation {

enum class Pattern : std::uint8_t { kOneToMany, kManyToMany, kMapGroup };

struct InputChange {
  InputKey key;
  bool deleted = false;
};

/// A run at work. It holds the output catalog's commit from start to finish.
class Pass {
 public:
  Pass(Run& run, Pattern pattern);

  [[nodiscard]] const Run& run() const noexcept { return run_; }
  [[nodiscard]] bool full() const noexcept { return result_.full; }

  /// In key order. To a full run, every input is new.
  [[nodiscard]] std::vector<InputChange> changes() const;
  [[nodiscard]] std::vector<InputKey> all_inputs() const;
  /// What a full run deletes unless it writes it; nothing for another run.
  [[nodiscard]] std::vector<OutputKey> stale_outputs() const;

  /// Throws unless the key is in one of the job's output layers.
  void check_output(const OutputKey& key, const InputKey& from) const;

  /// work_in_order(), with the job's threads and reports of progress.
  void for_each(std::size_t count, const std::function<Sequel(std::size_t)>& work) const;

  /// These are for a Sequel.
  void count_read(std::size_t inputs) noexcept { result_.inputs_read += inputs; }
  void write(const OutputKey& key, const Payload& payload);

  /// MapGroup's layers: each input's outputs, and each output's inputs.
  [[nodiscard]] std::string outputs_layer() const { return "weir.jobs/" + run_.name + "/outputs"; }
  [[nodiscard]] std::string inputs_layer() const { return "weir.jobs/" + run_.name + "/inputs"; }

  /// `keep_books` is called only if there is to be a version.
  JobResult finish(const std::function<void(Commit&)>& keep_books = {});

 private:
  /// One layer in one role, as this run and the previous one see it.
  struct Feed {
    InputKey key;  ///< Without a partition.
    CatalogVersion now;
    std::optional<CatalogVersion> then;
  };

  [[nodiscard]] std::optional<CatalogVersion> last_output() const;
  void add_feeds(const Run::Input& input);
  [[nodiscard]] bool moved() const;

  Run& run_;
  Commit commit_;
  std::vector<Feed> feeds_;  ///< In key order.
  RunRecord record_;
  JobResult result_;
};

}  // namespace weir::compilation
