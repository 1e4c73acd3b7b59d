use std::fmt::Write;
use std::path::PathBuf;

use clap::Args;
use pahub_lts::{Difference, Equivalence, Preorder, Relabelling, Relation, SequencePattern, Side};
use pahub_view::Section;
use serde_json::{Value, json};

use super::arguments::{Reading, equivalence, named};
use super::relabel::Relabel;
use crate::comparison::Comparison;
use crate::evidence::Evidence;
use crate::language::Language;
use crate::load;
use crate::pictures;
use crate::session::{Outcome, Session, Verdict};

macro_rules! one_side {
    ($name:ident, $side:literal, $heading:literal, $cut:ident, $hide:ident, $hide_all_but:ident, $rename:ident) => {
        #[derive(Args)]
        #[command(next_help_heading = $heading)]
        struct $name {
            #[arg(long, value_name = "PATTERN")]
            $cut: Vec<String>,
            #[arg(long, value_name = "PATTERN")]
            $hide: Vec<String>,
            #[arg(long, value_name = "PATTERN")]
            $hide_all_but: Vec<String>,
            #[arg(long, value_name = "RULE")]
            $rename: Vec<String>,
        }

        impl $name {
            fn relabelling(&self, both: &Relabel, session: &mut Session) -> Outcome<Relabelling> {
                let own = Relabel {
                    cut: self.$cut.clone(),
                    hide: self.$hide.clone(),
                    hide_all_but: self.$hide_all_but.clone(),
                    rename: self.$rename.clone(),
                    mode: both.mode,
                    labels: None,
                    side: $side,
                };
                let operations =
                    [own.relabelling(session)?.operations, both.relabelling(session)?.operations];
                Ok(Relabelling { operations: operations.concat() })
            }
        }
    };
}

one_side!(
    LeftLabels,
    "left-",
    "Changing the labels of LEFT alone, first",
    left_cut,
    left_hide,
    left_hide_all_but,
    left_rename
);
one_side!(
    RightLabels,
    "right-",
    "Changing the labels of RIGHT alone, first",
    right_cut,
    right_hide,
    right_hide_all_but,
    right_rename
);

#[derive(Args)]
pub struct Arguments {
    /// A model or an LTS file
    left: PathBuf,
    /// Another, in any language
    right: PathBuf,
    /// Check that the two are equivalent in this sense
    #[arg(long, short, default_value = "strong", value_parser = equivalence())]
    equivalence: Equivalence,
    /// Check that RIGHT allows all that LEFT does
    #[arg(long, short, conflicts_with = "equivalence", value_parser = named(Preorder::ALL.map(Preorder::name), Preorder::named))]
    preorder: Option<Preorder>,
    /// The process of RIGHT to start with; --root is for LEFT
    #[arg(long, value_name = "NAME")]
    right_root: Option<String>,
    /// The language of RIGHT; --from is for LEFT, and for a RIGHT whose extension names none
    #[arg(long, value_name = "LANGUAGE")]
    right_from: Option<Language>,
    /// Also write the verdict and the difference as a page, or as a picture if the name ends in .svg
    #[arg(long, value_name = "FILE")]
    html: Option<PathBuf>,
    #[command(flatten)]
    reading: Reading,
    #[command(flatten)]
    both: Relabel,
    #[command(flatten)]
    left_labels: LeftLabels,
    #[command(flatten)]
    right_labels: RightLabels,
}

pub fn run(session: &mut Session, arguments: &Arguments) -> Outcome {
    arguments.html.iter().try_for_each(|path| crate::output::plan(session, path))?;
    let from = arguments.right_from.or(Language::of_path(&arguments.right)).or(arguments.reading.from);
    let right_reading = Reading { root: arguments.right_root.clone(), from, ..arguments.reading.clone() };
    let left_labels = arguments.left_labels.relabelling(&arguments.both, session)?;
    let right_labels = arguments.right_labels.relabelling(&arguments.both, session)?;
    let left = load::read(session, &arguments.left, &arguments.reading)?;
    // The warnings about one file are given once.
    let is_quiet = session.quiet;
    session.quiet |= arguments.left == arguments.right;
    let right = load::read(session, &arguments.right, &right_reading);
    session.quiet = is_quiet;
    let comparison = Comparison::new(session, [(left, left_labels), (right?, right_labels)])?;
    crate::unmatched::review(session, &comparison.0.each_ref())?;
    let (relation, verdicts) = match arguments.preorder {
        Some(preorder) => (Relation::Preorder(preorder), ["included", "not included"]),
        None => (Relation::Equivalence(arguments.equivalence), ["equivalent", "different"]),
    };
    let (difference, page) = match &arguments.html {
        Some(path) => (comparison.difference(session, relation)?, Some((path, comparison))),
        None => (comparison.into_difference(session, relation)?, None),
    };
    let relation = relation.name();
    let verdict = verdicts[usize::from(difference.is_some())];
    let mut text = format!("{verdict} ({relation})\n");
    let mut object = json!({ "verdict": verdict, "relation": relation });
    if let Some(difference) = &difference {
        object["difference"] = explain(
            difference,
            [&arguments.left, &arguments.right].map(|path| path.display().to_string()),
            &mut text,
        );
    }
    if let Some((path, Comparison(sides))) = page {
        let verdict = Some((verdict.to_owned(), difference.is_none()));
        let mut section = Section { heading: relation.to_owned(), verdict, ..Section::default() };
        if let Some(Difference::Trace { only, labels, weak, .. }) = &difference {
            let mut view = sides[*only as usize].view(&session.budget);
            let pattern = SequencePattern::of_trace(labels, *weak);
            let initial = view.graph().initial();
            let trace = pattern.find(view.graph(), initial, &session.budget)?;
            section.chart = trace.map(|trace| pictures::chart(&Evidence::trace(trace).tell(&mut view)));
        }
        let shown = if section.chart.is_some() { 1 } else { usize::MAX };
        section.remarks = text.lines().skip(1).take(shown).map(str::to_owned).collect();
        let title = format!("{} and {}", arguments.left.display(), arguments.right.display());
        pictures::save(session, path, title, vec![section])?;
    }
    session.answer(&text, object)?;
    Ok(if difference.is_some() { Verdict::Violated } else { Verdict::Holds })
}

/// `names` are those of the left and the right side.
pub fn explain(difference: &Difference, names: [String; 2], text: &mut String) -> Value {
    let Some((only, formula)) = difference.formula() else {
        text.push_str("no explanation of a printable size was found within the limits\n");
        return Value::Null;
    };
    let (side, path) = if only == Side::Left { ("left", &names[0]) } else { ("right", &names[1]) };
    let mut object = json!({ "only": side, "formula": formula.to_string() });
    let only = format!("the {side} side ({path})");
    if let Difference::Trace { labels, weak, .. } = difference {
        _ = writeln!(text, "only {only} has this trace{}:", if *weak { " of visible actions" } else { "" });
        labels.iter().enumerate().for_each(|(index, label)| _ = writeln!(text, "{:>4}. {label}", index + 1));
        object["trace"] = labels.iter().map(|label| label.text()).collect();
    } else {
        _ = writeln!(text, "this formula holds only on {only}:\n  {formula}");
    }
    object
}
