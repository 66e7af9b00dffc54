#include "console/page_files.h"

#include "console/page_texts.h"

namespace platoon::console {

std::optional<serve::Response> page_file(std::string_view path) {
  for (const std::string_view view : {"/", "/map", "/jobs", "/job", "/queues", "/what-if"}) {
    if (path == view) path = "/index.html";
  }
  for (const auto& [name, text] : kPageTexts) {
    if (name != path) continue;
    const std::string type = path.ends_with(".html")  ? "text/html"
                             : path.ends_with(".css") ? "text/css"
                             : path.ends_with(".svg") ? "image/svg+xml"
                                                      : "text/javascript";
    return serve::Response{200, std::string(text), type + "; charset=utf-8"};
  }
  return std::nullopt;
}

}  // namespace platoon::console
