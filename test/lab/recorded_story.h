#pragma once

#include <memory>
#include <string>
#include <vector>

#include "record/recording_writer.h"

namespace platoon::test {

// An object as a watch would bring it. Minute 0 is the snapshot.
struct StoryLine {
  int minute = 0;
  const ObjectKind* kind = nullptr;
  std::shared_ptr<const google::protobuf::Message> object;
  bool is_deletion = false;
};
using Story = std::vector<StoryLine>;

// The object is trimmed. Throws if it cannot be read.
StoryLine story_line(int minute, const std::string& yaml, bool is_deletion = false);

// The recording of the story.
std::string recording_of(Story story, const RecordOptions& options);

// A small cluster with jobs of every sort that come, run and go. Its names differ in case and
// script, and are parts of each other.
Story random_story(uint64_t seed);

}  // namespace platoon::test
