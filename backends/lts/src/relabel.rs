//! Hiding, cutting and renaming of labels.

use std::fmt::Debug;
use std::sync::Arc;

use pahub_ir::label::{Action, Label, Spelling};

use crate::{Lts, Pattern, PatternError};

/// The part of a label that a pattern must match.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Mode {
    /// The whole label, or failing that a whole gate.
    #[default]
    TotalOrGate,
    /// The pattern must match the whole label.
    Total,
    /// A whole gate. Each action of a multi-action is treated by itself.
    Gate,
    /// Any part. Renaming replaces the first such part: CADP's `single`.
    Partial,
    /// Any part. Renaming replaces every such part.
    Multiple,
}

impl Mode {
    /// Whether the pattern matches a label, or one of its actions.
    pub fn matches(self, pattern: &Pattern, label: &Label) -> bool {
        let fits =
            |label: &Label| label.actions().iter().any(|action| self.matches_action(pattern, label, action));
        fits(label) || label.sequence().iter().flatten().any(fits)
    }

    fn matches_action(self, pattern: &Pattern, label: &Label, action: &Action) -> bool {
        match self {
            Mode::TotalOrGate => pattern.matches(label.text()) || pattern.matches(&action.gate),
            Mode::Total => pattern.matches(label.text()),
            Mode::Gate => pattern.matches(&action.gate),
            Mode::Partial | Mode::Multiple => pattern.occurs_in(label.text()),
        }
    }
}

/// The labels that match one of the patterns, or with `all_but` those that match none.
#[derive(Clone, Debug)]
pub struct Selection {
    pub patterns: Vec<Pattern>,
    pub all_but: bool,
    pub mode: Mode,
}

impl Selection {
    /// Reads a file that begins with `keyword` (`hide` or `cut`), perhaps followed by `all but`.
    pub fn from_file(text: &str, keyword: &str, mode: Mode) -> Result<Selection, PatternError> {
        let all_but_header = format!("{keyword} all but");
        let (header, patterns) =
            rule_file(text, &[keyword, &all_but_header], |line| Pattern::new(unquoted(line)))?;
        Ok(Selection { patterns, all_but: header == 1, mode })
    }

    /// Whether the label, or one of its actions, is selected. The internal action never is.
    pub fn selects(&self, label: &Label) -> bool {
        self.selected_actions(label).contains(&true)
    }

    /// For each action of a label, whether it is selected. In a sequence each is matched as a label of its own, so
    /// that `.*` does not run into the next. Only if none matches is the whole text tried.
    fn selected_actions(&self, label: &Label) -> Vec<bool> {
        let matched = |label: &Label| -> Vec<bool> {
            let matches = |action| self.patterns.iter().any(|it| self.mode.matches_action(it, label, action));
            label.actions().iter().map(matches).collect()
        };
        let mut matches: Vec<bool> = label.sequence().iter().flatten().flat_map(matched).collect();
        if !matches.contains(&true) {
            matches = matched(label);
        }
        matches.into_iter().map(|matches| matches != self.all_but).collect()
    }
}

/// Rules of which the first that matches applies.
#[derive(Clone, Debug)]
pub struct Renaming {
    rules: Vec<(Pattern, String)>,
    mode: Mode,
}

impl Renaming {
    /// In a replacement, `&` stands for the match and `\1` to `\9` for its groups.
    pub fn new(rules: Vec<(Pattern, String)>, mode: Mode) -> Result<Renaming, PatternError> {
        rules.iter().try_for_each(|(pattern, replacement)| pattern.admit(replacement))?;
        Ok(Renaming { rules, mode })
    }

    /// Reads `pattern -> replacement`, where either side may be in double quotes.
    pub fn rule(text: &str) -> Result<(Pattern, String), PatternError> {
        let text = text.trim();
        let mut arrows = text.match_indices("->").map(|(at, _)| (text[..at].trim_end(), &text[at + 2..]));
        let Some((left, right)) = arrows.find(|(left, _)| !left.starts_with('"') || unquoted(left) != *left)
        else {
            return Err(PatternError::new(format!("expected `pattern -> replacement`, found `{text}`")));
        };
        let pattern = Pattern::new(unquoted(left))?;
        let replacement = unquoted(right.trim());
        pattern.admit(replacement)?;
        Ok((pattern, replacement.to_owned()))
    }

    /// Reads a file that begins with `rename`.
    pub fn from_file(text: &str, mode: Mode) -> Result<Renaming, PatternError> {
        Ok(Renaming { rules: rule_file(text, &["rename"], Renaming::rule)?.1, mode })
    }

    pub fn patterns(&self) -> impl Iterator<Item = &Pattern> {
        self.rules.iter().map(|(pattern, _)| pattern)
    }

    /// As for a selection, the actions of a sequence are tried before its whole text.
    fn apply(&self, label: &Label) -> Option<Label> {
        let parts = label.sequence().unwrap_or_default();
        let renamed: Vec<Option<Label>> = parts.iter().map(|part| self.apply_to_whole(part)).collect();
        if renamed.iter().all(Option::is_none) {
            return self.apply_to_whole(label);
        }
        let parts = renamed.into_iter().zip(parts).map(|(new, old)| new.unwrap_or(old));
        Some(Label::new(parts.flat_map(|part| part.actions().to_vec()).collect(), Spelling::Cadp))
    }

