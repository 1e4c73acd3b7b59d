//! SVL statements and EXP networks to plans, and a whole script to the shell program that drives them.
//!
//! Internal to pahub: any release may change this interface.

mod behaviours;
mod networks;
pub mod shell;
mod statuses;
mod variables;

use std::path::PathBuf;

use pahub_plan::{Formula, Plan, Question, Task};
use pahub_source::{Diagnostic, FileId, Ident, Sources};
use pahub_svl::ast::{self, StatementKind};

pub use variables::Variables;

type Translated<T> = Result<T, Diagnostic>;

struct Translator<'a> {
    sources: &'a mut Sources,
    variables: &'a Variables,
    /// The networks that are being read, each of which names the next.
    including: Vec<PathBuf>,
}

pub fn network(sources: &mut Sources, file: FileId) -> Translated<Plan> {
    let tree = pahub_svl::parse_network(sources, file)?;
    Translator { sources, variables: &Variables::default(), including: Vec::new() }.plan(&tree)
}

/// What an assignment or a question asks for, now that the variables have these values.
pub fn task(
    sources: &mut Sources,
    statement: &StatementKind,
    variables: &Variables,
) -> Translated<Option<Task>> {
    let mut translator = Translator { sources, variables, including: Vec::new() };
    Ok(Some(match statement {
        StatementKind::Assign(file, value) => match variables.expanded(file) {
            file if file.text.ends_with(".exp") => translator.stored_network(file, value)?,
            file => Task::Write(file, translator.plan(value)?),
        },
        StatementKind::Ask(file, question) => {
            Task::Ask(translator.question(question)?, file.as_ref().map(|file| variables.expanded(file)))
        }
        _ => return Ok(None),
    }))
}

/// For each relation of SVL, its equivalence and its preorder.
const RELATIONS: [(&str, &str, Option<&str>); 11] = [
    ("strong", "strong", Some("simulation")),
    ("branching", "branching", None),
    ("divbranching", "divbranching", None),
    ("observational", "weak", Some("weak-simulation")),
    ("tau*.a", "tau-star-a", Some("weak-simulation")),
    ("safety", "safety", Some("weak-simulation")),
    ("trace", "trace", Some("trace")),
    ("weak trace", "weak-trace", Some("weak-trace")),
    ("tau-confluence", "branching", None),
    ("tau-compression", "branching", None),
    ("tau-divergence", "divbranching", None),
];

fn xtl(property: &Ident) -> Diagnostic {
    let note = "state the property in MCL for `pahub check`; `pahub info` gives sizes and labels";
    Diagnostic::error("XTL is not supported").at(property.span, "this is XTL").with_note(note)
}

/// What SVL calls an equivalence.
pub fn relation_name(equivalence: &str) -> &'static str {
    RELATIONS.iter().find(|relation| relation.1 == equivalence).expect("SVL has every equivalence").0
}

impl Translator<'_> {
    fn relation(
        &self,
        written: &Option<Ident>,
        setting: &str,
    ) -> Translated<(&'static str, Option<&'static str>)> {
        let default = self.variables.setting(&[setting]).unwrap_or_else(|| "strong".into());
        let name = written.clone().unwrap_or(Ident::generated(default));
        let found = RELATIONS.iter().find(|relation| relation.0 == name.text);
        found.map(|relation| (relation.1, relation.2)).ok_or_else(|| {
            Diagnostic::error(format!("the relation `{}` is not supported", name.text))
                .at(name.span, "named here")
        })
    }

    fn question(&mut self, question: &ast::Question) -> Translated<Question> {
        Ok(match question {
            ast::Question::Comparison(name, sign, sides) => {
                let (equivalence, preorder) = self.relation(name, "DEFAULT_COMPARISON_RELATION")?;
                let [left, right] = [self.plan(&sides[0])?, self.plan(&sides[1])?];
                match (*sign, preorder) {
                    ("==", _) => Question::Equivalent(equivalence, [left, right]),
                    ("<=", Some(preorder)) => Question::Included(preorder, [left, right]),
                    (_, Some(preorder)) => Question::Included(preorder, [right, left]),
                    (_, None) => {
                        let error = Diagnostic::error(format!("the {equivalence} preorder is not supported"));
                        return Err(error
                            .at(name.clone().unwrap_or_default().span, format!("used with `{sign}`"))
                            .with_note("`safety` and `weak trace` have one"));
                    }
                }
            }
            ast::Question::Verify(file, body) => {
                let file = self.located(file);
                if file.text.ends_with(".xtl") {
                    return Err(xtl(&file));
                }
                Question::Satisfies(self.plan(body)?, Formula::File(file))
            }
            ast::Question::Formula(formula, _)
                if formula.text.split_whitespace().take(2).eq(["with", "xtl"]) =>
            {
                return Err(xtl(formula));
            }
            ast::Question::Formula(formula, body) => {
                Question::Satisfies(self.plan(body)?, Formula::Inline(self.inline(formula)))
            }
            ast::Question::Deadlock(body) => Question::HasDeadlock(self.plan(body)?),
            ast::Question::Livelock(body) => Question::HasLivelock(self.plan(body)?),
        })
    }

    /// A text of the formula alone, at its line and column of the script, so that messages point there.
    fn inline(&mut self, formula: &Ident) -> FileId {
        let settings = ["DEFAULT_EVALUATOR4_LIBRARIES", "DEFAULT_EVALUATOR3_LIBRARIES"];
        let lists = [self.variables.setting(&["DEFAULT_MCL_LIBRARIES"]), self.variables.setting(&settings)];
        let libraries: Vec<&str> = lists
            .iter()
            .flatten()
            .flat_map(|list| list.split([' ', ',']))
            .filter(|name| !name.is_empty())
            .collect();
        let mut text = match libraries.is_empty() {
            true => String::new(),
            false => format!("library {} end_library ", libraries.join(", ")),
        };
        let place = self.sources.locate(formula.span);
        let (name, line, column) = place.map_or(("formula", 1, 1), |at| (at.file, at.line, at.column));
        text += &("\n".repeat(line as usize - 1) + &" ".repeat(column as usize - 1));
        text += &self.variables.substituted(&formula.text);
        self.sources.add(name.to_owned(), &text)
    }

    /// A file to read: in the current folder, or else beside the text that names it.
    fn located(&self, name: &Ident) -> Ident {
        let name = self.variables.expanded(name);
        let beside = name.span.file.map(|file| self.sources.folder(file).join(&name.text));
        match beside.filter(|beside| !std::path::Path::new(&name.text).exists() && beside.exists()) {
            Some(path) => Ident { text: path.display().to_string(), ..name },
            None => name,
        }
    }
}
