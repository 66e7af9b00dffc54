#include "snapshot/snapshot_reader.h"

#include <absl/strings/ascii.h>
#include <absl/strings/match.h>

#include <algorithm>
#include <filesystem>

#include <fmt/core.h>

#include "codec/convert.h"
#include "codec/fill.h"
#include "codec/kinds.h"
#include "proto/storage.pb.h"
#include "snapshot/budget_status.h"
#include "snapshot/old_versions.h"
#include "snapshot/recording_format.h"

namespace platoon {
namespace {

namespace fs = std::filesystem;

// The API server refuses such a kind. Skipping it would silently drop what the user meant.
std::optional<std::string> misspelling_in(std::string_view kind) {
  if (!std::ranges::all_of(kind, [](char c) { return absl::ascii_isalnum(c) || c == '-'; }))
    return quote_text(kind) + " is not the name of a kind";
  std::vector<std::string_view> known = {"List",     "Pod",        "PodList",       "Node",
                                         "NodeList", "LimitRange", "ResourceQuota", "RuntimeClass"};
  for (const ObjectKind& other : object_kinds()) known.push_back(other.kind);
  for (const Operator& other : operators()) known.push_back(other.name.kind);
  for (const std::string_view other : known) {
    if (kind != other && absl::EqualsIgnoreCase(std::string(kind), std::string(other)))
      return fmt::format("{} is not a kind; did you mean {}?", quote_text(kind), other);
  }
  return std::nullopt;
}

bool is_manifest(fs::path path) {
  if (path.extension() == ".gz") path = path.stem();
  std::string extension = path.extension();
  std::ranges::transform(extension, extension.begin(), [](uint8_t c) { return std::tolower(c); });
  return extension == ".yaml" || extension == ".yml" || extension == ".json" ||
         extension == ".jsonl";
}

Result<std::vector<std::string>> files_in(const std::string& path) {
  std::error_code error;
  if (path == "-" || !fs::is_directory(path, error)) return std::vector{path};
  std::vector<std::string> files;
  for (fs::recursive_directory_iterator entry(path, error), end; !error && entry != end;
       entry.increment(error)) {
    if (entry->path().filename().string().starts_with('.')) {
      entry.disable_recursion_pending();
    } else if (is_manifest(entry->path()) && !entry->is_directory(error)) {
      files.push_back(entry->path());
    }
  }
  if (error) return fail(fmt::format("{}: {}", input_name(path), error.message()));
  if (files.empty())
    return fail(input_name(path) + ": the folder holds no .yaml, .yml or .json file");
  std::ranges::sort(files);
  return files;
}

class Reader {
 public:
  explicit Reader(Events events) : events_(events) {}
  Reader(SnapshotFiles files, std::string ns)
      : events_(Events::kSkip), files_(std::move(files)), ns_(std::move(ns)) {}

  Result<void> read_file(const std::string& path) {
    // It is opened only once, since it may be a pipe.
    Result<ByteSource> source = ByteSource::open(path);
    if (!source) return fail(fmt::format("{}: {}", input_name(path), source.error().message));
    return read_source(*source, input_name(path));
  }

  Result<void> read_text(std::string_view text, const std::string& name) {
    uid_prefix_ = name + '-';
    ByteSource source(text);
    return read_source(source, name);
  }

  Result<void> read_source(ByteSource& source, const std::string& name) {
    name_ = name;
    const auto document = [&](const DocValue& value) { return read_document(value); };
    const auto item = [&](const DocValue& value, const DocValue& list) {
      return read_object(value, &list);
    };
    return finish(starts_as_recording(source) ? stream_recording(source, name_, document)
                                              : stream_documents(source, name_, {document, item}));
  }

  Result<void> read_lines(const std::vector<std::string>& lines, const std::string& name) {
    name_ = name;
    for (const std::string& line : lines) {
      Result<void> read = parse_json_object(line, name).and_then([&](const DocValue& value) {
        return read_document(value);
      });
      if (!read) return read;
    }
    return finish({});
  }

  bool has_read_anything() const { return has_read_anything_; }
  SnapshotFiles take() { return std::move(files_); }

 private:
  // How far a recording has been read.
  enum class Part { kNone, kSnapshot, kEvents, kEnded };

