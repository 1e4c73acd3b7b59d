//! PIPE's weights that depend on the marking, such as `floor(#(Queue) / 2)`.

use pahub_source::MAX_NESTING;

/// PIPE computes it in floating point, in the marking before the transition fires.
#[derive(Clone, Debug)]
pub enum Weight {
    Number(f64),
    /// On the place with this position: of one class, or of all.
    Tokens(usize, Option<usize>),
    /// Of the place with this position, or 0 if it has none.
    Capacity(usize),
    Floor(Box<Weight>),
    Ceiling(Box<Weight>),
    /// With one of `+`, `-`, `*` and `/`.
    Arithmetic(char, Box<[Weight; 2]>),
}

/// The positions of what a weight names.
pub(super) trait Names {
    fn place(&self, name: &str) -> Option<usize>;
    fn class(&mut self, name: &str) -> Option<usize>;
}

/// The error is a message.
pub(super) fn parse(text: &str, names: &mut dyn Names) -> Result<Weight, String> {
    // Each operator and each bracket deepens the tree by one level at most.
    if text.matches(['(', '+', '-', '*', '/']).count() > MAX_NESTING as usize {
        return Err(format!("it has more than {MAX_NESTING} operators"));
    }
    let mut parser = Parser { rest: text, names };
    let weight = parser.sum()?;
    if parser.rest.trim().is_empty() { Ok(weight) } else { Err(parser.expected("an operator")) }
}

struct Parser<'a> {
    rest: &'a str,
    names: &'a mut dyn Names,
}

impl<'a> Parser<'a> {
    fn eat(&mut self, token: &str) -> bool {
        self.rest.trim_start().strip_prefix(token).map(|rest| self.rest = rest).is_some()
    }

    fn expected(&self, what: &str) -> String {
        match self.rest.trim() {
            "" => format!("expected {what} at the end"),
            rest => format!("expected {what} before `{rest}`"),
        }
    }

    fn sum(&mut self) -> Result<Weight, String> {
        pahub_source::deeper(|| self.chain(['+', '-'], |parser| parser.chain(['*', '/'], Parser::operand)))
    }

    fn chain(
        &mut self,
        operators: [char; 2],
        operand: fn(&mut Self) -> Result<Weight, String>,
    ) -> Result<Weight, String> {
        let mut left = operand(self)?;
        while let Some(operator) = operators.into_iter().find(|operator| self.eat(&operator.to_string())) {
            left = Weight::Arithmetic(operator, Box::new([left, operand(self)?]));
        }
        Ok(left)
    }

    fn operand(&mut self) -> Result<Weight, String> {
        let weight = if self.eat("(") {
            self.sum()?
        } else if self.eat("floor(") {
            Weight::Floor(Box::new(self.sum()?))
        } else if self.eat("ceil(") {
            Weight::Ceiling(Box::new(self.sum()?))
        } else if self.eat("cap(") {
            Weight::Capacity(self.place()?)
        } else if self.eat("#(") {
            let place = self.place()?;
            // In a file, `@` may stand for the comma, which otherwise separates the classes.
            let has_class = self.eat(",") || self.eat("@");
            Weight::Tokens(place, has_class.then(|| self.class()).transpose()?)
        } else {
            let error = self.expected("a number, `#(place)`, `cap(place)`, `floor(..)` or `ceil(..)`");
            let digits = self.until(|letter| !letter.is_ascii_digit() && letter != '.');
            return digits.parse().ok().filter(|it: &f64| it.is_finite()).map(Weight::Number).ok_or(error);
        };
        if self.eat(")") { Ok(weight) } else { Err(self.expected("`)`")) }
    }

    fn until(&mut self, ends: impl Fn(char) -> bool) -> &'a str {
        let text = self.rest.trim_start();
        let (word, rest) = text.split_at(text.find(ends).unwrap_or(text.len()));
        self.rest = rest;
        word.trim_end()
    }

    fn place(&mut self) -> Result<usize, String> {
        let name = self.until(|letter| ",@)".contains(letter));
        self.names.place(name).ok_or_else(|| format!("`{name}` is no place of the net"))
    }

    fn class(&mut self) -> Result<usize, String> {
        let name = self.until(|letter| letter == ')');
        self.names.class(name).ok_or_else(|| format!("`{name}` is no class of tokens of the net"))
    }
}
