//! Who holds which channel: the processes on the left, the channels on the right, and a line for each that is held.

use std::collections::BTreeSet;

use crate::svg::{ACCENT, FAINT, INK, Svg};

const ROW: f32 = 24.0;
const LEFT: f32 = 140.0;
const RIGHT: f32 = 270.0;

/// Links that `before` lacks stand out.
pub(crate) fn draw(holders: &[(String, Vec<String>)], before: Option<&[(String, Vec<String>)]>) -> String {
    let channels: Vec<&String> =
        holders.iter().flat_map(|(_, held)| held).collect::<BTreeSet<_>>().into_iter().collect();
    let mut svg = Svg::default();
    let height = ROW * holders.len().max(channels.len()) as f32;
    let y = |index: usize, count: usize| height * (index as f32 + 0.5) / count as f32;
    for (index, (process, held)) in holders.iter().enumerate() {
        let own = (LEFT, y(index, holders.len()));
        for (place, channel) in channels.iter().enumerate().filter(|(_, channel)| held.contains(channel)) {
            let is_new = before
                .is_some_and(|before| before.get(index).is_none_or(|(_, held)| !held.contains(channel)));
            svg.line(own, (RIGHT, y(place, channels.len())), if is_new { ACCENT } else { FAINT });
        }
        svg.circle(own, 4.0, INK, INK);
        svg.text((LEFT - 10.0, own.1 + 4.0), "end", INK, process, 17);
    }
    for (place, channel) in channels.iter().enumerate() {
        svg.circle((RIGHT, y(place, channels.len())), 4.0, "white", INK);
        svg.text((RIGHT + 10.0, y(place, channels.len()) + 4.0), "start", INK, channel, 17);
    }
    svg.finish((RIGHT + LEFT, height))
}