  tl::unexpected<Error> refuse(const DocValue& at, std::string_view cause) const {
    return fail(fmt::format("{}: {}", place_in(name_, at), cause));
  }

  Result<void> read_document(const DocValue& document) {
    const std::string_view mark = document.text_of(recording::kMark);
    if (mark.empty() || document.find("kind") != nullptr) return read_object(document, nullptr);
    has_read_anything_ = true;
    if (mark == recording::kStart) {
      if (Result<void> known = check_recording_version(document, name_); !known) return known;
    } else if (part_ == Part::kNone) {
      return refuse(document, "the recording lacks its first line");
    }
    const std::optional<Time> time = parse_timestamp(document.text_of("time"));
    if (!time) return refuse(document, "time: expected a time such as 2025-03-01T12:00:00Z");
    files_.end = std::max(files_.end, *time);
    if (mark == recording::kStart) {
      part_ = Part::kSnapshot;
      files_.latest = std::max(files_.latest, *time);
    } else if (mark == recording::kEvents || mark == recording::kEnd) {
      part_ = mark == recording::kEnd ? Part::kEnded : Part::kEvents;
    } else if (mark != recording::kChanged && mark != recording::kDeleted) {
      return refuse(document, "a recording has no line of the type " + quote_text(mark));
    } else if (events_ == Events::kKeep) {
      Result<std::optional<Event>> event = read_recorded_event(document, name_);
      if (!event) return fail(event.error());
      if (*event) files_.events.push_back({*time, **std::move(event)});
    }
    return {};
  }

  Result<void> finish(Result<void> read) {
    const Part part = std::exchange(part_, Part::kNone);
    if (part == Part::kSnapshot) {
      files_.warnings.push_back(
          name_ + ": the recording is cut short within its snapshot, so objects are missing");
    } else if (part == Part::kEvents) {
      files_.warnings.push_back(name_ +
                                ": the recording is cut short; it is read to its last whole event");
    }
    return read;
  }

  Result<void> read_items(const DocValue& items, const DocValue* list) {
    if (!items.is_list()) return refuse(items, "items: expected a list, found " + items.describe());
    for (const DocValue& item : items.children) {
      if (item.is_null()) continue;
      if (Result<void> read = read_object(item, list); !read) return read;
    }
    return {};
  }

  Result<void> read_object(const DocValue& object, const DocValue* list) {
    has_read_anything_ = true;
    if (object.is_list() && list == nullptr) return read_items(object, &object);
    if (!object.is_map())
      return refuse(object, "expected a Kubernetes object, found " + object.describe());
    std::string_view kind = object.text_of("kind");
    std::string_view version = object.text_of("apiVersion");
    if (kind.empty() && list != nullptr && list->text_of("kind").ends_with("List")) {
      kind = list->text_of("kind");
      kind.remove_suffix(4);
      version = list->text_of("apiVersion");
    }
    const DocValue* items = object.find("items");
    if (kind.empty()) {
      return refuse(object, fmt::format("the {} has no kind; the file may be truncated",
                                        items != nullptr ? "list" : "object"));
    }
    if (kind.ends_with("List"))
      return items == nullptr || items->is_null() ? Result<void>() : read_items(*items, &object);
    if (items != nullptr && std::string_view("List").starts_with(kind)) {
      return refuse(*object.find("kind"), "the kind is cut short; the file is truncated");
    }
    const size_t slash = version.find('/');
    const KindName name = {kind, slash == std::string_view::npos ? "" : version.substr(0, slash)};
    version_ = version.substr(slash + 1);
    if (is_too_old(name, version_)) {
      warn(object, fmt::format("this {} is skipped, since {} is too old to convert",
                               printable(kind), printable(version)));
      return {};
    }
    const std::optional<DocValue> converted = in_current_form(object, name, version_);
    return read_kind(converted ? *converted : object, kind, current_group(name));
  }

