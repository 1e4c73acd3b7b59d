//! The declarations of a file, in order: colour sets, variables and ML.

use std::collections::{HashMap, HashSet};
use std::rc::Rc;

use pahub_source::{Diagnostic, Ident, Span};

use super::read::{File, Item};
use super::recipes::Recipe;
use super::{Checked, ColourSet};
use crate::ml::typed::Term;
use crate::ml::{Checker, Entry, Parser, Source};
use crate::xml::Element;

pub(super) struct Declared<'f> {
    pub checker: Checker,
    /// The first is `UNIT`, which a place has unless it names another.
    pub sets: Vec<ColourSet>,
    pub file: &'f File,
    /// For the texts of the file, and for our own.
    pub parsers: [Parser; 2],
    by_name: HashMap<String, Checked<usize>>,
    /// What follows the dot in the qualified names that the file uses.
    used_members: HashSet<&'f str>,
}

impl<'f> Declared<'f> {
    pub fn of(file: &'f File) -> Declared<'f> {
        let parsers = [file.parser.clone(), Parser::default()];
        let used_members = file.parser.used.iter().filter_map(|name| Some(name.split_once('.')?.1)).collect();
        let mut this = Declared {
            checker: Checker::new(),
            sets: Vec::new(),
            file,
            parsers,
            by_name: HashMap::new(),
            used_members,
        };
        this.colour_set(
            "UNIT",
            &[Element { name: "unit".to_owned(), ..Element::default() }],
            Span::default(),
        );
        for item in &file.items {
            match item {
                Item::ColourSet(element) => {
                    element
                        .all("id")
                        .for_each(|name| this.colour_set(name.trimmed(), &element.children, name.span));
                }
                Item::Variables(set, names) => names.iter().for_each(|name| this.variable(name, set)),
                Item::Reference(name) => this.checker.add(name, Entry::Refused("references".to_owned())),
                Item::Ml(declarations) => declarations.iter().for_each(|it| _ = this.checker.declare(it)),
                Item::Unread(names, error) => {
                    names
                        .iter()
                        .for_each(|name| this.checker.add(name, Entry::Broken(Rc::new(error.clone()))));
                }
            }
        }
        this
    }

    pub fn set(&self, name: &Ident) -> Checked<usize> {
        self.by_name.get(&name.text).cloned().unwrap_or_else(|| {
            let error = Diagnostic::error(format!("the colour set `{}` is not declared", name.text));
            Err(error.at(name.span, "here").suggesting(&name.text, self.by_name.keys().map(String::as_str)))
        })
    }

    fn variable(&mut self, name: &str, set: &Ident) {
        let entry = match self.set(set) {
            Ok(set) => Entry::Variable(self.checker.new_local(name), self.sets[set].ty.clone(), set),
            Err(error) => Entry::Broken(Rc::new(error)),
        };
        self.checker.add(name, entry);
    }

    fn colour_set(&mut self, name: &str, parts: &[Element], span: Span) {
        let definition =
            parts.iter().find(|part| !["id", "timed", "layout", "declare"].contains(&part.name.as_str()));
        let definition = definition.ok_or_else(|| Diagnostic::error("a colour set needs a definition"));
        let set =
            definition.and_then(|it| self.recipe(name, it)).and_then(|recipe| self.follow(name, recipe));
        let number = set.map_err(|error| error.at(span, format!("in the colour set `{name}`"))).map(|set| {
            self.sets.push(set);
            self.sets.len() - 1
        });
        self.by_name.insert(name.to_owned(), number);
    }

    fn declare(&mut self, text: &str) -> Checked<()> {
        self.parsers[1]
            .parse_declarations(Source::Generated(text))?
            .iter()
            .try_for_each(|it| self.checker.declare(it))
    }

    pub fn term(&mut self, text: &str) -> Checked<Term> {
        self.checker.infer(&self.parsers[1].parse_expression(Source::Generated(text))?)
    }

    /// Declares a function of a colour set, if the file may need it. One that the set cannot have is left broken.
    fn member(&mut self, name: &str, member: &str, rest: &str) {
        let users: &[&str] = match member {
            "lt" | "cmp" => &["lt", "cmp", "mkstr_ms"],
            "mkstr" => &["mkstr", "mkstr_ms"],
            "size" | "col" => &[member, "first", "last"],
            _ => &[member],
        };
        if users.iter().any(|user| self.used_members.contains(user)) {
            _ = self.declare(&format!("fun {name}.{member} {rest}"));
        }
    }

    fn follow(&mut self, name: &str, recipe: Recipe) -> Checked<ColourSet> {
        let Recipe { form, is_subset, declaration, legal, all, spelled, mut functions } = recipe;
        self.declare(&declaration)?;
        self.declare(&format!("fun {name}.legal (v' : {name}) = {}", legal.as_deref().unwrap_or("true")))?;
        match &all {
            Some(all) => self.declare(&format!("fun {name}.all () : {name} list = {all}"))?,
            None => self
                .checker
                .add(&format!("{name}.all"), Entry::Refused("lists of infinite colour sets".to_owned())),
        }
        let members = functions.iter().map(|(member, _)| member.clone()).collect();
        let general = [
            ("mkstr", format!("(v' : {name}) = {spelled}")),
            ("lt", format!("(a' : {name}, b' : {name}) = a' < b'")),
            ("size", format!("() = List.length ({name}.all ())")),
            ("ord", format!("v' = CPN'ord ({name}.all ()) v'")),
            ("col", format!("v' = CPN'col ({name}.all ()) v'")),
            ("first", format!("() = {name}.col 0")),
            ("last", format!("() = {name}.col ({name}.size () - 1)")),
            ("cmp", format!("v' = CPN'compare {name}.lt v'")),
            ("mkstr_ms", format!("v' = CPN'spell ({name}.mkstr, {name}.lt) v'")),
        ];
        for (member, rest) in general {
            let own = functions.iter().position(|(own, _)| own == member);
            let rest = own.map_or(rest, |position| functions.remove(position).1);
            self.member(name, member, &rest);
        }
        functions.iter().for_each(|(member, rest)| self.member(name, member, rest));
        let tests = [format!("{name}.legal"), format!("List.all {name}.legal")];
        Ok(ColourSet {
            name: name.to_owned(),
            ty: self
                .checker
                .named_type(name)
                .ok_or_else(|| Diagnostic::error("this is no name of a type"))?,
            form,
            is_subset,
            members,
            all: all.map(|_| self.term(&format!("{name}.all ()"))).transpose()?,
            legal: if legal.is_some() { Some([self.term(&tests[0])?, self.term(&tests[1])?]) } else { None },
        })
    }
}
