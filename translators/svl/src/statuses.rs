//! Shell lines whose failure is an answer that the script looks at.
//!
//! A script runs as under `sh -e`, which knows the tests `if`, `while`, `!`, `&&` and `||`. Scripts also test a command
//! by reading `$?` after it, and take the output of `expr` or `grep -c`, which end with 1 when it is 0.

/// For these, status 1 means "zero", "none" or "different".
const ANSWERING: [&str; 4] = ["expr", "grep", "diff", "cmp"];
pub(crate) const UNLESS_AN_ANSWER: &str = " || [ $? = 1 ]";

pub(crate) fn may_answer(command: &str) -> bool {
    let mut words = command.split(|letter: char| letter.is_whitespace() || "`(|/".contains(letter));
    words.any(|word| ANSWERING.contains(&word))
}

/// Whether the first thing that a command does is to look at the status of the one before it.
fn reads_status(command: &str) -> bool {
    let continues =
        ["do", "then", "else", "elif"].contains(&command.split_whitespace().next().unwrap_or_default());
    !continues && command.split_once("$?").is_some_and(|(before, _)| !before.contains(['|', '&', ';', '#']))
}

/// Whether an operator may follow.
fn is_complete(command: &str) -> bool {
    let last = command.split_whitespace().last();
    let is_case = command.trim_end().ends_with(')') && !command.contains('(');
    last.is_some_and(|last| {
        !["then", "do", "else", "in"].contains(&last)
            && !last.ends_with(['\\', '&', '|', '(', '{'])
            && !last.ends_with("()")
    }) && !is_case
}

fn is_assignment(command: &str) -> bool {
    let mut words = command.split_whitespace().skip_while(|word| ["then", "do", "else"].contains(word));
    let name = words.next().and_then(|word| word.split_once('=')).map(|(name, _)| name);
    name.is_some_and(|name| name.chars().all(|letter| letter.is_ascii_alphanumeric() || letter == '_'))
}

/// Follows the lines of a script as far as is needed to tell where a command ends.
#[derive(Default)]
pub(crate) struct Scanner {
    quote: Option<char>,
    /// The `$(` that are open, and the brackets within them.
    depth: usize,
    /// The word that ends the here-document in hand.
    document: Option<String>,
}

impl Scanner {
    /// The word that would end the here-document in hand.
    pub fn document(&self) -> Option<&str> {
        self.document.as_deref()
    }

    pub fn is_between_words(&self) -> bool {
        self.quote.is_none() && self.depth == 0 && self.document.is_none()
    }

    /// The line, in which the commands that the script tests may fail. `next` is the shell line after it, if any.
    pub fn tolerant(&mut self, line: &str, next: Option<&str>) -> String {
        if let Some(end) = &self.document {
            let is_last = line.trim() == end;
            self.document.take_if(|_| is_last);
            return if is_last { line.trim() } else { line }.to_owned();
        }
        // An editor or a web page leaves blanks that nobody sees, and that the shell would take for parts of words.
        let is_quoted = self.quote.is_some() || line.contains(['"', '\'']);
        let line = &if is_quoted { line.to_owned() } else { line.replace('\u{a0}', " ") };
        let line =
            if self.quote.is_none() && line.trim_end().ends_with('\\') { line.trim_end() } else { line };
        let mut text = String::new();
        let mut start = 0;
        for end in self.command_ends(line) {
            let command = &line[start..end];
            let rest = line[end..].strip_prefix(';').filter(|rest| !rest.trim().is_empty());
            text += command;
            if is_complete(command) && rest.or(next).is_some_and(reads_status) {
                text += " && : ";
            } else if is_complete(command) && is_assignment(command) && may_answer(command) {
                text += UNLESS_AN_ANSWER;
                text += " ";
            }
            text.extend(line[end..].starts_with(';').then_some(';'));
            start = end + usize::from(line[end..].starts_with(';'));
        }
        text + &line[start..]
    }

    /// The offsets of each `;`, and of the comment or the end of the line, unless they are within a word.
    fn command_ends(&mut self, line: &str) -> Vec<usize> {
        let mut ends = Vec::new();
        let mut letters = line.char_indices();
        while let Some((at, letter)) = letters.next() {
            match (self.quote, letter) {
                (Some(quote), _) if letter == quote => self.quote = None,
                (Some('\''), _) => {}
                (_, '\\') => _ = letters.next(),
                (Some(_), _) => {}
                (None, '\'' | '"' | '`') => self.quote = Some(letter),
                (None, '(') if self.depth > 0 || line[..at].ends_with('$') => self.depth += 1,
                (None, ')') => self.depth = self.depth.saturating_sub(1),
                _ if self.depth > 0 => {}
                (None, '<') if line[..at].ends_with('<') => {
                    let word =
                        line[at + 1..].trim_start_matches(['-', ' ']).split([' ', ';', '>', '|']).next();
                    self.document =
                        word.map(|word| word.replace(['\'', '"', '\\'], "")).filter(|word| !word.is_empty());
                }
                (None, ';') => ends.push(at),
                (None, '#') if at == 0 || line[..at].ends_with([' ', '\t']) => {
                    return [ends, vec![at]].concat();
                }
                _ => {}
            }
        }
        ends.extend(self.is_between_words().then_some(line.len()));
        ends
    }
}

#[cfg(test)]
mod tests {
    use super::Scanner;

    fn tolerant(lines: &[&str]) -> String {
        let mut scanner = Scanner::default();
        let changed =
            lines.iter().enumerate().map(|(at, line)| scanner.tolerant(line, lines.get(at + 1).copied()));
        changed.collect::<Vec<_>>().join("\n")
    }

    #[test]
    fn only_a_command_that_is_tested_may_fail() {
        assert_eq!(tolerant(&["a; b # why", "if [ $? = 0 ]"]), "a; b  && : # why\nif [ $? = 0 ]");
        assert_eq!(tolerant(&["a ';'; S=$?; c"]), "a ';' && : ; S=$?; c");
        assert_eq!(tolerant(&["N=`expr $N - 1`"]), "N=`expr $N - 1` || [ $? = 1 ] ");
        assert_eq!(tolerant(&["cat\u{a0}\\ ", "<<END", "a ", "END "]), "cat \\\n<<END\na \nEND");
        for lines in [
            &["a", "b || exit $?"][..],
            &["for X in a b; do echo $?; done"],
            &["f() {", "S=$?"],
            &["cat <<'END'", "a", "echo $?", "END", "echo $?"],
            &["echo 'a;", "b", "$?'"],
            &["case $X in", "a)", "echo $?;;"],
            &["grep a b > c"],
        ] {
            assert_eq!(tolerant(lines), lines.join("\n"));
        }
    }
}
