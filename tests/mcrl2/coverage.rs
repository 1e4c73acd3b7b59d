//! Which kinds of node the generator makes. The kinds are read from the source of the trees, so a new one fails the
//! test until the generator makes it.

use std::collections::BTreeSet;

use pahub_source::Sources;

use super::grammar::specification;
use super::peer::SEEDS;

/// pahub refuses time and probabilities, and `mcrl22lps` refuses the left merge.
const NEVER_MADE: [&str; 4] =
    ["ProcessKind::Distribution", "ProcessKind::At", "Operator::LeftMerge", "Operator::Before"];

/// The enumerations in the source of a tree, each with its variants.
fn enumerations(source: &str) -> impl Iterator<Item = (&str, Vec<&str>)> {
    source.split("\npub enum ").skip(1).map(|text| {
        let mut lines = text.lines().take_while(|line| *line != "}");
        let name = lines.next().unwrap().trim_end_matches(" {");
        let variants = lines.filter_map(|line| line.strip_prefix("    ")?.split(['(', ',', ' ']).next());
        (name, variants.filter(|word| word.starts_with(char::is_uppercase)).collect())
    })
}

/// How a variant starts in the `Debug` text of a tree, where its name alone could be that of another enumeration's.
fn spelling(enumeration: &str, variant: &str) -> String {
    match enumeration {
        "Prefix" | "Infix" | "Binder" | "Container" | "Standard" => format!("{enumeration}({variant},"),
        "Operator" => format!("Chain({variant},"),
        "Relabelling" => format!("Relabel({variant}("),
        "DataKind" => format!("Data {{ kind: {variant}("),
        "ProcessKind" => format!("Process {{ kind: {variant}"),
        _ => format!("{variant}("),
    }
}

#[test]
fn the_generator_makes_every_kind_of_node() {
    let syntax = enumerations(include_str!("../../languages/mcrl2/src/syntax.rs"));
    let typed = enumerations(include_str!("../../languages/mcrl2/src/typed.rs"));
    let mut missing: Vec<(&str, &str)> = syntax
        .chain(typed.filter(|(name, _)| *name == "Standard"))
        .flat_map(|(name, variants)| variants.into_iter().map(move |variant| (name, variant)))
        .collect();
    let listed: BTreeSet<&str> = missing.iter().map(|(name, _)| *name).collect();
    assert!(listed.is_superset(&["DataKind", "ProcessKind", "Standard"].into()), "{listed:?}");
    for seed in SEEDS {
        let mut sources = Sources::default();
        let file = sources.add("m.mcrl2", &specification(seed));
        let tree = pahub_mcrl2::parse(&sources, file).unwrap();
        let checked = pahub_mcrl2::check(&tree, &mut Vec::new()).unwrap();
        let text = format!("{tree:?} {checked:?}");
        missing.retain(|(name, variant)| !text.contains(&spelling(name, variant)));
    }
    let missing: Vec<String> = missing.iter().map(|(name, variant)| format!("{name}::{variant}")).collect();
    assert_eq!(missing, NEVER_MADE);
}
