//! The parser: declarations here, statements and expressions in the modules below.

mod expressions;
mod statements;

use std::collections::HashSet;

use pahub_logic::ltl::{self, Dialect};
use pahub_source::{Cursor, Diagnostic, Ident, Parsed, Token, TokenKind};

use crate::preprocess::Tokens;
use crate::tree::{Declaration, Declarator, Expr, ExprKind, Initialiser, Proctype, TypeName, Unit};

pub const TYPES: &[&str] = &["bit", "bool", "byte", "short", "int", "unsigned", "pid", "chan", "mtype"];
const VISIBILITIES: &[&str] = &["hidden", "show", "local"];
const EMBEDDED_C: &[&str] = &["c_code", "c_expr", "c_decl", "c_state", "c_track"];
#[rustfmt::skip]
const KEYWORDS: &[&str] = &[
    "active", "assert", "atomic", "bit", "bool", "break", "byte", "chan", "d_step", "do", "else", "empty", "eval",
    "false", "fi", "for", "full", "goto", "hidden", "if", "init", "inline", "int", "len", "ltl", "mtype", "nempty",
    "never", "nfull", "od", "of", "printf", "printm", "priority", "proctype", "provided", "return", "run", "select",
    "short", "skip", "true", "typedef", "unless", "unsigned", "xr", "xs",
];

#[derive(Default)]
struct Parser {
    /// `p:x` is a remote reference only if `p` is one of these.
    proctypes: HashSet<String>,
    /// Whether a line's end may end the expression in hand: in a body, outside brackets.
    lines_matter: bool,
}

/// A formula becomes the last claim, whose name is empty.
pub fn units(Tokens { model: mut tokens, formula, macros }: Tokens) -> Result<Vec<Unit>, Diagnostic> {
    // Spin takes a `*/` that closes no comment for a semicolon.
    tokens.dedup_by(|next, token| {
        let is_stray = token.text == "*" && next.text == "/";
        if is_stray {
            token.text = ";".to_owned();
        }
        is_stray
    });
    if let Some(token) = tokens.iter().find(|token| EMBEDDED_C.contains(&&*token.text)) {
        return Err(
            Diagnostic::error(format!("embedded C (`{}`) is not supported", token.text)).at(token.span, "")
        );
    }
    let declared = tokens.windows(2).filter(|pair| matches!(&*pair[0].text, "proctype" | "D_proctype"));
    let proctypes = declared.map(|pair| pair[1].text.clone()).chain(["init".to_owned()]).collect();
    let mut parser = Parser { proctypes, ..Parser::default() };
    let mut units = Cursor::new(tokens, false).parse_all(|cursor| {
        let mut units = Vec::new();
        while !cursor.at_end() {
            if !cursor.eat(";") {
                units.push(parser.unit(cursor)?);
            }
        }
        Ok(units)
    })?;
    for (name, tokens) in macros {
        let starts = tokens
            .iter()
            .enumerate()
            .filter(|&(at, token)| token.kind == TokenKind::Word && (at == 0 || tokens[at - 1].text != "."));
        let words = starts.map(|(_, token)| token.text.clone()).collect();
        let tokens = is_one_operand(&tokens[..tokens.len() - 1]).then_some(tokens);
        let value = tokens.and_then(|tokens| Cursor::new(tokens, false).parse_all(|it| parser.expr(it)).ok());
        units.push(Unit::Macro { name, words, value });
    }
    if let Some((tokens, dialect)) = formula {
        let span = tokens[0].span;
        let atom = &mut |cursor: &mut Cursor| parser.proposition(cursor);
        let formula = Cursor::new(tokens, false).parse_all(|cursor| ltl::formula(cursor, dialect, atom))?;
        units.push(Unit::Ltl(Some(Ident { text: String::new(), span }), span, formula));
    }
    Ok(units)
}

/// Whether no operator beside this text can take a part of it, as `2 *` does of `N - 1`.
fn is_one_operand(tokens: &[Token]) -> bool {
    let mut depth = 0;
    tokens.iter().skip_while(|token| matches!(&*token.text, "-" | "!" | "~")).all(|token| {
        match &*token.text {
            "(" | "[" => depth += 1,
            ")" | "]" => depth -= 1,
            "." | "?" | "??" => {}
            _ => return depth > 0 || token.kind != TokenKind::Symbol,
        }
        true
    })
}

fn name(cursor: &mut Cursor) -> Parsed<Ident> {
    cursor.ident("a name", KEYWORDS)
}

fn is_name_at(cursor: &Cursor, distance: usize) -> bool {
    let token = cursor.ahead(distance);
    token.kind == TokenKind::Word && !KEYWORDS.contains(&&*token.text)
}

fn optional_name(cursor: &mut Cursor) -> Parsed<Option<Ident>> {
    is_name_at(cursor, 0).then(|| name(cursor)).transpose()
}

fn starts_declaration(cursor: &Cursor) -> bool {
    let is_word_next = cursor.ahead(1).kind == TokenKind::Word;
    TYPES.iter().any(|word| cursor.is(word) && (*word != "pid" || is_name_at(cursor, 1)))
        || cursor.is_any(VISIBILITIES) && is_word_next
        || is_name_at(cursor, 0) && is_name_at(cursor, 1) && !cursor.ahead(1).starts_line
}

