//! Remarks and legends, to text and back.

use pahub_source::{Cursor, Parsed};

use super::parse::{Parser, number, pos, word};
use super::print::Printer;
use super::{REMARKS, word_for};
use crate::{Legend, Remark, RemarkKind, SharedId};

impl Printer<'_> {
    pub(super) fn remark(&mut self, remark: &Remark) {
        self.put(" remark");
        if let Some(kind) = word_for(REMARKS, &remark.kind) {
            self.put(&format!(" {kind}"));
        }
        self.list(["(", ", ", ")"], &remark.parts, Self::expr);
        self.pos(remark.pos);
    }

    pub(super) fn legend(&mut self, legend: &Legend) {
        self.put(" legend ");
        let named = |shared: &SharedId| self.shared[shared.index()].clone();
        match legend {
            Legend::Hidden => self.put("hidden"),
            Legend::Cells(shared) => self.put(&format!("cells ${}", named(shared))),
            Legend::Buffers(shared, first) => self.put(&format!("buffers ${} from {first}", named(shared))),
            Legend::Local(shared) => self.put(&format!("local ${}", named(shared))),
            Legend::Number(number) => self.put(&format!("number {number}")),
            Legend::Channel(variable, name) => {
                self.put("channel ");
                self.binding(*variable);
                self.after(" = ", name);
            }
            Legend::Excerpt(start, end) => {
                self.put("excerpt");
                self.pos(*start);
                self.pos(*end);
            }
            Legend::Atom { claim, condition, pos } => {
                self.put(&format!("atom {claim}"));
                self.pos(*pos);
                self.after(" = ", condition);
            }
            Legend::Unreached(pos) => {
                self.put("unreached");
                self.pos(*pos);
            }
            Legend::Unit(places) => {
                let names: Vec<String> = places.iter().map(|place| format!("${}", named(place))).collect();
                self.put(&format!("unit [{}]", names.join(", ")));
            }
        }
    }
}

impl Parser {
    pub(super) fn remark(&mut self, cursor: &mut Cursor) -> Parsed<Remark> {
        let kind = word(cursor, REMARKS).unwrap_or(RemarkKind::Note);
        Ok(Remark { kind, parts: self.exprs(cursor)?, pos: pos(cursor)? })
    }

    fn shared_variable(&self, cursor: &mut Cursor) -> Parsed<SharedId> {
        cursor.expect("$")?;
        self.declared(cursor, "shared").map(SharedId)
    }

    pub(super) fn legend(&mut self, cursor: &mut Cursor) -> Parsed<Legend> {
        Ok(if cursor.eat("hidden") {
            Legend::Hidden
        } else if cursor.eat("cells") {
            Legend::Cells(self.shared_variable(cursor)?)
        } else if cursor.eat("buffers") {
            let shared = self.shared_variable(cursor)?;
            cursor.expect("from")?;
            Legend::Buffers(shared, number(cursor)?)
        } else if cursor.eat("local") {
            Legend::Local(self.shared_variable(cursor)?)
        } else if cursor.eat("number") {
            Legend::Number(number(cursor)?)
        } else if cursor.eat("channel") {
            Legend::Channel(self.bind(cursor, Self::typed)?, self.expr_after(cursor, "=")?)
        } else if cursor.eat("excerpt") {
            Legend::Excerpt(pos(cursor)?, pos(cursor)?)
        } else if cursor.eat("atom") {
            Legend::Atom {
                claim: number(cursor)?,
                pos: pos(cursor)?,
                condition: self.expr_after(cursor, "=")?,
            }
        } else if cursor.eat("unit") {
            Legend::Unit(cursor.list("[", "]", |cursor| self.shared_variable(cursor))?)
        } else {
            cursor.expect("unreached")?;
            Legend::Unreached(pos(cursor)?)
        })
    }
}
