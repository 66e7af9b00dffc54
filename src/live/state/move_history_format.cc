#include "live/state/move_history_format.h"

#include <algorithm>

#include "live/state/state_format.h"

namespace platoon {
namespace {

constexpr int kMovesVersion = 1;

bool has_texts(const nlohmann::json& record, std::initializer_list<const char*> keys) {
  return record.is_object() && std::ranges::all_of(keys, [&](const char* key) {
           return record.contains(key) && record[key].is_string();
         });
}

std::optional<MoveHistory::Seat> seat_in(nlohmann::json& record) {
  if (!has_texts(record, {"job", "pod", "node", "queue"})) return std::nullopt;
  const std::optional<Time> until = stored_time(record["until"]);
  if (!until || !record["requests"].is_object()) return std::nullopt;
  MoveHistory::Seat seat{record["job"], record["pod"], record["node"], record["queue"], {}, *until};
  for (const auto& request : record["requests"].items()) {
    if (!request.value().is_number_unsigned() || request.value().get<int64_t>() < 0)
      return std::nullopt;
    seat.requests.push_back({request.key(), request.value().get<int64_t>()});
  }
  return seat.job.find('/') == std::string::npos ? std::nullopt : std::optional(std::move(seat));
}

}  // namespace

std::string write_move_history(const MoveHistory& history) {
  nlohmann::json all = {{"version", kMovesVersion},
                        {"moves", nlohmann::json::array()},
                        {"seats", nlohmann::json::array()}};
  size_t bytes = state_text(all).size();
  const auto add = [&](const char* list, nlohmann::json record) {
    bytes += state_text(record).size() + 1;
    if (bytes <= kMostStateBytes) all[list].push_back(std::move(record));
  };
  for (const MoveHistory::Seat& seat : history.seats) {
    nlohmann::json requests = nlohmann::json::object();
    for (const Resource& request : seat.requests) requests[request.name] = request.amount;
    add("seats", {{"job", seat.job},
                  {"pod", seat.pod},
                  {"node", seat.node},
                  {"queue", seat.queue},
                  {"requests", requests},
                  {"until", unix_seconds(seat.until)}});
  }
  for (auto move = history.moves.rbegin(); move != history.moves.rend(); ++move)
    add("moves", {{"job", move->job}, {"at", unix_seconds(move->at)}});
  return state_text(all);
}

Result<MoveHistory> read_move_history(std::string_view text) {
  Result<nlohmann::json> all = read_state(text, kMovesVersion);
  if (!all) return fail(all.error());
  nlohmann::json& moves = (*all)["moves"];
  nlohmann::json& seats = (*all)["seats"];
  if (!moves.is_array() || !seats.is_array()) return fail("it has no lists of moves and seats");
  MoveHistory history;
  for (nlohmann::json& record : moves) {
    const std::optional<Time> at =
        has_texts(record, {"job"}) ? stored_time(record["at"]) : std::nullopt;
    if (!at) return fail(fmt::format("the move number {} is damaged", history.moves.size() + 1));
    history.moves.push_back({record["job"], *at});
  }
  std::ranges::stable_sort(history.moves, {}, &MoveHistory::Move::at);
  for (nlohmann::json& record : seats) {
    std::optional<MoveHistory::Seat> seat = seat_in(record);
    if (!seat) return fail(fmt::format("the seat number {} is damaged", history.seats.size() + 1));
    history.seats.push_back(*std::move(seat));
  }
  return history;
}

}  // namespace platoon