    fn apply_to_whole(&self, label: &Label) -> Option<Label> {
        let text = label.text();
        for (pattern, replacement) in &self.rules {
            let by_gate = || label.actions().iter().any(|action| pattern.matches(&action.gate));
            let renamed = match self.mode {
                Mode::Gate | Mode::TotalOrGate if by_gate() => return Some(self.apply_to_gates(label)),
                Mode::Gate => None,
                Mode::Total | Mode::TotalOrGate => pattern.replace_whole(text, replacement),
                Mode::Partial => pattern.replace_parts(text, replacement, 1),
                Mode::Multiple => pattern.replace_parts(text, replacement, 0),
            };
            if let Some(renamed) = renamed {
                return Some(from_text(&renamed, label));
            }
        }
        None
    }

    fn apply_to_gates(&self, label: &Label) -> Label {
        let rename = |gate: &str| {
            let renamed = self.rules.iter().find_map(|(pattern, to)| pattern.replace_whole(gate, to));
            renamed.unwrap_or_else(|| gate.to_owned())
        };
        if let [action] = label.actions()
            && let Some(offers) = label.text().strip_prefix(action.gate.as_str())
        {
            return from_text(&(rename(&action.gate) + offers), label);
        }
        let actions =
            label.actions().iter().map(|a| Action { gate: rename(&a.gate), values: a.values.clone() });
        Label::new(actions.collect(), label.spelling())
    }
}

/// As in CADP, renaming a label to the name of the internal action hides it.
fn from_text(text: &str, original: &Label) -> Label {
    match text {
        _ if text == original.text() => original.clone(),
        "i" | "tau" => Label::internal(original.spelling()),
        _ => Label::parse(text),
    }
}

fn unquoted(text: &str) -> &str {
    text.strip_prefix('"').and_then(|inner| inner.strip_suffix('"')).unwrap_or(text)
}

/// The index of the file's header among `headers`, and its rules.
fn rule_file<T>(
    text: &str,
    headers: &[&str],
    rule: impl Fn(&str) -> Result<T, PatternError>,
) -> Result<(usize, Vec<T>), PatternError> {
    let lines = text.trim_start_matches('\u{feff}').lines().map(str::trim);
    let mut lines = (1..).zip(lines).filter(|(_, line)| !line.is_empty());
    let (number, first) = lines.next().unwrap_or((1, ""));
    let Some(header) = headers.iter().position(|header| header.split(' ').eq(first.split_whitespace()))
    else {
        let message = format!("expected `{}`, found `{first}`", headers.join("` or `"));
        return Err(PatternError { line: Some(number), message });
    };
    let rules = lines.map(|(number, line)| rule(line).map_err(|e| PatternError { line: Some(number), ..e }));
    Ok((header, rules.collect::<Result<_, _>>()?))
}

/// Is shown the visible labels that reach its place in a [`Relabelling`], by whichever search meets them.
pub trait Observer: Debug + Send + Sync {
    fn meet(&self, label: &Label);

    /// The label is a bare gate, which the model declares but may never show.
    fn declare(&self, label: &Label);
}

/// One step of a [`Relabelling`].
#[derive(Clone, Debug)]
pub enum Operation {
    Hide(Selection),
    Cut(Selection),
    Rename(Renaming),
    Respell(Spelling),
    /// It is shown each label, and changes none.
    Observe(Arc<dyn Observer>),
}

/// Operations that are applied one after the other. None but respelling touches the internal action.
#[derive(Clone, Debug, Default)]
pub struct Relabelling {
    pub operations: Vec<Operation>,
}

impl Relabelling {
    pub fn is_empty(&self) -> bool {
        self.operations.is_empty()
    }

    /// Whether it may remove transitions.
    pub fn cuts(&self) -> bool {
        self.operations.iter().any(|operation| matches!(operation, Operation::Cut(_)))
    }

    /// Tells each observer of a gate, under the name that the renamings before it have given it.
    pub fn declare(&self, gate: &str) {
        let mut label = Label::parse(gate);
        for operation in &self.operations {
            match operation {
                Operation::Observe(observer) => observer.declare(&label),
                Operation::Rename(renaming) => label = renaming.apply(&label).unwrap_or(label),
                _ => {}
            }
        }
    }

    /// The label that replaces this one, or `None` if it is cut.
    pub fn apply(&self, label: &Label) -> Option<Label> {
        self.operations.iter().try_fold(label.clone(), |label, operation| match operation {
            Operation::Respell(spelling) => Some(label.respelled(*spelling)),
            _ if label.is_internal() => Some(label),
            Operation::Cut(selection) => (!selection.selects(&label)).then_some(label),
            Operation::Hide(selection) if selection.selects(&label) => {
                let actions = label.actions().iter().zip(selection.selected_actions(&label));
                let visible = actions.filter(|(_, is_hidden)| !is_hidden).map(|(action, _)| action.clone());
                Some(Label::new(visible.collect(), label.spelling()))
            }
            Operation::Hide(_) => Some(label),
            Operation::Observe(observer) => Some(label).inspect(|label| observer.meet(label)),
            Operation::Rename(renaming) => Some(renaming.apply(&label).unwrap_or(label)),
        })
    }
}

impl Lts {
    /// Relabels every transition. If any is cut, only the states that stay reachable are kept.
    pub fn relabelled(self, relabelling: &Relabelling) -> Lts {
        if relabelling.is_empty() {
            return self;
        }
        let labels = self.labels.iter().map(|label| relabelling.apply(label)).collect();
        self.with_labels(labels)
    }

    /// Replaces each label, by its id, and cuts those that become `None`. The first stays internal.
    pub fn with_labels(mut self, mut labels: Vec<Option<Label>>) -> Lts {
        let internal = labels[0].clone();
        labels
            .iter_mut()
            .filter(|l| l.as_ref().is_some_and(Label::is_internal))
            .for_each(|l| l.clone_from(&internal));
        let cuts = labels.iter().any(Option::is_none);
        self.set_labels(labels);
        if cuts { self.reachable() } else { self }
    }
}