fn type_name(cursor: &mut Cursor) -> Parsed<TypeName> {
    let is_basic = cursor.is_any(TYPES);
    let ty = cursor.ident("a type", if is_basic { &[] } else { KEYWORDS })?;
    let set = (ty.text == "mtype" && cursor.eat(":")).then(|| name(cursor)).transpose()?;
    Ok(TypeName { name: ty, set })
}

impl Parser {
    fn unit(&mut self, cursor: &mut Cursor) -> Parsed<Unit> {
        let span = cursor.span();
        let after_set = if cursor.is_at(1, ":") { 3 } else { 1 };
        if cursor.is("mtype") && (cursor.is_at(after_set, "=") || cursor.is_at(after_set, "{")) {
            let set = type_name(cursor)?.set;
            cursor.eat("=");
            Ok(Unit::Mtype(set, self.braced_names(cursor)?))
        } else if cursor.eat("typedef") {
            Ok(Unit::Typedef(name(cursor)?, self.declarations(cursor, "{", "}")?))
        } else if cursor.eat("never") {
            Ok(Unit::Never(optional_name(cursor)?, span, self.body(cursor)?))
        } else if (cursor.is("trace") || cursor.is("notrace")) && cursor.is_at(1, "{") {
            Ok(Unit::Trace(name(cursor)?, self.body(cursor)?))
        } else if cursor.eat("ltl") {
            let name = cursor.closed(optional_name, "{")?;
            let formula = ltl::formula(cursor, Dialect::Spin, &mut |cursor| self.proposition(cursor))?;
            cursor.eat(";");
            cursor.expect("}")?;
            Ok(Unit::Ltl(name, span, formula))
        } else if cursor.is_any(&["active", "proctype", "D_proctype", "init"]) {
            Ok(Unit::Proctype(Box::new(self.proctype(cursor)?)))
        } else if starts_declaration(cursor) || is_name_at(cursor, 0) && is_name_at(cursor, 1) {
            self.declaration(cursor).map(Unit::Variables)
        } else {
            ["active", "proctype", "init"].into_iter().for_each(|word| _ = cursor.eat(word));
            cursor.expected("a declaration")
        }
    }

    fn braced_names(&mut self, cursor: &mut Cursor) -> Parsed<Vec<Ident>> {
        cursor.expect("{")?;
        let mut names = Vec::new();
        while !cursor.eat("}") {
            names.push(name(cursor)?);
            cursor.eat(",");
        }
        Ok(names)
    }

    fn proctype(&mut self, cursor: &mut Cursor) -> Parsed<Proctype> {
        let one = Expr { kind: ExprKind::Number(1), span: cursor.span() };
        let mut active = Some(one);
        let mut parameters = Vec::new();
        let mut is_deterministic = false;
        let name = if cursor.is("init") {
            cursor.ident("`init`", &[])?
        } else {
            active = if cursor.eat("active") { self.index(cursor)?.or(active) } else { None };
            is_deterministic = cursor.eat("D_proctype");
            if !is_deterministic {
                cursor.expect("proctype")?;
            }
            let name = name(cursor)?;
            parameters = self.declarations(cursor, "(", ")")?;
            name
        };
        let priority = self.priority(cursor)?;
        let provided = cursor.optional("provided", |cursor| self.bracketed(cursor))?;
        cursor.expect("{")?;
        let body = self.sequence(cursor)?;
        let close = cursor.span();
        cursor.expect("}")?;
        Ok(Proctype { name, active, is_deterministic, parameters, priority, provided, body, close })
    }

    fn priority(&mut self, cursor: &mut Cursor) -> Parsed<Option<Expr>> {
        cursor.optional("priority", |cursor| self.unary(cursor))
    }

    fn declarations(
        &mut self,
        cursor: &mut Cursor,
        open: &'static str,
        close: &'static str,
    ) -> Parsed<Vec<Declaration>> {
        cursor.expect(open)?;
        let mut declarations = Vec::new();
        while !cursor.eat(close) {
            declarations.push(self.declaration(cursor)?);
            while cursor.eat(";") {}
        }
        Ok(declarations)
    }

    fn declaration(&mut self, cursor: &mut Cursor) -> Parsed<Declaration> {
        let is_hidden = cursor.is("hidden");
        cursor.skip_any(VISIBILITIES);
        Ok(Declaration {
            is_hidden,
            ty: type_name(cursor)?,
            names: cursor.separated(",", |cursor| self.declarator(cursor))?,
        })
    }

    fn declarator(&mut self, cursor: &mut Cursor) -> Parsed<Declarator> {
        let name = name(cursor)?;
        let length = self.index(cursor)?;
        let bits = cursor.optional(":", |cursor| self.unary(cursor))?;
        let initialiser = if !cursor.eat("=") {
            None
        } else if let Some(capacity) = self.index(cursor)? {
            cursor.expect("of")?;
            Some(Initialiser::Channel(capacity, cursor.list("{", "}", type_name)?))
        } else if cursor.is("{") {
            Some(Initialiser::List(cursor.list("{", "}", |cursor| self.enclosed(cursor))?))
        } else {
            Some(Initialiser::Value(self.expr(cursor)?))
        };
        Ok(Declarator { name, length, bits, initialiser })
    }
}
