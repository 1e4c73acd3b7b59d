//! Prints scripts and networks. An operator that has no `end` is put in parentheses where more could follow it.

use pahub_source::layout::{Doc, INDENT, commas, concat, hanging, join, lines, render, text};
use pahub_source::{Ident, deeper};

use crate::ast::{
    Alphabet, Behaviour, Common, Labels, Meeting, Mode, Question, Renaming, Statement, StatementKind as Kind,
    Word, has_strings,
};

pub fn print(script: &[Statement]) -> String {
    let is_shell = |statement: &Statement| matches!(statement.kind, Kind::Shell(_));
    let paragraphs = script.chunk_by(|one, next| is_shell(one) && is_shell(next));
    render(&join(
        paragraphs.map(|part| lines(part.iter().map(statement))),
        Doc::hardline().append(Doc::hardline()),
    ))
}

pub fn print_network(network: &Behaviour) -> String {
    render(&behaviour(network))
}

fn quoted(ident: &Ident) -> Doc {
    text(format!("\"{}\"", ident.text))
}

fn word(word: &Word) -> Doc {
    match word {
        Word::Bare(ident) => text(&ident.text),
        Word::Quoted(ident) => quoted(ident),
        Word::List(ident) => text(format!("{{{}}}", ident.text)),
    }
}

fn words(words: &[Word]) -> Doc {
    commas(words.iter().map(word))
}

/// The parts that there are, with blanks between them.
fn phrase<const N: usize>(parts: [Option<Doc>; N]) -> Doc {
    join(parts.into_iter().flatten(), text(" "))
}

fn statement(statement: &Statement) -> Doc {
    let assigned = |file: &Ident| quoted(file).append(" = ");
    let main = match &statement.kind {
        Kind::Shell(line) => text(format!("%{line}")),
        Kind::Assign(file, value) => concat([assigned(file), behaviour(value), text(";")]),
        Kind::Ask(file, asked) => concat(file.iter().map(assigned).chain([question(asked), text(";")])),
        Kind::Check(name, values) => {
            concat([text(format!("check {} (", name.text)), words(values), text(");")])
        }
        Kind::Property(property) => {
            let names: Vec<&str> = property.parameters.iter().map(|name| &*name.text).collect();
            let names = if names.is_empty() { String::new() } else { format!(" ({})", names.join(", ")) };
            let head = [text(format!("property {}{names}", property.name.text))];
            let head = head.into_iter().chain(property.comments.iter().map(quoted)).chain([text("is")]);
            lines(head.chain(property.body.iter().map(self::statement)).chain([text("end property")]))
        }
    };
    let result = statement.result.iter().map(|name| text(format!("result {};", name.text)));
    let expected = statement.expected.iter().map(|value| concat([text("expected "), word(value), text(";")]));
    lines([main].into_iter().chain(result).chain(expected))
}

fn question(question: &Question) -> Doc {
    match question {
        Question::Comparison(relation, sign, sides) => phrase([
            relation.as_ref().map(|name| text(&name.text)),
            Some(concat([
                text("comparison "),
                operand(&sides[0]),
                text(format!(" {sign} ")),
                operand(&sides[1]),
            ])),
        ]),
        Question::Verify(file, body) => {
            concat([text("verify "), quoted(file), text(" in "), behaviour(body)])
        }
        Question::Formula(formula, body) => operand(body).append(format!(" |= {}", formula.text)),
        Question::Deadlock(body) => text("deadlock of ").append(behaviour(body)),
        Question::Livelock(body) => text("livelock of ").append(behaviour(body)),
    }
}

fn labels(labels: &Labels) -> Doc {
    match labels {
        Labels::Listed { all_but, words: list } => {
            text(if *all_but { "all but " } else { "" }).append(words(list))
        }
        Labels::File(file) => text("using ").append(quoted(file)),
    }
}

fn alphabet(alphabet: &Alphabet) -> Doc {
    match alphabet {
        Alphabet::Listed(list) => text(" with ").append(words(list)),
        Alphabet::Numbered(count, list) => {
            concat([text(" with "), word(count), text(" labels "), words(list)])
        }
        Alphabet::File(file) => text(" using ").append(quoted(file)),
    }
}

fn meetings(list: &[Meeting], mark: &str) -> Option<Doc> {
    let meeting = |(gate, count): &Meeting| {
        phrase([Some(word(gate)), count.as_ref().map(|n| text("#").append(word(n)))])
    };
    (!list.is_empty()).then(|| commas(list.iter().map(meeting)).append(text(mark)))
}

