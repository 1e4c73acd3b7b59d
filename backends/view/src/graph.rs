//! A small LTS as a graph, in rows by the distance from the initial state.

use std::collections::BTreeMap;

use pahub_lts::Lts;

use crate::svg::{ACCENT, ALARM, CHARACTER, FAINT, INK, Point, Svg};

/// A larger LTS gets an overview.
pub const MOST_DRAWN: usize = 80;
const LONGEST_LABEL: usize = 22;
const RADIUS: f32 = 14.0;
const CELL: Point = (190.0, 104.0);

/// The reachable states by their depth. Breadth-first order keeps children under their parents.
pub(crate) fn levels(lts: &Lts) -> Vec<Vec<u32>> {
    let mut is_seen = vec![false; lts.state_count()];
    is_seen[lts.initial() as usize] = true;
    let next = |level: &Vec<u32>| {
        let targets = level.iter().flat_map(|&state| lts.outgoing(state)).map(|edge| edge.target);
        let new: Vec<u32> =
            targets.filter(|&target| !std::mem::replace(&mut is_seen[target as usize], true)).collect();
        (!new.is_empty()).then_some(new)
    };
    std::iter::successors(Some(vec![lts.initial()]), next).collect()
}

fn towards(from: Point, to: Point, distance: f32) -> Point {
    let length = (to.0 - from.0).hypot(to.1 - from.1);
    (from.0 + (to.0 - from.0) * distance / length, from.1 + (to.1 - from.1) * distance / length)
}

pub fn graph_svg(lts: &Lts) -> String {
    let levels = levels(lts);
    let widest = levels.iter().map(Vec::len).max().unwrap_or(1) as f32;
    let size = (CELL.0 * (widest + 1.5), CELL.1 * levels.len() as f32 + 10.0);
    let mut places = BTreeMap::new();
    for (depth, level) in levels.iter().enumerate() {
        let x = |index: usize| size.0 / 2.0 + CELL.0 * (index as f32 - (level.len() - 1) as f32 / 2.0);
        places.extend(
            level
                .iter()
                .enumerate()
                .map(|(index, &state)| (state, (x(index), CELL.1 * (depth as f32 + 0.6)))),
        );
    }
    let mut edges = BTreeMap::<(u32, u32), Vec<&str>>::new();
    for (source, label, target) in lts.transitions().filter(|transition| places.contains_key(&transition.0)) {
        edges.entry((source, target)).or_default().push(lts.labels()[label as usize].text());
    }
    let mut svg = Svg::default();
    let mut texts = Svg(r#"<g stroke="white" stroke-width="3" paint-order="stroke">"#.to_owned());
    // The middles and half widths of states and labels, which later labels try to avoid.
    let mut taken: Vec<(Point, f32)> = places.values().map(|&place| (place, RADIUS)).collect();
    for (&(source, target), labels) in &edges {
        let (from, to): (Point, Point) = (places[&source], places[&target]);
        let (start, control, end) = match source == target {
            true => (
                (from.0 + 6.0, from.1 - 13.0),
                (from.0 + 62.0, from.1 - 46.0),
                (from.0 + RADIUS, from.1 - 2.0),
            ),
            false => {
                // Edges that go back or sideways bend, so that they miss the states between their ends.
                let bend = if to.1 > from.1 && !edges.contains_key(&(target, source)) { 0.0 } else { 0.28 };
                let across = ((to.1 - from.1) * bend).clamp(-CELL.0, CELL.0);
                let along = ((to.0 - from.0) * bend).clamp(-80.0, 80.0);
                let control = ((from.0 + to.0) / 2.0 - across, (from.1 + to.1) / 2.0 + along);
                (towards(from, control, RADIUS), control, towards(to, control, RADIUS))
            }
        };
        svg.curve(start, control, end, FAINT);
        svg.arrowhead(control, end, FAINT);
        let text = labels.join(", ");
        let half = text.chars().count().min(LONGEST_LABEL) as f32 * CHARACTER / 2.0;
        let along = |share: f32| {
            let blend = |start: f32, control: f32, end: f32| {
                (1.0 - share) * ((1.0 - share) * start + 2.0 * share * control) + share * share * end
            };
            (
                blend(start.0, control.0, end.0) + if source == target { half } else { 0.0 },
                blend(start.1, control.1, end.1),
            )
        };
        let overlaps = |place: &Point| {
            taken
                .iter()
                .filter(|(other, reach)| {
                    (other.0 - place.0).abs() < half + reach && (other.1 - place.1).abs() < 17.0
                })
                .count()
        };
        let place = [0.5, 0.4, 0.6, 0.3, 0.7, 0.2, 0.8]
            .map(along)
            .into_iter()
            .min_by_key(overlaps)
            .unwrap_or(control);
        taken.push((place, half));
        texts.text((place.0, place.1 + 4.0), "middle", ACCENT, &text, LONGEST_LABEL);
    }
    for (&state, &place) in &places {
        let (fill, colour) = match () {
            () if lts.outgoing(state).is_empty() => ("#fee2e2", ALARM),
            () if state == lts.initial() => ("#bbf7d0", INK),
            () => ("white", INK),
        };
        svg.circle(place, RADIUS, fill, colour);
        svg.text((place.0, place.1 + 4.0), "middle", colour, &state.to_string(), 10);
    }
    Svg(svg.0 + &texts.0 + "</g>").into_file(size)
}
