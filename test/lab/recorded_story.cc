#include "lab/recorded_story.h"

#include <algorithm>
#include <stdexcept>

#include "codec/fill.h"
#include "codec/timestamp.h"
#include "proto/meta.pb.h"
#include "record/object_json.h"

namespace platoon::test {

StoryLine story_line(int minute, const std::string& yaml, bool is_deletion) {
  const Result<std::vector<DocValue>> documents = parse_documents(yaml, yaml);
  if (!documents) throw std::runtime_error(documents.error().message);
  const DocValue& document = documents->at(0);
  for (const ObjectKind& kind : recorded_kinds()) {
    if (kind.kind != document.text_of("kind") ||
        !document.text_of("apiVersion").starts_with(kind.group))
      continue;
    std::shared_ptr<google::protobuf::Message> object(kind.prototype->New());
    for (const FieldProblem& problem : fill_message(document, *object))
      throw std::runtime_error(problem.text + " in " + yaml);
    trim_object(*object);
    return {minute, &kind, std::move(object), is_deletion};
  }
  throw std::runtime_error("no recorded kind: " + yaml);
}

std::string recording_of(Story story, const RecordOptions& options) {
  std::vector<Collection> collections;
  for (const ObjectKind& kind : recorded_kinds())
    collections.push_back({&kind, std::string(kind.versions[0])});
  const Time start = parse_timestamp("2025-03-01T12:00:00Z").value_or(Time());
  const auto change_of = [&](const StoryLine& line) {
    const api::ObjectMeta& metadata = metadata_of(*line.object);
    RecordedChange change{&collections[line.kind - recorded_kinds().data()],
                          metadata.ns() + '/' + metadata.name(), nullptr, line.is_deletion,
                          start + std::chrono::minutes(line.minute)};
    change.object.reset(line.object->New());
    change.object->CopyFrom(*line.object);
    return change;
  };
  std::string text;
  const RecordSink sink{[&](const std::string& line) {
    text += line + '\n';
    return Result<void>();
  }};
  RecordingWriter writer(options, sink);
  std::ranges::stable_sort(story, {}, &StoryLine::minute);
  std::map<RecordedChange::Slot, RecordedChange> snapshot;
  auto line = story.begin();
  for (; line != story.end() && line->minute == 0; ++line) {
    RecordedChange change = change_of(*line);
    snapshot[change.slot()] = std::move(change);
  }
  bool is_written = writer.write_snapshot(std::move(snapshot), start).has_value();
  for (; line != story.end(); ++line)
    is_written = is_written && writer.write_event(change_of(*line));
  if (!is_written || !writer.write_end(start + std::chrono::hours(2)))
    throw std::runtime_error("the story cannot be written");
  return text;
}

}  // namespace platoon::test
