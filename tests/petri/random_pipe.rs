//! Random nets in PIPE's dialect, with classes, capacities, priorities and arcs of every kind.

use fastrand::Rng;

use super::interpreter::{Binding, Marking, agrees};
use super::pnml::{arc, net};

const CLASSES: [&str; 2] = ["Default", "Red"];
const PLACES: usize = 4;

/// A text, and its value in a marking.
type Weight = (&'static str, fn(&Marking) -> f64);

fn total(marking: &Marking, place: usize) -> f64 {
    marking[place].iter().sum::<u32>().into()
}

const WEIGHTS: &[Weight] = &[
    ("1", |_| 1.0),
    ("1", |_| 1.0),
    ("1", |_| 1.0),
    ("2", |_| 2.0),
    ("#(p0)", |marking| total(marking, 0)),
    ("#(p1@Red)", |marking| marking[1][1].into()),
    ("#(p2) / 2", |marking| total(marking, 2) / 2.0),
    ("ceil(#(p3) * 0.4)", |marking| (total(marking, 3) * 0.4).ceil()),
];

struct Arc {
    kind: &'static str,
    is_output: bool,
    place: usize,
    class: usize,
    weight: Weight,
}

struct Transition {
    /// 0 for a timed one.
    priority: i32,
    arcs: Vec<Arc>,
}

impl Transition {
    fn random(rng: &mut Rng) -> Transition {
        let rare = ["inhibitor", "reset", "read"].get(rng.usize(..6)).map(|&kind| (kind, false));
        let arcs = [("normal", false), ("normal", true)].into_iter().chain(rare).map(|(kind, is_output)| {
            let weight = WEIGHTS[rng.usize(..WEIGHTS.len())];
            Arc { kind, is_output, place: rng.usize(..PLACES), class: rng.usize(..2), weight }
        });
        Transition { arcs: arcs.collect(), priority: rng.i32(-6..3).max(0) }
    }

    fn bound(&self, number: usize, marking: &Marking) -> Option<Binding> {
        let mut binding =
            Binding { label: format!("t{number}"), priority: self.priority, ..Binding::default() };
        for arc in &self.arcs {
            let weight = arc.weight.1(marking);
            let has_enough = f64::from(marking[arc.place][arc.class]) >= weight;
            let tokens = vec![(arc.place, arc.class); weight as usize];
            match arc.kind {
                _ if arc.is_output => binding.given.extend(tokens),
                "reset" => binding.emptied.push(arc.place),
                "inhibitor" if has_enough => return None,
                "normal" | "read" if !has_enough || total(marking, arc.place) == 0.0 => return None,
                "normal" => binding.taken.extend(tokens),
                _ => {}
            }
        }
        Some(binding)
    }

    fn xml(&self, number: usize) -> String {
        let id = format!("t{number}");
        let labels = value("timed", self.priority == 0) + &value("priority", self.priority);
        let arcs = self.arcs.iter().map(|it| {
            let weight = value("inscription", format!("{},{}", CLASSES[it.class], it.weight.0));
            let labels = format!("{weight}<type value='{}'/>", it.kind);
            let place = format!("p{}", it.place);
            if it.is_output { arc(&id, &place, &labels) } else { arc(&place, &id, &labels) }
        });
        format!("<transition id='{id}'>{labels}</transition>{}", arcs.collect::<String>())
    }
}

fn value(label: &str, value: impl std::fmt::Display) -> String {
    format!("<{label}><value>{value}</value></{label}>")
}

#[test]
fn nets_of_pipe_fire_by_the_rule() {
    let mut edges = 0;
    for seed in 0..100 {
        let mut rng = Rng::with_seed(seed);
        let transitions: Vec<Transition> = (0..6).map(|_| Transition::random(&mut rng)).collect();
        let initial: Marking = (0..PLACES).map(|_| vec![rng.u32(..3), rng.u32(..3)]).collect();
        let capacities: Vec<u32> =
            (0..PLACES).map(|_| if rng.u8(..3) > 0 { rng.u32(4..6) } else { u32::MAX }).collect();
        let mut body = "<token id='Default'/><token id='Red'/>".to_owned();
        for (number, (tokens, &capacity)) in initial.iter().zip(&capacities).enumerate() {
            let marking = value("initialMarking", format!("Default,{},Red,{}", tokens[0], tokens[1]));
            let capacity = value("capacity", if capacity == u32::MAX { 0 } else { capacity });
            body += &format!("<place id='p{number}'>{marking}{capacity}</place>");
        }
        body.extend(transitions.iter().enumerate().map(|(number, transition)| transition.xml(number)));
        edges += agrees("n.xml", &net(&body), initial, &capacities, |marking| {
            transitions.iter().enumerate().filter_map(|(number, it)| it.bound(number, marking)).collect()
        });
    }
    assert!(edges > 2_000, "the nets are too small to show much: {edges}");
}
