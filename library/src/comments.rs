//! Finds the comments of a source, and what each is about, so that a translation can keep them.

use std::collections::{BTreeSet, HashSet};

use pahub_flatten::DATA_MARK;
use pahub_ir::{Comment, Model, Pos, Process, Topic, Type, source_name};
use pahub_source::quoted_length;
use pahub_source::scan::word_length;

/// How each kind of comment of a language opens and closes.
pub type Marks = &'static [(&'static str, &'static str)];

/// The words that stand before the name of a process where it is defined.
const DEFINING_WORDS: [&str; 5] = ["agent", "proctype", "d_proctype", "process", "proc"];

/// The words that stand before the name of a type or a function where it is declared.
const DECLARING_WORDS: [&str; 8] = ["typedef", "type", "function", "sort", "sorts", "map", "opns", "eqn"];

/// A comment on a line such as `do` is about the first step in so many lines.
const MOST_LINES_AHEAD: usize = 4;

/// A comment, or several on lines that follow each other. Lines are counted from 0.
struct Block {
    text: String,
    first_line: usize,
    last_line: usize,
    follows_code: bool,
}

/// Splits a text into its code, which keeps its lines, and its comments.
fn split(mut rest: &str, marks: Marks) -> (String, Vec<Block>) {
    let mut code = String::new();
    let mut blocks = Vec::<Block>::new();
    let (mut line, mut follows_code) = (0, false);
    while let Some(first) = rest.chars().next() {
        let Some((open, close)) = marks.iter().find(|(open, _)| rest.starts_with(open)) else {
            let length = (first == '"').then(|| quoted_length(rest)).flatten().unwrap_or(first.len_utf8());
            code.push(first);
            line += usize::from(first == '\n');
            follows_code = first != '\n' && (follows_code || !first.is_whitespace());
            rest = &rest[length..];
            continue;
        };
        let inner = &rest[open.len()..];
        let (text, after) = inner.split_at(inner.find(close).unwrap_or(inner.len()));
        rest = if *close == "\n" { after } else { after.strip_prefix(close).unwrap_or(after) };
        let first_line = line;
        line += text.matches('\n').count();
        code.extend(std::iter::repeat_n('\n', line - first_line));
        let lines = text.lines().map(|it| it.trim_matches(|c: char| c.is_whitespace() || "*%".contains(c)));
        let lines = lines.filter(|it| it.contains(char::is_alphanumeric)).collect::<Vec<_>>().join("\n");
        match blocks.last_mut() {
            // This is a pragma of LOTOS.
            _ if text.starts_with('!') => {}
            Some(last) if !follows_code && !last.follows_code && last.last_line + 1 == first_line => {
                (last.text, last.last_line) = (format!("{}\n{lines}", last.text).trim().to_owned(), line);
            }
            _ => blocks.push(Block { text: lines, first_line, last_line: line, follows_code }),
        }
    }
    (code, blocks)
}

fn words(line: &str) -> impl Iterator<Item = &str> {
    line.split(|c: char| !c.is_ascii_alphanumeric() && c != '_').filter(|word| !word.is_empty())
}

/// The name that a line defines: after a keyword, or before its parameters and `=`.
fn defined(line: &str) -> Option<&str> {
    let is_defining = |word: &&str| DEFINING_WORDS.iter().any(|it| it.eq_ignore_ascii_case(word));
    let line = line.trim_start();
    let (first, rest) = line.split_at(word_length(line));
    let has_parameters = rest.trim_start().starts_with('(') && rest.contains(':') && !rest.contains(":=");
    let is_equation = has_parameters || rest.trim_start().starts_with('=');
    words(line)
        .skip_while(|word| !is_defining(word))
        .nth(1)
        .or((is_equation || first == "init").then_some(first))
}