  Result<void> read_kind(const DocValue& object, std::string_view kind, std::string_view group) {
    const auto is = [&](std::string_view wanted, std::string_view in_group = "") {
      return kind == wanted && (group == in_group || group.empty());
    };
    kind_ = kind;
    if (is("Pod")) return read<api::Pod>(object);
    if (is("Node")) return read<api::Node>(object);
    const ObjectKind* known = find_kind(kind, group);
    if (Result<void> read_well = known == nullptr ? Result<void>() : read(object, *known);
        !read_well)
      return read_well;
    // A recording holds the pods that there were, and no templates.
    const bool is_recorded = part_ == Part::kSnapshot;
    if (const Operator* maker = find_operator({kind, group}))
      return is_recorded ? Result<void>() : read(object, *maker);
    if (is("PriorityClass", "scheduling.k8s.io")) return read<api::PriorityClass>(object);
    if (is("RuntimeClass", "node.k8s.io")) return read<api::RuntimeClass>(object);
    if (is("LimitRange")) return read<api::LimitRange>(object);
    if (is("ResourceQuota")) return read<api::ResourceQuota>(object);

    if (known != nullptr) return {};
    if (const std::optional<std::string> cause = misspelling_in(kind))
      return refuse(object, "kind: " + *cause);
    if (const auto omission = files_.omissions.in_object(object, kind, group))
      warn(object, *omission);
    return {};
  }

  template <class Message>
  Result<void> read(const DocValue& object) {
    Message message;
    return fill(object, message).and_then([&] { return keep(object, std::move(message)); });
  }

  Result<void> read(const DocValue& object, const ObjectKind& kind) {
    const std::unique_ptr<google::protobuf::Message> message(kind.prototype->New());
    if (Result<void> filled = fill(object, *message); !filled) return filled;
    ObjectChange change = kind.read(*message);
    if (change.is<Claim>() && is_new_) {
      files_.new_claims[key_] =
          static_cast<api::PersistentVolumeClaim&>(*message).spec().has_storage_class_name();
    }
    if (const auto* budget = dynamic_cast<const api::PodDisruptionBudget*>(message.get())) {
      if (const Result<void> valid = validate(budget->spec()); !valid)
        return refuse(object, what_ + ": " + valid.error().message);
      files_.new_budgets.erase(key_);
      if (lacks_status(*budget, is_new_)) files_.new_budgets[key_] = *budget;
    }
    return put(object, files_.objects, fmt::format("{}/{}", change.kind, change.key), change);
  }

  Result<void> read(const DocValue& object, const Operator& maker) {
    std::unique_ptr<google::protobuf::Message> message(maker.prototype->New());
    if (Result<void> filled = fill(object, *message); !filled) return filled;
    if (const Result<void> valid = validate_workload(*message); !valid)
      return refuse(object, what_ + ": " + valid.error().message);
    const api::ObjectMeta& metadata = metadata_of(*message);
    const std::string slot = workload_slot(maker.name, metadata.ns(), metadata.name());
    ReadWorkload workload{&maker, place_in(name_, object) + ": " + what_, version_,
                          std::move(message)};
    // The table of kinds has warned of a second copy already.
    if (find_kind(maker.name.kind, maker.name.group) == nullptr)
      return put(object, files_.workloads, slot, std::move(workload));
    files_.workloads.put(slot, std::move(workload));
    return {};
  }

  Result<void> fill(const DocValue& object, google::protobuf::Message& message) {
    const std::vector<FieldProblem> problems = fill_message(object, message);
    api::ObjectMeta& metadata = metadata_of(message);
    ++count_;
    if (metadata.name().empty() && !metadata.generate_name().empty()) {
      metadata.set_name(metadata.generate_name() + std::to_string(count_));
    }
    what_ =
        kind_ + (metadata.name().empty() ? "" : ' ' + printable(shortened(metadata.name(), 260)));
    if (!problems.empty()) return refuse(*problems[0].value, what_ + ": " + problems[0].text);
    if (metadata.name().empty()) return refuse(object, what_ + ": metadata.name is missing");

    is_new_ = metadata.uid().empty() && !metadata.has_creation_timestamp();
    if (metadata.ns().empty()) metadata.set_ns(ns_);
    key_ = metadata.ns() + '/' + metadata.name();
    if (metadata.uid().empty())
      metadata.set_uid(fmt::format("{}{}-{}", uid_prefix_, kind_, count_));
    if (metadata.has_creation_timestamp()) {
      files_.latest = std::max(files_.latest, to_model(metadata.creation_timestamp()));
    } else {
      const auto first = std::chrono::floor<std::chrono::seconds>(SnapshotFiles::kNewObjects);
      metadata.mutable_creation_timestamp()->set_seconds(first.time_since_epoch().count() + count_);
    }
    return {};
  }

