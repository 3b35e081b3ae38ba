#include "checkpoint/contents.hpp"

#include <utility>

namespace psifos::checkpoint {
namespace {

void write_records(Writer& out, const Records& records) {
  out.number(records.size());
  for (const auto& [name, value] : records) {
    out.text(name);
    out.text(value);
  }
}

Records read_records(Reader& in) {
  Records records;
  for (std::size_t left = in.count(); left > 0; --left) {
    std::string name = in.text();
    in.require(records.emplace(std::move(name), in.text()).second, "it holds a record twice");
  }
  return records;
}

}  // namespace

void write_contents(Writer& out, const Contents& contents) {
  out.number(contents.seed);
  write_records(out, contents.marks);
  write_records(out, contents.finished);
  out.text(contents.in_hand);
}

Contents read_contents(Reader& in) {
  return {in.number(), read_records(in), read_records(in), in.text()};
}

Contents parse(std::string_view file, const std::string& name) {
  const auto source = [&](std::span<char> bytes) {
    file.remove_prefix(file.copy(bytes.data(), bytes.size()));
  };
  Reader in(source, file.size(), name);
  Contents contents = read_contents(in);
  in.finish();
  return contents;
}

}  // namespace psifos::checkpoint
