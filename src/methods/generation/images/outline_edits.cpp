#include "methods/generation/images/outline_edits.hpp"

namespace deepassay::generation {
namespace {

bool move_point(Drawing& drawing, bool moves_control, double scale, Random& random) {
  std::vector<Vertex*> points;
  for (Outline& outline : drawing) {
    if (!moves_control) points.push_back(&outline.start);
    for (Segment& segment : outline.segments) {
      if (!moves_control) points.push_back(&segment.end);
      if (moves_control && segment.is_cubic)
        points.insert(points.end(), {&segment.first_control, &segment.second_control});
    }
  }
  if (points.empty()) return false;
  Vertex& point = *points[random.below(points.size())];
  const double step = scale * random.between(0.01, 0.6);
  const std::array directions{Vertex(1, 0), Vertex(-1, 0), Vertex(0, 1), Vertex(0, -1)};
  point += step * directions[random.below(directions.size())];
  return true;
}

Vertex somewhere_between(const Vertex& one, const Vertex& other, Random& random) {
  const double x = random.between(one.real(), other.real());
  return {x, random.between(one.imag(), other.imag())};
}

bool change_segments(Drawing& drawing, bool inserts, Random& random) {
  std::vector<std::pair<std::vector<Segment>*, std::size_t>> cubics;
  for (Outline& outline : drawing) {
    for (std::size_t i = 0; i < outline.segments.size(); ++i) {
      if (outline.segments[i].is_cubic) cubics.emplace_back(&outline.segments, i);
    }
  }
  if (cubics.size() < (inserts ? 3U : 4U)) return false;
  const auto [segments, index] = cubics[random.below(cubics.size())];
  const auto place = segments->begin() + static_cast<std::ptrdiff_t>(index);
  if (!inserts) {
    if (segments->size() == 1) return false;
    segments->erase(place);
    return true;
  }
  if (index + 1 == segments->size() || !place[1].is_cubic) return false;
  const Segment old = *place;
  place->end = somewhere_between(old.first_control, old.end, random);
  const Segment added{somewhere_between(old.end, place[1].end, random), true,
                      somewhere_between(old.second_control, old.end, random),
                      somewhere_between(old.end, place[1].first_control, random)};
  segments->insert(place + 1, added);
  return true;
}

}  // namespace

bool edit_drawing(Drawing& drawing, double scale, Random& random) {
  const std::size_t drawn = random.below(4);
  return drawn < 2 ? move_point(drawing, drawn == 1, scale, random)
                   : change_segments(drawing, drawn == 3, random);
}

}  // namespace deepassay::generation