  Result<void> keep(const DocValue& object, const api::Node& message) {
    Decoded<Node> node = to_model(message);
    for (const std::string& warning : node.warnings) warn(object, warning);
    if (amount_of(node.value.allocatable, kPods) == 0) {
      warn(object, what_ + " has no status.allocatable.pods, so it takes no pod");
    }
    return put(object, files_.nodes, message.metadata().name(), std::move(node.value));
  }

  Result<void> keep(const DocValue& object, api::Pod&& message) {
    const bool is_pending = message.spec().node_name().empty();
    if (const Result<void> valid = validate(message.spec()); !valid) {
      return refuse(object, what_ + ": " + valid.error().message);
    }
    // The API server sets the priority of every pod that it stores.
    if (is_pending && (is_new_ || !message.spec().has_priority())) {
      for (const std::string& omission : files_.omissions.in_marks(message.metadata()))
        warn(object, what_ + ": " + omission);
      return put(object, files_.pods, key_, std::make_unique<api::Pod>(std::move(message)));
    }
    apply_plain_defaults(message);
    if (files_.pods.find(key_) == nullptr) files_.quotas.count_stored(message);
    Pod pod = to_model(message).value;
    files_.latest = std::max(files_.latest, pod.started);
    if (!message.spec().has_priority()) {
      // The class may come later in the files.
      if (!message.spec().priority_class_name().empty())
        return put(object, files_.pods, key_, std::make_unique<api::Pod>(std::move(message)));
      if (is_new_) files_.classless_pods.push_back(key_);
    }
    return put(object, files_.pods, key_, std::move(pod));
  }

  Result<void> keep(const DocValue& /*object*/, const api::PriorityClass& message) {
    files_.admission.priority_classes[message.metadata().name()] = message;
    return {};
  }
  Result<void> keep(const DocValue& /*object*/, const api::RuntimeClass& message) {
    files_.admission.runtime_classes[message.metadata().name()] = message;
    return {};
  }
  Result<void> keep(const DocValue& /*object*/, const api::LimitRange& message) {
    files_.admission.limit_ranges[message.metadata().ns()][message.metadata().name()] = message;
    return {};
  }
  Result<void> keep(const DocValue& /*object*/, const api::ResourceQuota& message) {
    files_.quotas.add(message);
    return {};
  }

  template <class T, class Value>
  Result<void> put(const DocValue& object, Named<T>& all, const std::string& name, Value value) {
    if (!all.put(name, std::move(value)))
      warn(object, what_ + " was read before; this copy replaces it");
    return {};
  }

  void warn(const DocValue& at, std::string_view text) {
    files_.warnings.push_back(fmt::format("{}: {}", place_in(name_, at), text));
  }

  Events events_;
  Part part_ = Part::kNone;
  SnapshotFiles files_;
  std::string ns_ = "default";
  std::string uid_prefix_;  // Keeps made-up uids apart from those of an earlier reader.
  bool has_read_anything_ = false;
  int64_t count_ = 0;
  std::string name_;

  // Of the object being read.
  std::string kind_;
  std::string version_;
  std::string what_;
  std::string key_;
  bool is_new_ = false;
};

}  // namespace

Result<SnapshotFiles> read_snapshot_files(const std::vector<std::string>& paths, Events events) {
  Reader reader(events);
  for (const std::string& path : paths) {
    const Result<std::vector<std::string>> files = files_in(path);
    if (!files) return fail(files.error());
    for (const std::string& file : *files) {
      if (const Result<void> read = reader.read_file(file); !read) return fail(read.error());
    }
  }
  if (!reader.has_read_anything()) {
    return fail(input_name(paths.empty() ? "" : paths.front()) + ": the file is empty");
  }
  return reader.take();
}

Result<SnapshotFiles> read_snapshot_text(std::string_view text, const std::string& name,
                                         SnapshotFiles files, const std::string& ns) {
  Reader reader(std::move(files), ns);
  return reader.read_text(text, name).map([&] { return reader.take(); });
}

Result<SnapshotFiles> read_snapshot_lines(const std::vector<std::string>& lines,
                                          const std::string& name) {
  Reader reader(Events::kSkip);
  return reader.read_lines(lines, name).map([&] { return reader.take(); });
}

}  // namespace platoon
