//! From text to the syntax tree. The public rules are those that formulas share with specifications.

mod data;
mod process;

use pahub_source::scan::run_length;
use pahub_source::{Cursor, Diagnostic, FileId, Ident, Lexicon, Parsed, Sources, TokenKind, tokenize};

pub use data::{data, data_unit, sort, variables};
use process::ProcessParser;

use crate::syntax::{
    ActionDeclaration, Declarations, Equation, EquationSection, ProcessDeclaration, SortDeclaration,
    Specification, Variable,
};

pub const LEXICON: Lexicon = Lexicon {
    line_comments: &["%"],
    block_comments: &[],
    comments_nest: false,
    symbols: &[
        "(", ")", "[", "]", "{", "}", ",", ";", ":", ".", "=", "->", "#", "?", "|", "||", "||_", "&&", "=>",
        "==", "!=", "<", "<=", ">", ">=", "|>", "<|", "++", "+", "-", "*", "/", "!", "@", "<>", "<<",
    ],
    special: word_with_primes,
};

pub const KEYWORDS: &[&str] = &[
    "sort", "cons", "map", "var", "eqn", "act", "glob", "proc", "init", "struct", "Bool", "Pos", "Nat",
    "Int", "Real", "List", "Set", "Bag", "FSet", "FBag", "true", "false", "whr", "end", "lambda", "forall",
    "exists", "div", "mod", "in", "delta", "tau", "sum", "dist", "block", "allow", "hide", "rename", "comm",
];

const SECTIONS: [&str; 9] = ["sort", "cons", "map", "var", "eqn", "act", "glob", "proc", "init"];

fn word_with_primes(text: &str) -> Option<(TokenKind, usize)> {
    let length = || run_length(text, |c| c.is_ascii_alphanumeric() || "_'".contains(c));
    text.starts_with(|c: char| c.is_ascii_alphabetic() || c == '_').then(|| (TokenKind::Word, length()))
}

pub fn parse(sources: &Sources, file: FileId) -> Result<Specification, Diagnostic> {
    let tokens = tokenize(file, &sources.text(file), &LEXICON)?;
    let parser = ProcessParser::new(&tokens);
    Cursor::new(tokens, false).parse_all(|cursor| specification(cursor, &parser))
}

/// An identifier. `what` names it in a message.
pub fn name(cursor: &mut Cursor, what: &'static str) -> Parsed<Ident> {
    cursor.ident(what, KEYWORDS)
}

fn specification(cursor: &mut Cursor, parser: &ProcessParser) -> Parsed<Specification> {
    let mut declarations = Declarations::default();
    let mut globals = Vec::new();
    let mut processes = Vec::new();
    let mut initial = None;
    loop {
        let start = cursor.span();
        if section(cursor, &mut declarations, &[])? {
            continue;
        }
        if cursor.eat("glob") {
            globals.extend(entries(cursor, &[], variables)?.into_iter().flatten());
        } else if cursor.eat("proc") {
            processes.extend(entries(cursor, &[], |cursor| process_declaration(cursor, parser))?);
        } else if cursor.eat("init") {
            if initial.replace(parser.process(cursor)?).is_some() {
                let message = "a specification has only one `init`";
                return cursor.refuse_at(message, start, "this is the second");
            }
            cursor.expect(";")?;
        } else if let Some(initial) = initial {
            return Ok(Specification { header: Vec::new(), declarations, globals, processes, initial });
        } else if cursor.at_end() {
            let message = "the specification has no `init`";
            return cursor.refuse_at(message, start, "expected `init` and the initial process");
        } else {
            return Err(pahub_source::SyntaxError);
        }
    }
}

/// Reads one `sort`, `cons`, `map`, `var`, `eqn` or `act` section, if one starts here. It ends before the
/// next section, or before one of the embedding language's keywords `stop`.
pub fn section(cursor: &mut Cursor, into: &mut Declarations, stop: &[&str]) -> Parsed<bool> {
    if cursor.eat("sort") {
        into.sorts.extend(entries(cursor, stop, sort_declarations)?.into_iter().flatten());
    } else if cursor.eat("cons") {
        into.constructors.extend(entries(cursor, stop, data::names_of_a_sort)?.into_iter().flatten());
    } else if cursor.eat("map") {
        into.maps.extend(entries(cursor, stop, data::names_of_a_sort)?.into_iter().flatten());
    } else if cursor.eat("act") {
        into.actions.extend(entries(cursor, stop, action_declarations)?.into_iter().flatten());
    } else if cursor.eat("var") {
        let variables: Vec<Variable> = entries(cursor, stop, variables)?.into_iter().flatten().collect();
        cursor.expect("eqn")?;
        into.equations.push(EquationSection::new(variables, entries(cursor, stop, equation)?));
    } else if cursor.eat("eqn") {
        into.equations.push(EquationSection::new(vec![], entries(cursor, stop, equation)?));
    } else {
        return Ok(false);
    }
    Ok(true)
}

/// One or more entries of a section, each closed by a semicolon.
fn entries<T>(
    cursor: &mut Cursor,
    stop: &[&str],
    mut entry: impl FnMut(&mut Cursor) -> Parsed<T>,
) -> Parsed<Vec<T>> {
    let mut entries = Vec::new();
    loop {
        entries.push(entry(cursor)?);
        cursor.expect(";")?;
        if cursor.at_end() || SECTIONS.iter().chain(stop).any(|keyword| cursor.is(keyword)) {
            return Ok(entries);
        }
    }
}

fn sort_declarations(cursor: &mut Cursor) -> Parsed<Vec<SortDeclaration>> {
    let names = cursor.separated(",", |cursor| name(cursor, "the name of a sort"))?;
    let definition = if names.len() == 1 && cursor.eat("=") { Some(sort(cursor)?) } else { None };
    Ok(names
        .into_iter()
        .map(|name| SortDeclaration { comment: Vec::new(), name, definition: definition.clone() })
        .collect())
}

fn action_declarations(cursor: &mut Cursor) -> Parsed<Vec<ActionDeclaration>> {
    let names = cursor.separated(",", |cursor| name(cursor, "the name of an action"))?;
    let sorts = if cursor.eat(":") { data::sort_product(cursor)? } else { Vec::new() };
    Ok(names.into_iter().map(|name| ActionDeclaration { name, sorts: sorts.clone() }).collect())
}

fn equation(cursor: &mut Cursor) -> Parsed<Equation> {
    let first = data(cursor)?;
    let (condition, left) = if cursor.eat("->") { (Some(first), data(cursor)?) } else { (None, first) };
    cursor.expect("=")?;
    Ok(Equation { condition, left, right: data(cursor)? })
}

fn process_declaration(cursor: &mut Cursor, parser: &ProcessParser) -> Parsed<ProcessDeclaration> {
    let name = name(cursor, "the name of a process")?;
    let parameters = if cursor.eat("(") { cursor.closed(variables, ")")? } else { Vec::new() };
    cursor.expect("=")?;
    Ok(ProcessDeclaration { comment: Vec::new(), name, parameters, body: parser.process(cursor)? })
}
