#include "record/recording_writer.h"

#include <fmt/core.h>

#include "record/object_json.h"
#include "snapshot/recording_format.h"

namespace platoon {
namespace {

std::unique_ptr<google::protobuf::Message> copy_of(const google::protobuf::Message& object) {
  std::unique_ptr<google::protobuf::Message> copy(object.New());
  copy->CopyFrom(object);
  return copy;
}

}  // namespace

RecordingWriter::RecordingWriter(const RecordOptions& options, const RecordSink& sink)
    : sink_(sink) {
  if (options.anonymize) anonymizer_.emplace(options.kept_names);
}

Result<void> RecordingWriter::write_snapshot(
    std::map<RecordedChange::Slot, RecordedChange>&& objects, Time time) {
  if (anonymizer_) {
    for (auto& [slot, change] : objects) answers_.learn(*change.object);
    for (auto& [slot, change] : objects) {
      give_answers(change);
      anonymizer_->study(*change.object);
    }
  }
  Result<void> written = mark(recording::kStart, time,
                              fmt::format(R"(,"version":{},"anonymized":{})", recording::kVersion,
                                          anonymizer_.has_value()));
  for (auto& [slot, change] : objects) {
    if (written) written = sink_.write(line_of(change));
  }
  counts_.objects = std::ssize(objects);
  return written.and_then([&] { return mark(recording::kEvents, last_); });
}

Result<void> RecordingWriter::write_event(RecordedChange change) {
  open_.erase(change.slot());
  if (anonymizer_ && !change.is_deletion) {
    // The answers come first, so that no reader sees the question without them.
    if (answers_.learn(*change.object)) {
      if (Result<void> written = write_new_answers(change.time); !written) return written;
    }
    give_answers(change);
  }
  return write_change(change);
}

Result<void> RecordingWriter::write_end(Time time) { return mark(recording::kEnd, time); }

void RecordingWriter::give_answers(RecordedChange& change) {
  if (!Answers::takes_answers(*change.object)) return;
  OpenObject& open = open_[change.slot()];
  answers_.add_to(*change.object, open.answered);
  open.object = copy_of(*change.object);
}

Result<void> RecordingWriter::write_new_answers(Time time) {
  for (auto& [slot, open] : open_) {
    if (!answers_.add_to(*open.object, open.answered)) continue;
    RecordedChange change{slot.first, slot.second, copy_of(*open.object), false, time};
    if (Result<void> written = write_change(change); !written) return written;
  }
  return {};
}

Result<void> RecordingWriter::write_change(RecordedChange& change) {
  const std::string line = line_of(change);
  if (line.empty()) return {};
  ++counts_.events;
  return mark(change.is_deletion ? recording::kDeleted : recording::kChanged, change.time,
              R"(,"object":)" + line);
}

// Empty if nothing that is recorded has changed.
std::string RecordingWriter::line_of(RecordedChange& change) {
  if (anonymizer_) anonymizer_->apply(*change.object);
  const ObjectKind& kind = *change.collection->kind;
  std::string line =
      object_json(*change.object, kind.api_version(change.collection->version), kind.kind);
  if (change.is_deletion) return hashes_.erase(change.slot()) > 0 ? line : "";
  const size_t hash = std::hash<std::string>()(line);
  return std::exchange(hashes_[change.slot()], hash) == hash ? "" : line;
}

Result<void> RecordingWriter::mark(std::string_view type, Time time, std::string_view rest) {
  // The clock may be set back.
  last_ = std::max(last_, time);
  return sink_.write(fmt::format(R"({{"{}":"{}","time":"{}"{}}})", recording::kMark, type,
                                 timestamp_text(last_), rest));
}

}  // namespace platoon