fn operand(value: &Behaviour) -> Doc {
    match value {
        Behaviour::Generation(_)
        | Behaviour::Reduction(..)
        | Behaviour::Abstraction(_)
        | Behaviour::Refined(..) => concat([text("("), behaviour(value), text(")")]),
        _ => behaviour(value),
    }
}

fn closed(mode: Mode, keyword: &str, rules: Doc, body: &Behaviour) -> Doc {
    let head = phrase([mode.map(text), Some(text(keyword)), Some(rules), Some(text("in"))]);
    // A label may need hundreds of renamings in a row, and they stand under one another.
    let is_in_row = keyword == "rename" && matches!(body, Behaviour::Rename(..));
    let body = Doc::line().append(behaviour(body)).nest(if is_in_row { 0 } else { INDENT });
    concat([head, body, Doc::line(), text(format!("end {keyword}"))]).group()
}

fn behaviour(value: &Behaviour) -> Doc {
    let arrow = |from: Doc, to: &Word| concat([from, text(" -> "), word(to)]);
    deeper(|| match value {
        Behaviour::Named(name) => quoted(name),
        Behaviour::Process(None, process) => text(&process.text),
        Behaviour::Process(Some(file), process) if has_strings(&process.text) => {
            concat([quoted(file), text(":"), text(&process.text)])
        }
        Behaviour::Process(Some(file), process) => concat([quoted(file), text(":"), quoted(process)]),
        Behaviour::Stop => text("stop"),
        Behaviour::Generation(body) => hanging(text("generation of"), behaviour(body)),
        Behaviour::Reduction(strategy, relation, body) => {
            let relation = relation.as_ref().map(|name| text(&name.text));
            hanging(phrase([strategy.map(text), relation, Some(text("reduction of"))]), behaviour(body))
        }
        Behaviour::Hide(mode, hidden, body) => closed(*mode, "hide", labels(hidden), body),
        Behaviour::Cut(mode, cut, body) => closed(*mode, "cut", labels(cut), body),
        Behaviour::Rename(mode, Renaming::File(file), body) => {
            closed(*mode, "rename", text("using ").append(quoted(file)), body)
        }
        Behaviour::Rename(mode, Renaming::Rules(rules), body) => {
            closed(*mode, "rename", commas(rules.iter().map(|(from, to)| arrow(word(from), to))), body)
        }
        Behaviour::Priority(mode, levels, body) => {
            closed(*mode, "prio", join(levels.iter().map(labels), text(" > ")), body)
        }
        Behaviour::Par(mode, common, branches) => {
            let place = |place: &Option<Word>| place.as_ref().map_or(text("_"), word);
            let common = match common {
                Common::All => Some(text("all in")),
                Common::Listed(list) => meetings(list, " in"),
                Common::Vectors(vectors) => {
                    let vectors =
                        vectors.iter().map(|(from, to)| arrow(join(from.iter().map(place), text(" * ")), to));
                    Some(concat([text("using "), commas(vectors), text(" in")]))
                }
            };
            let margins = std::iter::once("   ").chain(std::iter::repeat("|| "));
            let branches = margins.zip(branches).map(|(margin, (own, body))| {
                let branch =
                    meetings(own, " ->").map_or_else(|| operand(body), |own| hanging(own, operand(body)));
                text(margin).append(branch.nest(INDENT))
            });
            lines(
                [phrase([mode.map(text), Some(text("par")), common])]
                    .into_iter()
                    .chain(branches)
                    .chain([text("end par")]),
            )
        }
        Behaviour::Abstraction(it) => {
            let head = concat([
                text("abstraction "),
                operand(&it.interface),
                text(" sync "),
                labels(&it.synchronised),
            ]);
            let head =
                phrase([it.mode.map(text), it.user.then(|| text("user")), Some(head), Some(text("of"))]);
            hanging(head, behaviour(&it.body))
        }
        Behaviour::Refined(neighbours, interface, body) => {
            let interface = interface.as_ref().map(|interface| text("using ").append(operand(interface)));
            let head =
                [Some(text("refined abstraction")), Some(words(neighbours)), interface, Some(text("of"))];
            hanging(phrase(head), behaviour(body))
        }
        Behaviour::Chaos(labels) => text("chaos").append(alphabet(labels)),
        Behaviour::Store(kind, places, labels) => {
            concat([text(format!("{kind} ")), word(places), alphabet(labels)])
        }
    })
}
