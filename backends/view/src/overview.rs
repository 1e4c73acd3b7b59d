//! A large LTS as bands of depths. In a band, the states that offer the same gates are a cluster.

use std::collections::HashMap;
use std::fmt::Write;

use pahub_lts::Lts;

use crate::graph::levels;
use crate::svg::{ALARM, INK, Svg, escaped};

const MOST_BANDS: usize = 48;
const MOST_CLUSTERS: usize = 16;
const SAMPLE: usize = 6;
const BAR: f32 = 640.0;
const COLOURS: [&str; 8] =
    ["#2563eb", "#0d9488", "#ca8a04", "#7c3aed", "#65a30d", "#0284c7", "#c026d3", "#64748b"];

struct Band {
    depths: String,
    states: usize,
    /// Deadlocks first, and then the largest.
    clusters: Vec<Cluster>,
}

struct Cluster {
    gates: String,
    states: usize,
    sample: Vec<u32>,
}

impl Cluster {
    fn colour(&self) -> &'static str {
        let sum = self.gates.bytes().fold(0usize, |sum, byte| sum.wrapping_mul(31).wrapping_add(byte.into()));
        if self.gates.is_empty() { ALARM } else { COLOURS[sum % COLOURS.len()] }
    }
}

fn bands(lts: &Lts) -> Vec<Band> {
    let gate_of = |label: u32| {
        let label = &lts.labels()[label as usize];
        label.actions().first().map_or(label.text(), |action| &action.gate)
    };
    let levels = levels(lts);
    let mut gates = Vec::new();
    let height = levels.len().div_ceil(MOST_BANDS);
    let band = |(index, levels): (usize, &[Vec<u32>])| {
        let mut clusters = HashMap::<Vec<&str>, Cluster>::new();
        for &state in levels.iter().flatten() {
            gates.clear();
            gates.extend(lts.outgoing(state).iter().map(|edge| gate_of(edge.label)));
            gates.sort_unstable();
            gates.dedup();
            let cluster = clusters.entry(gates.clone()).or_insert_with(|| Cluster {
                gates: gates.join(", "),
                states: 0,
                sample: Vec::new(),
            });
            cluster.states += 1;
            cluster.sample.extend((cluster.states <= SAMPLE).then_some(state));
        }
        let mut clusters: Vec<Cluster> = clusters.into_values().collect();
        clusters.sort_by_key(|cluster| (!cluster.gates.is_empty(), !cluster.states, cluster.sample[0]));
        let first = index * height;
        let last = index * height + levels.len() - 1;
        let depths = if first == last { first.to_string() } else { format!("{first}–{last}") };
        Band { depths, states: levels.iter().map(Vec::len).sum(), clusters }
    };
    levels.chunks(height).enumerate().map(band).collect()
}

fn draw(svg: &mut Svg, band: &Band, largest: usize, top: f32) {
    let width = (BAR * band.states as f32 / largest as f32).max(4.0);
    let mut left = 110.0;
    svg.text((100.0, top + 13.0), "end", INK, &band.depths, 14);
    svg.rectangle((left, top + 2.0), (width, 14.0), "#cbd5e1");
    for cluster in band.clusters.iter().take(MOST_CLUSTERS) {
        let share = (width * cluster.states as f32 / band.states as f32).max(if cluster.gates.is_empty() {
            4.0
        } else {
            0.0
        });
        svg.rectangle((left, top + 2.0), (share, 14.0), cluster.colour());
        left += share;
    }
    svg.text((120.0 + width, top + 13.0), "start", INK, &band.states.to_string(), 12);
}

pub fn overview_svg(lts: &Lts) -> String {
    let bands = bands(lts);
    let mut svg = Svg::default();
    let largest = bands.iter().map(|band| band.states).max().unwrap_or(1);
    bands.iter().enumerate().for_each(|(index, band)| draw(&mut svg, band, largest, 18.0 * index as f32));
    svg.into_file((BAR + 220.0, 18.0 * bands.len() as f32))
}

pub(crate) fn html(lts: &Lts) -> String {
    let bands = bands(lts);
    let mut html = String::new();
    let largest = bands.iter().map(|band| band.states).max().unwrap_or(1);
    for band in &bands {
        let mut svg = Svg::default();
        draw(&mut svg, band, largest, 0.0);
        _ = write!(html, r#"<details class="band"><summary>{}</summary>"#, svg.finish((BAR + 220.0, 18.0)));
        for cluster in band.clusters.iter().take(MOST_CLUSTERS) {
            let offer = if cluster.gates.is_empty() { "nothing".to_owned() } else { escaped(&cluster.gates) };
            let colour = cluster.colour();
            let states = cluster.states;
            _ = write!(
                html,
                r#"<details><summary><b style="color:{colour}">{states}</b> with steps on {offer}</summary><pre>"#
            );
            for &state in &cluster.sample {
                let edges = lts.outgoing(state).iter().take(24);
                _ = writeln!(html, "state {state}");
                edges.for_each(|edge| {
                    _ = writeln!(
                        html,
                        "  {} → {}",
                        escaped(lts.labels()[edge.label as usize].text()),
                        edge.target
                    )
                });
            }
            html += "</pre></details>";
        }
        if band.clusters.len() > MOST_CLUSTERS {
            _ = write!(html, "<p>and {} smaller clusters</p>", band.clusters.len() - MOST_CLUSTERS);
        }
        html += "</details>\n";
    }
    html
}
