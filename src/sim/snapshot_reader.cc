#include "sim/snapshot_reader.h"

#include <algorithm>
#include <array>
#include <filesystem>
#include <set>

#include <fmt/core.h>

#include "codec/convert.h"
#include "codec/fill.h"
#include "codec/kinds.h"
#include "proto/storage.pb.h"

namespace platoon {
namespace {

namespace fs = std::filesystem;

// Their operators make the pods, so reading only the object would silently simulate nothing.
constexpr std::array<std::string_view, 12> kOtherWorkloads = {
    "JobSet", "LeaderWorkerSet", "MPIJob",   "PyTorchJob",       "RayCluster", "RayJob",
    "TFJob",  "StatefulSet",     "TrainJob", "SparkApplication", "Job",        "CronJob"};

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
  Result<void> read_file(const std::string& path) {
    name_ = input_name(path);
    return stream_documents(
        path,
        {[&](const DocValue& document) { return read_object(document, nullptr); },
         [&](const DocValue& item, const DocValue& list) { return read_object(item, &list); }});
  }

  bool has_read_anything() const { return has_read_anything_; }
  SnapshotFiles take() { return std::move(files_); }

 private:
  tl::unexpected<Error> refuse(const DocValue& at, std::string_view cause) const {
    return fail(fmt::format("{}: {}", place_in(name_, at), cause));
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
    return read_kind(object, kind, slash == std::string_view::npos ? "" : version.substr(0, slash));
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
    if (is("Job", "batch") || is("Deployment", "apps")) return read<api::Workload>(object);
    if (is("PriorityClass", "scheduling.k8s.io")) return read<api::PriorityClass>(object);
    if (is("RuntimeClass", "node.k8s.io")) return read<api::RuntimeClass>(object);
    if (is("LimitRange")) return read<api::LimitRange>(object);
    if (is("ResourceQuota")) return read<api::ResourceQuota>(object);

    if (std::ranges::count(kOtherWorkloads, kind) > 0 && skipped_.emplace(kind).second) {
      warn(object,
           fmt::format("objects of kind {} ({}) are skipped; pods that exist are still read", kind,
                       printable(group)));
    }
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
    return put(object, files_.objects, fmt::format("{}/{}", change.kind, change.key), change);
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
    if (metadata.ns().empty()) metadata.set_ns("default");
    key_ = metadata.ns() + '/' + metadata.name();
    if (metadata.uid().empty()) metadata.set_uid(fmt::format("{}-{}", kind_, count_));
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
      return put(object, files_.pods, key_, std::make_unique<api::Pod>(std::move(message)));
    }
    apply_plain_defaults(message);
    if (files_.pods.find(key_) == nullptr) files_.quotas.count_stored(message);
    return put(object, files_.pods, key_, to_model(message).value);
  }

  Result<void> keep(const DocValue& object, api::Workload&& message) {
    if (const Result<void> valid = validate(message.spec().pod().spec()); !valid) {
      return refuse(object, what_ + ": spec.template." + valid.error().message);
    }
    const api::Workload::Spec& spec = message.spec();
    if (std::min({spec.replicas(), spec.parallelism(), spec.completions()}) < 0) {
      return refuse(object, what_ + ": the number of pods is negative");
    }
    return put(object, files_.workloads, kind_ + '/' + key_,
               ReadWorkload{kind_, place_in(name_, object), std::move(message)});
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

  SnapshotFiles files_;
  std::set<std::string, std::less<>> skipped_;
  bool has_read_anything_ = false;
  int64_t count_ = 0;
  std::string name_;

  // Of the object being read.
  std::string kind_;
  std::string what_;
  std::string key_;
  bool is_new_ = false;
};

}  // namespace

Result<SnapshotFiles> read_snapshot_files(const std::vector<std::string>& paths) {
  Reader reader;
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

}  // namespace platoon
