//! A trace as a message sequence chart.

use crate::svg::{ACCENT, ALARM, CHARACTER, FAINT, INK, Svg};

const MARGIN: f32 = 56.0;
const ROW: f32 = 34.0;
const LONGEST_LABEL: usize = 44;

#[derive(Default)]
pub struct Chart {
    /// The processes.
    pub lanes: Vec<String>,
    pub events: Vec<Event>,
    /// The events from this one on repeat for ever.
    pub cycle_start: Option<usize>,
    /// The steps before the first event, which are left out.
    pub skipped: usize,
}

#[derive(Default)]
pub struct Event {
    pub label: String,
    pub is_internal: bool,
    /// Those that take part. The first sends or leads.
    pub lanes: Vec<usize>,
    /// Files and lines.
    pub places: Vec<(String, u32)>,
    /// Statements, output and changed variables.
    pub notes: Vec<String>,
    /// After the step, each process with the channels that it holds.
    pub holders: Vec<(String, Vec<String>)>,
}

impl Chart {
    fn spacing(&self) -> f32 {
        let longest = self.lanes.iter().map(|lane| lane.chars().count()).max().unwrap_or(0);
        (longest.min(18) as f32 * CHARACTER + 28.0).max(720.0 / self.lanes.len().max(4) as f32)
    }

    fn x(&self, lane: usize) -> f32 {
        MARGIN + self.spacing() * (lane as f32 + 0.5)
    }

    fn width(&self) -> f32 {
        let reach = |event: &Event| {
            let first = event.lanes.iter().min().copied().unwrap_or(0);
            let length = event.label.chars().count();
            self.x(first) + 20.0 + length.min(LONGEST_LABEL) as f32 * CHARACTER
        };
        self.events.iter().map(reach).fold(MARGIN + self.spacing() * self.lanes.len() as f32, f32::max)
    }

    fn draw_heads(&self, svg: &mut Svg) {
        for (lane, name) in self.lanes.iter().enumerate() {
            svg.rectangle(
                (self.x(lane) - self.spacing() / 2.0 + 6.0, 4.0),
                (self.spacing() - 12.0, ROW - 8.0),
                "#e0e7ff",
            );
            svg.text((self.x(lane), 21.0), "middle", INK, name, 18);
        }
    }

    fn draw_event(&self, svg: &mut Svg, index: usize, top: f32) {
        let event = &self.events[index];
        let y = top + ROW - 9.0;
        (0..self.lanes.len())
            .for_each(|lane| svg.line((self.x(lane), top), (self.x(lane), top + ROW), "#d1d5db"));
        svg.text((MARGIN - 12.0, y), "end", FAINT, &(self.skipped + index + 1).to_string(), 9);
        if self.cycle_start.is_some_and(|start| index >= start) {
            svg.rectangle((MARGIN - 7.0, top), (4.0, ROW), ALARM);
        }
        let colour = if event.is_internal { INK } else { ACCENT };
        let leader = event.lanes.first().copied().unwrap_or(0);
        svg.circle((self.x(leader), y), 4.0, colour, colour);
        for &lane in event.lanes.iter().filter(|&&lane| lane != leader) {
            svg.line((self.x(leader), y), (self.x(lane), y), colour);
            svg.arrowhead((self.x(leader), y), (self.x(lane), y), colour);
        }
        let first = event.lanes.iter().min().unwrap_or(&0);
        let last = event.lanes.iter().max();
        let lift = if Some(first) == last || last.is_none() { -4.0 } else { 6.0 };
        svg.text((self.x(*first) + 12.0, y - lift), "start", colour, &event.label, LONGEST_LABEL);
    }

    /// The heads of the lanes, and then each event, as pictures of their own.
    pub(crate) fn rows(&self) -> (String, Vec<String>) {
        let mut heads = Svg::default();
        let size = (self.width(), ROW);
        self.draw_heads(&mut heads);
        let row = |index| {
            let mut svg = Svg::default();
            self.draw_event(&mut svg, index, 0.0);
            svg.finish(size)
        };
        (heads.finish(size), (0..self.events.len()).map(row).collect())
    }

    pub fn svg(&self) -> String {
        let mut svg = Svg::default();
        self.draw_heads(&mut svg);
        (0..self.events.len()).for_each(|index| self.draw_event(&mut svg, index, ROW * (index + 1) as f32));
        svg.into_file((self.width(), ROW * (self.events.len() + 1) as f32 + 8.0))
    }
}
