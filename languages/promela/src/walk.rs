//! What the parts of a program read.

use pahub_source::deeper;

use crate::Binary;
use crate::program::{Action, Expr, Field, Place, Receive};

impl Expr {
    /// Visits it and all the expressions inside it.
    pub fn walk(&self, visit: &mut dyn FnMut(&Expr)) {
        visit(self);
        deeper(|| match self {
            Expr::Read(place) | Expr::Query(_, place) => place.walk(visit),
            Expr::Unary(_, inner)
            | Expr::Priority(inner)
            | Expr::Enabled(inner, _)
            | Expr::PlaceNumber(inner) => inner.walk(visit),
            Expr::Chain(first, rest, _) => {
                first.walk(visit);
                rest.iter().for_each(|(_, operand)| operand.walk(visit));
            }
            Expr::Conditional(parts) => parts.iter().for_each(|part| part.walk(visit)),
            Expr::Poll(receive) => receive.walk(visit),
            Expr::RemoteLabel(pid, _) | Expr::Instance(pid, _) => pid.iter().for_each(|pid| pid.walk(visit)),
            Expr::RemoteVariable(pid, place) => {
                pid.iter().for_each(|pid| pid.walk(visit));
                place.walk(visit);
            }
            Expr::Number(_)
            | Expr::Pid
            | Expr::ProcessCount
            | Expr::Last
            | Expr::Timeout
            | Expr::NonProgress => {}
        })
    }

    /// The variable that it reads itself, and not through a part.
    pub(crate) fn variable(&self) -> Option<usize> {
        match self {
            Expr::Read(place) | Expr::Query(_, place) | Expr::Poll(Receive { channel: place, .. }) => {
                Some(place.variable)
            }
            _ => None,
        }
    }

    /// Whether it, or any expression inside it, passes the test.
    pub fn any(&self, test: impl Fn(&Expr) -> bool) -> bool {
        let mut found = false;
        self.walk(&mut |part| found |= test(part));
        found
    }

    pub fn reads_timeout(&self) -> bool {
        self.any(|part| matches!(part, Expr::Timeout))
    }
}

impl Place {
    fn walk(&self, visit: &mut dyn FnMut(&Expr)) {
        self.indices.iter().for_each(|index| index.walk(visit));
    }
}

impl Receive {
    fn walk(&self, visit: &mut dyn FnMut(&Expr)) {
        self.channel.walk(visit);
        for field in &self.fields {
            match field {
                Field::Ignore => {}
                Field::Store(place) => place.walk(visit),
                Field::Match(value) => value.walk(visit),
            }
        }
    }
}

impl Action {
    /// Visits all the expressions that it evaluates.
    pub fn walk(&self, visit: &mut dyn FnMut(&Expr)) {
        let (place, values): (Option<&Place>, Vec<&Expr>) = match self {
            Action::Skip | Action::Else => return,
            Action::Receive { receive, .. } | Action::Sent(receive) => return receive.walk(visit),
            Action::Condition(value) | Action::Assert(value) => (None, vec![value]),
            Action::Assign(place, value) => (place.as_ref(), vec![value]),
            Action::Send { channel, values, .. } => (Some(channel), values.iter().collect()),
            Action::Print(_, printed) => (None, printed.iter().map(|own| &own.value).collect()),
            Action::SetPriority(pid, priority) => (None, pid.iter().chain([priority]).collect()),
            Action::Run { arguments, result, .. } => (result.as_ref(), arguments.iter().collect()),
        };
        place.iter().for_each(|place| place.walk(visit));
        values.iter().for_each(|value| value.walk(visit));
    }

    /// Whether any expression that it evaluates, or any part of one, passes the test.
    pub fn any(&self, test: impl Fn(&Expr) -> bool) -> bool {
        let mut found = false;
        self.walk(&mut |part| found |= test(part));
        found
    }

    pub fn reads_timeout(&self) -> bool {
        self.any(|part| matches!(part, Expr::Timeout))
    }

    /// The cells that it assigns.
    pub fn targets(&self) -> Vec<&Place> {
        match self {
            Action::Assign(place, _) | Action::Run { result: place, .. } => place.iter().collect(),
            Action::Receive { receive, .. } => receive
                .fields
                .iter()
                .filter_map(|field| if let Field::Store(place) = field { Some(place) } else { None })
                .collect(),
            _ => Vec::new(),
        }
    }

    /// The channel on which it sends or receives.
    pub fn channel(&self) -> Option<&Place> {
        match self {
            Action::Send { channel, .. } | Action::Receive { receive: Receive { channel, .. }, .. } => {
                Some(channel)
            }
            _ => None,
        }
    }

    /// Whether it divides, computes an index, looks at a channel or may set a bad priority.
    pub fn may_fail(&self) -> bool {
        let is_computed = |place: &Place| place.indices.iter().any(|index| !matches!(index, Expr::Number(_)));
        let fails_itself = matches!(self, Action::SetPriority(Some(_), priority) if !matches!(priority, Expr::Number(1..=255)))
            || self.targets().into_iter().chain(self.channel()).any(is_computed);
        fails_itself
            || self.any(|part| match part {
                Expr::Read(place) | Expr::RemoteVariable(_, place) => is_computed(place),
                Expr::Chain(_, rest, _) => rest.iter().any(|(operator, operand)| {
                    matches!(operator, Binary::Divide | Binary::Remainder)
                        && !matches!(operand, Expr::Number(1..))
                }),
                Expr::Query(..) | Expr::Poll(_) => true,
                _ => false,
            })
    }

    /// The variables that may decide whether it can happen.
    pub(crate) fn guard_variables(&self) -> Vec<usize> {
        let mut found: Vec<usize> = self.channel().iter().map(|channel| channel.variable).collect();
        if self.can_block() {
            self.walk(&mut |part| found.extend(part.variable()));
        }
        found
    }

    pub fn can_block(&self) -> bool {
        matches!(self, Action::Condition(_) | Action::Send { .. } | Action::Receive { .. })
    }
}
