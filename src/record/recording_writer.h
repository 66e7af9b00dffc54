#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>

#include "record/anonymizer.h"
#include "record/answers.h"
#include "record/collections.h"
#include "record/recorder.h"

namespace platoon {

struct RecordedChange {
  using Slot = std::pair<const Collection*, std::string>;

  const Collection* collection = nullptr;
  std::string key;                                    // "namespace/name".
  std::unique_ptr<google::protobuf::Message> object;  // After trim_object().
  bool is_deletion = false;
  Time time;

  Slot slot() const { return {collection, key}; }
};

// Turns objects and their changes into the lines of a recording. It has no threads or clock.
class RecordingWriter {
 public:
  // `sink` must outlive this, which never flushes it.
  RecordingWriter(const RecordOptions& options, const RecordSink& sink);

  [[nodiscard]] Result<void> write_snapshot(
      std::map<RecordedChange::Slot, RecordedChange>&& objects, Time time);
  // Writes nothing if nothing that is recorded has changed.
  [[nodiscard]] Result<void> write_event(RecordedChange change);
  // No line is earlier than the one before it.
  [[nodiscard]] Result<void> write_end(Time time);

  RecordCounts counts() const { return counts_; }

 private:
  // An object that later ones may add answers to, as it was before its names were hidden.
  struct OpenObject {
    std::unique_ptr<google::protobuf::Message> object;
    size_t answered = 0;
  };

  void give_answers(RecordedChange& change);
  Result<void> write_new_answers(Time time);
  Result<void> write_change(RecordedChange& change);
  std::string line_of(RecordedChange& change);
  Result<void> mark(std::string_view type, Time time, std::string_view rest = "");

  const RecordSink& sink_;
  std::optional<Anonymizer> anonymizer_;
  Answers answers_;
  std::map<RecordedChange::Slot, OpenObject> open_;
  std::map<RecordedChange::Slot, size_t> hashes_;
  RecordCounts counts_;
  Time last_;
};

}  // namespace platoon
