//! Replaces each call of an inline by the word `inline` and its body in braces, with the arguments as text.

use std::collections::HashMap;

use pahub_source::{Diagnostic, MAX_EXPANSION, MAX_NESTING, Token, TokenKind, deeper};

use crate::lexer::arguments;

struct Inline {
    parameters: Vec<String>,
    body: Vec<Token>,
}

#[derive(Default)]
struct Expander {
    inlines: HashMap<String, Inline>,
    active: Vec<String>,
    output: Vec<Token>,
    yielded: usize,
}

type Tokens = std::iter::Peekable<std::vec::IntoIter<Token>>;

pub fn expand(tokens: Vec<Token>) -> Result<Vec<Token>, Diagnostic> {
    let mut expander = Expander::default();
    expander.scan(tokens)?;
    Ok(expander.output)
}

fn definition(tokens: &mut Tokens) -> Option<(Token, Inline)> {
    let name = tokens.next_if(|name| name.kind == TokenKind::Word)?;
    tokens.next_if(|open| open.text == "(")?;
    let (lists, _) = arguments(|| tokens.next(), |token| &token.text)?;
    let parameter = |list: Vec<Token>| <[Token; 1]>::try_from(list).ok().map(|[only]| only.text);
    let parameters = lists.into_iter().map(parameter).collect::<Option<_>>()?;
    let mut body = vec![tokens.next_if(|open| open.text == "{")?];
    let mut depth = 1;
    while depth > 0 {
        let token = tokens.next()?;
        depth += i32::from(token.text == "{") - i32::from(token.text == "}");
        body.push(token);
    }
    Some((name, Inline { parameters, body }))
}

impl Expander {
    fn scan(&mut self, tokens: Vec<Token>) -> Result<(), Diagnostic> {
        let mut tokens = tokens.into_iter().peekable();
        while let Some(token) = tokens.next() {
            if token.text == "inline" {
                let (name, inline) = definition(&mut tokens).ok_or_else(|| {
                    Diagnostic::error("syntax error in this inline")
                        .at(token.span, "expected `inline NAME(NAME, ..) { .. }`")
                })?;
                if self.inlines.insert(name.text.clone(), inline).is_some() {
                    return Err(
                        Diagnostic::error(format!("`{}` is declared twice", name.text)).at(name.span, "")
                    );
                }
            } else if self.inlines.contains_key(&token.text)
                && tokens.next_if(|open| open.text == "(").is_some()
            {
                self.call(token, &mut tokens)?;
            } else {
                self.output.push(token);
            }
        }
        Ok(())
    }

    fn call(&mut self, name: Token, tokens: &mut Tokens) -> Result<(), Diagnostic> {
        let error = |fault: &str| Diagnostic::error(format!("`{}` {fault}", name.text)).at(name.span, "");
        let Inline { parameters, body } = &self.inlines[&name.text];
        let (given, _) =
            arguments(|| tokens.next(), |token| &token.text).ok_or_else(|| error("has no `)`"))?;
        if given.len() != parameters.len() {
            return Err(error(&format!("takes {} arguments, not {}", parameters.len(), given.len())));
        } else if self.active.contains(&name.text) {
            return Err(error("calls itself, which an inline cannot do"));
        } else if self.active.len() == MAX_NESTING as usize {
            return Err(error(&format!("is nested in more than {MAX_NESTING} other inlines")));
        }
        let mut text = Vec::new();
        for token in body {
            let start = text.len();
            match parameters.iter().position(|parameter| *parameter == token.text) {
                Some(at) => text.extend(given[at].iter().enumerate().map(|(index, part)| Token {
                    span: token.span,
                    starts_line: token.starts_line && index == 0,
                    ..part.clone()
                })),
                None => text.push(token.clone()),
            }
            self.yielded += text[start..].iter().map(Token::weight).sum::<usize>().max(1);
            if self.yielded > MAX_EXPANSION {
                return Err(error(&format!("brings the inlines to more than {MAX_EXPANSION} tokens")));
            }
        }
        self.active.push(name.text.clone());
        self.output.push(Token { text: "inline".to_owned(), ..name });
        deeper(|| self.scan(text))?;
        self.active.pop();
        Ok(())
    }
}