/// The name that a line may declare as a type or a function: after a keyword, or before its sort or its definition.
fn declared(line: &str) -> Option<&str> {
    let line = line.trim_start();
    let (first, rest) = line.split_at(word_length(line));
    if DECLARING_WORDS.iter().any(|it| it.eq_ignore_ascii_case(first)) {
        return words(rest).next();
    }
    let rest = rest.trim_start();
    let is_equation = rest.starts_with('(') && rest.contains(" = ");
    (is_equation || rest.starts_with([':', '=']) && !rest.starts_with(":=")).then_some(first)
}

/// The names of the model's types and functions, in lower case.
fn data_names(model: &Model) -> HashSet<String> {
    let own_types = model.variables.iter().filter_map(|variable| match &variable.ty {
        Type::Int(range) => Some(&range.name),
        Type::Array(array) => Some(&array.name),
        _ => None,
    });
    let names = model.data_types.iter().map(|it| &it.name).chain(model.functions.iter().map(|it| &it.name));
    names.chain(own_types).map(|name| name.to_lowercase()).collect()
}

/// The comments of the file with this name, from which the model was made.
pub fn of(model: &Model, (name, text): (&str, &str), marks: Marks) -> Vec<Comment> {
    let Some(file) = model.files.iter().position(|it| it == name).filter(|_| !marks.is_empty()) else {
        return Vec::new();
    };
    let file = file as u32;
    let mut steps = BTreeSet::new();
    model.walk(|term| match term {
        Process::Act(act) if act.pos.file == file && act.pos.line > 0 => {
            _ = steps.insert(act.pos.line as usize - 1)
        }
        _ => {}
    });
    let processes: HashSet<String> =
        model.processes.iter().map(|it| source_name(&it.name).to_lowercase()).collect();
    let variables: HashSet<&str> = model.shared.iter().filter_map(|it| it.name.split('.').next()).collect();
    let data = data_names(model);
    let (code, blocks) = split(text, marks);
    let lines: Vec<&str> = code.split('\n').collect();
    let code_lines: BTreeSet<usize> = (0..lines.len()).filter(|&it| !lines[it].trim().is_empty()).collect();
    let process_at = |line: usize| defined(lines[line]).filter(|it| processes.contains(&it.to_lowercase()));
    let opening = blocks.first().map(|block| block.first_line);
    let topic = |block: &Block| {
        let start = if block.follows_code { block.first_line } else { block.last_line };
        let line = *code_lines.range(start..).next()?;
        if let Some(process) =
            process_at(line).filter(|_| line <= block.last_line + 1 || code_lines.first() != Some(&line))
        {
            return Some(Topic::Name(process.to_owned()));
        }
        let datum =
            declared(lines[line]).filter(|it| data.contains(&it.to_lowercase()) && !steps.contains(&line));
        let is_on_datum = datum.is_some() && line <= block.last_line + 1 && opening != Some(block.first_line);
        if !block.follows_code && code_lines.first() == Some(&line) && !is_on_datum {
            // What pahub said of an earlier translation is not true of this one.
            return (!block.text.starts_with("Translated by pahub")).then_some(Topic::Model);
        } else if let Some(name) = datum {
            return Some(Topic::Name(format!("{DATA_MARK}{name}")));
        } else if let Some(variable) =
            words(lines[line]).find(|it| variables.contains(it) && !steps.contains(&line))
            && steps.first().is_none_or(|&first| line < first)
        {
            return Some(Topic::Name(variable.to_owned()));
        }
        let is_finished = block.follows_code && lines[line].trim_end().ends_with([';', '}']);
        let reach = if is_finished { 1 } else { MOST_LINES_AHEAD };
        let ahead = code_lines.range(line..).take(reach).take_while(|&&it| process_at(it).is_none());
        let step = *ahead.into_iter().find(|it| steps.contains(it))?;
        Some(Topic::Steps(Pos { file, line: step as u32 + 1, column: 1 }))
    };
    let said = blocks.into_iter().filter(|block| !block.text.is_empty());
    said.filter_map(|block| Some(Comment { topic: topic(&block)?, text: block.text })).collect()
}
