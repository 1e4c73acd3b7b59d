//! The units of a nested-unit Petri net (Garavel, "Nested-unit Petri nets", 2019).
//!
//! They are a tool's annotation and change no behaviour, so whatever in them makes no sense is passed over.

use std::collections::HashMap;

use crate::xml::Element;

/// A sequential part of a net.
#[derive(Clone, Debug)]
pub struct Unit {
    pub id: String,
    /// By their positions in the net.
    pub places: Vec<usize>,
}

fn words<'e>(unit: &'e Element, list: &str) -> impl DoubleEndedIterator<Item = &'e str> + use<'e> {
    unit.child(list).map_or("", Element::trimmed).split_whitespace()
}

/// The units that have places, each before those inside it. `place` finds a place by its id.
pub(super) fn read(net: &Element, place: impl Fn(&str) -> Option<usize>) -> Vec<Unit> {
    let annotations = net.all("page").chain([net]).flat_map(|holder| holder.all("toolspecific"));
    let mut annotations = annotations.filter(|tool| tool.attribute("tool") == Some("nupn"));
    let Some(structure) = annotations.find_map(|tool| tool.child("structure")) else { return Vec::new() };
    let mut unread: HashMap<&str, &Element> =
        structure.all("unit").filter_map(|unit| Some((unit.attribute("id")?, unit))).collect();
    let mut pending = Vec::from_iter(structure.attribute("root"));
    let mut units = Vec::new();
    while let Some(id) = pending.pop() {
        let Some(unit) = unread.remove(id) else { continue };
        pending.extend(words(unit, "subunits").rev());
        units.push(Unit { id: id.to_owned(), places: words(unit, "places").filter_map(&place).collect() });
    }
    units.retain(|unit| !unit.places.is_empty());
    units
}
